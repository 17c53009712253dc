package relay

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
)

const (
	// taskLifetime is how long after its call a task is cancelled, if it still runs, and forgotten.
	taskLifetime = 24 * time.Hour
	// maxTasks limits a stream's running tasks, and apart from those the ended ones that it keeps.
	maxTasks = 256
	// maxTaskResults limits the bytes of the results that a stream keeps.
	maxTaskResults = 4 * mcpwire.MaxMessage
)

// taskTable holds the tasks that an agent has been given, oldest first.
type taskTable struct {
	// offered is set if a legacy agent has been told that it may ask for tasks.
	offered atomic.Bool

	mu    sync.Mutex
	tasks []keptTask
}

type keptTask struct {
	*task
	forget context.CancelFunc
}

// prune forgets the oldest tasks that have ended, and counts those that are running.
func (table *taskTable) prune() (running int) {
	table.mu.Lock()
	defer table.mu.Unlock()
	ended, size := 0, 0
	for _, t := range slices.Backward(table.tasks) {
		if !isClosed(t.ended) {
			running++
		} else if ended, size = ended+1, size+len(t.final.result.Raw); ended > maxTasks || size > maxTaskResults {
			t.forget()
		}
	}
	return running
}

func (table *taskTable) add(t *task) {
	table.mu.Lock()
	defer table.mu.Unlock()
	kept, forget := context.WithDeadline(t.stream.ctx, t.created.Add(taskLifetime))
	table.tasks = append(table.tasks, keptTask{t, forget})
	context.AfterFunc(kept, func() {
		t.cancel()
		table.mu.Lock()
		defer table.mu.Unlock()
		table.tasks = slices.DeleteFunc(table.tasks, func(other keptTask) bool { return other.task == t })
	})
}

// of returns one client's tasks. The modern clients of an HTTP endpoint share a stream.
func (table *taskTable) of(client *mcpwire.Client) (tasks []*task) {
	table.mu.Lock()
	defer table.mu.Unlock()
	for _, t := range table.tasks {
		if t.client.Agent == client.Agent && t.client.Modern == client.Modern {
			tasks = append(tasks, t.task)
		}
	}
	return tasks
}

// takesTask reports whether a request may be answered with a task.
func (r *request) takesTask() bool {
	return r.method == mcpwire.MethodCallTool && r.client.TakesTask(r.params) && (r.modern || r.stream.tasks.offered.Load())
}

// taskOptional returns a tool that needs a task as one that does not, since the companion runs the task for an agent
// that asks for none. Some clients refuse to call it otherwise.
func taskOptional(item mcpwire.Item) mcpwire.Item {
	if mcpwire.TaskSupport(item.Definition) == mcpwire.TaskRequired {
		tool, _ := rawjson.ParseObject(item.Definition)
		item.Definition = tool.With("execution", tool.Object("execution").With("taskSupport", rawjson.Quote(mcpwire.TaskOptional)).Bytes()).Bytes()
	}
	return item
}

func (r *request) checkKnowsTasks() error {
	if !r.modern || r.client.TakesTask(nil) {
		return nil
	}
	return withData(mcpwire.Errorf(mcpwire.CodeMissingCapability, "this %s needs the extension %s in the client's capabilities", r.method, mcpwire.ExtensionTasks),
		rawjson.Object{{Name: "requiredCapabilities", Value: withExtension(nil, mcpwire.ExtensionTasks).Bytes()}})
}

// taskHandler serves a request about one task.
func taskHandler(serve func(*task, *request) (json.RawMessage, error)) handler {
	return func(s *stream, r *request) (json.RawMessage, error) {
		if err := r.checkKnowsTasks(); err != nil {
			return nil, err
		}
		id, err := r.text("taskId")
		if err != nil {
			return nil, err
		}
		for _, t := range s.tasks.of(r.client) {
			if t.id == id {
				return serve(t, r)
			}
		}
		return nil, invalidParams("unknown task %.100q: it has expired, or was not made on this connection; `mcp-companion audit` shows how its call ended", id)
	}
}

func (t *task) serveGet(*request) (json.RawMessage, error) { return t.describe(), nil }

func (t *task) serveResult(r *request) (json.RawMessage, error) {
	t.setWaiter(r)
	select {
	case <-t.ended:
		return mcpwire.WithRelatedTask(t.final.result.Raw, t.id), t.final.err
	case <-r.ctx.Done():
		return nil, r.ctx.Err()
	}
}

func (t *task) serveUpdate(r *request) (json.RawMessage, error) {
	if !isObject(r.params.Get("inputResponses")) {
		return nil, invalidParams(`%s needs "inputResponses", an object`, r.method)
	}
	for _, response := range r.params.Object("inputResponses") {
		if isObject(response.Value) {
			t.closeQuestion(response.Name, response.Value)
		}
	}
	return emptyObject, nil
}

// serveCancel leaves a modern agent's task to end as it really does. A legacy agent's must be cancelled by the answer.
func (t *task) serveCancel(r *request) (json.RawMessage, error) {
	defer t.cancel()
	if r.modern {
		return emptyObject, nil
	}
	if !t.end(callResult{err: fmt.Errorf("the agent cancelled the task: %w", context.Canceled)}) {
		return nil, invalidParams("the task has already ended, so it cannot be cancelled; tasks/result has its outcome")
	}
	return t.describe(), nil
}

func (s *stream) listTasks(r *request) (json.RawMessage, error) {
	if err := r.checkNoCursor(); err != nil {
		return nil, err
	}
	var states []json.RawMessage
	for _, t := range s.tasks.of(r.client) {
		states = append(states, t.describe())
	}
	return rawjson.Object{{Name: "tasks", Value: rawjson.Array(states)}}.Bytes(), nil
}
