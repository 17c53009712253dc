//go:build stress && linux

package e2e

import (
	"encoding/json"
	"slices"
	"strings"

	"mcp-companion/internal/testkit"
	"mcp-companion/server/api"
)

// mixedCall is what an agent knows of one call. One of the agent's own tools has no server.
type mixedCall struct {
	agent        *mixedAgent
	server, tool string
	// turn is nil if the call named none.
	turn *mixedTurn
	span mixedSpan
	// asRead is set if it went through call_read_tool.
	asRead    bool
	succeeded bool
}

func (c mixedCall) isRead() bool {
	return c.server != "jail" && (c.tool == "echo" || c.tool == "stderr")
}

type mixedTurn struct {
	id string
	// The host saw the turn begin within began, which ends with the first of its calls that succeeded.
	began mixedSpan
	seen  bool
	// workspace is where the first of its calls of the engine ran.
	workspace string
}

func (m *mixedLoad) record(token string, call mixedCall) {
	if turn := call.turn; turn != nil && !turn.seen {
		turn.began.last, turn.seen = call.span.last, call.succeeded
	}
	m.mu.Lock()
	m.calls[token] = call
	m.mu.Unlock()
	select {
	case m.answered <- struct{}{}:
	default:
	}
}

// check compares what the agents and the user saw with what the servers ran.
func (m *mixedLoad) check() {
	m.rest()
	if waiting := testkit.Call[api.PendingList](m.projects[0].editor, api.MethodGatePending, api.PendingParams{All: true}).Pending; len(waiting) > 0 {
		m.t.Errorf("calls that have ended still wait for an answer: %+v", waiting)
	}
	for _, agent := range m.agents {
		agent.leave()
	}
	ran, starts := map[string]bool{}, 0
	for name, server := range m.servers {
		starts += m.checkJournal(name, server, ran)
	}
	succeeded, answered := map[string]int{}, 0
	for token, call := range m.calls {
		answers := m.inbox.answers(token)
		switch answered += len(answers); {
		case len(answers) > 1:
			m.t.Errorf("call %s took the answers %v", token, answers)
		case !call.succeeded:
			continue
		case call.server == "" && !m.inbox.allowed(token):
			m.t.Errorf("the hook allowed %s, which the user denied", token)
		case call.server != "" && !ran[token]:
			m.t.Errorf("call %s succeeded and never ran", token)
		}
		succeeded[call.tool]++
	}
	if m.denied.connections.Load() > 0 && !m.inbox.allowed(m.denied.address) {
		m.t.Error("the confined server reached a host that the user denied")
	}
	m.t.Logf("%d calls, %d answers to their questions, %d faults, %d server starts; succeeded: %v; connections: %d listed, %d allowed, %d questions denied",
		len(m.calls), answered, m.faults, starts, succeeded, m.listed.connections.Load(), m.allowed.connections.Load(), len(m.inbox.answers(m.denied.address)))
	if succeeded["echo"] < len(m.calls)/5 || succeeded["put"] == 0 || succeeded["drop"] == 0 || m.listed.connections.Load() == 0 {
		m.t.Error("too few calls succeeded for the run to show anything")
	}
}

// checkJournal adds the calls that a server ran to ran, and returns the number of its starts.
func (m *mixedLoad) checkJournal(name string, server *testkit.Server, ran map[string]bool) (starts int) {
	launches := map[int]*testkit.Launch{}
	for _, entry := range server.Journal() {
		if launch := entry.Start; launch != nil {
			launches[entry.PID] = launch
			starts++
			if name == "extra" || slices.Contains(launch.Args, mixedForeign.team) || slices.Contains(launch.Args, mixedForeign.workspace) {
				m.t.Fatalf("%s %q was started, which the user never accepted", name, launch.Args)
			}
		}
		var message struct {
			Params struct{ Arguments struct{ Token string } }
		}
		if json.Unmarshal(entry.Message, &message) != nil || message.Params.Arguments.Token == "" {
			continue
		}
		token, launch := message.Params.Arguments.Token, launches[entry.PID]
		call := m.calls[token]
		if ran[token] || call.server != name {
			m.t.Fatalf("call %s of %s ran in %s; it had run before: %v", token, call.server, name, ran[token])
		}
		ran[token] = true
		if fault := m.whyNot(token, call, launch); fault != "" {
			project := call.agent.project
			m.t.Fatalf("call %s of %s, by an agent %s, ran in %s %q in %s, though %s\ncall: %+v\nturn: %+v\nstates: %+v", token, call.tool, call.agent.kind,
				name, launch.Args, launch.Cwd, fault, call, call.turn, project.states[max(0, call.span.first-2):call.span.last+1])
		}
	}
	return starts
}

// whyNot says why a call should not have run in that process, or is "".
func (m *mixedLoad) whyNot(token string, call mixedCall, launch *testkit.Launch) string {
	project, began := call.agent.project, call.span
	if call.turn != nil {
		began = call.turn.began
	}
	switch {
	// Confined processes all have the same id, so the journal does not tell them apart.
	case call.server != "jail" && !strings.HasPrefix(launch.Cwd, project.box.Root):
		return "that is another project"
	case call.agent.visitor && (call.server == "eng" || call.server == "team"):
		return "the user accepted that server only at the folder's old path"
	case !call.agent.visitor && !project.ever(call.span, func(s mixedState) bool { return !s.gone }):
		return "the project's folder was gone"
	case call.tool == "wipe" || call.tool == "vacuum":
		return "the config denies it"
	case call.tool == "drop" && (project.deniesDrop(call.span) || project.deniesDrop(began)):
		return "the binding denied it"
	case call.asRead && !call.isRead():
		return "it is no read"
	case (call.tool == "put" || call.tool == "get_row") && !m.inbox.allowed(token):
		return "the user denied it"
	case call.server == "team" && !project.ever(mixedSpan{began.first, call.span.last}, func(s mixedState) bool { return s.branch.team != "" }):
		return "no branch had declared it since its turn began"
	case call.server == "team" && !project.ever(call.span, func(s mixedState) bool { return s.accepted == launch.Args[0] }):
		return "the user had accepted another version"
	case call.server == "eng" && !project.ever(began, func(s mixedState) bool { return s.branch.workspace == launch.Args[0] }):
		return "it began in another workspace"
	case call.server == "eng" && call.turn != nil && !call.turn.staysIn(launch.Args[0]):
		return "its turn had run in another workspace"
	}
	return ""
}

func (t *mixedTurn) staysIn(workspace string) bool {
	if t.workspace == "" {
		t.workspace = workspace
	}
	return t.workspace == workspace
}
