package host

import (
	"context"

	"mcp-companion/internal/mcpwire"
)

// A server that speaks both eras of MCP keeps to one in each process, and an agent loses least in its own.

// PreferOlder says that the agent speaks a revision before 2026, and whether it can answer a server's questions.
func (a *Agent) PreferOlder(answersQuestions bool) {
	a.host.mu.Lock()
	defer a.host.mu.Unlock()
	a.older, a.answersQuestions = true, answersQuestions
}

func (v *view) isModernLocked() bool { return v.agent != nil && !v.older }

// prefersOlderLocked picks the era in which to open the server. Where its agents differ the older one wins, because
// the relay can turn a server's requests into rounds, but cannot make a server send them.
func (s *server) prefersOlderLocked() bool {
	modern := false
	for v := range s.users {
		if v.older {
			return true
		}
		modern = modern || v.isModernLocked()
	}
	return !modern || s.launch.engine
}

// keepEra gives a new launch a process of its own, if the shared one runs in the other era for no need of the server's
// and the agent would notice: by questions that it is never asked, or because it wants that one server as it is.
func (v *view) keepEra(ctx context.Context, l *launch) {
	h := v.host
	h.mu.Lock()
	modern, notices := v.isModernLocked(), v.answersQuestions || v.agent != nil && v.stream.Only != ""
	apart := l.key + " older"
	if modern {
		apart = l.key + " modern"
	}
	shared, alreadyApart := h.servers[l.key], h.servers[apart] != nil
	h.mu.Unlock()

	if notices && (alreadyApart || shared != nil && shared.couldRunAs(ctx, modern)) {
		l.key = apart
	}
}

// couldRunAs reports whether the server runs in one era and speaks the given one too.
func (s *server) couldRunAs(ctx context.Context, modern bool) bool {
	session := s.running()
	return session != nil && mcpwire.IsModern(session.Info().Version) != modern && session.SpeaksBothEras(ctx)
}
