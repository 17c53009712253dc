package forward

import (
	"bytes"
	"crypto/rand"
	"encoding/json"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
)

// setup holds the params of the requests with which a legacy agent has set up its session.
type setup struct {
	initialize    json.RawMessage
	initialized   bool
	level         json.RawMessage
	subscriptions map[string]json.RawMessage // by URI
}

// record records a request that succeeded.
func (s *setup) record(m mcpwire.Message) {
	switch m.Method {
	case mcpwire.MethodInitialize:
		s.initialize = m.Params
	case mcpwire.MethodSetLevel:
		s.level = m.Params
	case mcpwire.MethodSubscribe:
		s.subscriptions[paramsOf(m).Text("uri")] = m.Params
	case mcpwire.MethodUnsubscribe:
		delete(s.subscriptions, paramsOf(m).Text("uri"))
	}
}

// replay returns what to send to a new host: the handshake, if there was one, and the rest, which must wait for the
// handshake's response.
func (s *session) replay() (handshake *mcpwire.Message, answered <-chan struct{}, rest []mcpwire.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Only repeatable requests are left by now.
	for _, same := range s.requests {
		for _, r := range same {
			rest = append(rest, r.Message)
		}
	}
	if s.setup.initialize != nil {
		r := s.addReplayed(mcpwire.MethodInitialize, s.setup.initialize)
		handshake, answered = &r.Message, r.replayed
	}
	if s.setup.initialized {
		rest = append(rest, mcpwire.Message{Method: mcpwire.NotifyInitialized})
	}
	if s.setup.level != nil {
		rest = append(rest, s.addReplayed(mcpwire.MethodSetLevel, s.setup.level).Message)
	}
	for _, params := range s.setup.subscriptions {
		rest = append(rest, s.addReplayed(mcpwire.MethodSubscribe, params).Message)
	}
	return handshake, answered, rest
}

func (s *session) addReplayed(method string, params json.RawMessage) *request {
	r := &request{
		Message:  mcpwire.Message{ID: rawjson.Quote("replay-" + rand.Text()), Method: method, Params: params},
		replayed: make(chan struct{}),
	}
	s.add(r)
	return r
}

// listChanges turns the response to a replayed handshake into list_changed notifications, since the lists may have
// changed between the two hosts.
func (s *setup) listChanges(r *request, answer []byte) (notifications []mcpwire.Message) {
	if r.Method != mcpwire.MethodInitialize || !s.initialized {
		return nil
	}
	envelope, _ := rawjson.ParseObject(answer)
	capabilities := mcpwire.ParseCapabilities(envelope.Object("result").Get("capabilities"))
	for _, kind := range mcpwire.NotifiedKinds {
		if capabilities.HasFeature(kind.Capability(), mcpwire.FeatureListChanged) {
			notifications = append(notifications, mcpwire.Message{Method: kind.Changed()})
		}
	}
	return notifications
}

// recordAcknowledged does the same for the modern era, with the second acknowledgment of a subscription.
func (s *session) recordAcknowledged(params rawjson.Object) (notifications []mcpwire.Message, replaced bool) {
	id := params.Object("_meta").Get(mcpwire.MetaSubscriptionID)
	same := s.requests[idKey(id)]
	if len(same) == 0 {
		return nil, false
	}
	if !same[0].acknowledged {
		same[0].acknowledged = true
		s.changed.Send()
		return nil, false
	}
	meta := rawjson.Object{{Name: mcpwire.MetaSubscriptionID, Value: id}}
	tagged := rawjson.Object{{Name: "_meta", Value: meta.Bytes()}}.Bytes()
	for _, kind := range mcpwire.NotifiedKinds {
		if isTrue(params.Object("notifications").Get(kind.ListenFilter())) {
			notifications = append(notifications, mcpwire.Message{Method: kind.Changed(), Params: tagged})
		}
	}
	return notifications, true
}

func isTrue(value json.RawMessage) bool { return bytes.Equal(value, []byte("true")) }
