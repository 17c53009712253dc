package pool

import (
	"cmp"
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"mcp-companion/internal/host/egress"
	"mcp-companion/internal/host/launch"
	"mcp-companion/internal/host/pins"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/sys/notify"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/registry"
	"mcp-companion/server/api"
)

// Server is one launch of an engine or an instance, whether or not it runs right now.
type Server struct {
	pool   *Pool
	spec   *launch.Spec
	stderr *Tail
	guard  *egress.Guard
	pins   pins.Tracker
	stored storedLists
	// changed is sent, under mu, whenever the server's status changes.
	changed notify.Broadcast

	// mu guards the rest.
	mu sync.Mutex
	// run is the one that is starting or running, and lastRun the last that began. session is set once run has connected.
	run, lastRun *run
	session      Session
	backoff      backoff
	// tried is set once a run has connected or failed. slowStart is set if the last start outlasted a list's wait.
	tried, slowStart bool
	// eras is the last probe of a session's eras, or nil.
	eras *eraProbe
	// loginErr is set while the running server turns requests away for lack of a login.
	loginErr *Failure
	// process is that of the client that last used the server.
	process proc.Attributes

	catalog       Catalog
	lists         [len(mcpwire.ListKinds)]listState
	subscriptions map[string]*subscription

	holders   map[*Holder]struct{}
	leases    int
	usedAt    time.Time
	stopTimer *time.Timer
	// retired is set once the server is out of use for good. It stops when its leases have ended.
	retired bool
}

func newServer(p *Pool, spec *launch.Spec) *Server {
	s := &Server{
		pool: p, spec: spec, stderr: p.Tail(cmp.Or(spec.AheadOf, spec.Folder.Root), spec.Name),
		pins:    pins.Tracker{Registry: p.options.Registry, Log: p.options.Log, Server: spec.Name, Scope: spec.PinScope},
		process: spec.Process, subscriptions: map[string]*subscription{}, holders: map[*Holder]struct{}{}, usedAt: time.Now(),
	}
	s.guard = p.newGuard(spec, false, func(line string) {
		s.stderr.note(line)
		s.stderr.save()
	})
	for kind := range s.lists {
		s.lists[kind] = listState{fetching: make(chan struct{}, 1), limiter: rate.NewLimiter(refreshRate, refreshBurst)}
	}
	return s
}

// Spec returns what the server was launched from.
func (s *Server) Spec() *launch.Spec { return s.spec }

// Guard returns what decides the server's connections, or nil if its network is open.
func (s *Server) Guard() *egress.Guard { return s.guard }

// entry returns the instance as it is saved now, for the settings that apply with no restart. It is nil for an engine.
func (s *Server) entry() *registry.Instance {
	if s.spec.Instance == nil {
		return nil
	}
	return cmp.Or(s.pool.options.Settings.Registry().Instance(s.spec.Name), s.spec.Instance)
}

// Status is a server's state at one moment. Two are equal if nothing has changed in between.
type Status struct {
	State api.State
	// Connected is set while there is a session. PID is then that of a local server.
	Connected bool
	PID       int
	// Failure is why the last run ended or why a login is needed, or nil. It stays set during the next start.
	Failure *Failure
	// HasRun is set once the server has been started.
	HasRun bool
	// Retired is set once the server is out of use for good.
	Retired bool
	Lists   Lists
}

// Status returns the server's state. A nil server is idle.
func (s *Server) Status() Status {
	if s == nil {
		return Status{State: api.StateIdle}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	status := Status{State: s.stateLocked(), Failure: s.backoff.failure, HasRun: s.lastRun != nil, Retired: s.retired, Lists: s.catalog.Lists}
	if s.session != nil {
		status.Connected, status.PID, status.Failure = true, s.session.PID(), s.loginErr
	}
	return status
}

func (s *Server) stateLocked() api.State {
	switch failure := s.backoff.failure; {
	case s.session != nil && s.loginErr != nil:
		return api.StateNeedsLogin
	case s.session != nil:
		return api.StateRunning
	case s.run != nil:
		return api.StateStarting
	case failure == nil:
		return api.StateIdle
	case failure.NeedsLogin():
		return api.StateNeedsLogin
	default:
		return api.StateFailed
	}
}

func (s *Server) isStartingLocked() bool { return s.run != nil && s.session == nil }

// notifyLocked wakes those whom a change of this server concerns, and nobody else.
func (s *Server) notifyLocked() {
	s.changed.Send()
	for holder := range s.holders {
		holder.options.Changed.Send()
	}
	s.pool.byRoot.Send(s.spec.Folder.Root)
}

// await returns once done, which is called with the lock held, says so.
func (s *Server) await(ctx context.Context, done func() bool) error {
	for {
		changed := s.changed.NextUnless(&s.mu, done)
		if changed == nil {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-s.pool.options.Tasks.Context().Done():
			return ErrClosed
		}
	}
}

// StartIfIdle starts a server that does not run and has not failed.
func (s *Server) StartIfIdle() {
	s.forgetFailureIfAllowed()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.backoff.failure == nil {
		s.startLocked()
	}
}

// Start starts the server if its policy allows that, and waits until it has connected or failed.
func (s *Server) Start(ctx context.Context) error {
	s.forgetFailureIfAllowed()
	tried := false
	return s.await(ctx, func() bool {
		// An idle server after the first try was stopped by a restart.
		if !tried || s.stateLocked() == api.StateIdle {
			tried = true
			s.startLocked()
		}
		return !s.isStartingLocked()
	})
}

// AwaitStart waits out a start that is under way.
func (s *Server) AwaitStart(ctx context.Context) { _, _ = s.awaitSession(ctx) }

// Stop ends the server's run and forgets its failures. The next use starts it again.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopLocked()
	s.resetBackoffLocked()
}

// Reset is Stop, and also forgets the server's lists. It is for a change of account.
func (s *Server) Reset() {
	// Once it returns, no list of the last account is on its way to the registry, or comes back from it.
	s.stored.access.Lock()
	defer s.stored.access.Unlock()
	s.stored.searched.Store(neverSearch)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopLocked()
	s.resetBackoffLocked()
	s.catalog = Catalog{}
	s.notifyLocked()
}

// AwaitExit waits until the processes of the server's last run have ended.
func (s *Server) AwaitExit(ctx context.Context) {
	if last := s.latestRun(); last != nil {
		select {
		case <-last.done:
		case <-ctx.Done():
		}
	}
}

func (s *Server) latestRun() *run {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lastRun
}

// openSession returns the server's session, or nil if it has none that is open.
func (s *Server) openSession() Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session != nil && isOpen(s.session) {
		return s.session
	}
	return nil
}

func isOpen(session Session) bool {
	select {
	case <-session.Done():
		return false
	default:
		return true
	}
}
