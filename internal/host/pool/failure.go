package pool

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcp-companion/internal/host/secretcmd"
	"mcp-companion/internal/text/advice"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/internal/upstream"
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
	return fmt.Sprintf("%s. %s shows more of its stderr:\n%s", f.summary(), command("logs", f.Server), ErrorLine(f.Stderr))
}

var errorPattern = lazyregexp.New(`(?i)(error|exception|fatal|panic)\b.*:|\b(required|missing|not set|not found|denied|invalid|failed)\b`)

// ErrorLine returns the last line that names a fault, or else the last of all. Indented lines are a stack trace's.
func ErrorLine(stderr string) string {
	lines := strings.Split(strings.TrimSpace(stderr), "\n")
	for _, line := range slices.Backward(lines) {
		if errorPattern().MatchString(line) && line == strings.TrimLeft(line, " \t") {
			return line
		}
	}
	return strings.TrimSpace(lines[len(lines)-1])
}

func command(verb, server string) advice.Text { return advice.Command(verb, "--", server) }

// recordLoginState shows the server as needing a login from a request that was turned away until one that succeeds. The
// session stays, since other requests may be in flight on it. It returns the error for the request.
func (s *Server) recordLoginState(session Session, err error) error {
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
