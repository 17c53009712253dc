package forward

import (
	"bytes"
	"encoding/json"
	"sync"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/sys/notify"
	"mcp-companion/internal/text/rawjson"
)

// session is the state that outlives a host: the requests in flight, and what the agent has set up.
type session struct {
	// changed is signalled when the result of outstanding may have changed.
	changed notify.Signal

	mu sync.Mutex
	// requests holds those in flight by id. There is more than one only if the agent reuses an id too early.
	requests map[string][]*request
	// questions holds the host's requests that the agent has not answered.
	questions map[string]json.RawMessage
	setup     setup
}

type request struct {
	mcpwire.Message
	// acknowledged is set once the agent knows that its subscriptions/listen is in place.
	acknowledged bool
	// replayed is non-nil in a request that the forwarder replays, and is closed by its response.
	replayed chan struct{}
}

// isRepeatable holds for requests that change nothing outside the host, and whose failure would end the session.
func (r *request) isRepeatable() bool {
	return r.replayed == nil && (r.Method == mcpwire.MethodInitialize || r.Method == mcpwire.MethodDiscover || r.Method == mcpwire.MethodListen)
}

func newSession() *session {
	return &session{
		changed:   notify.NewSignal(),
		requests:  map[string][]*request{},
		questions: map[string]json.RawMessage{},
		setup:     setup{subscriptions: map[string]json.RawMessage{}},
	}
}

// recordAgent records the messages of one line and reports whether the host should get it.
func (s *session) recordAgent(messages []mcpwire.Message) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	wanted := false
	for _, m := range messages {
		switch {
		case m.IsResponse() && s.questions[idKey(m.ID)] != nil:
			delete(s.questions, idKey(m.ID))
		case expectsAnswer(m):
			s.add(&request{Message: m})
		case m.IsResponse():
			continue // An answer to a host that has died must not approve something else on the next.
		case m.Method == mcpwire.NotifyInitialized:
			s.setup.initialized = true
		case m.Method == mcpwire.NotifyCancelled:
			s.take(paramsOf(m).Get("requestId"))
		}
		wanted = true
	}
	return wanted
}

// forget removes requests that never reached a host.
func (s *session) forget(messages []mcpwire.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range messages {
		if expectsAnswer(m) {
			s.take(m.ID)
		}
	}
}

func (s *session) add(r *request) {
	key := idKey(r.ID)
	s.requests[key] = append(s.requests[key], r)
}

// take removes the latest request with that id, if there is one.
func (s *session) take(id json.RawMessage) *request {
	key := idKey(id)
	same := s.requests[key]
	switch len(same) {
	case 0:
		return nil
	case 1:
		delete(s.requests, key)
	default:
		s.requests[key] = same[:len(same)-1]
	}
	s.changed.Send()
	return same[len(same)-1]
}

// recordHost records a line from the host, and returns what the agent should get instead of it, if anything.
func (s *session) recordHost(m mcpwire.Message, line []byte) (instead []mcpwire.Message, replaced bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case m.IsRequest():
		s.questions[idKey(m.ID)] = bytes.Clone(m.ID)
		s.changed.Send()
	case m.Method == mcpwire.NotifyCancelled:
		delete(s.questions, idKey(paramsOf(m).Get("requestId")))
	case m.Method == mcpwire.NotifyAcknowledged:
		return s.recordAcknowledged(paramsOf(m))
	case m.IsResponse():
		batch := splitBatch(line)
		for _, part := range batch {
			s.recordResponse(peekHostLine(part), part)
		}
		if batch == nil {
			return s.recordResponse(m, line)
		}
	}
	return nil, false
}

func (s *session) recordResponse(answer mcpwire.Message, line []byte) (instead []mcpwire.Message, replaced bool) {
	if answer.ID == nil {
		answer.ID = nullID
	}
	r := s.take(answer.ID)
	switch {
	case r == nil:
	case r.replayed != nil:
		close(r.replayed)
		return s.setup.listChanges(r, line), true
	case answer.Error == nil:
		s.setup.record(r.Message)
	}
	return nil, false
}

// outstanding returns the ids of the host's open questions, and whether the agent is owed an answer.
func (s *session) outstanding() (questions []json.RawMessage, waiting bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range s.questions {
		questions = append(questions, id)
	}
	for _, same := range s.requests {
		for _, r := range same {
			waiting = waiting || r.replayed == nil && !r.acknowledged
		}
	}
	return questions, waiting
}

// abandon returns the messages that fail the requests in flight and cancel the host's requests.
func (s *session) abandon(reason string, repeatableToo bool) []mcpwire.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.changed.Send()
	var messages []mcpwire.Message
	for _, id := range s.questions {
		params := rawjson.Object{{Name: "requestId", Value: id}, {Name: "reason", Value: rawjson.Quote(reason)}}
		messages = append(messages, mcpwire.Message{Method: mcpwire.NotifyCancelled, Params: params.Bytes()})
	}
	clear(s.questions)

	failure := mcpwire.Errorf(mcpwire.CodeInternal, "%s", reason).Raw
	abandoned := s.requests
	s.requests = map[string][]*request{}
	for _, same := range abandoned {
		for _, r := range same {
			switch {
			case r.isRepeatable() && !repeatableToo:
				s.add(r)
			case r.replayed == nil:
				messages = append(messages, mcpwire.Message{ID: r.ID, Error: failure})
			}
		}
	}
	return messages
}
