package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"mcp-companion/internal/testkit"
	"mcp-companion/server/api"
)

// sharingEngine binds the project to workspace 1 of an engine called "eng", whose last argument is the workspace.
func sharingEngine(box *testkit.Sandbox) *testkit.Server {
	box.T.Helper()
	engine := box.Server("eng", testkit.Script{})
	box.Config(`{"mode":"auto","engines":{"eng":{"command":"eng","args":["${workspaceId}"]}}}`)
	box.MustRun("link", "1", "--engine", "eng")
	return engine
}

func sharingHostPID(box *testkit.Sandbox) int {
	box.T.Helper()
	return testkit.Decode[api.Status](box.T, box.Run("status", "--json").Stdout).Host.PID
}

func sharingState(editor *testkit.Editor, name string) api.InstanceState {
	states := editor.Status().Instances
	if i := slices.IndexFunc(states, func(s api.InstanceState) bool { return s.Name == name }); i >= 0 {
		return states[i]
	}
	return api.InstanceState{}
}

func TestSharingTwentyClientsAtOnceGetOneHostAndOneEngine(t *testing.T) {
	t.Parallel()
	box := testkit.NewShared(t)
	engine := sharingEngine(box.With("MCP_COMPANION_SHARED=0"))
	before := len(engine.Starts())

	var agents []*testkit.Agent
	var editors []*testkit.Editor
	for range 10 {
		agents = append(agents, box.Agent(testkit.AgentOptions{Modern: true, NoHandshake: true}))
		editors = append(editors, box.Editor(testkit.EditorOptions{NoHandshake: true}))
	}
	hosts, engines := map[int]bool{}, map[int]bool{}
	for i, editor := range editors {
		editor.Request("initialize", fmt.Sprintf(`{"capabilities":{},"rootUri":%q}`, box.URI(".")))
		hosts[editor.Settle().Host.PID] = true
		engines[agents[i].Whoami("eng__whoami").PID] = true
	}
	if started := len(engine.Starts()) - before; len(hosts) != 1 || len(engines) != 1 || started != 1 {
		t.Errorf("hosts %v, engines %v, %d started", hosts, engines, started)
	}
	testkit.Lacks(t, agents[0].Stderr.String()+editors[0].Stderr.String(), "mcp-companion")
}

func TestSharingNeedsTheSameLaunch(t *testing.T) {
	t.Parallel()
	box := testkit.NewShared(t).With("TOKEN=first-token", "CLOUD_KEY=first-key")
	box.Server("db", testkit.Script{})
	otherBin := filepath.Join(box.Dir, "other")
	if err := os.Mkdir(otherBin, 0o700); err != nil {
		t.Fatal(err)
	}
	box.Server(filepath.Join(otherBin, "db"), testkit.Script{Instructions: "other"})
	box.MustRun("add", "db", "--env", "DB_TOKEN=${env:TOKEN}", "--inherit-env", "CLOUD_*", "--", "db")
	launchFrom := func(box *testkit.Sandbox) testkit.Launch {
		return box.Agent(testkit.AgentOptions{}).Whoami("db__whoami")
	}

	first := launchFrom(box.With("UNRELATED=1", "TERM=vt100"))
	if _, leaked := first.Env["UNRELATED"]; leaked || first.Env["DB_TOKEN"] != "first-token" || first.Env["CLOUD_KEY"] != "first-key" || first.Cwd != box.Root {
		t.Errorf("the server got %+v", first)
	}
	box.Write("sub/file", "")
	if same := launchFrom(box.With("UNRELATED=2", "TERM=xterm").In("sub")); same.PID != first.PID {
		t.Error("another terminal in the same project got a server of its own")
	}

	token, key := launchFrom(box.With("TOKEN=second-token")), launchFrom(box.With("CLOUD_KEY=second-key"))
	if token.Env["DB_TOKEN"] != "second-token" || key.Env["CLOUD_KEY"] != "second-key" {
		t.Errorf("the second token got %v, the second key %v", token.Env, key.Env)
	}
	path, project := launchFrom(box.With("PATH="+otherBin)), launchFrom(box.Project("second"))
	if path.Env["PATH"] != otherBin || project.Cwd == box.Root {
		t.Errorf("the second PATH got %q, the second project %s", path.Env["PATH"], project.Cwd)
	}
}

func TestSharingCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	box := testkit.NewShared(t)
	box.Instance("browser", testkit.Script{}, "--share=false")
	first, second := box.Agent(testkit.AgentOptions{}), box.Agent(testkit.AgentOptions{})
	mine, theirs := first.Whoami("browser__whoami").PID, second.Whoami("browser__whoami").PID
	first.Close()
	testkit.WaitGone(t, mine)
	if again := second.Whoami("browser__whoami").PID; mine == theirs || again != theirs {
		t.Errorf("servers %d, %d and then %d", mine, theirs, again)
	}
}

func TestSharingAServeClientSeesNoOverlayBesideAnEditor(t *testing.T) {
	t.Parallel()
	box := testkit.NewShared(t)
	sharingEngine(box)
	editor, serve := box.Editor(testkit.EditorOptions{}), box.Editor(testkit.EditorOptions{Args: []string{"serve"}})
	with, without := editor.Settle(), serve.Settle()
	if with.Outcome != api.OutcomeAttached || without.Outcome != api.OutcomeDisabled || with.Host != without.Host {
		t.Errorf("the editor has %+v, serve %+v", with, without)
	}
	if !editor.CallTool("eng", "echo", nil).OK() || serve.CallTool("eng", "echo", nil).OK() {
		t.Error("the engine is not the editor's alone")
	}
	if tools := box.Agent(testkit.AgentOptions{Args: []string{"--no-overlay"}}).Tools(); len(tools) > 0 {
		t.Errorf("--no-overlay lists %q", tools)
	}
}

func TestSharingAKnownInstanceIsListedAndStartsOnItsFirstCall(t *testing.T) {
	t.Parallel()
	box := testkit.NewShared(t)
	db := box.Instance("db", testkit.Script{Tools: []string{"echo", "old"}})
	box.MustRun("refresh", "db")
	box.MustRun("stop")
	db.Set(testkit.Script{Tools: []string{"echo", "new"}})
	before := len(db.Starts())

	agent, editor := box.Agent(testkit.AgentOptions{}), box.Editor(testkit.EditorOptions{})
	tools := agent.Tools()
	if state := sharingState(editor, "db").State; !slices.Equal(tools, []string{"db__echo", "db__old"}) || state != api.StateIdle || len(db.Starts()) != before {
		t.Fatalf("listed %q with the server %s", tools, state)
	}
	if !agent.CallTool("db__echo", nil).OK() || sharingState(editor, "db").State != api.StateRunning {
		t.Error("the call did not start it")
	}
	agent.Next("notifications/tools/list_changed")
	agent.WaitTool("db__new", true)
}

func TestSharingADiscoveryServesOnlyItsOwnLaunch(t *testing.T) {
	t.Parallel()
	box := testkit.NewShared(t).With("TOKEN=admin-token")
	db := box.Instance("db", testkit.Script{Tools: []string{"admin"}}, "--inherit-env", "TOKEN")
	box.MustRun("refresh", "db")
	box.MustRun("stop")
	db.Set(testkit.Script{Tools: []string{"guest"}})

	guest := box.With("TOKEN=guest-token").Agent(testkit.AgentOptions{})
	guest.WaitTool("db__guest", true)
	testkit.Lacks(t, guest.AllOutput(), "db__admin")
}

func TestSharingAServerLingersOnlyAfterItsLastClient(t *testing.T) {
	t.Parallel()
	box := testkit.NewShared(t)
	box.Config(`{"limits":{"linger":0.05}}`)
	box.Instance("kept", testkit.Script{})
	box.Instance("left", testkit.Script{})
	stays := box.Agent(testkit.AgentOptions{Args: []string{"--only", "kept"}})
	kept := stays.Whoami("whoami").PID

	leaves := box.Agent(testkit.AgentOptions{})
	leaves.Whoami("kept__whoami")
	left := leaves.Whoami("left__whoami").PID
	leaves.Close()
	testkit.WaitGone(t, left)
	if now := stays.Whoami("whoami").PID; now != kept {
		t.Errorf("the server of a connected agent was replaced: %d, then %d", kept, now)
	}
}

func TestSharingTheNextClientGetsTheLingeringServer(t *testing.T) {
	t.Parallel()
	box := testkit.NewShared(t)
	box.Instance("db", testkit.Script{})
	agent := box.Agent(testkit.AgentOptions{})
	first := agent.Whoami("db__whoami").PID
	agent.Close()
	if second := box.Agent(testkit.AgentOptions{}).Whoami("db__whoami").PID; second != first {
		t.Errorf("servers %d and %d", first, second)
	}
}

