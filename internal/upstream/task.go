package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"
	"sync"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/sys/notify"
	"mcp-companion/internal/text/rawjson"
)

// task is a tool call that the server runs as a task. CallTool still returns only when it has ended, so it is gated and
// audited like any other call, and keeps its server running.
//
// It is the Caller of all that the server sends about it, and keeps the server's id for it from the agent.
type task struct {
	mcpwire.Caller
	session *Session
	// announced is closed once the caller knows of the task.
	announced chan struct{}
	// pollNow ends the wait for the next poll.
	pollNow notify.Signal

	// standIn is nil until the server has made the task. It holds the id of the call, under which progress goes on.
	standIn *call
	id      string
	// state is the task as the server last described it, and meta the _meta that it was made with.
	state, meta rawjson.Object

	mu sync.Mutex
	// steps counts the statuses that were reported as progress, which ends when the server reports its own.
	steps       int
	ownProgress bool
}

// allowTask lets the server make a task of a call. A legacy server's tool that can do without is asked for one only if
// the agent takes tasks.
func (s *Session) allowTask(r *request, definition json.RawMessage, agentParams rawjson.Object) {
	negotiated := s.negotiated.Load()
	if !negotiated.capabilities.RunsTasks(negotiated.modern) {
		return
	}
	if !negotiated.modern {
		support := mcpwire.TaskSupport(definition)
		if support != mcpwire.TaskRequired && (support != mcpwire.TaskOptional || !r.caller.Client().TakesTask(agentParams)) {
			return
		}
		// The agent's ttl is not passed on: it is the relay that keeps the result for the agent.
		r.params = r.params.With("task", emptyObject)
	}
	r.task = &task{Caller: r.caller, session: s, announced: make(chan struct{}), pollNow: notify.NewSignal()}
}

// openTask returns the call that stands in for the task, or nil if the result is none. It runs as the result is read,
// because the task's questions and progress may be the very next messages.
func (c *call) openTask(result mcpwire.Result) *call {
	if c.task == nil || c.method != mcpwire.MethodCallTool {
		return nil
	}
	t := c.task
	fields := result.Fields()
	state := fields.Object("task")
	if c.modern {
		state = fields
	}
	if state.Text("taskId") == "" || c.modern && fields.Text("resultType") != "task" {
		return nil
	}
	t.id, t.state, t.meta = state.Text("taskId"), state, fields.Object("_meta").Without(mcpwire.MetaRelatedTask)
	t.standIn = &call{
		request: request{modern: c.modern, caller: t, task: t},
		id:      c.id, client: c.client, progressToken: c.progressToken, done: make(chan struct{}),
	}
	return t.standIn
}

// callOfTask returns the call that stands in for a running task, or nil.
func (s *Session) callOfTask(id string) *call {
	if id == "" {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.calls {
		if c.task != nil && c.task.standIn == c && c.task.id == id {
			return c
		}
	}
	return nil
}

// report tells the caller how the task is doing, also as progress, which is all that an agent without tasks can hear.
func (t *task) report() {
	status := rawjson.Object{{Name: "statusMessage", Value: rawjson.Quote(t.state.Text("statusMessage"))}}
	if len(t.meta) > 0 {
		status = status.With("_meta", t.meta.Bytes())
	}
	t.Caller.Notify(mcpwire.NotifyTaskStatus, status.Bytes())

	t.mu.Lock()
	defer t.mu.Unlock()
	if token := t.standIn.progressToken; token != nil && !t.ownProgress && !t.isOver() {
		t.Caller.Notify(mcpwire.NotifyProgress, rawjson.Object{
			{Name: mcpwire.MetaProgressToken, Value: token},
			{Name: "progress", Value: strconv.AppendInt(nil, int64(t.steps), 10)},
			{Name: "message", Value: rawjson.Quote(cmp.Or(t.state.Text("statusMessage"), t.status()))},
		}.Bytes())
		t.steps++
	}
}

func (t *task) Notify(method string, params json.RawMessage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if method == mcpwire.NotifyProgress {
		t.ownProgress, params = true, mcpwire.ShiftProgress(params, t.steps)
	}
	t.Caller.Notify(method, mcpwire.WithRelatedTask(params, ""))
}

func (t *task) Ask(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	select {
	case <-t.announced:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	answer, err := t.Caller.Ask(ctx, method, mcpwire.WithRelatedTask(params, ""))
	return mcpwire.WithRelatedTask(answer, t.id), err
}
