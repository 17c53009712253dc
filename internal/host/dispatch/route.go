package dispatch

import (
	"context"

	"mcp-companion/internal/host/pins"
	"mcp-companion/internal/host/pool"
	"mcp-companion/internal/host/project"
	"mcp-companion/internal/lockfile"
	"mcp-companion/server/api"
)

// route finds the server that the request names, and takes a lease on it if it runs.
func route(_ context.Context, x *exchange) (err error) {
	if x.server, err = x.scope.Snapshot().Find(x.Server); err != nil {
		return err
	}
	x.lease, x.connected = nil, false
	if spec := x.scope.KnownSpec(x.server); spec != nil && x.Pool.Find(spec) != nil {
		x.lease = x.scope.Client().Holder.Acquire(spec)
		x.connected = x.lease.TryConnect()
	}
	return nil
}

// connect starts the server if it does not run.
func connect(ctx context.Context, x *exchange) (err error) {
	if x.connected && x.scope.Snapshot().FolderErr() == nil {
		return nil
	}
	defer x.lease.Release()
	if x.lease, err = Acquire(ctx, x.scope, x.server); err == nil {
		x.trackConnections(ctx)
		x.lease, err = start(ctx, x.scope, x.server, x.lease)
	}
	x.connected, x.waited = err == nil, true
	return err
}

// Acquire takes a lease on a server, without starting it.
func Acquire(ctx context.Context, scope Scope, server *project.Server) (*pool.Lease, error) {
	if err := scope.Snapshot().FolderErr(); err != nil {
		return nil, err
	}
	spec, err := scope.Spec(ctx, server)
	if err != nil {
		return nil, err
	}
	return scope.Client().Holder.Acquire(spec), nil
}

// Connect is Acquire, and also starts the server if need be.
func Connect(ctx context.Context, scope Scope, server *project.Server) (*pool.Lease, error) {
	lease, err := Acquire(ctx, scope, server)
	if err != nil {
		return nil, err
	}
	return start(ctx, scope, server, lease)
}

// start connects a lease, or else releases it.
func start(ctx context.Context, scope Scope, server *project.Server, lease *pool.Lease) (*pool.Lease, error) {
	err := lease.ConnectIf(ctx, func() (err error) {
		// An earlier account's engine has a spec only while it runs, and may have died since it gave this one.
		if server.Instance == nil {
			_, err = scope.Spec(ctx, server)
		}
		return err
	})
	if err != nil {
		lease.Release()
		return nil, err
	}
	return lease, nil
}

// checkPins gets the tool as the running server defines it, compared with the definition that the user has accepted.
func checkPins(ctx context.Context, x *exchange) (err error) {
	name := x.Params.Text("name")
	if x.tool = x.lease.KnownTool(name, x.locked()); x.tool == nil {
		x.waited = true
		x.tool, err = FetchTool(ctx, x.lease, name, x.locked())
	}
	return err
}

func (x *exchange) locked() *lockfile.Server { return x.scope.Snapshot().Locked(x.server.ID) }

// FetchTool returns a tool from the server's current list.
func FetchTool(ctx context.Context, lease *pool.Lease, name string, locked *lockfile.Server) (*pins.Tool, error) {
	tools, err := lease.FetchTools(ctx, locked)
	if err != nil {
		return nil, err
	}
	if tool := tools.Tool(name); tool != nil {
		return tool, nil
	}
	return nil, api.NotFound("%s has no tool %q; `mcp-companion tools` lists those that there are", lease.Spec().ServedAs, name)
}
