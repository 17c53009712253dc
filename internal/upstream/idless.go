package upstream

import "mcp-companion/internal/mcpwire"

// idlessErrors finds the calls that a local server answers with an error that has no id, as JSON-RPC has it do for a
// request that it cannot read. Session.mu guards it.
type idlessErrors struct {
	// pending has the errors whose calls are not known yet. Those calls have ids up to pendingUpTo.
	pending     []error
	pendingUpTo uint64
	// unawaited counts the notifications and cancelled calls, which some servers also answer that way. They were sent
	// before any call with an id above unawaitedAfter, so the answer to such a call shows that the server is past them.
	unawaited      int
	unawaitedAfter uint64
}

// noteUnawaited records a message whose answer, if it gets one, is for no call.
func (s *Session) noteUnawaited() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idless.unawaited++
	s.idless.unawaitedAfter = s.lastID
}

// handleIdlessError gives the error to the one call in flight or, of several, to the one that gets no other answer.
func (s *Session) handleIdlessError(err error) {
	s.warn("the server sent an error with no id", "cause", err)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.idless.unawaited > 0 {
		s.idless.unawaited--
		return
	}
	s.idless.pending, s.idless.pendingUpTo = append(s.idless.pending, err), s.lastID
	s.assignIdlessLocked()
}

// noteAnsweredLocked is called once the call with that id has had its answer.
func (s *Session) noteAnsweredLocked(id uint64) {
	if id > s.idless.unawaitedAfter {
		s.idless.unawaited = 0
	}
	s.assignIdlessLocked()
}

func (s *Session) assignIdlessLocked() {
	pending := s.idless.pending
	if len(pending) == 0 {
		return
	}
	var open []*call
	for id, c := range s.calls {
		// A subscription and the stand-in of a task stay open for other reasons.
		if id <= s.idless.pendingUpTo && c.acknowledged == nil && c.method != "" {
			open = append(open, c)
		}
	}
	if len(open) > len(pending) {
		return
	}
	for i, c := range open {
		s.finishLocked(c, mcpwire.Result{}, pending[i])
	}
	s.idless.pending = nil
}
