package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/internal/upstream/cache"
)

const (
	defaultPoll, shortestPoll, longestPoll = time.Second, 20 * time.Millisecond, time.Hour
	// maxTaskAttempts is how often a request about a task is sent while it fails for a transient cause.
	maxTaskAttempts = 6
	// taskCancelWait is how long a call that is given up waits to learn how its task has ended.
	taskCancelWait = 10 * time.Second
)

// await returns the task's result. A task that is given up is cancelled, and may then turn out to have finished.
func (t *task) await(ctx context.Context) (json.RawMessage, error) {
	defer t.session.fail(t.standIn, nil)
	t.report()
	close(t.announced)
	follow := t.followLegacy
	if t.standIn.modern {
		follow = t.followModern
	}
	result, err := follow(ctx)
	if err == nil || t.isOver() && ctx.Err() == nil {
		return result, err
	}

	// As after any cancelled call, the server's next question may still be about it, and must reach no other agent.
	defer t.session.cancelCall(t.standIn, err)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), taskCancelWait)
	defer cancel()
	// The server refuses if the task is over, which the poll then shows.
	_, _ = t.send(ctx, mcpwire.MethodCancelTask, nil)
	if t.poll(ctx) == nil && t.isOver() && t.status() != mcpwire.TaskCancelled {
		return t.outcome(ctx)
	}
	return nil, err
}

// followLegacy asks for the result as soon as the task needs input, since its questions come with that request.
func (t *task) followLegacy(ctx context.Context) (json.RawMessage, error) {
	if err := t.pollUntil(ctx, func() bool { return t.status() != mcpwire.TaskWorking }); err != nil {
		return nil, err
	}
	if t.isOver() {
		return t.outcome(ctx)
	}
	// Polling goes on only for the status messages, so its failure does not matter.
	stop := t.pollInBackground(ctx, t.isOver, func() {})
	defer func() { _ = stop() }()
	return t.fetchResult(ctx)
}

func (t *task) followModern(ctx context.Context) (json.RawMessage, error) {
	// The first state has neither questions nor a result.
	if t.status() != mcpwire.TaskWorking {
		t.pollNow.Send()
	}
	// The server may go on listing a question for a while after it has the answer.
	answered := map[string]bool{}
	for {
		if err := t.waitAndPoll(ctx); err != nil {
			return nil, err
		}
		open := slices.DeleteFunc(t.state.Object("inputRequests"), func(question rawjson.Member) bool { return answered[question.Name] })
		if len(open) > 0 && !t.isOver() {
			responses, err := t.askAll(ctx, open)
			if err != nil {
				return nil, err
			}
			if len(responses) > 0 && !t.isOver() {
				if _, err := t.send(ctx, mcpwire.MethodUpdateTask, rawjson.Object{{Name: "inputResponses", Value: responses.Bytes()}}); err != nil {
					return nil, err
				}
				t.pollNow.Send()
			}
			for _, response := range responses {
				answered[response.Name] = true
			}
		}
		if t.isOver() {
			return t.outcome(ctx)
		}
	}
}

// askAll returns the answers to a modern task's questions, or none if the server has stopped asking them meanwhile.
func (t *task) askAll(ctx context.Context, questions rawjson.Object) (rawjson.Object, error) {
	withdrawn := func() bool {
		listed := t.state.Object("inputRequests")
		return t.isOver() || !slices.ContainsFunc(questions, func(question rawjson.Member) bool { return listed.Get(question.Name) != nil })
	}
	asking, withdraw := context.WithCancel(ctx)
	defer withdraw()
	stop := t.pollInBackground(ctx, withdrawn, withdraw)
	raw, err := t.session.gatherInput(asking, t.Caller, inputRequired(questions), questions, 0)
	if failure := stop(); failure != nil || withdrawn() {
		return nil, failure
	}
	responses, _ := rawjson.ParseObject(raw)
	return responses, err
}

