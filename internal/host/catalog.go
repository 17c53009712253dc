package host

import (
	"context"
	"encoding/json"
	"errors"
	"hash/maphash"
	"time"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/upstream"
)

const (
	// refreshPause spaces the fetches that a flood of list_changed would cause.
	refreshPause = 20 * time.Millisecond
	// retryPause spaces those of a list that has changed and is out of reach.
	retryPause = 3 * time.Second
)

// catalog is what a server was last known to offer. A list that was never fetched is nil.
type catalog struct {
	Info  mcpwire.ServerInfo
	lists [len(mcpwire.ListKinds)]*list
}

// list is one list of a server. It never changes.
type list struct {
	items []mcpwire.Item
	meta  json.RawMessage
	// digest tells lists of different content apart.
	digest uint64
	// source is nil for a list that comes from the last discovery.
	source *upstream.List
	// announced is the server's count of list_changed when the fetch began.
	announced int
}

var digestSeed = maphash.MakeSeed()

func newList(items []mcpwire.Item, meta json.RawMessage) *list {
	var hash maphash.Hash
	hash.SetSeed(digestSeed)
	for _, item := range items {
		_, _ = hash.Write(item.Definition)
	}
	return &list{items: items, meta: meta, digest: hash.Sum64()}
}

func (l *list) names() []string {
	names := make([]string, len(l.items))
	for i, item := range l.items {
		names[i] = item.Key
	}
	return names
}

func (l *list) definitions() []json.RawMessage {
	definitions := make([]json.RawMessage, len(l.items))
	for i, item := range l.items {
		definitions[i] = item.Definition
	}
	return definitions
}

func (l *list) contentDigest() uint64 {
	if l == nil {
		return 0
	}
	return l.digest
}

// isStale reports whether the list has expired and could not be fetched again.
func (l *list) isStale() bool { return l != nil && l.source != nil && l.source.Stale }

func (s *server) snapshot() catalog {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	return s.catalog
}

// outdatedLocked reports whether the server has announced a change that its list does not have yet.
func (s *server) outdatedLocked(kind mcpwire.ListKind) bool {
	known := s.catalog.lists[kind]
	return known == nil || known.announced != s.announced[kind]
}

// fetch brings one list up to date, through the cache.
func (s *server) fetch(ctx context.Context, session *upstream.Session, kind mcpwire.ListKind) error {
	select {
	case s.fetching[kind] <- struct{}{}:
		defer func() { <-s.fetching[kind] }()
	case <-ctx.Done():
		return ctx.Err()
	}
	h := s.host
	h.mu.Lock()
	known, announced := s.catalog.lists[kind], s.announced[kind]
	h.mu.Unlock()

	fetched, err := session.List(ctx, kind)
	if err == nil || !errors.Is(err, context.Canceled) && isOpen(session) {
		s.noteFetch(kind, err)
	}
	if err != nil {
		return err
	}
	if known != nil && known.source == fetched && known.announced == announced {
		return nil
	}
	fresh := newList(fetched.Items, fetched.Meta)
	fresh.source, fresh.announced = fetched, announced
	if kind == mcpwire.Tools {
		// A definition is pinned before any agent can see it.
		s.toolsOf(fresh)
	}
	differs := known == nil || known.digest != fresh.digest

	h.mu.Lock()
	s.catalog.Info, s.catalog.lists[kind] = session.Info(), fresh
	if known != nil && known.announced != announced {
		for v := range s.users {
			v.outdated[kind] = true
		}
		h.changedLocked()
	} else if differs || known.isStale() != fetched.Stale {
		h.changedLocked()
	}
	h.mu.Unlock()
	if differs || known.source == nil {
		s.save()
	}
	return nil
}

// noteFetch withdraws a list that the server refused, or said had changed and then could not give, until it gives it.
func (s *server) noteFetch(kind mcpwire.ListKind, err error) {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	if mayFallBack(err) && (s.catalog.lists[kind] == nil || !s.outdatedLocked(kind)) {
		return
	}
	if withdrawn := err != nil; s.withdrawn[kind] != withdrawn {
		s.withdrawn[kind] = withdrawn
		s.host.changedLocked()
	}
}

func (s *server) listChanged(kind mcpwire.ListKind) {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	s.announced[kind]++
	s.refreshLocked(kind)
}

// refreshLocked fetches a list in the background, again and again until it has caught up with the server.
func (s *server) refreshLocked(kind mcpwire.ListKind) {
	session := s.session
	if session == nil || s.refreshing[kind] {
		return
	}
	h := s.host
	s.refreshing[kind] = h.goLocked(func() {
		err := s.fetchInTime(h.ctx, session, kind)
		if err != nil && isOpen(session) && h.ctx.Err() == nil {
			h.Log().Warn("a list could not be fetched", "server", s.launch.name, "method", kind.Method(), "cause", err)
		}
		h.mu.Lock()
		again, pause := s.session != session || err == nil && s.outdatedLocked(kind), refreshPause
		if !again && s.withdrawn[kind] && mayFallBack(err) {
			again, pause = true, retryPause
		}
		s.refreshing[kind] = again
		h.mu.Unlock()
		if again {
			select {
			case <-time.After(pause):
			case <-session.Done():
			}
			h.mu.Lock()
			s.refreshing[kind] = false
			s.refreshLocked(kind)
			h.mu.Unlock()
		}
	})
}

// fetchInTime is fetch for a server that runs, with a time limit.
func (s *server) fetchInTime(ctx context.Context, session *upstream.Session, kind mcpwire.ListKind) error {
	ctx, cancel := context.WithTimeout(ctx, s.host.settings().Limits.Start)
	defer cancel()
	err := s.fetch(ctx, session, kind)
	if kind != mcpwire.Tools {
		// A server may want a login for its other lists alone. Its tools must not come and go over that.
		return err
	}
	return s.explain(err)
}

// explain turns a lost login into the server's state and an error that says what to do.
func (s *server) explain(err error) error {
	if errors.Is(err, upstream.ErrNeedsLogin) {
		return s.needsLogin(err)
	}
	return err
}
