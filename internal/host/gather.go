package host

import (
	"context"
	"errors"
	"sync"
	"time"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/upstream/cache"
	"mcp-companion/server/api"
)

// effort is how far gather goes for a list.
type effort int

const (
	// known starts nothing and waits for nothing.
	known effort = iota
	// recorded is known, but also gives the last list of an engine that does not run.
	recorded
	// awaited starts the servers that have no list to show, and does not wait for them.
	awaited
	// described starts only the servers that were never discovered.
	described
	// fresh also asks the servers that run, through the cache, and connects to the remote ones.
	fresh
)

// part is what one server adds to a list.
type part struct {
	target *target
	// server is nil, and err set, if its launch could not be worked out.
	server *server
	info   mcpwire.ServerInfo
	// list is nil if the server has none to give now.
	list *list
	err  error
}

// gather returns one list of every server that the attachment is served, in the order of their names.
func (pass passage) gather(ctx context.Context, kind mcpwire.ListKind, e effort) ([]part, error) {
	v, h, p, a := pass.view, pass.view.host, pass.plan, pass.attachment
	targets := v.served(pass.currentLineup())
	patience := p.settings.Limits.List
	if v.stream.Only != "" && e == described {
		// The agent has nothing else to use, and hears the server's capabilities only once.
		patience = p.settings.Limits.Start
	}

	parts := make([]part, len(targets))
	var waiting sync.WaitGroup
	for i, t := range targets {
		part := &parts[i]
		part.target = t
		if t.instance == nil {
			waiting.Go(func() {
				defer h.Contain()
				v.gatherEngine(ctx, a, part, kind, e, patience)
			})
		} else if l, err := v.launchOf(ctx, a, t); err != nil {
			part.err = err
		} else if part.server = v.serverToList(l, e); !part.server.answersAtOnce(kind, e) {
			waiting.Go(func() {
				defer h.Contain()
				part.err = part.server.awaitList(ctx, kind, patience)
			})
		}
	}
	waiting.Wait()

	h.mu.Lock()
	defer h.mu.Unlock()
	for i := range parts {
		if part := &parts[i]; part.server != nil && (part.err == nil || mayFallBack(part.err)) {
			part.info, part.list = part.server.catalog.Info, part.server.listLocked(kind, e)
		}
	}
	return parts, ctx.Err()
}

func (v *view) gatherEngine(ctx context.Context, a *attachment, part *part, kind mcpwire.ListKind, e effort, patience time.Duration) {
	h := v.host
	lookup := ctx
	if e == described {
		var cancel context.CancelFunc
		lookup, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	_ = v.await(lookup, func() bool {
		resolved := e == known || e == awaited || a.launch != nil || v.resolvedLocked(a)
		part.server = v.engineLocked(a)
		return resolved
	})
	s := part.server
	if s == nil || s.answersAtOnce(kind, e) {
		return
	}
	if e == fresh {
		// The first list waits for the engine, however long it takes, so that its tools are there on turn one.
		_ = h.await(ctx, func() bool {
			if s.failure == nil {
				s.startLocked()
			}
			return s.state != api.StateStarting
		})
	}
	part.err = s.awaitList(ctx, kind, patience)
}

// mayFallBack reports whether the last known list still serves after an error: not if the server itself refused.
func mayFallBack(err error) bool {
	_, failed := errors.AsType[*failure](err)
	return failed || errors.Is(err, errSlow) || cache.IsTransient(err)
}

// listLocked returns the list to show of a server, or nil.
func (s *server) listLocked(kind mcpwire.ListKind, e effort) *list {
	switch {
	case s.session != nil && s.withdrawn[kind] && e != described:
		// Were the old list to count as current, an agent would be told of a change after each list that it asks for.
		return nil
	case s.session != nil:
	case s.launch.engine && (s.failure == nil || !s.failure.crashed) && e != described && e != recorded:
		// Nothing of an engine shows before it has attached. After a crash its tools stay, since a call restarts it.
		return nil
	case s.launch.isRemote() && (e == fresh || e == awaited) && (s.gone == nil || s.failure != nil):
		// What a remote server lists depends on who asks, which only an exchange of this host's can show.
		return nil
	}
	return s.catalog.lists[kind]
}

// answersAtOnce reports whether a list can be given without hearing from the server.
func (s *server) answersAtOnce(kind mcpwire.ListKind, e effort) bool {
	s.remember()
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	// One that has run and still has no such list would only be started over and over.
	untried := s.gone == nil || s.catalog.lists[mcpwire.Tools] == nil
	if e == awaited && untried && s.state == api.StateIdle && !s.launch.engine && s.listLocked(kind, e) == nil {
		s.startLocked()
	}
	if e <= awaited {
		return true
	}
	if s.catalog.lists[kind] == nil {
		return false
	}
	return e == described || s.session == nil && !s.launch.engine && !s.launch.isRemote()
}

var errSlow = errors.New("it is still starting or slow to answer")

// awaitList brings a list up to date and waits for that, but for a start only until patience after it began, so that
// a server which hangs costs the wait once.
func (s *server) awaitList(ctx context.Context, kind mcpwire.ListKind, patience time.Duration) error {
	h := s.host
	h.mu.Lock()
	if s.failure == nil || !s.launch.engine {
		s.startLocked()
	}
	deadline, started := time.Now().Add(patience), s.state == api.StateStarting
	if started {
		deadline = s.startedAt.Add(patience)
	}
	h.mu.Unlock()
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()

	fetched := make(chan error, 1)
	err := h.await(ctx, func() bool {
		switch session := s.session; {
		case s.state == api.StateStarting:
			return false
		case session == nil:
			fetched <- s.refusalLocked()
		case started && kind == mcpwire.Tools:
			fetched <- nil
		default:
			// The fetch goes on past the deadline, and its result then follows by list_changed.
			h.goLocked(func() { fetched <- s.fetchInTime(h.ctx, session, kind) })
		}
		return true
	})
	if err == nil {
		select {
		case err := <-fetched:
			return err
		case <-ctx.Done():
		}
	}
	return errSlow
}