// pollInBackground runs pollUntil, and then done. The state must not be read before stop, which returns a poll's error.
func (t *task) pollInBackground(ctx context.Context, reached func() bool, done func()) (stop func() error) {
	ctx, cancel := context.WithCancel(ctx)
	failure := make(chan error, 1)
	go func() {
		defer done()
		defer close(failure)
		if err := t.pollUntil(ctx, reached); ctx.Err() == nil {
			failure <- err
		}
	}()
	return func() error {
		cancel()
		return <-failure
	}
}

// outcome returns what the call of a task that is over has come to.
func (t *task) outcome(ctx context.Context) (json.RawMessage, error) {
	message := cmp.Or(t.state.Text("statusMessage"), "it gave no reason")
	switch status := t.status(); {
	case status == mcpwire.TaskCancelled:
		return nil, fmt.Errorf("%w: %s", errTaskCancelled, message)
	case !t.standIn.modern:
		return t.fetchResult(ctx)
	case status == mcpwire.TaskCompleted && t.state.Object("result") != nil:
		return t.state.Get("result"), nil
	case t.state.Object("error") != nil:
		return nil, mcpwire.ParseError(t.state.Get("error"))
	}
	return nil, fmt.Errorf("the server's task has ended without a result: %s", message)
}

// errTaskCancelled is a context.Canceled, so that it is recorded and shown as a cancellation.
var errTaskCancelled = cancelledError{errors.New("the server cancelled its task")}

type cancelledError struct{ error }

func (cancelledError) Is(target error) bool { return target == context.Canceled }

func (t *task) fetchResult(ctx context.Context) (json.RawMessage, error) {
	result, err := t.send(ctx, mcpwire.MethodTaskResult, nil)
	return mcpwire.WithRelatedTask(result, ""), err
}

func (t *task) status() string { return t.state.Text("status") }

func (t *task) isOver() bool { return mcpwire.IsTaskOver(t.status()) }

func (t *task) pollUntil(ctx context.Context, reached func() bool) error {
	for !reached() {
		if err := t.waitAndPoll(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t *task) waitAndPoll(ctx context.Context) error {
	select {
	case <-time.After(t.pollInterval()):
	case <-t.pollNow:
	case <-t.standIn.done:
		return cmp.Or(t.standIn.err, errors.New("the server answered the call twice"))
	case <-ctx.Done():
		return ctx.Err()
	}
	return t.poll(ctx)
}

func (t *task) pollInterval() time.Duration {
	member := "pollInterval"
	if t.standIn.modern {
		member = "pollIntervalMs"
	}
	millis, err := strconv.ParseFloat(string(t.state.Get(member)), 64)
	if err != nil {
		return defaultPoll
	}
	return max(time.Duration(min(millis*float64(time.Millisecond), float64(longestPoll))), shortestPoll)
}

func (t *task) poll(ctx context.Context) error {
	result, err := t.send(ctx, mcpwire.MethodGetTask, nil)
	if err != nil {
		return err
	}
	state, _ := rawjson.ParseObject(result)
	if state.Text("status") == "" {
		return errors.New("the server's answer to tasks/get has no status")
	}
	t.state = state
	t.report()
	return nil
}

// send makes a request about the task. All of them are safe to repeat.
func (t *task) send(ctx context.Context, method string, params rawjson.Object) (json.RawMessage, error) {
	const firstPause = 250 * time.Millisecond
	r := request{method: method, params: params.With("taskId", rawjson.Quote(t.id)), caller: t, task: t}
	for attempt := 1; ; attempt++ {
		result, _, err := t.session.exchange(ctx, r)
		if attempt == maxTaskAttempts || !cache.IsTransient(err) || t.session.Err() != nil {
			return result.Raw, err
		}
		if !sleep(ctx, firstPause<<(attempt-1)) {
			return nil, ctx.Err()
		}
	}
}
