package host

import (
	"maps"
	"slices"
	"time"

	"mcp-companion/server/api"
)

// serverLocked returns the server of a launch without keeping it alive.
func (v *view) serverLocked(l *launch) *server {
	h := v.host
	s := h.servers[l.key]
	if s == nil {
		s = &server{host: h, launch: l, stderr: h.tailLocked(l.root, l.name), state: api.StateIdle, users: map[*view]struct{}{}}
		for kind := range s.fetching {
			s.fetching[kind] = make(chan struct{}, 1)
		}
		// A request that began before its instance was removed or changed must not bring the old one back.
		if s.retired = v.closed || h.sources.stored.Load().fateOf(l) != keep; s.retired {
			return s
		}
		h.servers[l.key], s.usedAt = s, time.Now()
		s.scheduleLocked()
	}
	return s
}

// useLocked returns the server of a launch, and counts the view among its users.
func (v *view) useLocked(l *launch) *server {
	s := v.serverLocked(l)
	if _, known := s.users[v]; !known && !v.closed && !s.retired {
		s.users[v] = struct{}{}
		v.using[s] = struct{}{}
		s.inheritSubscriptionsLocked(v)
		s.scheduleLocked()
	}
	return s
}

// serverToList returns the server of a launch for a list. To look at what is known of it is not to use it.
func (v *view) serverToList(l *launch, e effort) *server {
	v.host.mu.Lock()
	defer v.host.mu.Unlock()
	if e <= recorded {
		return v.serverLocked(l)
	}
	return v.useLocked(l)
}

// releaseLocked takes the view off a server's users. The last to leave has it stopped: after a while if it may be
// wanted again, else as soon as its calls have ended.
func (v *view) releaseLocked(s *server, linger bool) {
	delete(v.using, s)
	delete(s.users, v)
	s.unsubscribeAllLocked(v)
	switch {
	case len(s.users) > 0:
	case linger && !s.launch.private:
		s.usedAt = time.Now()
		s.scheduleLocked()
	default:
		s.retireLocked()
	}
}

// retireLocked takes the server out of use. It stops once its calls have ended.
func (s *server) retireLocked() {
	if s.host.servers[s.launch.key] == s {
		delete(s.host.servers, s.launch.key)
		s.host.changedLocked()
	}
	s.retired = true
	if s.timer != nil {
		s.timer.Stop()
	}
	for v := range s.users {
		delete(v.using, s)
	}
	if s.calls == 0 {
		s.stopLocked()
	} else {
		s.host.draining[s] = struct{}{}
	}
}

// patienceLocked returns how long the server may go unused, and false where that has no limit.
func (s *server) patienceLocked() (time.Duration, bool) {
	limits := s.host.settings().Limits
	if len(s.users) == 0 {
		return limits.Linger, true
	}
	return limits.Idle, limits.Idle > 0 && s.session != nil && !s.launch.engine && len(s.subscribers) == 0
}

// scheduleLocked sets the timer that stops a server which nobody uses.
func (s *server) scheduleLocked() {
	if s.timer != nil {
		s.timer.Stop()
	}
	if patience, limited := s.patienceLocked(); limited && !s.retired {
		s.timer = time.AfterFunc(time.Until(s.usedAt.Add(patience)), s.expire)
	}
}

func (s *server) expire() {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	patience, limited := s.patienceLocked()
	switch {
	case !limited:
	case len(s.users) == 0 && time.Since(s.usedAt) >= patience:
		s.retireLocked()
	case s.calls > 0:
		s.usedAt = time.Now()
		s.scheduleLocked()
	case time.Since(s.usedAt) < patience:
		s.scheduleLocked()
	default:
		s.stopLocked()
	}
}

// begin counts a request as in flight on the server of a launch, until finish.
func (v *view) begin(l *launch) *server {
	v.host.mu.Lock()
	defer v.host.mu.Unlock()
	s := v.useLocked(l)
	s.calls++
	return s
}

func (s *server) finish() {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	s.calls--
	s.usedAt = time.Now()
	if s.retired && s.calls == 0 {
		delete(s.host.draining, s)
		s.stopLocked()
	}
}

// everyServerLocked returns the servers that are in use or draining.
func (h *Host) everyServerLocked() []*server {
	return slices.AppendSeq(slices.Collect(maps.Values(h.servers)), maps.Keys(h.draining))
}

// sweepLocked applies a change of the registry to every server, also to those that no view uses any more.
func (h *Host) sweepLocked(now *stored) {
	for _, s := range h.everyServerLocked() {
		switch now.fateOf(s.launch) {
		case keep:
		case replace:
			s.retireLocked()
		case remove:
			s.retireLocked()
			s.stopLocked()
		}
	}
}

// retireEnginesLocked stops the engines of a project that linger for a workspace which it is no longer bound to.
func (h *Host) retireEnginesLocked(bound place) {
	for _, s := range h.servers {
		if l := s.launch; l.engine && l.root == bound.root && len(s.users) == 0 && (l.name != bound.key || l.workspace != bound.workspace) {
			s.retireLocked()
		}
	}
}

// restartLocked stops every server that matches and forgets its failures. The next use starts it again.
func (h *Host) restartLocked(matches func(*launch) bool) {
	for _, s := range h.servers {
		if matches(s.launch) {
			s.stopLocked()
			s.forgiveLocked()
		}
	}
}
