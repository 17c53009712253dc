package e2e

import (
	"testing"

	"mcp-companion/internal/testkit"
	"mcp-companion/server/api"
)

func TestOverlayWorktreesShareConsentButNotServers(t *testing.T) {
	box := overlayBox(t)
	git := func(args ...string) {
		command := box.Program(testkit.Need(t, "git"), append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("git %v: %v\n%s", args, err, output)
		}
	}
	box.Server("datamate", testkit.Script{})
	box.Instance("db", testkit.Script{}, "--project", box.Root)
	git("init")
	box.MustRun("link", "42")
	box.MustRun("allow", "db", "write")
	git("add", overlayBinding)
	git("commit", "-m", "Bind")
	worktree, stranger := box.In("~/worktree"), box.In("~/stranger")
	git("worktree", "add", worktree.Root)

	agent := worktree.Agent(testkit.AgentOptions{})
	if engine, db := agent.Whoami("datamate__whoami"), agent.Whoami("db__whoami"); engine.Cwd != worktree.Root || db.Cwd != worktree.Root {
		t.Errorf("the servers run in %s and %s", engine.Cwd, db.Cwd)
	}
	if answer := agent.CallTool("db__write", nil); !answer.OK() {
		t.Errorf("the grant does not hold: %s", answer)
	}

	// The repository does not list a copy.
	stranger.Write(".git", worktree.Read(".git"))
	stranger.Write(overlayBinding, worktree.Read(overlayBinding))
	overlayIs(t, overlayStatus(stranger), api.OutcomeUntrusted, "datamate")
}

func TestOverlayEnclosingRulesApply(t *testing.T) {
	box := overlayBox(t)
	box.Server("datamate", testkit.Script{})
	box.Write("app/"+overlayBinding, `{}`)
	box.Write("app/src/main.go", "")
	inner := box.In("app/src")
	inner.MustRun("link", "42")
	if status := overlayStatus(inner); status.Root != box.URI("app") || box.Exists(overlayBinding) {
		t.Errorf("the root is %s", status.Root)
	}
	editor := inner.Editor(testkit.EditorOptions{})
	overlayPin(t, editor.CallTool("datamate", "whoami", nil))
	box.Write(overlayBinding, `{"workspace": 1, "rules": [{"action": "deny", "tool": "whoami", "reason": "said above"}]}`)
	testkit.Eventually(t, "the new rule", func() bool { return editor.CallTool("datamate", "whoami", nil).IsError() })
	testkit.Contains(t, editor.CallTool("datamate", "whoami", nil).Text(), "said above")
	overlayIs(t, editor.Status(), api.OutcomeAttached, "datamate", "42")
}

func TestOverlayEachFolderIsAProject(t *testing.T) {
	box := overlayBox(t)
	box.Server("datamate", testkit.Script{})
	second, third := box.Project("second"), box.Project("third")
	box.MustRun("link", "41")
	third.MustRun("link", "43")
	editor := box.Editor(testkit.EditorOptions{Folders: []string{box.Root, second.Root}})
	whoami := func(project *testkit.Sandbox) testkit.Message {
		return editor.Request(api.MethodToolsCall, api.CallParams{Scope: api.Scope{Root: project.URI("")}, Instance: "datamate", Tool: "whoami"})
	}
	testkit.Call[api.Instance](editor, api.MethodInstancesUpsert, `{"root": "`+second.URI("")+`", "name": "datamate", "command": "x"}`)
	testkit.Call[api.Status](editor, api.MethodLink, `{"root": "`+second.URI("")+`", "workspace": 42}`)
	if pins := overlayPin(t, whoami(box)) + " " + overlayPin(t, whoami(second)); pins != "41 42" || whoami(third).OK() {
		t.Errorf("the calls went to %s, and %s", pins, whoami(third))
	}

	editor.Notify("workspace/didChangeWorkspaceFolders", `{"event": {"added": [{"uri": "`+third.URI("")+
		`", "name": "third"}], "removed": [{"uri": "`+box.URI("")+`", "name": "project"}]}}`)
	editor.WaitOutcome(api.OutcomeAttached, third.URI(""))
	if pins := overlayPin(t, editor.CallTool("datamate", "whoami", nil)) + " " + overlayPin(t, whoami(third)); pins != "42 43" || whoami(box).OK() {
		t.Errorf("the calls went to %s, and %s", pins, whoami(box))
	}
}
