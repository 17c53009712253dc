package pool

import (
	"fmt"
	"time"

	"mcp-companion/internal/host/launch"
	"mcp-companion/internal/text/advice"
)

const (
	// A server that ran for healthyAfter is not in a crash loop, whatever it did before.
	healthyAfter = 30 * time.Second
	crashLoop    = 3
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// A request waits for a restart that is due within maxRestartWait, and fails otherwise.
	maxRestartWait = 2 * time.Second
)

// backoff decides when a server that has failed may start again.
type backoff struct {
	failure *Failure
	// failures counts those in a row.
	failures int
	retryAt  time.Time
}

func (b *backoff) record(failure *Failure, ranFor time.Duration) {
	b.failure = failure
	if failure.Crashed && ranFor >= healthyAfter {
		b.failures = 0
	}
	if failure.NeedsLogin() {
		return
	}
	b.failures++
	if b.failures > 1 {
		b.retryAt = time.Now().Add(min(firstBackoff<<min(b.failures-2, 10), maxBackoff))
	}
}

func (b *backoff) allowsStart(policy launch.Policy) bool {
	switch {
	case time.Now().Before(b.retryAt):
		return false
	case policy.ManualRetry && b.failure != nil:
		return b.failure.Crashed && b.failures < crashLoop
	default:
		return true
	}
}

// ResetBackoff lets a server that has failed start again at once.
func (s *Server) ResetBackoff() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.run == nil {
		s.resetBackoffLocked()
	}
}

func (s *Server) resetBackoffLocked() {
	if s.backoff != (backoff{}) {
		s.backoff = backoff{}
		s.notifyLocked()
	}
}

// notRunningLocked says why the server has no session.
func (s *Server) notRunningLocked() error {
	b := s.backoff
	switch wait := time.Until(b.retryAt).Round(time.Second); {
	case s.pool.options.Tasks.Context().Err() != nil:
		return ErrClosed
	case b.failure == nil:
		return fmt.Errorf("%s was stopped, changed or removed before the request reached it; try again", s.spec.Name)
	case wait >= maxRestartWait && !s.spec.Policy.ManualRetry:
		return advice.Errorf("it failed %d times in a row and is tried again in %v, or at once by %s: %w",
			b.failures, wait, command("restart", s.spec.Name), b.failure)
	default:
		return b.failure
	}
}
