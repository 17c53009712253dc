package host

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"mcp-companion/internal/host/dispatch"
	"mcp-companion/internal/host/pool"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/internal/text/toolcost"
	"mcp-companion/server/api"
)

// HasTurn reports whether a turn was begun on this project and has not ended.
func (e *Editor) HasTurn(id string) bool {
	return e.client.host.turns.find(e.client, turnID{id: id}) != nil
}

// BeginTurn reads the binding again, and fixes the engine, the rules and the tools of the turn.
func (e *Editor) BeginTurn(ctx context.Context, params api.TurnBeginParams) (api.Turn, error) {
	c := e.client
	c.reloadAndProbe()
	if err := c.startEngine(ctx, false); err != nil {
		return api.Turn{}, err
	}
	id := turnID{params.Session, rand.Text()}
	c.host.turns.begin(c, id, nil)
	scope, err := c.acquireIn(id, time.Now())
	if err != nil {
		return api.Turn{}, err
	}
	defer scope.Release()
	list, err := scope.tools(ctx, scope.freshList())
	c.host.turns.setTools(scope.turn, list.Tools)
	return api.Turn{Turn: id.id, Status: scope.completeStatus(scope.Overlay().Status()), Tools: list.Tools}, err
}

// EndTurn lets go of a turn's engine. Ending one that has ended is no error.
func (e *Editor) EndTurn(_ context.Context, params api.TurnParams) (*struct{}, error) {
	if params.Turn == "" {
		return nil, api.Invalid("turn is required")
	}
	turns := e.client.host.turns
	if t := turns.find(e.client, turnID{id: params.Turn}); t != nil {
		turns.end(t)
	}
	return nil, nil
}

// Tools lists the tools that the project is served now, or those that a turn began with.
func (e *Editor) Tools(ctx context.Context, params api.ToolsParams) (api.ToolList, error) {
	scope, err := e.AcquireIn(params.Turn)
	if err != nil {
		return api.ToolList{}, err
	}
	defer scope.Release()
	if scope.turn != nil {
		if params.Client != "" || params.Instance != "" {
			return api.ToolList{}, api.Invalid("a turn has one list; leave out client and instance, or the turn")
		}
		tools := e.client.host.turns.toolsOf(scope.turn)
		return api.ToolList{Tools: tools, Costs: costsOf(tools)}, nil
	}
	notServed, err := scope.narrow(params.Client, params.Instance)
	if err != nil {
		return api.ToolList{}, err
	}
	options := scope.freshList()
	if params.Known {
		options = pool.ListOptions{}
	}
	list, err := scope.tools(ctx, options)
	// A terminal's question would vanish with the command.
	if err == nil && !params.Known && e.client.isTerminal() && e.client.awaitAskedStarts(ctx) {
		list, err = scope.tools(ctx, options)
	}
	list.Costs, list.NotServed = costsOf(list.Tools), notServed
	return list, err
}

// KnownCosts returns what `mcp --client` would list, for the servers whose tools are known. It starts nothing. An empty
// client stands for an agent that gives none.
func (e *Editor) KnownCosts(ctx context.Context, client string) []api.ServerCost {
	scope := e.Acquire()
	defer scope.Release()
	scope.snapshot = scope.snapshot.For(client)
	list, _ := scope.tools(ctx, pool.ListOptions{Stored: true}) // The error is the context's.
	return costsOf(list.Tools)
}

// narrow limits the scope to a client's servers and to one server, where these are given. For a whole list, it returns
// the instances that are left out for this client or this project alone.
func (s *Scope) narrow(client, server string) (notServed []api.InstanceState, err error) {
	everyone := s.snapshot
	if client != "" {
		s.snapshot = everyone.For(client)
	}
	if server != "" {
		_, err = s.snapshot.Find(server)
		s.snapshot = s.snapshot.Only(server)
		return nil, err
	}
	for _, instance := range everyone.Registry.Instances() {
		forAll, excludedForAll := everyone.Excluded(instance.Name)
		disabledHere := forAll.State == api.StateDisabled && instance.Enabled
		if state, excluded := s.snapshot.Excluded(instance.Name); excluded && (!excludedForAll || disabledHere) {
			notServed = append(notServed, state)
		}
	}
	return notServed, nil
}

