package host

import (
	"cmp"
	"context"
	"errors"
	"time"

	"mcp-companion/internal/host/dispatch"
	"mcp-companion/internal/host/launch"
	"mcp-companion/internal/host/pool"
	"mcp-companion/internal/host/project"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
)

// Scope is one request's hold on the attachment in which it, or its turn, began. It implements dispatch.Scope, and
// must be released.
type Scope struct {
	client     *client
	attachment *attachment
	// turn is nil for a request that belongs to none.
	turn *turn
	// began has the bindings' rules as the request and its turn began.
	began    project.Rules
	snapshot *project.Snapshot
	// handshake marks a request that must wait for no server.
	handshake bool
}

// acquire begins a request that belongs to no turn.
func (c *client) acquire() *Scope {
	c.current()
	return newScope(c.retainAttached(), nil)
}

// acquireIn begins a request in a turn, or in none for the zero turnID. An agent's turn begins with its first request.
func (c *client) acquireIn(id turnID, arrived time.Time) (*Scope, error) {
	c.apply(c.project.SnapshotSince(arrived), false)
	if id == (turnID{}) {
		return newScope(c.retainAttached(), nil), nil
	}
	turns := c.host.turns
	t := turns.find(c, id)
	switch {
	case t != nil:
	case c.editor != nil:
		return nil, api.NotFound("turn %q has ended or was never begun; send turn/begin", id.id)
	default:
		c.reloadAndProbe()
		t = turns.begin(c, id, c.host.clients.all())
	}
	a, err := turns.acquire(t, c)
	if err != nil {
		return nil, err
	}
	return newScope(a, t), nil
}

func newScope(a *attachment, t *turn) *Scope {
	present, own := a.snapshots()
	began := own.Rules()
	if t != nil {
		began = t.rules
	}
	snapshot := present.At(own, began)
	return &Scope{client: a.client, attachment: a, turn: t, began: snapshot.Rules(), snapshot: snapshot}
}

// Release ends the request.
func (s *Scope) Release() {
	if s.turn != nil {
		s.client.host.turns.release(s.turn)
	}
	s.attachment.release()
}

// Snapshot returns the project as the request sees it.
func (s *Scope) Snapshot() *project.Snapshot { return s.snapshot }

// Reload checks the files again. The request keeps its location, and the rules that it began under.
func (s *Scope) Reload() {
	s.client.current()
	present, own := s.attachment.snapshots()
	s.snapshot = present.At(own, s.began)
}

// Client returns what dispatch needs of the client.
func (s *Scope) Client() dispatch.Client {
	c := s.client
	return dispatch.Client{
		Holder: c.holder, Home: c.stream.Env.Home(), Editor: c.approver, IsTerminal: c.isTerminal(),
		IsAgent: c.editor == nil, AgentAsks: c.stream.AgentAsks, OneServer: c.stream.Only != "",
	}
}

// Overlay returns the overlay with the state of its engine.
func (s *Scope) Overlay() workspace.Overlay { return s.attachment.overlay() }

// KnownSpec returns a server's spec if that needs no waiting, or else nil.
func (s *Scope) KnownSpec(server *project.Server) *launch.Spec {
	if server.Instance == nil {
		return s.attachment.engineState().spec
	}
	return s.client.knownSpec(s.snapshot.Location, server)
}

// Spec returns the spec from which a server may be started now, or why there is none.
func (s *Scope) Spec(ctx context.Context, server *project.Server) (*launch.Spec, error) {
	if server.Instance == nil {
		return s.engineSpec(ctx)
	}
	if spec := s.KnownSpec(server); spec != nil {
		return spec, nil
	}
	return s.client.resolveSpec(ctx, s.snapshot.Location, server, !s.handshake)
}

// UnprobedEngine returns the spec of an engine whose version is still being checked, or nil. It must not be started.
func (s *Scope) UnprobedEngine(ctx context.Context) *launch.Spec {
	if engine := s.attachment.engineState(); engine.searched || !engine.searching {
		return nil
	}
	c := s.client
	return launch.Engine(c.launchClient(), s.attachment.location, c.host.Engines.Locate(ctx, s.snapshot.Overlay))
}

func (s *Scope) engineSpec(ctx context.Context) (*launch.Spec, error) {
	c, a := s.client, s.attachment
	if a.engineState().spec == nil {
		if s.handshake {
			return nil, pool.ErrSlow
		}
		if err := a.awaitEngineSearch(ctx); err != nil {
			return nil, err
		}
	}
	spec := a.engineState().spec
	if spec == nil {
		return nil, errors.New(a.overlay().Message)
	}
	// An engine reads its account as it starts, so only that of the present binding and account may be started.
	if state := c.host.Pool.Find(spec).Status().State; state != api.StateRunning && state != api.StateStarting && c.reload().Location != a.location {
		return nil, &unreachableError{a.location}
	}
	return spec, nil
}

// do sends one request in a turn, or in none.
func (c *client) do(ctx context.Context, id turnID, request dispatch.Request) (*mcpwire.Result, error) {
	scope, err := c.acquireIn(id, cmp.Or(request.Arrived, time.Now()))
	if unreachable, ok := errors.AsType[*unreachableError](err); ok && request.Method == mcpwire.MethodCallTool {
		c.host.Dispatcher.AuditUnreachable(c.lastSnapshot().Config, unreachable.location, request)
	}
	if err != nil {
		return nil, err
	}
	defer scope.Release()
	if c.editor != nil && scope.turn != nil {
		request.Conversation, request.Turn = scope.turn.session.session, id.id
	}
	return c.host.Dispatcher.Do(ctx, scope, request)
}
