package upstream

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"testing"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/secret"
)

// visit is one HTTP request to a stand-in.
type visit struct {
	http.ResponseWriter
	request *http.Request
	mcpwire.Message
	// count says how many requests of this kind there have been, this one included.
	count int
}

func (v visit) reply(result string) {
	v.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(v, answerTo(v.Message, result))
}

func (v visit) stream(text string) {
	v.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	_, _ = io.WriteString(v, text)
	_ = http.NewResponseController(v.ResponseWriter).Flush()
}

func (v visit) hang() { <-v.request.Context().Done() }

// standIn is a remote server for faults. Its handlers go by the JSON-RPC method, or else by the HTTP method.
type standIn struct {
	mu       sync.Mutex
	handlers map[string]func(visit)
	counts   map[string]int
}

func newStandIn(version string) *standIn {
	s := &standIn{handlers: map[string]func(visit){}, counts: map[string]int{}}
	if mcpwire.IsModern(version) {
		s.on("server/discover", func(v visit) { v.reply(discovered) })
		return s
	}
	s.on("initialize", func(v visit) {
		v.Header().Set(mcpwire.HeaderSessionID, fmt.Sprint("session", v.count))
		v.reply(initialized)
	})
	return s
}

func (s *standIn) on(kind string, handler func(visit)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[kind] = handler
}

func (s *standIn) count(kind string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts[kind]
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m, _ := mcpwire.Parse(body)
	kind := m.Method
	if kind == "" {
		kind = r.Method
	}
	s.mu.Lock()
	s.counts[kind]++
	handler, count := s.handlers[kind], s.counts[kind]
	s.mu.Unlock()
	switch {
	case handler != nil:
		handler(visit{w, r, m, count})
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case m.IsRequest():
		w.WriteHeader(http.StatusBadRequest)
	default:
		w.WriteHeader(http.StatusAccepted)
	}
}

func openStandIn(t *testing.T, version string, options Options) (*harness, *standIn) {
	t.Parallel()
	s := newStandIn(version)
	return connect(t, httpLaunch(serveHTTP(t, s).URL), options), s
}

// login is an Authorizer that moves on to its next token when one is rejected.
type login struct {
	mu      sync.Mutex
	tokens  []string
	expired bool
}

func (l *login) Token(context.Context) (secret.Value, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.expired = false
	return secret.New(l.tokens[0]), nil
}

func (l *login) Peek() (secret.Value, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return secret.New(l.tokens[0]), !l.expired
}

func (l *login) Rejected(context.Context, secret.Value) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.tokens) == 1 {
		return false
	}
	l.tokens = l.tokens[1:]
	return true
}
