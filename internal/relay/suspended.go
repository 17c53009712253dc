package relay

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/internal/text/rawjson"
)

const (
	// maxSuspended limits the calls that wait for a retry. An agent need not cancel a call that it drops, so the oldest
	// is evicted.
	maxSuspended = 256
	// suspendTimeout is long enough for a prompt that stays open over night.
	suspendTimeout = 24 * time.Hour
	// relayPrefix starts the relay's request states, and its keys in inputRequests.
	relayPrefix = "mcp-companion."
)

var relayState = lazyregexp.New(`^` + regexp.QuoteMeta(relayPrefix) + `[A-Z2-7]+$`)

// callKey is what a retry must repeat to resume a call. The workspace is checked separately.
type callKey struct {
	method    string
	to        route
	arguments json.RawMessage
}

func (k callKey) equal(other callKey) bool {
	return k.method == other.method && k.to == other.to && sameJSON(k.arguments, other.arguments)
}

// sameJSON allows for an agent that encodes its arguments anew for each round.
func sameJSON(a, b json.RawMessage) bool {
	decode := func(raw json.RawMessage) (value any) {
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.UseNumber()
		if isAbsent(raw) || decoder.Decode(&value) != nil {
			return map[string]any{}
		}
		return value
	}
	return bytes.Equal(a, b) || reflect.DeepEqual(decode(a), decode(b))
}

type suspendedCall struct {
	state  string
	call   *roundCall
	expiry *time.Timer
}

// suspendedCalls holds the calls that wait for a modern agent's retry, oldest first.
type suspendedCalls struct {
	mu    sync.Mutex
	calls []suspendedCall
}

// add suspends a call, and returns the request state that resumes it.
func (s *suspendedCalls) add(call *roundCall) string {
	state := relayPrefix + rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.calls) >= maxSuspended {
		s.removeAt(0).cancel()
	}
	s.calls = append(s.calls, suspendedCall{state, call, time.AfterFunc(suspendTimeout, func() {
		if expired := s.take(state, call.key); expired != nil {
			expired.cancel()
		}
	})})
	return state
}

// take removes and returns the call of a state, if the key matches.
func (s *suspendedCalls) take(state string, wanted callKey) *roundCall {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.calls, func(suspended suspendedCall) bool { return suspended.state == state })
	if i < 0 || !s.calls[i].call.key.equal(wanted) {
		return nil
	}
	return s.removeAt(i)
}

func (s *suspendedCalls) removeAt(i int) *roundCall {
	suspended := s.calls[i]
	suspended.expiry.Stop()
	s.calls = slices.Delete(s.calls, i, i+1)
	return suspended.call
}

func (s *suspendedCalls) cancelAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.calls) > 0 {
		s.removeAt(0).cancel()
	}
}

// asNewCall removes the state and the answers of a call that is no longer suspended. A state that the relay did not
// issue is left for the server.
func asNewCall(params rawjson.Object) rawjson.Object {
	if state := params.Text("requestState"); state != "" && relayState().MatchString(state) {
		return params.Without("requestState", "inputResponses")
	}
	if responses := params.Get("inputResponses"); responses != nil {
		return params.With("inputResponses", forServer(responses))
	}
	return params
}

// forServer takes the answers to the relay's own questions, such as approvals, out of inputResponses.
func forServer(raw json.RawMessage) json.RawMessage {
	responses, _ := rawjson.ParseObject(raw)
	own := func(response rawjson.Member) bool { return strings.HasPrefix(response.Name, relayPrefix) }
	if !slices.ContainsFunc(responses, own) {
		return raw
	}
	return slices.DeleteFunc(responses, own).Bytes()
}
