package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"mcp-companion/gate"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/rawjson"
)

// patience is how long a test waits for what should come at once.
const patience = time.Minute

const roleVariable = "UPSTREAM_TEST_ROLE"

// TestMain lets the test binary serve as its own child processes.
func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "sdk":
		serveSDK(os.Args[1])
	case "scripted":
		runScriptedServer(os.Args[1])
	default:
		goleak.VerifyTestMain(m)
	}
}

func childLaunch(t testing.TB, role, argument string) Launch {
	self, err := os.Executable()
	must(t, err)
	return Launch{
		Path: self, Args: []secret.Value{secret.New(argument)},
		Env: environ.New([]string{roleVariable + "=" + role, "GORACE=atexit_sleep_ms=0", "SYSTEMROOT=" + os.Getenv("SYSTEMROOT")}),
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testContext(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func await[T any](t testing.TB, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

func wantIn(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%.600s\nlacks %s", got, part)
		}
	}
}

func wantEqual[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %.600s\nwant %.600s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func object(text string) rawjson.Object {
	parsed, _ := rawjson.ParseObject([]byte(text))
	return parsed
}

// harness is a session and what it says outside any request.
type harness struct {
	*Session
	t       testing.TB
	changed chan mcpwire.ListKind
	events  chan string
}

func tryConnect(t testing.TB, launch Launch, options Options) (*harness, error) {
	h := &harness{t: t, changed: make(chan mcpwire.ListKind, 100), events: make(chan string, 100)}
	options.OnListChanged = func(kind mcpwire.ListKind) { trySend(h.changed, kind) }
	options.OnNotification = func(method string, params json.RawMessage) { trySend(h.events, method+" "+string(params)) }
	var err error
	if h.Session, err = Connect(testContext(t), launch, options); err == nil {
		t.Cleanup(h.Close)
	}
	return h, err
}

func trySend[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

func connect(t testing.TB, launch Launch, options Options) *harness {
	t.Helper()
	h, err := tryConnect(t, launch, options)
	must(t, err)
	return h
}

// names returns the keys of a list, after "stale" if it is, or "error: " and the error.
func (h *harness) names(kind mcpwire.ListKind) string {
	list, err := h.List(testContext(h.t), kind)
	if err != nil {
		return describe(mcpwire.Result{}, err)
	}
	var names []string
	if list.Stale {
		names = append(names, "stale")
	}
	for _, item := range list.Items {
		names = append(names, item.Key)
	}
	return strings.Join(names, " ")
}

// describe returns a result, a server's whole error after "answer: ", or another error after "error: ".
func describe(result mcpwire.Result, err error) string {
	if answer, ok := errors.AsType[*mcpwire.Error](err); ok {
		return "answer: " + string(answer.Raw)
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return string(result.Raw)
}

func permit(tool, arguments string) *gate.Permit {
	_, granted := (&gate.Policy{Mode: "auto"}).Decide(gate.Call{Instance: "test", Tool: tool, Arguments: json.RawMessage(arguments)})
	return granted
}

// agent is a Caller that accepts every elicitation with its own name.
type agent struct {
	*harness
	client mcpwire.Client
	// ctx, params and definition go into each call.
	ctx        context.Context
	params     string
	definition json.RawMessage
	// ask replaces the answer to a question.
	ask   func(ctx context.Context) (json.RawMessage, error)
	heard chan string
}

var agents atomic.Uint64

func (h *harness) agent(name string) *agent {
	return &agent{harness: h, ctx: testContext(h.t), heard: make(chan string, 100), client: mcpwire.Client{
		Agent: agents.Add(1), Name: name, Capabilities: json.RawMessage(`{"elicitation":{"form":{}}}`),
	}}
}

func (a *agent) Client() *mcpwire.Client { return &a.client }

func (a *agent) Notify(method string, params json.RawMessage) {
	trySend(a.heard, method+" "+string(params))
}

func (a *agent) Ask(ctx context.Context, _ string, _ json.RawMessage) (json.RawMessage, error) {
	if a.ask != nil {
		return a.ask(ctx)
	}
	return json.RawMessage(`{"action":"accept","content":{"name":"` + a.client.Name + `"}}`), nil
}

func (a *agent) Input(ctx context.Context, result json.RawMessage) (json.RawMessage, error) {
	a.Notify("input", result)
	var responses rawjson.Object
	for _, question := range object(string(result)).Object("inputRequests") {
		answer, err := a.Ask(ctx, "", nil)
		if err != nil {
			return nil, err
		}
		responses = responses.With(question.Name, answer)
	}
	return responses.Bytes(), nil
}

func (a *agent) call(tool, arguments string) string {
	return describe(a.CallTool(a.ctx, permit(tool, arguments), a.definition, object(a.params), a))
}

func (a *agent) request(method, params string) string {
	return describe(a.Request(a.ctx, method, object(params), a))
}

func background(work func() string) <-chan string {
	done := make(chan string, 1)
	go func() { done <- work() }()
	return done
}

func (a *agent) start(tool, arguments string) <-chan string {
	return background(func() string { return a.call(tool, arguments) })
}
