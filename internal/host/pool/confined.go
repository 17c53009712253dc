package pool

import (
	"errors"
	"fmt"

	"mcp-companion/internal/host/egress"
	"mcp-companion/internal/host/launch"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/internal/text/advice"
	"mcp-companion/internal/upstream"
)

// newGuard returns nil for a server whose network is open.
func (p *Pool) newGuard(spec *launch.Spec, unsaved bool, log func(line string)) *egress.Guard {
	if spec.Sandbox == nil || spec.Sandbox.FilesOnly {
		return nil
	}
	return p.options.NewGuard(spec, unsaved, log)
}

func (p *Pool) addGuard(options *upstream.Options, guard *egress.Guard) {
	if guard != nil {
		// The server may connect while it lists its tools, and the session's own limit does not stand still.
		options.DialOut, options.Timeout = guard.Dial, options.Timeout+p.limits().Approval
	}
}

// explainStart adds to the error of a start what the sandbox may have to do with it. The run's questions must have ended.
func explainStart(spec *launch.Spec, guard *egress.Guard, cause error) error {
	timeout, timedOut := errors.AsType[*startTimeoutError](cause)
	if guard.HasRefused() {
		if timedOut {
			// A longer limit would not help.
			cause = fmt.Errorf("%w within %v", ErrTimeout, timeout.limit)
		}
	} else if _, exited := errors.AsType[*proc.ExitError](cause); spec.Sandbox != nil && (exited || errors.Is(cause, ErrTimeout)) {
		cause = advice.Errorf("%w; it is confined, and %s", cause, spec.PathRemedy("read"))
	}
	return guard.ExplainStart(cause)
}

// forgetFailureIfAllowed lets a start that failed for lack of a host be repeated at once, now that the host is listed.
func (s *Server) forgetFailureIfAllowed() {
	if s.guard == nil {
		return
	}
	failure := s.Status().Failure
	if failure == nil || !s.guard.NowLists(failure.Cause) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.run == nil && s.backoff.failure == failure {
		s.resetBackoffLocked()
	}
}
