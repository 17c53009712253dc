package pool

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcp-companion/internal/host/launch"
	"mcp-companion/internal/host/secretcmd"
	"mcp-companion/internal/text/advice"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/internal/upstream"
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

// Failure is why a server cannot be used.
type Failure struct {
	Server string
	Cause  error
	// Stderr is the end of what the run printed, masked.
	Stderr string
	// Crashed is set if the server had connected before it ended.
	Crashed bool
}

// NeedsLogin reports whether the server wants a login.
func (f *Failure) NeedsLogin() bool { return errors.Is(f.Cause, upstream.ErrNeedsLogin) }

// lacksSecret reports whether a secret's command failed, so that the server was never asked.
func (f *Failure) lacksSecret() bool {
	_, lacks := errors.AsType[*secretcmd.Error](f.Cause)
	return lacks
}

func (f *Failure) summary() advice.Text {
	switch {
	case f.NeedsLogin():
		return advice.Sprintf("%s needs a login; run %s", f.Server, command("login", f.Server))
	case f.Crashed:
		return advice.Sprintf("%s stopped: %v", f.Server, f.Cause)
	default:
		return advice.Sprintf("%s did not start: %v", f.Server, f.Cause)
	}
}

func (f *Failure) Error() string { return f.text().Words }

// Commands makes f an advice.Error.
func (f *Failure) Commands() string { return f.text().Commands }

func (f *Failure) text() advice.Text {
	text := f.summary()
	if f.NeedsLogin() || f.lacksSecret() {
		return text
	}
	if f.Stderr == "" {
		return advice.Sprintf("%s. Check it with %s", text, command("get", f.Server))
	}
	return advice.Sprintf("%s. %s shows its stderr, which ends:\n%s", text, command("logs", f.Server), f.Stderr)
}

// brief is Error with one line of stderr, for a notification.
func (f *Failure) brief() string {
	if f.Stderr == "" || f.lacksSecret() {
		return f.Error()
	}
	return fmt.Sprintf("%s. %s shows more of its stderr:\n%s", f.summary(), command("logs", f.Server), TellingLine(f.Stderr))
}

var namesFault = lazyregexp.New(`(?i)(error|exception|fatal|panic)\b.*:|\b(required|missing|not set|not found|denied|invalid|failed)\b`)

// TellingLine returns the last line that names a fault, or else the last of all. Indented lines are a stack trace's.
func TellingLine(stderr string) string {
	lines := strings.Split(strings.TrimSpace(stderr), "\n")
	for _, line := range slices.Backward(lines) {
		if namesFault().MatchString(line) && line == strings.TrimLeft(line, " \t") {
			return line
		}
	}
	return strings.TrimSpace(lines[len(lines)-1])
}

func command(verb, server string) advice.Text { return advice.Command(verb, "--", server) }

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

// noteLogin shows the server as needing a login from a request that was turned away until one that succeeds. The
// session stays, since other requests may be in flight on it. It returns the error for the request.
func (s *Server) noteLogin(session Session, err error) error {
	if err == nil {
		s.setLoginErr(session, nil)
	}
	if !errors.Is(err, upstream.ErrNeedsLogin) {
		return err
	}
	// The next list then shows whether the whole server is out of reach.
	session.Expire()
	failure := &Failure{Server: s.spec.Name, Cause: err}
	s.setLoginErr(session, failure)
	return failure
}

func (s *Server) setLoginErr(session Session, failure *Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session == session && (s.loginErr == nil) != (failure == nil) {
		s.loginErr = failure
		s.notifyLocked()
	}
}
