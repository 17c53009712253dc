//go:build stress && linux

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"mcp-companion/internal/testkit"
)

// mixedKind is how an agent makes its calls.
type mixedKind string

const (
	withTurns  mixedKind = "with turns"
	withSearch mixedKind = "with search"
	withHooks  mixedKind = "with hooks"
)

var mixedServed = []string{"eng", "db", "jail", "team"}

// mixedAgent makes one call at a time, and records what it knows of each.
type mixedAgent struct {
	*hostThinAgent
	load    *mixedLoad
	project *mixedProject
	kind    mixedKind
	random  *rand.Rand
	name    string
	// visitor is set if it works in the renamed folder.
	visitor bool
	lastID  int
	turn    *mixedTurn
}

func (m *mixedLoad) startAgent(project *mixedProject, in *testkit.Sandbox, kind mixedKind) *mixedAgent {
	tools := "all"
	if kind == withSearch {
		tools = "search"
	}
	seed := m.random.Uint64()
	a := &mixedAgent{
		hostThinAgent: hostStartThinAgent(in, "--tools", tools), load: m, project: project, kind: kind,
		random: rand.New(rand.NewPCG(seed, 0)), name: fmt.Sprintf("%x", seed), visitor: in != project.box,
	}
	a.beginTurn()
	return a
}

func (a *mixedAgent) work(stop <-chan struct{}, pause time.Duration) {
	if a.kind == withHooks {
		// Each of its calls starts several processes.
		pause *= 10
	}
	for !a.load.t.Failed() {
		a.step()
		select {
		case <-stop:
			return
		case <-time.After(pause):
		}
	}
}

func (a *mixedAgent) step() {
	server := mixedServed[a.random.IntN(len(mixedServed))]
	switch n := a.random.IntN(20); {
	case n < 3 && a.kind == withSearch:
		a.search()
	case n < 3 && a.kind == withHooks:
		a.askOwnPrompt()
	case n < 6:
		a.beginTurn()
		a.call(server, "echo")
	case n < 8:
		a.call(server, []string{"put", "get_row"}[n%2])
	case n < 11:
		a.call(server, "drop")
	case n < 13:
		a.call("jail", []string{"connect", "connect", "write"}[a.random.IntN(3)])
	case n == 13:
		refused := [][2]string{{server, "wipe"}, {"db", "vacuum"}, {"extra", "echo"}}[a.random.IntN(3)]
		a.call(refused[0], refused[1])
	case n == 14:
		a.call(server, "stderr")
	default:
		a.call(server, "echo")
	}
}

func (a *mixedAgent) beginTurn() {
	if a.kind == withHooks && a.turn != nil {
		a.hook(hookEvent{"hook_event_name": "Stop"})
	}
	a.turn = &mixedTurn{id: a.newToken(), began: a.project.now()}
	if a.kind == withHooks {
		a.hook(hookEvent{"hook_event_name": "UserPromptSubmit"})
	}
}

func (a *mixedAgent) newToken() string {
	a.lastID++
	return fmt.Sprintf("token-%s-%d-", a.name, a.lastID)
}

func (a *mixedAgent) call(server, tool string) testkit.Message {
	m, token := a.load, a.newToken()
	call := mixedCall{agent: a, server: server, tool: tool, turn: a.turn, span: a.project.now()}
	if server == "db" {
		server = m.dbAlias.Load().(string)
	}
	name, arguments := server+"__"+tool, a.arguments(tool, token)
	var params string
	switch a.kind {
	case withTurns:
		params = testkit.ToolCall(name, arguments, map[string]string{"vscode.conversationId": a.name, "vscode.requestId": a.turn.id})
	case withSearch:
		through := "call_tool"
		// Now and then it passes a write off as a read.
		if call.asRead = call.isRead() || tool != "echo" && a.random.IntN(4) == 0; call.asRead {
			through = "call_read_tool"
		}
		call.turn, params = nil, testkit.ToolCall(through, fmt.Sprintf(`{"name":%q,"arguments":%s}`, name, arguments), nil)
	case withHooks:
		a.hook(hookBeforeCall("companion", "user", name).with("tool_use_id", token))
		// A hook has nothing to say in a folder that is gone.
		if a.project.ever(a.project.since(a.turn.began), func(s mixedState) bool { return s.gone }) {
			call.turn = nil
			call.span.first = a.turn.began.first
		}
		params = testkit.ToolCall(name, arguments, map[string]string{"claudecode/toolUseId": token})
	}
	answer := a.request(params)
	call.span, call.succeeded = a.project.since(call.span), answer.OK()
	if echoes := tool != "connect" && tool != "write" && tool != "stderr"; call.succeeded && echoes && !strings.Contains(answer.Text(), token) {
		m.t.Errorf("call %s got the answer %s", token, answer)
	}
	m.record(token, call)
	return answer
}

