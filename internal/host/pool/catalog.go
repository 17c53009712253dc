package pool

import (
	"context"
	"encoding/json"
	"errors"
	"hash/maphash"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"mcp-companion/internal/host/pins"
	"mcp-companion/internal/lockfile"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/upstream"
)

const (
	// A server that sends list_changed without end gets refreshBurst fetches, and then refreshRate a second.
	refreshBurst = 8
	refreshRate  = 1
	// retryPause spaces the fetches of a list that has changed and is out of reach.
	retryPause = 3 * time.Second
)

// Catalog is what a server was last known to offer.
type Catalog struct {
	Info  mcpwire.ServerInfo
	Lists Lists
}

// Lists has a server's lists by kind. One that was never fetched is nil.
type Lists [len(mcpwire.ListKinds)]*List

// AnyStale reports whether one of the lists is stale.
func (l Lists) AnyStale() bool { return slices.ContainsFunc(l[:], (*List).IsStale) }

// List is one list of a server. It never changes.
type List struct {
	Items []mcpwire.Item
	Meta  json.RawMessage
	// Digest tells lists of different content apart, within this process.
	Digest uint64
	// source is nil for a list that comes from the registry.
	source *upstream.List
}

var digestSeed = maphash.MakeSeed()

func newList(items []mcpwire.Item, meta json.RawMessage, source *upstream.List) *List {
	var hash maphash.Hash
	hash.SetSeed(digestSeed)
	for _, item := range items {
		_, _ = hash.Write(item.Definition)
	}
	return &List{Items: items, Meta: meta, Digest: hash.Sum64(), source: source}
}

// Names returns the name or URI of each item.
func (l *List) Names() []string {
	names := make([]string, len(l.Items))
	for i, item := range l.Items {
		names[i] = item.Key
	}
	return names
}

// Definitions returns each item as the server gave it.
func (l *List) Definitions() []json.RawMessage {
	definitions := make([]json.RawMessage, len(l.Items))
	for i, item := range l.Items {
		definitions[i] = item.Definition
	}
	return definitions
}

// IsStale reports whether the list has expired and could not be fetched again.
func (l *List) IsStale() bool { return l != nil && l.source != nil && l.source.Stale }

// listState tracks the fetching of one list. Server.mu guards the counters and flags.
type listState struct {
	// fetching admits one fetch at a time, so that an older answer never replaces a newer one.
	fetching chan struct{}
	limiter  *rate.Limiter
	// announced counts the server's list_changed notifications, and fetched is that count as the last good fetch began.
	announced, fetched int
	refreshing         bool
	// withdrawn is the error of the last fetch, if that leaves nothing to fall back on.
	withdrawn error
	// slow is set if the last fetch, or the one under way, outlasted a list's wait.
	slow bool
}

// Compare returns a list of the server's tools, compared with their pins and with their lock, which may be nil.
func (s *Server) Compare(tools *List, locked *lockfile.Server) *pins.Set {
	return s.pins.Compare(tools.Items, tools.Digest, s.pool.options.Settings.Registry().PinsVersion()).Against(locked)
}

// ChangedTools returns the last comparison if it found changed tools and still holds, or nil. It does no I/O.
func (s *Server) ChangedTools(locked *lockfile.Server) *pins.Set {
	if set := s.pins.Last().Against(locked); set != nil && len(set.Changed) > 0 && set.Version == s.pool.options.Settings.Registry().PinsVersion() {
		return set
	}
	return nil
}

// isOutdatedLocked reports whether the server has announced a change that its list does not have yet.
func (s *Server) isOutdatedLocked(kind mcpwire.ListKind) bool {
	return s.catalog.Lists[kind] == nil || s.lists[kind].fetched != s.lists[kind].announced
}

// currentTools returns the list of tools, or nil if it is outdated.
func (s *Server) currentTools() *List {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isOutdatedLocked(mcpwire.Tools) {
		return nil
	}
	return s.catalog.Lists[mcpwire.Tools]
}

// fetchInTime is fetch for a server that runs, with a time limit.
func (s *Server) fetchInTime(ctx context.Context, session Session, kind mcpwire.ListKind) error {
	ctx, cancel := context.WithTimeout(ctx, max(s.pool.limits().Start, s.startLimit()))
	defer cancel()
	err := s.fetch(ctx, session, kind)
	if kind != mcpwire.Tools {
		// A server may want a login for its other lists alone, and is then still of use.
		return err
	}
	return s.recordLoginState(session, err)
}

