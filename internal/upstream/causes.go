package upstream

import (
	"slices"
	"time"
)

// abandonedCall is a cancelled call on which the server may still be working.
type abandonedCall struct {
	id, agent uint64
	until     time.Time
}

// abandonedDoubt is how long what a server says may still stem from a cancelled call that it has not answered.
const abandonedDoubt = 5 * time.Second

// giveUp fails a call for its caller's sake, and reports false if it had already finished.
func (s *Session) giveUp(c *call, cause error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.finishLocked(c, nil, cause) {
		return false
	}
	if c.caller != nil {
		now := time.Now()
		for len(s.abandoned) > 0 && (now.After(s.abandoned[0].until) || len(s.abandoned) >= MaxInFlight) {
			s.abandoned = s.abandoned[1:]
		}
		s.abandoned = append(s.abandoned, abandonedCall{c.id, c.client.Agent, now.Add(abandonedDoubt)})
	}
	return true
}

func (s *Session) forgetAbandoned(id uint64) {
	s.abandoned = slices.DeleteFunc(s.abandoned, func(a abandonedCall) bool { return a.id == id })
}

func anyCall(*call) bool { return true }

// causes returns the calls that may have caused a message which names none, the latest first, provided that they are
// all one agent's. In any doubt about the agent it returns none.
func (s *Session) causes(origin *call, possible func(*call) bool) []*call {
	if origin != nil {
		if origin.caller == nil {
			return nil
		}
		return []*call{origin}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var causes []*call
	for _, c := range s.calls {
		if c.caller == nil || !possible(c) {
			continue
		}
		if causes = append(causes, c); c.client.Agent != causes[0].client.Agent {
			return nil
		}
		if c.id > causes[0].id {
			causes[0], causes[len(causes)-1] = c, causes[0]
		}
	}
	if len(causes) == 0 {
		return nil
	}
	agent, now := causes[0].client.Agent, time.Now()
	if slices.ContainsFunc(s.abandoned, func(a abandonedCall) bool { return a.agent != agent && now.Before(a.until) }) {
		return nil
	}
	return causes
}
