package upstream

import (
	"slices"
	"time"

	"mcp-companion/internal/mcpwire"
)

// abandonedCall is a cancelled call on which the server may still be working.
type abandonedCall struct {
	id, agent uint64
	until     time.Time
}

// abandonedWindow is how long a server's message may still belong to a cancelled call that it has not answered.
const abandonedWindow = 5 * time.Second

// cancelCall fails a call whose caller has cancelled it, and reports false if it had already finished.
func (s *Session) cancelCall(c *call, cause error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.finishLocked(c, mcpwire.Result{}, cause) {
		return false
	}
	if c.id <= s.idless.pendingUpTo {
		// Any of them may have been for this call.
		s.idless.pending = nil
	}
	if c.caller != nil {
		now := time.Now()
		for len(s.abandoned) > 0 && (now.After(s.abandoned[0].until) || len(s.abandoned) >= MaxInFlight) {
			s.abandoned = s.abandoned[1:]
		}
		s.abandoned = append(s.abandoned, abandonedCall{c.id, c.client.Agent, now.Add(abandonedWindow)})
	}
	return true
}

func (s *Session) forgetAbandoned(id uint64) {
	s.abandoned = slices.DeleteFunc(s.abandoned, func(a abandonedCall) bool { return a.id == id })
}

func anyCall(*call) bool { return true }

// candidateCalls returns the calls that may have caused a message which carries no call id, latest first. It returns
// none unless they all belong to the same agent.
func (s *Session) candidateCalls(origin *call, possible func(*call) bool) []*call {
	if origin != nil {
		if origin.caller == nil {
			return nil
		}
		return []*call{origin}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var candidates []*call
	for _, c := range s.calls {
		if c.caller == nil || !possible(c) {
			continue
		}
		if candidates = append(candidates, c); c.client.Agent != candidates[0].client.Agent {
			return nil
		}
		if c.id > candidates[0].id {
			candidates[0], candidates[len(candidates)-1] = c, candidates[0]
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	agent, now := candidates[0].client.Agent, time.Now()
	if slices.ContainsFunc(s.abandoned, func(a abandonedCall) bool { return a.agent != agent && now.Before(a.until) }) {
		return nil
	}
	return candidates
}
