// Package dispatch is the path of every request from a client to a server: a fixed list of stages. It is the only code
// that sends a client's request. It knows no client, only the Scope of each request.
package dispatch

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"mcp-companion/gate"
	"mcp-companion/internal/host/activity"
	"mcp-companion/internal/host/approval"
	"mcp-companion/internal/host/egress"
	"mcp-companion/internal/host/launch"
	"mcp-companion/internal/host/pins"
	"mcp-companion/internal/host/pool"
	"mcp-companion/internal/host/project"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/tasks"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/registry"
	"mcp-companion/server/api"
)

// What happens to a request, in order. A stage ends the request early with an error or with refuse. The audit entry is
// written afterwards, however the request ended.
var (
	// prepare runs again after the wait for an approval.
	prepare = []stage{
		route,
		gated(denyEarly),
		gated(showStarting),
		connect,
		gated(checkPins),
		reloadIfWaited,
	}
	stages = slices.Concat(prepare, []stage{
		gated(judge),
		gated(checkSearched),
		gated(checkMasks),
		gated(showJudged),
		gated(approve),
		gated(showApproved),
		send,
	})
)

type stage func(ctx context.Context, x *exchange) error

// gated limits a stage to the requests that need a permit.
func gated(run stage) stage {
	return func(ctx context.Context, x *exchange) error {
		if !x.needsPermit {
			return nil
		}
		return run(ctx, x)
	}
}

// Scope is one request's hold on its client's project, in the workspace where the request or its turn began.
type Scope interface {
	// Snapshot returns the project as the request sees it. It is the same until Reload.
	Snapshot() *project.Snapshot
	// Reload checks the files again, for a request that has waited. The location stays.
	Reload()
	// KnownSpec returns a server's spec if that needs no waiting, or else nil.
	KnownSpec(server *project.Server) *launch.Spec
	// Spec returns the spec from which a server may be started now, or why there is none.
	Spec(ctx context.Context, server *project.Server) (*launch.Spec, error)
	// UnprobedEngine returns the spec of an engine whose version is still being checked, or nil. It must not be started.
	UnprobedEngine(ctx context.Context) *launch.Spec
	Client() Client
}

// Client is what the stages need of the client behind a request.
type Client struct {
	Holder *pool.Holder
	// Home is the user's home folder, for the paths in rules.
	Home string
	// Editor is set for an editor that can ask its user.
	Editor *approval.Approver
	// IsTerminal is set if that editor is a command, which ends with its request.
	IsTerminal bool
	// IsAgent is false for an editor or a command. AgentAsks is set for an agent that asks its user by itself.
	IsAgent, AgentAsks bool
	// OneServer is set for a client that is served one server alone.
	OneServer bool
}

// Request is a request on its way to one server.
type Request struct {
	Method, Server string
	// Params are the client's own, _meta included, with the server's own names in them.
	Params rawjson.Object
	Caller mcpwire.Caller
	// Conversation and Turn are the client's ids for them, if it has any.
	Conversation, Turn string
	// Arrived is when the request was read, if that is known. Every rule that was saved before then applies.
	Arrived time.Time
	// FromApp is set for an MCP App's own call, which no agent asks its user about.
	FromApp bool
	// ByUser is set for a call that the user made in an editor's form.
	ByUser bool
	// Searched is set for a call through call_tool or call_read_tool, and ReadOnly for one through the latter.
	Searched, ReadOnly bool
}

// Dispatcher runs requests. It has no state of its own.
type Dispatcher struct {
	Pool      *pool.Pool
	Approvals *approval.Queue
	// Registry stores the grants that the user gives in an answer.
	Registry *registry.Registry
	Masker   *secret.Masker
	// MasksResults reports whether results.maskSecrets is in force now.
	MasksResults func() bool
	Tasks        *tasks.Group
	Audit        func(api.AuditEntry)
	Activity     *activity.Store
	// Warn tells the user of the project at root.
	Warn func(root, text string)
	// OffersDir has a folder for each server, with an empty file for each project in which its read tools were offered.
	OffersDir string
	// Shared is set if commands can reach this host, and so can approve a retry.
	Shared bool
}

// exchange is a request with what the stages have found out about it, in the order in which they do.
type exchange struct {
	*Dispatcher
	Request
	scope       Scope
	began       time.Time
	needsPermit bool

	server    *project.Server
	lease     *pool.Lease
	connected bool
	// tracked is nil unless the server's network is confined.
	tracked *egress.ClientRequest
	// waited is set if the request has waited since it last read the rules.
	waited  bool
	tool    *pins.Tool
	call    gate.Call
	verdict api.Verdict
	permit  *gate.Permit
	// offered has the read tools that the prompt offers to grant.
	offered []*pins.Tool
	// answer is how the question ended, where the verdict was to ask.
	answer  answerRecord
	result  *mcpwire.Result
	refused bool
	// shown is the verdict that the activity store has.
	shown api.Action
}

// Do takes a request through the stages. A denial is a result, not an error.
//
// Errors are an *mcpwire.Error from the server, an *api.Error with CodeNotFound for an unknown server or tool, the
// context's error, or another error whose masked text says why the server could not be used.
func (d *Dispatcher) Do(ctx context.Context, scope Scope, request Request) (*mcpwire.Result, error) {
	x := d.newExchange(scope, request)
	defer func() {
		x.tracked.End()
		x.lease.Release()
	}()
	err := d.Tasks.Try(func() error { return x.run(ctx, stages...) })
	if x.needsPermit {
		_ = d.Tasks.Try(func() error { x.audit(err); return nil })
	}
	err = x.addSchema(err)
	return d.maskResult(x.result), d.MaskError(err)
}

func (d *Dispatcher) newExchange(scope Scope, request Request) *exchange {
	return &exchange{Dispatcher: d, Request: request, scope: scope, began: d.Activity.Start(), needsPermit: mcpwire.LookupMethod(request.Method).SideEffects}
}

func (x *exchange) run(ctx context.Context, stages ...stage) error {
	for _, run := range stages {
		if err := run(ctx, x); err != nil || x.refused {
			return err
		}
	}
	return nil
}

// refuse ends the request with a result of the companion's own.
func (x *exchange) refuse(result json.RawMessage) {
	x.result, x.refused = &mcpwire.Result{Raw: result}, true
}

// refuseCall ends a call that the gate has not denied with a tool error. decidedBy is for the audit log.
func (x *exchange) refuseCall(decidedBy, text string) {
	x.permit, x.answer = nil, answerRecord{decidedBy: decidedBy}
	x.refuse(mcpwire.ToolError(text))
}
