package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"mcp-companion/internal/lsprpc"
	"mcp-companion/internal/sys/buildinfo"
	"mcp-companion/server/api"
)

// clientName is what rules and the audit log see as the client of `call`.
const clientName = "cli"

// fetch makes a request of the editor protocol and decodes its result.
func fetch[R any](ctx context.Context, a *app, method string, params any) (R, error) {
	var result R
	if err := a.connect(ctx); err != nil {
		return result, err
	}
	err := a.request(ctx, method, params, &result)
	return result, err
}

// report is fetch that also prints the result: as it came with --json, and else through show.
func report[R any](ctx context.Context, a *app, method string, params any, show func(R)) (result R, err error) {
	raw, err := fetch[json.RawMessage](ctx, a, method, params)
	if err != nil {
		return result, err
	}
	if len(raw) == 0 {
		raw = json.RawMessage("null")
	}
	if err := json.Unmarshal(raw, &result); err != nil {
		return result, fmt.Errorf("the host's answer to %s cannot be read (%w); run `mcp-companion stop` and try again", method, err)
	}
	if a.json {
		return result, a.printJSON(raw)
	}
	show(result)
	return result, nil
}

// reporting makes a command of one request, with params made from the command's arguments.
func reporting[P, R any](a *app, method string, params func(args []string) P, show func(R)) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		_, err := report(cmd.Context(), a, method, params(args), show)
		return err
	}
}

func noParams([]string) api.Scope { return api.Scope{} }

func nameParams(args []string) api.NameParams { return api.NameParams{Name: args[0]} }

func (a *app) request(ctx context.Context, method string, params, result any) error {
	err := a.conn.Call(ctx, method, params, result)
	if err == nil || ctx.Err() != nil {
		return err
	}
	if refusal, ok := err.(*jsonrpc2.Error); ok { //nolint:errorlint // jsonrpc2 wraps one of its own around a lost connection
		return &api.Error{Code: int(refusal.Code), Message: refusal.Message}
	}
	return fmt.Errorf("the connection to the host was lost before it answered (%w); `mcp-companion logs` may say why", err)
}

func (a *app) connect(ctx context.Context) error {
	if a.conn != nil {
		return nil
	}
	// The stream outlives an interrupt, so that the cancellation reaches the host.
	stream, err := openEditor(context.WithoutCancel(ctx), a.dir, false)
	if err != nil {
		return err
	}
	return a.initialize(ctx, stream, role{name: clientName, approvals: api.ApprovalsOwn, canAsk: a.interactive(), handler: a.handleMessage})
}

// role is what a command is to the host.
type role struct {
	name, approvals string
	canAsk          bool
	handler         jsonrpc2.Handler
}

func (a *app) initialize(ctx context.Context, stream io.ReadWriteCloser, as role) error {
	a.conn = lsprpc.NewClient(stream)
	prompts, cancel := context.WithCancel(ctx)
	a.cancelPrompts = cancel
	a.conn.Start(prompts, as.handler)

	var hello struct {
		ClientInfo   map[string]string          `json:"clientInfo"`
		RootURI      uri.URI                    `json:"rootUri"`
		Capabilities map[string]json.RawMessage `json:"capabilities"`
		Options      api.InitializationOptions  `json:"initializationOptions"`
	}
	hello.ClientInfo = map[string]string{"name": as.name, "version": buildinfo.Version}
	hello.RootURI = uri.File(a.dir)
	hello.Capabilities = map[string]json.RawMessage{}
	if as.canAsk {
		hello.Capabilities["window"] = json.RawMessage(`{"showMessage":{}}`)
	}
	hello.Options = api.InitializationOptions{Lazy: true, OutcomeUI: true, Approvals: as.approvals}
	if err := a.request(ctx, protocol.MethodInitialize, hello, nil); err != nil {
		return err
	}
	return a.conn.Notify(ctx, protocol.MethodInitialized, struct{}{})
}

// disconnect returns once the servers of an in-process host have ended.
func (a *app) disconnect() {
	if a.conn != nil {
		a.cancelPrompts()
		a.conn.Close()
		a.conn = nil
	}
}

// handleMessage handles the host's notifications and requests.
func (a *app) handleMessage(ctx context.Context, request *jsonrpc2.Request) (any, error) {
	var params struct {
		api.LoginURL
		Message string       `json:"message"`
		Actions []actionItem `json:"actions"`
		Value   struct{ Kind, Message string }
	}
	_ = json.Unmarshal(request.Params(), &params)
	switch request.Method() {
	case protocol.MethodWindowShowMessage:
		a.warnf("%s", params.Message)
	case protocol.MethodProgress:
		if params.Value.Kind == "report" {
			a.warnf("%s", params.Value.Message)
		}
	case api.NotifyLoginURL:
		a.showLoginPage(params.LoginURL)
	case protocol.MethodWindowShowMessageRequest:
		lsprpc.Async(ctx)
		return a.approve(ctx, params.Message, params.Actions)
	default:
		return ignoreMessage(ctx, request)
	}
	return nil, nil
}

func ignoreMessage(_ context.Context, request *jsonrpc2.Request) (any, error) {
	if request.IsCall() {
		return nil, jsonrpc2.ErrMethodNotFound
	}
	return nil, nil
}

// following runs step once or, with follow, until an interrupt, which is then no failure.
func following(ctx context.Context, follow bool, step func() error) error {
	for {
		err := step()
		if follow && ctx.Err() != nil {
			return nil
		}
		if !follow || err != nil {
			return err
		}
	}
}

type actionItem struct {
	Title string `json:"title"`
}

// approve puts the gate's question to the terminal. No answer is a dismissal, but one that was withdrawn, or cut short
// by the command's end, is left to the others who were asked.
func (a *app) approve(ctx context.Context, question string, actions []actionItem) (*actionItem, error) {
	// Several confined servers may ask at once.
	a.approving.Lock()
	defer a.approving.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	titles := make([]string, len(actions))
	for i, action := range actions {
		titles[i] = action.Title
	}
	chosen, err := a.choose(ctx, question, titles)
	if err != nil {
		return nil, ctx.Err()
	}
	return &actions[chosen], nil
}