func (a *mixedAgent) arguments(tool, token string) string {
	m, arguments := a.load, map[string]string{"token": token}
	switch tool {
	case "connect":
		arguments["address"] = []*mixedService{m.listed, m.allowed, m.denied}[a.random.IntN(3)].address
	case "write":
		// This lands in the confined server's own home.
		arguments["path"], arguments["text"] = m.box.Path("~/cache"), token
	case "stderr":
		arguments["text"] = strings.Repeat("a line of the server's log\n", 100)
	}
	return testkit.JSON(arguments)
}

// request returns the next line that the agent gets, which must be the answer.
func (a *mixedAgent) request(params string) (answer testkit.Message) {
	a.lastID++
	giveUp := time.AfterFunc(testkit.Timeout, func() { _ = a.cmd.Process.Kill() })
	defer giveUp.Stop()
	a.hostThinAgent.call(a.lastID, params)
	line, err := a.answer()
	if err != nil || json.Unmarshal(line, &answer) != nil || string(answer.ID) != strconv.Itoa(a.lastID) {
		a.load.t.Errorf("the call %.300s got %s, %v", params, line, err)
		return testkit.Message{Error: &testkit.Error{Message: "no answer"}}
	}
	answer.Raw = string(line)
	return answer
}

// search finds db, which every branch has, and never a hidden tool or a server that was not accepted.
func (a *mixedAgent) search() {
	began := a.project.now()
	found := a.request(testkit.ToolCall("search_tools", fmt.Sprintf(`{"query":"echo wipe %s","limit":50}`, a.newToken()), nil))
	described := a.request(testkit.ToolCall("describe_tools", `{"names":["eng__echo","team__wipe","extra__echo"]}`, nil))
	testkit.Lacks(a.load.t, found.Text()+described.Text(), "__wipe(", "extra__echo(", `"name":"team__wipe"`, `"name":"extra__echo"`)
	if !a.project.ever(a.project.since(began), func(s mixedState) bool { return s.gone }) {
		testkit.Contains(a.load.t, found.Text(), "[read-only] db")
	}
}

// askOwnPrompt is Claude Code asking about a shell command.
func (a *mixedAgent) askOwnPrompt() {
	token := a.newToken()
	allowed := strings.Contains(a.hook(hookShell("PermissionRequest", "make "+token)), `"behavior":"allow"`)
	if allowed {
		a.hook(hookShell("PostToolUse", "make "+token))
	}
	a.load.record(token, mixedCall{agent: a, tool: "Bash", succeeded: allowed})
}

// hook returns what the hook prints. It starts outside the project, whose folder may be gone.
func (a *mixedAgent) hook(event hookEvent) string {
	cmd := a.load.box.Command("hook", "claude-code")
	cmd.Stdin = strings.NewReader(testkit.JSON(event.with("cwd", a.project.box.Root).with("session_id", a.name).with("prompt_id", a.turn.id)))
	output, err := cmd.CombinedOutput()
	if err != nil || len(output) > 0 && event["hook_event_name"] != "PermissionRequest" {
		a.load.t.Errorf("the hook %v printed %q, %v", event, output, err)
	}
	return string(output)
}

func (a *mixedAgent) leave() {
	_ = a.input.Close()
	if line, err := a.answer(); err == nil {
		a.load.t.Errorf("an agent %s got one answer too many: %s", a.kind, line)
	}
	a.close()
}
