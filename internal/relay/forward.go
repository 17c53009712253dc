package relay

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"mcp-companion/internal/host"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
)

func (s *stream) callTool(r *request) (json.RawMessage, error) {
	if err := r.checkArguments(); err != nil {
		return nil, err
	}
	return s.forwardNamed(r, mcpwire.Tools)
}

func (r *request) checkArguments() error {
	if arguments := r.params.Get("arguments"); !isAbsent(arguments) && !isObject(arguments) {
		return invalidParams("the arguments of a tool must be an object")
	}
	return nil
}

func (s *stream) getPrompt(r *request) (json.RawMessage, error) {
	return s.forwardNamed(r, mcpwire.Prompts)
}

func (s *stream) forwardNamed(r *request, kind mcpwire.ListKind) (json.RawMessage, error) {
	name, err := r.text("name")
	if err != nil {
		return nil, err
	}
	to, err := s.resolve(r, kind, name)
	if err != nil {
		return nil, err
	}
	if to.name != name {
		r.params = r.params.With("name", rawjson.Quote(to.name))
	}
	return s.forwardInRounds(r, to)
}

func (s *stream) resource(r *request) (route, error) {
	uri, err := r.text("uri")
	if err != nil {
		return route{}, err
	}
	server, err := s.owner(r.ctx, uri)
	return route{server, uri}, err
}

func (s *stream) readResource(r *request) (json.RawMessage, error) {
	to, err := s.resource(r)
	if err != nil {
		return nil, err
	}
	return s.forwardInRounds(r, to)
}

func (s *stream) complete(r *request) (json.RawMessage, error) {
	var (
		to  route
		err error
	)
	switch ref := r.params.Object("ref"); ref.Text("type") {
	case "ref/prompt":
		to, err = s.resolve(r, mcpwire.Prompts, ref.Text("name"))
		r.params = r.params.With("ref", ref.With("name", rawjson.Quote(to.name)).Bytes())
	case "ref/resource":
		if to.server, err = s.owner(r.ctx, ref.Text("uri")); hasCode(err, mcpwire.CodeResourceNotFound) {
			err = invalidParams("%v", err)
		}
	default:
		err = invalidParams(`completion/complete needs a "ref" whose type is "ref/prompt" or "ref/resource"`)
	}
	if err != nil {
		return nil, err
	}
	result, err := s.forward(r.ctx, r, to.server, directCaller{r})
	// The merged endpoint offers completion for servers that have none.
	if s.only == "" && hasCode(err, mcpwire.CodeMethodNotFound) {
		return json.RawMessage(`{"completion":{"values":[]}}`), nil
	}
	return result.Raw, err
}

func hasCode(err error, code int) bool {
	failure, ok := errors.AsType[*mcpwire.Error](err)
	return ok && failure.Code == code
}

// forwardInRounds forwards a request that a modern agent may have to send again with answers.
func (s *stream) forwardInRounds(r *request, to route) (json.RawMessage, error) {
	if s.only == "" && !r.searched {
		s.apps.noteUse(r.method, to)
	}
	if !r.modern {
		result, err := s.forward(r.ctx, r, to.server, directCaller{r})
		return r.validResult(&result), err
	}
	s.serveRound(r, to)
	return nil, errDeferred
}

func (s *stream) forward(ctx context.Context, r *request, server string, caller mcpwire.Caller) (mcpwire.Result, error) {
	s.offerRoots(ctx, r, server, caller)
	if r.takesTask() {
		return s.forwardAsTask(ctx, r, server, caller)
	}
	return s.send(ctx, r, server, caller)
}

func (s *stream) send(ctx context.Context, r *request, server string, caller mcpwire.Caller) (mcpwire.Result, error) {
	result, err := s.project().Do(ctx, r.to(server, caller))
	if err != nil {
		return mcpwire.Result{}, err
	}
	if s.only == "" {
		s.owners.recordLinks(server, result)
	}
	return *result, nil
}

// to addresses the request to one server.
func (r *request) to(server string, caller mcpwire.Caller) host.Request {
	request := host.Request{Method: r.method, Server: server, Params: r.params, Caller: caller, FromApp: r.fromApp, Searched: r.searched, ReadOnly: r.readOnly}
	request.Conversation, request.Turn = r.turn()
	// A request that has waited, as for a list, must also see the rules that were saved meanwhile.
	const noWait = 5 * time.Millisecond
	if time.Since(r.arrived) < noWait {
		request.Arrived = r.arrived
	}
	return request
}