// costsOf sums up a list that is in the order of its servers.
func costsOf(tools []api.Tool) []api.ServerCost {
	var costs []api.ServerCost
	for _, tool := range tools {
		if len(costs) == 0 || costs[len(costs)-1].Instance != tool.Instance {
			costs = append(costs, api.ServerCost{Instance: tool.Instance})
		}
		cost := &costs[len(costs)-1]
		cost.Tools++
		cost.Tokens += toolcost.Tokens(tool.Instance, tool.Tool)
	}
	return costs
}

func (s *Scope) tools(ctx context.Context, options pool.ListOptions) (api.ToolList, error) {
	parts, err := s.client.host.Dispatcher.List(ctx, s, mcpwire.Tools, options)
	if err != nil {
		return api.ToolList{}, err
	}
	var list api.ToolList
	for _, part := range parts {
		if part.List != nil {
			list.Tools = append(list.Tools, part.Tools(s)...)
			if s.startFailure(part) != "" {
				list.Failing = append(list.Failing, s.whyUnavailable(part))
			}
		} else if state := s.whyUnavailable(part); state.Detail != "" {
			list.Unavailable = append(list.Unavailable, state)
		}
	}
	return list, nil
}

// whyUnavailable describes a server that cannot be used. Detail is empty if it merely has not been started.
func (s *Scope) whyUnavailable(part dispatch.Part) api.InstanceState {
	state := stateOf(part.Pooled.Status())
	if overlay := s.Overlay(); part.Server.Instance == nil && overlay.Outcome.IsRefusal() {
		state.State, state.Detail = api.StateFailed, overlay.Message
	} else if part.Err != nil && state.Detail == "" {
		state.Detail = part.Err.Error()
		if !errors.Is(part.Err, pool.ErrSlow) {
			state.State = api.StateFailed
		}
	}
	state.Name, state.Detail = part.Server.Name, s.client.host.Mask(state.Detail)
	return state
}

// Call takes a call of the editor's own through the gate.
func (e *Editor) Call(ctx context.Context, params api.CallParams) (json.RawMessage, error) {
	return e.call(ctx, params, false)
}

// CallAsUser is Call for arguments that the user has typed.
func (e *Editor) CallAsUser(ctx context.Context, params api.CallParams) (json.RawMessage, error) {
	return e.call(ctx, params, true)
}

func (e *Editor) call(ctx context.Context, params api.CallParams, byUser bool) (json.RawMessage, error) {
	arguments, err := CallArguments(params)
	if err != nil {
		return nil, err
	}
	c := e.client
	// The top bit keeps editors apart from the agents, which the relay numbers.
	caller := editorCaller{&mcpwire.Client{Agent: 1<<63 | c.id, Name: c.editor.Name, Capabilities: json.RawMessage("{}")}}
	result, err := c.do(ctx, turnID{id: params.Turn}, dispatch.Request{
		Method: mcpwire.MethodCallTool, Server: params.Instance, Caller: caller, ByUser: byUser,
		Params: rawjson.Object{{Name: "name", Value: rawjson.Quote(params.Tool)}, {Name: "arguments", Value: arguments}},
	})
	if err != nil {
		return nil, err
	}
	return result.Raw, nil
}

// CallArguments checks an editor's call and returns its arguments.
func CallArguments(params api.CallParams) (json.RawMessage, error) {
	switch arguments := strings.TrimSpace(string(params.Arguments)); {
	case params.Instance == "" || params.Tool == "":
		return nil, api.Invalid("instance and tool are required")
	case arguments == "" || arguments == "null" || arguments == "[]":
		return json.RawMessage("{}"), nil
	case arguments[0] != '{':
		return nil, api.Invalid("arguments must be a JSON object")
	default:
		return json.RawMessage(arguments), nil
	}
}

// editorCaller stands for an editor's own call, which has no way to answer a server's questions.
type editorCaller struct{ client *mcpwire.Client }

var errCannotAnswer = errors.New("the server asked a question, which only an agent can answer; have an agent call the tool")

func (c editorCaller) Client() *mcpwire.Client      { return c.client }
func (editorCaller) Notify(string, json.RawMessage) {}

func (editorCaller) Ask(context.Context, string, json.RawMessage) (json.RawMessage, error) {
	return nil, errCannotAnswer
}

func (editorCaller) Input(_ context.Context, result json.RawMessage) (json.RawMessage, error) {
	if fields, _ := rawjson.ParseObject(result); len(fields.Object("inputRequests")) == 0 {
		// The server only wants to be called again.
		return nil, nil
	}
	return nil, errCannotAnswer
}
