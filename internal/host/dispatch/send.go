package dispatch

import (
	"context"
	"encoding/json"
	"errors"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/server/api"
)

// send sends the request, once, and makes the server's answer its result.
func send(ctx context.Context, x *exchange) (err error) {
	x.trackConnections(ctx)
	var response mcpwire.Result
	switch {
	case x.needsPermit:
		response, err = x.lease.CallTool(ctx, x.permit, x.tool, x.Params, laterRounds{x.callerForServer(), x})
	case x.Method == mcpwire.MethodSubscribe:
		err = x.lease.Subscribe(ctx, x.Params.Text("uri"))
	default:
		response, err = x.lease.Request(ctx, x.Method, x.Params, x.callerForServer())
	}
	if errors.Is(err, errDeniedSince) {
		x.deny()
		return nil
	}
	if err == nil {
		x.result = &response
	}
	return x.explainFailure(err)
}

// Unsubscribe takes back one resources/subscribe. It has no stages, since it needs no running server and no rule applies.
func (d *Dispatcher) Unsubscribe(ctx context.Context, scope Scope, name, uri string) error {
	if server, err := scope.Snapshot().Find(name); err == nil {
		name = server.Name
	}
	return d.MaskError(scope.Client().Holder.Unsubscribe(ctx, name, uri))
}

// laterRounds is the caller as the upstream sees it. A call is asked about only once, but a deny that is saved while the
// user answers a server's question still stops its next round.
type laterRounds struct {
	mcpwire.Caller
	exchange *exchange
}

var errDeniedSince = errors.New("the call was denied between two rounds")

func (r laterRounds) Input(ctx context.Context, result json.RawMessage) (json.RawMessage, error) {
	responses, err := r.Caller.Input(ctx, result)
	if err != nil {
		return nil, err
	}
	admitted := r.exchange.verdict
	action, err := r.exchange.rejudge()
	if action == api.Deny {
		return nil, errDeniedSince
	}
	r.exchange.verdict = admitted
	return responses, err
}
