package relay

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/sys/notify"
	"mcp-companion/internal/text/rawjson"
)

// taskPollInterval can be short, since a poll is answered from memory.
const taskPollInterval = 500 * time.Millisecond

// task is the call of an agent that takes tasks. To the host it is a single request that blocks. To the agent it is an
// ordinary request until the server makes a task of it, and from then on a task under an id of the relay's.
type task struct {
	stream  *stream
	id      string
	created time.Time
	// request is the caller until the task has started.
	request mcpwire.Caller
	client  *mcpwire.Client
	cancel  context.CancelFunc
	started chan struct{}
	// ended is closed when final is set.
	ended chan struct{}

	mu      sync.Mutex
	updated time.Time
	message string
	meta    json.RawMessage
	// questions holds the open ones, oldest first.
	questions []*taskQuestion
	asked     int
	// waiter is a legacy agent's latest tasks/result. waiterChanged is sent when there is a newer one.
	waiter        *request
	waiterChanged notify.Broadcast
	final         *callResult
}

type taskQuestion struct {
	key    string
	input  json.RawMessage
	answer chan json.RawMessage
}

// forwardAsTask returns when the server has made a task of the call, or the call has ended.
func (s *stream) forwardAsTask(ctx context.Context, r *request, server string, caller mcpwire.Caller) (mcpwire.Result, error) {
	if s.tasks.prune() >= maxTasks {
		return mcpwire.Result{}, mcpwire.Errorf(mcpwire.CodeInternal, "%d tasks are running, which is the limit; wait for some or cancel them", maxTasks)
	}
	callCtx, cancel := context.WithCancel(s.ctx)
	t := &task{
		stream: s, id: rand.Text(), created: time.Now(), updated: time.Now(), request: caller, client: r.client, cancel: cancel,
		started: make(chan struct{}), ended: make(chan struct{}),
	}
	detach := context.AfterFunc(ctx, cancel)
	s.wg.Go(func() {
		defer cancel()
		var result mcpwire.Result
		err := s.recoverPanic(r.method, func() (err error) {
			result, err = s.send(callCtx, r, server, t)
			return err
		})
		if err == nil && !r.modern {
			result = mcpwire.Result{Raw: r.validResult(&result)}
		}
		t.end(callResult{result, err})
		s.tasks.prune()
	})
	select {
	case <-t.started:
	case <-t.ended:
	}
	if !detach() {
		return mcpwire.Result{}, ctx.Err()
	}
	// A legacy agent that has asked for a task must get one, even for a denial.
	if r.modern && !isClosed(t.started) {
		return t.final.result, t.final.err
	}
	s.tasks.add(t)
	return mcpwire.Result{Raw: t.handle()}, nil
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// end sets the outcome, unless there is one already, and reports whether it did.
func (t *task) end(outcome callResult) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.final != nil {
		return false
	}
	// Fields caches, so it must have run before several requests read the result.
	outcome.result.Fields()
	t.final = &outcome
	close(t.ended)
	t.changed()
	return true
}

// changed is called with the lock held.
func (t *task) changed() {
	t.updated = time.Now()
	if !t.client.Modern && isClosed(t.started) {
		t.stream.out.enqueue(mcpwire.Message{Method: mcpwire.NotifyTaskStatus, Params: t.summary(t.status()).Bytes()}, nil, droppable)
	}
}

func (t *task) status() (status, message string) {
	switch final := t.final; {
	case final == nil && len(t.questions) > 0:
		return mcpwire.TaskInputRequired, t.message
	case final == nil:
		return mcpwire.TaskWorking, t.message
	case errors.Is(final.err, context.Canceled):
		return mcpwire.TaskCancelled, final.err.Error()
	case final.err != nil:
		return mcpwire.TaskFailed, final.err.Error()
	case !t.client.Modern && final.result.IsToolError():
		return mcpwire.TaskFailed, final.result.FirstText()
	}
	return mcpwire.TaskCompleted, ""
}

func (t *task) summary(status, message string) rawjson.Object {
	stamp := func(at time.Time) json.RawMessage { return rawjson.Quote(at.UTC().Format("2006-01-02T15:04:05.000Z")) }
	millis := func(d time.Duration) json.RawMessage { return strconv.AppendInt(nil, d.Milliseconds(), 10) }
	unit := ""
	if t.client.Modern {
		unit = "Ms"
	}
	summary := rawjson.Object{
		{Name: "taskId", Value: rawjson.Quote(t.id)},
		{Name: "status", Value: rawjson.Quote(status)},
		{Name: "createdAt", Value: stamp(t.created)},
		{Name: "lastUpdatedAt", Value: stamp(t.updated)},
		{Name: "ttl" + unit, Value: millis(taskLifetime)},
		{Name: "pollInterval" + unit, Value: millis(taskPollInterval)},
	}
	if message != "" {
		summary = summary.With("statusMessage", rawjson.Quote(message))
	}
	return summary
}

