package host

import (
	"context"
	"errors"
	"fmt"
	"time"

	"mcp-companion/internal/upstream"
	"mcp-companion/server/api"
)

const (
	// A server that ran for healthyAfter is not in a crash loop, whatever it did before.
	healthyAfter = 30 * time.Second
	crashLoop    = 3
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// A call waits for a restart that is due within backoffPatience, and fails otherwise.
	backoffPatience = 2 * time.Second
)

// failure is why a server is not running.
type failure struct {
	name   string
	cause  error
	stderr string
	// crashed is set if the server had connected before it ended.
	crashed bool
}

func (f *failure) Error() string {
	text := fmt.Sprintf("%s did not start: %v", f.name, f.cause)
	switch {
	case errors.Is(f.cause, upstream.ErrNeedsLogin):
		return fmt.Sprintf("%s needs a login; run `mcp-companion login %[1]s`", f.name)
	case f.crashed:
		text = fmt.Sprintf("%s stopped: %v", f.name, f.cause)
	}
	if f.stderr == "" {
		return fmt.Sprintf("%s. Check it with `mcp-companion get %s`", text, f.name)
	}
	return fmt.Sprintf("%s. `mcp-companion logs %s` shows its stderr, which ends:\n%s", text, f.name, f.stderr)
}

// refusalLocked says why the server has no session.
func (s *server) refusalLocked() error {
	switch wait := time.Until(s.retryAt).Round(time.Second); {
	case s.failure == nil:
		return fmt.Errorf("%s was stopped, changed or removed before the request reached it; try again", s.launch.name)
	case wait >= backoffPatience && !s.launch.engine:
		return fmt.Errorf("it failed %d times in a row and is tried again in %v, or at once by `mcp-companion restart %s`: %w",
			s.failures, wait, s.launch.name, s.failure)
	default:
		return s.failure
	}
}

// mayStartLocked reports whether a use of the server should start it now.
func (s *server) mayStartLocked() bool {
	switch {
	case s.retired || s.end != nil || time.Now().Before(s.retryAt):
		return false
	case s.launch.engine && s.failure != nil:
		// An engine's refusal is a verdict that stands until the user retries. Only a crash is mended unasked.
		return s.failure.crashed && s.failures < crashLoop
	default:
		return true
	}
}

// failed records the end of a run that nobody asked to end.
func (s *server) failed(run context.Context, f *failure) {
	h := s.host
	h.mu.Lock()
	defer h.mu.Unlock()
	if run.Err() != nil {
		return
	}
	h.Log().Warn("server failed", "server", s.launch.name, "root", s.launch.root, "cause", f.cause)
	if f.crashed && time.Since(s.startedAt) >= healthyAfter {
		s.failures = 0
	}
	s.stopLocked()
	s.state, s.failure = api.StateFailed, f
	if errors.Is(f.cause, upstream.ErrNeedsLogin) {
		s.state = api.StateNeedsLogin
		return
	}
	s.failures++
	if s.failures > 1 {
		s.retryAt = time.Now().Add(min(firstBackoff<<min(s.failures-2, 10), maxBackoff))
	}
	if s.failures == crashLoop && !s.launch.engine {
		h.warnLocked(s.launch.root, fmt.Sprintf("%s keeps failing, so it is restarted less and less often. %v", s.launch.name, f))
	}
}

// forgiveLocked lets a server that failed start again at once.
func (s *server) forgiveLocked() {
	if s.failure != nil && s.end == nil {
		s.state = api.StateIdle
		s.host.changedLocked()
	}
	s.failure, s.failures, s.retryAt = nil, 0, time.Time{}
}

// needsLogin records that a request of a running server was turned away for want of a login.
func (s *server) needsLogin(cause error) error {
	f := &failure{name: s.launch.name, cause: cause}
	s.failed(s.host.ctx, f)
	return f
}
