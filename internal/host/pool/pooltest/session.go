package pooltest

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"mcp-companion/gate"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/internal/upstream"
)

// Result is what every tool call returns.
const Result = `{"content":[{"type":"text","text":"done"}]}`

const capabilities = `{"tools":{"listChanged":true},"prompts":{"listChanged":true},"resources":{"listChanged":true,"subscribe":true}}`

// Session is a fake pool.Session. It has no cache: every List asks the server.
type Session struct {
	// Launch and Options are those of the dial. Through Options a test writes to stderr and sends notifications.
	Launch  upstream.Launch
	Options upstream.Options

	server     *Server
	pid        int
	done       chan struct{}
	err        error
	closed     bool
	subscribed map[string]bool
}

// perform counts an operation and runs its hook.
func (s *Session) perform(ctx context.Context, op Op) error {
	if err := s.Err(); err != nil {
		return err
	}
	hook := s.server.begin(op)
	if hook == nil {
		return ctx.Err()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-s.done:
			cancel(s.Err())
		case <-ctx.Done():
		}
	}()
	return hook(ctx, s)
}

// Info reports the era that the dial asked for.
func (s *Session) Info() mcpwire.ServerInfo {
	info := mcpwire.ServerInfo{Version: mcpwire.Modern, Capabilities: json.RawMessage(capabilities)}
	if s.Options.PreferLegacy {
		info.Version = mcpwire.Legacy
	}
	return info
}

// PID differs for each session of a dialer. It is that of no real process.
func (s *Session) PID() int { return s.pid }

// SpeaksBothEras is false, so that agents of both eras share the session.
func (s *Session) SpeaksBothEras(ctx context.Context) bool {
	_ = s.perform(ctx, Eras)
	return false
}

// HasUndeclaredTools is false, since the session declares every capability.
func (*Session) HasUndeclaredTools(context.Context) bool { return false }

// List returns the list as it was when the request arrived.
func (s *Session) List(ctx context.Context, kind mcpwire.ListKind) (*upstream.List, error) {
	op, list := ListOthers, s.server.list(kind)
	if kind == mcpwire.Tools {
		op = ListTools
	}
	if err := s.perform(ctx, op); err != nil {
		return nil, err
	}
	return list, nil
}

// Expire does nothing, since there is no cache.
func (*Session) Expire() {}

// CallTool redeems the permit, records the call, and only then runs the hook.
func (s *Session) CallTool(ctx context.Context, permit *gate.Permit, _ json.RawMessage, _ rawjson.Object, _ mcpwire.Caller) (mcpwire.Result, error) {
	tool, arguments, err := permit.RedeemAt(s.Launch.Key)
	if err == nil {
		err = s.record(Call{Server: s.server.name, Launch: s.Launch, Tool: tool, Arguments: arguments})
	}
	if err == nil {
		err = s.perform(ctx, CallTool)
	}
	if err != nil {
		return mcpwire.Result{}, err
	}
	return mcpwire.Result{Raw: json.RawMessage(Result)}, nil
}

func (s *Session) record(call Call) error {
	d := s.server.dialer
	d.mu.Lock()
	defer d.mu.Unlock()
	if s.err == nil {
		d.calls = append(d.calls, call)
	}
	return s.err
}

// Request answers with an empty result.
func (s *Session) Request(ctx context.Context, _ string, _ rawjson.Object, _ mcpwire.Caller) (mcpwire.Result, error) {
	if err := s.perform(ctx, Request); err != nil {
		return mcpwire.Result{}, err
	}
	return mcpwire.Result{Raw: json.RawMessage("{}")}, nil
}

// Subscribe adds a URI to Subscribed.
func (s *Session) Subscribe(ctx context.Context, uri string) error {
	if err := s.perform(ctx, Subscribe); err != nil {
		return err
	}
	s.server.dialer.mu.Lock()
	defer s.server.dialer.mu.Unlock()
	s.subscribed[uri] = true
	return nil
}

// Unsubscribe removes a URI from Subscribed, as a real session does, whatever the server answers.
func (s *Session) Unsubscribe(ctx context.Context, uri string) error {
	err := s.perform(ctx, Unsubscribe)
	s.server.dialer.mu.Lock()
	defer s.server.dialer.mu.Unlock()
	delete(s.subscribed, uri)
	return err
}

// Subscribed returns the URIs that the session is subscribed to, sorted.
func (s *Session) Subscribed() []string {
	s.server.dialer.mu.Lock()
	defer s.server.dialer.mu.Unlock()
	return slices.Sorted(maps.Keys(s.subscribed))
}

// Done is closed by Crash or Close.
func (s *Session) Done() <-chan struct{} { return s.done }

// Err is ErrCrashed, upstream.ErrClosed or nil.
func (s *Session) Err() error {
	s.server.dialer.mu.Lock()
	defer s.server.dialer.mu.Unlock()
	return s.err
}

// Crash ends the session from the server's side.
func (s *Session) Crash() { s.end(ErrCrashed) }

// Close ends the session, and returns once its hook has.
func (s *Session) Close() {
	s.end(upstream.ErrClosed)
	if hook := s.server.begin(Close); hook != nil {
		_ = hook(context.Background(), s)
	}
	s.server.dialer.mu.Lock()
	defer s.server.dialer.mu.Unlock()
	s.closed = true
}

func (s *Session) end(cause error) {
	s.server.dialer.mu.Lock()
	defer s.server.dialer.mu.Unlock()
	if s.err == nil {
		s.err = cause
		close(s.done)
	}
}
