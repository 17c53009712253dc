package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/internal/upstream/cache"
)

// request is a request to the server, before it has an id.
type request struct {
	method string
	params rawjson.Object
	modern bool
	// version replaces the revision that a modern request names.
	version json.RawMessage
	// caller is nil if the companion itself makes the request.
	caller mcpwire.Caller
	// header holds the arguments that the tool's schema marks with x-mcp-header.
	header http.Header
	// task is set in a tool call that may become one, and in the requests about it.
	task *task
	// acknowledged is called with the filter that the server accepts for subscriptions/listen.
	acknowledged func(filter rawjson.Object)
}

// call is one attempt to send a request.
type call struct {
	request
	id uint64
	// client is the caller as it was when the call was sent, or nil.
	client *mcpwire.Client
	// progressToken is the caller's own; the server sees the id in its place.
	progressToken json.RawMessage
	// abort closes the call's HTTP exchange.
	abort context.CancelFunc
	// sent is the authorization context that the exchange used.
	sent atomic.Pointer[cache.Context]

	// done is closed once result or err is set.
	done   chan struct{}
	result mcpwire.Result
	err    error
}

func (c *call) rawID() json.RawMessage { return strconv.AppendUint(nil, c.id, 10) }

// cancellation returns the notification that cancels the call, or false for a handshake, which may not be cancelled.
func (c *call) cancellation() (mcpwire.Message, bool) {
	params := rawjson.Object{{Name: "requestId", Value: c.rawID()}}
	return mcpwire.Message{Method: mcpwire.NotifyCancelled, Params: params.Bytes()}, !mcpwire.LookupMethod(c.method).Handshake
}

// exchange sends a request. If the session has expired it opens a new one and, where that is safe, sends it once more.
func (s *Session) exchange(ctx context.Context, r request) (mcpwire.Result, cache.Context, error) {
	negotiated := s.negotiated.Load()
	r.modern = negotiated.modern
	c := &call{request: r}
	_, err := s.roundTrip(ctx, c)
	if expired, ok := errors.AsType[expiredError](err); ok {
		if err = cmp.Or(s.renewSession(ctx, negotiated), expired.checkResend(c)); err == nil {
			c = &call{request: r}
			_, err = s.roundTrip(ctx, c)
		}
	}
	if s.remote != nil && codeOf(err) == mcpwire.CodeUnsupportedVersion && statusOf(err) != 0 {
		s.terminate(errors.New("the server no longer speaks MCP " + negotiated.Version))
	}
	return c.result, s.sentContext(c), err
}

// internalExchange is exchange with Options.Timeout, for a request that the companion itself makes.
func (s *Session) internalExchange(ctx context.Context, method string, params rawjson.Object) (json.RawMessage, cache.Context, error) {
	limited, cancel := context.WithTimeout(ctx, s.options.Timeout)
	defer cancel()
	result, sent, err := s.exchange(limited, request{method: method, params: params})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = timeoutError(fmt.Sprintf("the server did not answer %s within %s", method, s.options.Timeout))
	}
	return result.Raw, sent, err
}

// roundTrip sends a call and waits for its answer.
func (s *Session) roundTrip(ctx context.Context, c *call) (json.RawMessage, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	meta := c.params.Object("_meta")
	if token := meta.Get(mcpwire.MetaProgressToken); string(token) != "null" {
		c.progressToken = token
	}
	if c.caller != nil {
		c.client = c.caller.Client()
	}
	if err := s.register(c); err != nil {
		return nil, err
	}
	id := c.rawID()
	if err := s.transport.sendCall(c, mcpwire.Message{ID: id, Method: c.method, Params: s.encodeParams(c, meta, id)}); err != nil {
		s.fail(c, err)
	}
	select {
	case <-c.done:
	case <-ctx.Done():
		if s.cancelCall(c, ctx.Err()) {
			s.transport.cancel(c)
		}
	}
	return c.result.Raw, c.err
}

var errBusy = fmt.Errorf("the server already has %d requests in flight; try again when some have finished", MaxInFlight)

func (s *Session) register(c *call) error {
	c.done = make(chan struct{})
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return s.Err()
	}
	if c.caller != nil {
		if s.inFlight == MaxInFlight {
			return errBusy
		}
		s.inFlight++
	}
	s.lastID++
	c.id, s.calls[s.lastID] = s.lastID, c
	return nil
}

// fail ends a call with an error, unless it has already finished.
func (s *Session) fail(c *call, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finishLocked(c, mcpwire.Result{}, err)
}

func (s *Session) finishLocked(c *call, result mcpwire.Result, err error) bool {
	if s.calls[c.id] != c {
		return false
	}
	delete(s.calls, c.id)
	if c.caller != nil {
		s.inFlight--
	}
	c.result, c.err = result, err
	close(c.done)
	return true
}

func (c *call) finished() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// parseID reads an id or a progress token that this session issued, which some servers echo as "7" or 7.0. It
// returns 0 for any other.
func parseID(raw json.RawMessage) uint64 {
	if id, err := strconv.ParseUint(string(raw), 10, 64); err == nil {
		return id
	}
	text, quoted := rawjson.Unquote(raw)
	if !quoted {
		text = string(raw)
	}
	if number, _ := strconv.ParseFloat(text, 64); number > 0 && number == float64(uint64(number)) {
		return uint64(number)
	}
	return 0
}

// callOf returns the call in flight with that id, or nil.
func (s *Session) callOf(id json.RawMessage) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[parseID(id)]
}
