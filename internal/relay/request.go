package relay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"runtime/debug"
	"time"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
)

// request is one request from the agent, until its response is sent.
type request struct {
	stream  *stream
	ctx     context.Context
	cancel  context.CancelFunc
	id      json.RawMessage
	method  string
	batch   *batch
	arrived time.Time

	params, meta rawjson.Object
	modern       bool
	client       *mcpwire.Client
	handler      handler
	// fromApp is set for a call that an MCP App may have made.
	fromApp bool
	// searched is set for a call through the search tools, and readOnly for one through call_read_tool.
	searched, readOnly bool
}

// errDeferred means that a roundCall sends the response, not the handler.
var errDeferred = errors.New("answered elsewhere")

// A handler serves one method.
type handler func(*stream, *request) (json.RawMessage, error)

var handlers = map[string]handler{
	mcpwire.MethodInitialize:    (*stream).initialize,
	mcpwire.MethodPing:          (*stream).emptyResult,
	mcpwire.MethodSetLevel:      (*stream).emptyResult,
	mcpwire.MethodSubscribe:     (*stream).subscribe,
	mcpwire.MethodUnsubscribe:   (*stream).unsubscribe,
	mcpwire.MethodDiscover:      (*stream).discover,
	mcpwire.MethodListen:        (*stream).listen,
	mcpwire.MethodListTools:     listHandler(mcpwire.Tools),
	mcpwire.MethodListPrompts:   listHandler(mcpwire.Prompts),
	mcpwire.MethodListResources: listHandler(mcpwire.Resources),
	mcpwire.MethodListTemplates: listHandler(mcpwire.Templates),
	mcpwire.MethodCallTool:      (*stream).serveTool,
	mcpwire.MethodGetPrompt:     (*stream).getPrompt,
	mcpwire.MethodReadResource:  (*stream).readResource,
	mcpwire.MethodComplete:      (*stream).complete,
	mcpwire.MethodListTasks:     (*stream).listTasks,
	mcpwire.MethodGetTask:       taskHandler((*task).serveGet),
	mcpwire.MethodTaskResult:    taskHandler((*task).serveResult),
	mcpwire.MethodUpdateTask:    taskHandler((*task).serveUpdate),
	mcpwire.MethodCancelTask:    taskHandler((*task).serveCancel),
}

func invalidParams(format string, args ...any) error {
	return mcpwire.Errorf(mcpwire.CodeInvalidParams, format, args...)
}

// accept validates a request and registers it. It runs in input order, so that a request sees the initialize or the log
// level sent before it, and a cancellation finds its request.
func (s *stream) accept(m mcpwire.Message, group *batch) (*request, error) {
	if !mcpwire.IsValidID(m.ID) {
		return nil, mcpwire.Errorf(mcpwire.CodeInvalidRequest, "the id of a request must be a string or a number")
	}
	r := &request{stream: s, id: m.ID, method: m.Method, batch: group, arrived: s.input.last, handler: handlers[m.Method]}
	if err := r.readParams(m); err != nil {
		return nil, err
	}
	if err := s.identify(r); err != nil {
		return nil, err
	}
	if r.modern {
		r.client.Modern = true
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.ctx.Err() != nil:
		return nil, s.ctx.Err()
	case s.inFlight[string(r.id)] != nil:
		return nil, mcpwire.Errorf(mcpwire.CodeInvalidRequest, "a request with this id is still in flight; give each request its own id")
	case len(s.inFlight) >= maxInFlight:
		return nil, mcpwire.Errorf(mcpwire.CodeInternal, "%d requests are in flight, which is the limit; wait for some or cancel them", maxInFlight)
	}
	r.ctx, r.cancel = context.WithCancel(s.ctx)
	s.inFlight[string(r.id)] = r
	s.wg.Add(1)
	if group != nil {
		group.expect()
	}
	return r, nil
}

func (r *request) readParams(m mcpwire.Message) error {
	if isAbsent(m.Params) {
		return nil
	}
	if r.params = m.Members; r.params == nil {
		return invalidParams("the params of %.100s must be an object", r.method)
	}
	if name, twice := r.params.Ambiguous(); twice {
		return invalidParams("params has the key %.100q twice, perhaps in another case; send it once", name)
	}
	r.meta = r.params.Object("_meta")
	if r.meta == nil && !isAbsent(r.params.Get("_meta")) {
		return invalidParams("_meta must be an object")
	}
	return nil
}

func isAbsent(value json.RawMessage) bool { return value == nil || string(value) == "null" }

// text returns a member of params that must be a string.
func (r *request) text(name string) (string, error) {
	value, ok := rawjson.Unquote(r.params.Get(name))
	if !ok {
		return "", invalidParams("%s needs %q, a string", r.method, name)
	}
	return value, nil
}

func (s *stream) run(r *request) {
	defer s.wg.Done()
	var result mcpwire.Result
	err := s.recoverPanic(r.method, func() (err error) {
		s.findProject(r)
		result.Raw, err = r.handler(s, r)
		return err
	})
	if !errors.Is(err, errDeferred) {
		r.finish(result, err)
	}
}

// recoverPanic turns a panic into an error for this request alone.
func (s *stream) recoverPanic(method string, serve func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("panic", "method", method, "cause", cause, "stack", string(debug.Stack()))
			err = mcpwire.Errorf(mcpwire.CodeInternal, "%s hit a bug in mcp-companion; `mcp-companion logs` has the details", method)
		}
	}()
	return serve()
}

// finish responds in the request's era, unless the request was cancelled.
func (r *request) finish(result mcpwire.Result, err error) {
	s := r.stream
	s.mu.Lock()
	delete(s.inFlight, string(r.id))
	s.mu.Unlock()
	defer r.cancel()

	if r.ctx.Err() != nil {
		if r.batch != nil {
			r.batch.finish(nil)
		}
		return
	}
	response := mcpwire.Message{ID: r.id, Result: result.Raw}
	switch {
	case err != nil && r.modern:
		response.Error = modernError(r.method, wireError(err))
	case err != nil:
		response.Error = wireError(err).Raw
	case r.modern:
		if members := modernMembers(r.method, result); members != nil {
			response.Result, response.Members = nil, members
		}
	}
	if r.batch != nil {
		r.batch.finish(&response)
	} else {
		s.out.respond(response)
	}
}

func (s *stream) cancel(id json.RawMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.inFlight[string(id)]; r != nil {
		r.cancel()
	}
}

// turn returns the ids by which VS Code, Codex and Claude Code's hooks name a call's conversation and turn.
func (r *request) turn() (session, turn string) {
	if session, turn = r.meta.Text("vscode.conversationId"), r.meta.Text("vscode.requestId"); session != "" || turn != "" {
		return session, turn
	}
	if call := r.meta.Text("claudecode/toolUseId"); call != "" {
		return r.stream.project().CallArrived(call)
	}
	const codexKey = "x-codex-turn-metadata"
	codex := r.meta.Object(codexKey)
	// Codex sends the same value as an HTTP header, so it may come as text.
	if text := r.meta.Text(codexKey); text != "" {
		codex, _ = rawjson.ParseObject([]byte(text))
	}
	// The thread comes first: the threads of one session take their turns side by side.
	return cmp.Or(r.meta.Text("threadId"), codex.Text("thread_id"), r.meta.Text("sessionId"), codex.Text("session_id")), codex.Text("turn_id")
}
