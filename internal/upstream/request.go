package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"mcp-companion/gate"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
)

// CallTool sends the call that a permit allows and returns the server's final result. Name and arguments come from
// the permit alone; params holds whatever else the agent sent, and definition is the tool's, for its HTTP headers.
//
// Here and in Request, a server's JSON-RPC error is found by errors.As as an *mcpwire.Error.
func (s *Session) CallTool(
	ctx context.Context, permit *gate.Permit, definition json.RawMessage, params rawjson.Object, caller mcpwire.Caller,
) (mcpwire.Result, error) {
	tool, arguments, err := permit.RedeemAt(s.launch.Key)
	if err != nil {
		return mcpwire.Result{}, err
	}
	r := request{method: mcpwire.MethodCallTool, caller: caller, params: toolParams(tool, arguments, params)}
	if s.streamable != nil && s.negotiated.Load().modern {
		if r.header, err = mirroredArguments(definition, arguments); err != nil {
			return mcpwire.Result{}, fmt.Errorf("the tool %q cannot be called over HTTP: %w", tool, err)
		}
	}
	s.allowTask(&r, definition, params)
	result, err := s.forward(ctx, r)
	if r.task != nil && r.task.standIn != nil {
		raw, err := r.task.await(ctx)
		return mcpwire.Result{Raw: raw}, err
	}
	if r.header != nil && codeOf(err) == mcpwire.CodeHeaderMismatch {
		s.listChanged(mcpwire.Tools) // The definition is out of date. The gate must see the new one before a retry.
	}
	return result, err
}

func toolParams(tool string, arguments json.RawMessage, others rawjson.Object) rawjson.Object {
	params := append(make(rawjson.Object, 0, len(others)+2), rawjson.Member{Name: "name", Value: rawjson.Quote(tool)})
	if arguments != nil {
		params = append(params, rawjson.Member{Name: "arguments", Value: arguments})
	}
	for _, member := range others {
		// Some servers read names without case. Whether the call is a task is for allowTask to say.
		if !strings.EqualFold(member.Name, "name") && !strings.EqualFold(member.Name, "arguments") && member.Name != "task" {
			params = append(params, member)
		}
	}
	return params
}

func mirroredArguments(definition, arguments json.RawMessage) (http.Header, error) {
	params, err := mcpwire.HeaderParams(definition)
	header := http.Header{}
	for _, param := range params {
		if value, ok := param.Value(arguments); ok {
			header.Set(param.Header, mcpwire.EncodeHeader(value))
		}
	}
	return header, err
}

// Request sends prompts/get, resources/read or completion/complete and returns the server's final result, which must
// not be changed.
func (s *Session) Request(ctx context.Context, method string, params rawjson.Object, caller mcpwire.Caller) (mcpwire.Result, error) {
	if info := mcpwire.LookupMethod(method); info.Forwarded && !info.SideEffects {
		return s.forward(ctx, request{method: method, params: params, caller: caller})
	}
	return mcpwire.Result{}, fmt.Errorf("%s cannot be sent as a plain request; a tool is called only with a permit", method)
}

// forward sends an agent's request, and repeats it with the agent's input until the result is final.
func (s *Session) forward(ctx context.Context, r request) (mcpwire.Result, error) {
	negotiated := s.negotiated.Load()
	if !negotiated.modern {
		s.awaitRoots(ctx)
		s.lowerLogLevel(ctx, negotiated, r.caller.Client().LogLevel)
		r.params = withoutRound(r.params)
		return s.forwardLegacy(ctx, r)
	}
	for round := range MaxRounds {
		result, err := s.sendRound(ctx, r)
		fields := result.Fields()
		if err != nil || fields.Text("resultType") != "input_required" {
			return result, err
		}
		r.params = withoutRound(r.params)
		if state := fields.Get("requestState"); state != nil && string(state) != "null" {
			r.params = r.params.With("requestState", state)
		}
		responses, err := s.gatherInput(ctx, r.caller, result.Raw, fields.Object("inputRequests"), round)
		if err != nil {
			return mcpwire.Result{}, err
		}
		if responses != nil {
			r.params = r.params.With("inputResponses", responses)
		}
	}
	return mcpwire.Result{}, fmt.Errorf("the server asked for more input %d times and never gave a result", MaxRounds)
}

func withoutRound(params rawjson.Object) rawjson.Object {
	return params.Without("inputResponses", "requestState")
}

func (s *Session) sendRound(ctx context.Context, r request) (mcpwire.Result, error) {
	if r.method == mcpwire.MethodReadResource && len(withoutRound(r.params)) == len(r.params) {
		raw, err := s.readCached(ctx, r)
		return mcpwire.Result{Raw: raw}, err
	}
	result, _, err := s.exchange(ctx, r)
	return result, err
}

var errPinned = errors.New("the server asked for the agent's roots, which an engine is never offered")

func (s *Session) gatherInput(
	ctx context.Context, caller mcpwire.Caller, result json.RawMessage, requests rawjson.Object, round int,
) (json.RawMessage, error) {
	if len(requests) == 0 {
		// The server only wants to be asked again, perhaps because it is busy.
		const step, longest = 50 * time.Millisecond, time.Second
		sleep(ctx, min(time.Duration(round)*step, longest))
		return nil, ctx.Err()
	}
	for _, member := range requests {
		if question, _ := rawjson.ParseObject(member.Value); s.launch.Pinned && question.Text("method") == mcpwire.MethodListRoots {
			return nil, errPinned
		}
	}
	return caller.Input(ctx, result)
}