// handle returns the result that gives the agent the task, which always begins as working.
func (t *task) handle() json.RawMessage {
	t.mu.Lock()
	defer t.mu.Unlock()
	result := t.summary(mcpwire.TaskWorking, t.message)
	if t.client.Modern {
		result = append(rawjson.Object{{Name: "resultType", Value: []byte(`"task"`)}}, result...)
	} else {
		result = rawjson.Object{{Name: "task", Value: result.Bytes()}}
	}
	if t.meta != nil {
		result = result.With("_meta", t.meta)
	}
	return result.Bytes()
}

// describe returns the task as tasks/get does. A modern agent also finds its questions and its outcome there.
func (t *task) describe() json.RawMessage {
	t.mu.Lock()
	defer t.mu.Unlock()
	status, message := t.status()
	state := t.summary(status, message)
	switch {
	case !t.client.Modern:
	case status == mcpwire.TaskInputRequired:
		var inputs rawjson.Object
		for _, q := range t.questions {
			inputs = append(inputs, rawjson.Member{Name: q.key, Value: q.input})
		}
		state = state.With("inputRequests", inputs.Bytes())
	case status == mcpwire.TaskCompleted:
		state = state.With("result", modernResult(mcpwire.MethodCallTool, t.final.result))
	case status == mcpwire.TaskFailed:
		state = state.With("error", modernError(mcpwire.MethodCallTool, wireError(t.final.err)))
	}
	return state.Bytes()
}

func (t *task) Client() *mcpwire.Client { return t.request.Client() }

func (t *task) Notify(method string, params json.RawMessage) {
	switch {
	case method == mcpwire.NotifyTaskStatus:
		t.setStatus(params)
	case !isClosed(t.started):
		t.request.Notify(method, params)
	case !t.client.Modern && !isClosed(t.ended) && shouldForward(t.client, false, method, params):
		// The modern era has neither progress nor logs for a task.
		t.stream.out.enqueue(mcpwire.Message{Method: method, Params: mcpwire.WithRelatedTask(params, t.id)}, nil, droppable)
	}
}

func (t *task) setStatus(params json.RawMessage) {
	status, _ := rawjson.ParseObject(params)
	t.mu.Lock()
	defer t.mu.Unlock()
	switch message := status.Text("statusMessage"); {
	case !isClosed(t.started):
		t.message, t.meta = message, status.Get("_meta")
		close(t.started)
	case message != t.message && t.final == nil:
		t.message = message
		t.changed()
	}
}

func (t *task) Input(ctx context.Context, result json.RawMessage) (json.RawMessage, error) {
	if !isClosed(t.started) {
		return t.request.Input(ctx, result)
	}
	return askEach(ctx, t, result)
}

func (t *task) Ask(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	if !isClosed(t.started) {
		return t.request.Ask(ctx, method, params)
	}
	if err := checkCanAnswer(t.client, method, params); err != nil {
		return nil, err
	}
	q := t.openQuestion(inputRequest(method, params))
	defer t.closeQuestion(q.key, nil)
	if !t.client.Modern {
		return t.askWaiter(ctx, method, params)
	}
	select {
	case answer := <-q.answer:
		return answer, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (t *task) openQuestion(input json.RawMessage) *taskQuestion {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.asked++
	q := &taskQuestion{key: strconv.Itoa(t.asked), input: input, answer: make(chan json.RawMessage, 1)}
	t.questions = append(t.questions, q)
	t.changed()
	return q
}

// closeQuestion does nothing for a key that is not open.
func (t *task) closeQuestion(key string, answer json.RawMessage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.IndexFunc(t.questions, func(q *taskQuestion) bool { return q.key == key }); i >= 0 {
		t.questions[i].answer <- answer
		if t.questions = slices.Delete(t.questions, i, i+1); t.final == nil {
			t.changed()
		}
	}
}

// askWaiter asks a legacy agent once it waits for the result. Over HTTP there may be no other way to reach it.
func (t *task) askWaiter(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	if params == nil {
		params = emptyObject
	}
	for {
		t.mu.Lock()
		waiter, changed := t.waiter, t.waiterChanged.Next()
		t.mu.Unlock()
		if waiter != nil && waiter.ctx.Err() == nil {
			answer, err := directCaller{waiter}.Ask(ctx, method, mcpwire.WithRelatedTask(params, t.id))
			return mcpwire.WithRelatedTask(answer, ""), err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (t *task) setWaiter(r *request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiter = r
	t.waiterChanged.Send()
}