func TestSharingAnIdleLimitStopsAServerUnderItsAgent(t *testing.T) {
	t.Parallel()
	box := testkit.New(t)
	box.Config(`{"limits":{"idle":0.05}}`)
	box.Instance("db", testkit.Script{})
	agent := box.Agent(testkit.AgentOptions{})
	first := agent.Whoami("db__whoami").PID
	testkit.WaitGone(t, first)
	if !slices.Contains(agent.Tools(), "db__whoami") || agent.Whoami("db__whoami").PID == first {
		t.Error("it did not start again")
	}
}

func TestSharingChangesReachRunningAgentsAtOnce(t *testing.T) {
	t.Parallel()
	box := testkit.NewShared(t)
	box.Instance("db", testkit.Script{}, "--env", "MODE=old")
	agent := box.Agent(testkit.AgentOptions{})
	agent.Tools()
	old := agent.Whoami("db__whoami")

	box.MustRun("edit", "db", "--env", "MODE=new")
	edited := agent.Whoami("db__whoami")
	if testkit.WaitGone(t, old.PID); edited.Env["MODE"] != "new" {
		t.Errorf("after the edit MODE is %q", edited.Env["MODE"])
	}
	for _, command := range []string{"disable", "remove"} {
		box.MustRun("enable", "db")
		agent.WaitTool("db__whoami", true)
		running := agent.Whoami("db__whoami").PID
		box.MustRun(command, "db")
		if agent.CallTool("db__whoami", nil).OK() {
			t.Errorf("it is still served after %s", command)
		}
		agent.WaitTool("db__whoami", false)
		testkit.WaitGone(t, running)
	}
}

func TestSharingATurnKeepsItsEngineAcrossALink(t *testing.T) {
	t.Parallel()
	for client, meta := range map[string]string{
		"vscode": `{"vscode.conversationId":"c","vscode.requestId":%q}`,
		"codex":  `{"threadId":"c","x-codex-turn-metadata":{"turn_id":%q}}`,
	} {
		t.Run(client, func(t *testing.T) {
			t.Parallel()
			box := testkit.NewShared(t)
			sharingEngine(box)
			agent := box.Agent(testkit.AgentOptions{})
			in := func(turn string) testkit.Launch {
				call := testkit.ToolCall("eng__whoami", nil, fmt.Sprintf(meta, turn))
				return testkit.Decode[testkit.Launch](t, agent.Request("tools/call", call).Text())
			}
			first := in("one")
			box.MustRun("link", "2")
			sameTurn, noTurn, nextTurn := in("one"), agent.Whoami("eng__whoami"), in("two")
			if sameTurn.PID != first.PID || !slices.Contains(noTurn.Args, "2") || nextTurn.PID != noTurn.PID {
				t.Errorf("the same turn reached %q, no turn %q, the next %q", sameTurn.Args, noTurn.Args, nextTurn.Args)
			}
			testkit.WaitGone(t, first.PID)
		})
	}
}

func TestSharingATurnKeepsItsEngineOnlyWhileItsAgentIsThere(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		// args and tool are those of the connection that closes.
		args        []string
		tool        string
		otherCalled bool
		kept        bool
	}{
		"the agent quits":                        {tool: "db__whoami"},
		"it closes the connection of one server": {args: []string{"--only", "db"}, tool: "whoami", kept: true},
		"it also called through another":         {tool: "db__whoami", otherCalled: true, kept: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			box := testkit.NewShared(t)
			sharingEngine(box)
			box.Instance("db", testkit.Script{})
			inTurn := func(agent *testkit.Agent, tool string) testkit.Launch {
				call := testkit.ToolCall(tool, nil, `{"vscode.conversationId":"c","vscode.requestId":"one"}`)
				return testkit.Decode[testkit.Launch](t, agent.Request("tools/call", call).Text())
			}
			other, closing := box.Agent(testkit.AgentOptions{}), box.Agent(testkit.AgentOptions{Args: c.args})
			old := other.Whoami("eng__whoami").PID
			inTurn(closing, c.tool)
			if c.otherCalled {
				inTurn(other, "db__whoami")
			}
			closing.Close()
			box.MustRun("link", "2")
			other.Whoami("eng__whoami")
			if !c.kept {
				testkit.WaitGone(t, old)
			} else if now := inTurn(other, "eng__whoami"); now.PID != old {
				t.Errorf("the turn reached %q", now.Args)
			}
		})
	}
}
