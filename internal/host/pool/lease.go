package pool

import (
	"context"
	"errors"
	"fmt"
	"time"

	"mcp-companion/gate"
	"mcp-companion/internal/host/pins"
	"mcp-companion/internal/lockfile"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
)

// Lease is one request's use of a server. Until Release, only the removal of its instance or a restart stops the
// server. The methods that talk to the server need a successful Connect first. A Lease is for one goroutine.
type Lease struct {
	*Server
	holder *Holder
	active bool
	// session is the one that the request uses from start to end, even if the server is restarted meanwhile.
	session Session
}

// Release ends the lease. It does nothing on a nil or released lease.
func (l *Lease) Release() {
	if l != nil && l.active {
		l.active = false
		l.endLease()
	}
}

// TryConnect is Connect for a server that runs already. It reports whether that is so, and never waits.
func (l *Lease) TryConnect() bool {
	l.session = l.openSession()
	return l.session != nil
}

// Connect starts the server if need be, and waits for it.
func (l *Lease) Connect(ctx context.Context) error {
	return l.ConnectIf(ctx, func() error { return nil })
}

// ConnectIf is Connect, but asks mayStart once it is clear that the server does not run.
func (l *Lease) ConnectIf(ctx context.Context, mayStart func() error) error {
	s := l.Server
	var restartIn time.Duration
	err := s.await(ctx, func() bool {
		l.session, restartIn = s.session, time.Until(s.backoff.retryAt)
		// The end of a session that has closed is about to be recorded.
		return s.session == nil || isOpen(s.session)
	})
	if err != nil || l.session != nil {
		return err
	}
	if restartIn > 0 && restartIn <= maxRestartWait {
		select {
		case <-time.After(restartIn):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := mayStart(); err != nil {
		return err
	}
	if err := s.Start(ctx); err != nil {
		return err
	}
	l.session, err = s.awaitSession(ctx)
	return err
}

// awaitSession waits out a start that is under way, and returns the session or why there is none.
func (s *Server) awaitSession(ctx context.Context) (session Session, err error) {
	waitErr := s.await(ctx, func() bool {
		session, err = s.session, nil
		if session == nil {
			err = s.notRunningLocked()
		}
		return !s.isStartingLocked()
	})
	if waitErr != nil {
		return nil, waitErr
	}
	return session, err
}

// KnownTool returns a tool as the running server defines it, or nil if it takes a fetch to tell.
func (l *Lease) KnownTool(name string, locked *lockfile.Server) *pins.Tool {
	if tools := l.KnownTools(locked); tools != nil {
		return tools.Tool(name)
	}
	return nil
}

// KnownTools is KnownTool for the whole list.
func (l *Lease) KnownTools(locked *lockfile.Server) *pins.Set {
	if tools := l.currentTools(); tools != nil {
		return l.Compare(tools, locked)
	}
	return nil
}

// FetchTools brings the server's tools up to date, and returns them compared with their pins and their lock.
func (l *Lease) FetchTools(ctx context.Context, locked *lockfile.Server) (*pins.Set, error) {
	if err := l.fetchInTime(ctx, l.session, mcpwire.Tools); err != nil {
		return nil, err
	}
	tools := l.Status().Lists[mcpwire.Tools]
	if tools == nil {
		return nil, l.loginChanged()
	}
	return l.Compare(tools, locked), nil
}

// loginChanged is the error of a list that Reset has dropped since it was fetched.
func (l *Lease) loginChanged() error {
	return fmt.Errorf("the login of %s changed while its tools were being listed; try again", l.spec.Name)
}

// Refresh connects, whatever failed before, and has the server's tools from the server itself and not from a cache.
func (l *Lease) Refresh(ctx context.Context) error {
	wasRunning := l.TryConnect()
	l.ResetBackoff()
	if err := l.Connect(ctx); err != nil {
		return err
	}
	// A new session of a remote server may have had its list from the cache.
	if wasRunning || l.spec.IsRemote() {
		l.session.Expire()
		if err := l.fetchInTime(ctx, l.session, mcpwire.Tools); err != nil {
			return err
		}
	}
	if l.Status().Lists[mcpwire.Tools].IsStale() {
		return fmt.Errorf("%s could not be reached, so its list is stale; `mcp-companion logs` has the cause", l.spec.Name)
	}
	if l.spec.AheadOf == "" {
		_ = l.storeLists()
	}
	return nil
}

// HasUndeclaredTools reports whether the server lists tools without declaring that capability.
func (l *Lease) HasUndeclaredTools(ctx context.Context) bool {
	return l.session.HasUndeclaredTools(ctx)
}

// CallTool sends the call that a permit allows.
func (l *Lease) CallTool(ctx context.Context, permit *gate.Permit, tool *pins.Tool, params rawjson.Object, caller mcpwire.Caller) (mcpwire.Result, error) {
	result, err := l.session.CallTool(ctx, permit, tool.Definition, params, caller)
	if _, relayed := errors.AsType[*mcpwire.Error](err); err != nil && !relayed && !isOpen(l.session) {
		err = fmt.Errorf("%s stopped during the call, which is not sent again and may or may not have taken effect: %w; "+
			"`%s` shows its stderr", l.spec.Name, err, command("logs", l.spec.Name))
	}
	return result, l.recordLoginState(l.session, err)
}

// Request sends a request that needs no permit.
func (l *Lease) Request(ctx context.Context, method string, params rawjson.Object, caller mcpwire.Caller) (mcpwire.Result, error) {
	result, err := l.session.Request(ctx, method, params, caller)
	return result, l.recordLoginState(l.session, err)
}