// fetch brings one list up to date, through the cache.
func (s *Server) fetch(ctx context.Context, session Session, kind mcpwire.ListKind) error {
	select {
	case s.lists[kind].fetching <- struct{}{}:
		defer func() { <-s.lists[kind].fetching }()
	case <-ctx.Done():
		return ctx.Err()
	}
	known, announced := s.beginFetch(kind)
	began := time.Now()
	fetched, err := session.List(ctx, kind)
	s.setSlow(kind, time.Since(began) >= s.pool.limits().List)
	if err != nil {
		if !errors.Is(err, context.Canceled) && isOpen(session) {
			s.fetchFailed(session, kind, err)
		}
		return err
	}
	list := known
	if known == nil || known.source != fetched {
		list = newList(fetched.Items, fetched.Meta, fetched)
		// A definition is pinned before any agent can see it.
		if kind == mcpwire.Tools && s.spec.AheadOf == "" {
			s.Compare(list, nil)
		}
	}
	if !s.setList(session, kind, list, announced) {
		return upstream.ErrClosed
	}
	if s.spec.AheadOf == "" && (known == nil || known.source == nil || known.Digest != list.Digest) {
		_ = s.storeLists()
	}
	return nil
}

func (s *Server) beginFetch(kind mcpwire.ListKind) (known *List, announced int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.catalog.Lists[kind], s.lists[kind].announced
}

// setList records a list, unless its session was stopped meanwhile.
func (s *Server) setList(session Session, kind mcpwire.ListKind, list *List, announced int) bool {
	info := session.Info()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isCurrentLocked(session) {
		return false
	}
	known, state := s.catalog.Lists[kind], &s.lists[kind]
	differs := known == nil || known.Digest != list.Digest
	for holder := range s.holders {
		if known != nil && state.fetched != announced && (differs || holder.options.UnchangedLists) {
			holder.changedLists[kind].Store(true)
			holder.options.Changed.Send()
		}
	}
	if differs || state.withdrawn != nil || known.IsStale() != list.IsStale() {
		s.notifyLocked()
	}
	s.catalog.Info, s.catalog.Lists[kind], state.fetched, state.withdrawn = info, list, announced, nil
	return true
}

// fetchFailed withdraws a list that the server refused, or said had changed and then could not give.
func (s *Server) fetchFailed(session Session, kind mcpwire.ListKind, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isCurrentLocked(session) || s.lists[kind].withdrawn != nil {
		return
	}
	if isTemporary(err) && (s.catalog.Lists[kind] == nil || !s.isOutdatedLocked(kind)) {
		return
	}
	s.lists[kind].withdrawn = err
	s.notifyLocked()
}

func (s *Server) listChanged(kind mcpwire.ListKind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lists[kind].announced++
	s.refreshLocked(kind)
}

// refreshLocked fetches a list in the background, unless that is under way.
func (s *Server) refreshLocked(kind mcpwire.ListKind) {
	if r, session := s.run, s.session; session != nil && !s.lists[kind].refreshing {
		s.lists[kind].refreshing = s.pool.options.Tasks.Go(func() { s.refresh(r.ctx, session, kind) })
	}
}

// refresh fetches a list until it has caught up with the server.
func (s *Server) refresh(ctx context.Context, session Session, kind mcpwire.ListKind) {
	for s.lists[kind].limiter.Wait(ctx) == nil {
		_, announced := s.beginFetch(kind)
		err := s.fetchInTime(ctx, session, kind)
		if err != nil && isOpen(session) && ctx.Err() == nil {
			s.pool.options.Log.Warn("a list could not be fetched", "server", s.spec.Name, "method", kind.Method(), "cause", err)
		}
		if !s.keepRefreshing(session, kind, announced, err) {
			return
		}
		if err != nil {
			select {
			case <-time.After(retryPause):
			case <-ctx.Done():
			}
		}
	}
}

// keepRefreshing reports whether another fetch is due. announced is the count as the last one began.
func (s *Server) keepRefreshing(session Session, kind mcpwire.ListKind, announced int, err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session != session {
		return false
	}
	state := &s.lists[kind]
	if err == nil {
		state.refreshing = s.isOutdatedLocked(kind)
	} else {
		state.refreshing = state.announced != announced || state.withdrawn != nil && isTemporary(err) && s.loginErr == nil
	}
	return state.refreshing
}
