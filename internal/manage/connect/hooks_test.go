package connect_test

import (
	"strings"
	"testing"

	"mcp-companion/internal/manage/managetest"
	"mcp-companion/internal/testkit"
	"mcp-companion/internal/text/shell"
	"mcp-companion/server/api"
)

var withHooks = api.ConnectParams{Client: "claude-code", Hooks: true}

type hook struct {
	Command string
	Timeout int
}

// hooksOf returns the commands of an event.
func hooksOf(f *managetest.Fixture, event string) (hooks []hook) {
	settings := testkit.Decode[struct {
		Hooks map[string][]struct{ Hooks []hook }
	}](f.T, f.Read(userSettings))
	for _, group := range settings.Hooks[event] {
		hooks = append(hooks, group.Hooks...)
	}
	return hooks
}

func TestHooksGoBesideTheUsersAndStayUntilAnUndo(t *testing.T) {
	const original = `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}`
	f := managetest.New(t)
	f.CompanionHome = f.Path("~/my home")
	f.Write(userSettings, original)
	run(f, withHooks)
	if result := choose(f, "claude-code", companion); !result.Hooks || strings.Contains(result.Diff, "hooks") {
		t.Errorf("a later connect: %+v", result)
	}
	command := shell.Command(f.Executable, "hook", "claude-code", "--home", f.CompanionHome)
	if stop := hooksOf(f, "Stop"); len(stop) != 2 || stop[0].Command != "say done" || stop[1] != (hook{command, 10}) {
		t.Errorf("Stop has %+v", stop)
	}
	if prompt := hooksOf(f, "PermissionRequest"); len(prompt) != 1 || prompt[0] != (hook{command, 720}) {
		t.Errorf("PermissionRequest has %+v", prompt)
	}
	if undo(f, "claude-code"); f.Read(userSettings) != original {
		t.Errorf("undo left %s", f.Read(userSettings))
	}
}

func TestAHookThatTheUserEditedIsKeptOnceAndUndone(t *testing.T) {
	f := managetest.New(t)
	run(f, withHooks)
	f.Write(userSettings, strings.Replace(f.Read(userSettings), `"timeout": 720`, `"timeout": 60`, 1))
	run(f, withHooks)
	if prompt := hooksOf(f, "PermissionRequest"); len(prompt) != 1 || prompt[0].Timeout != 60 {
		t.Errorf("PermissionRequest has %+v", prompt)
	}
	if undo(f, "claude-code"); f.Exists(userSettings) {
		testkit.Lacks(t, f.Read(userSettings), "mcp-companion")
	}
}

func TestHooksWhoseProgramIsGoneAreReportedAndRepaired(t *testing.T) {
	f := managetest.New(t)
	run(f, api.ConnectParams{Client: "claude-code", Hooks: true, Approvals: agent})
	old := f.Executable
	f.Remove(old)
	f.Executable = f.Install("~/my tools/mcp-companion")
	if got := review(f, "claude-code"); got != "warning: the hooks of Claude Code run "+old+", which does not exist; run `mcp-companion connect claude-code`" {
		t.Errorf("the review says %q", got)
	}
	f.Connect("claude-code")
	if stop := hooksOf(f, "Stop"); len(stop) != 1 || !strings.Contains(stop[0].Command, "my tools") || review(f, "claude-code") != "" {
		t.Errorf("Stop has %+v, and the review says %q", stop, review(f, "claude-code"))
	}
}

func TestAnEntryThatTheHooksRefuseIsNamed(t *testing.T) {
	f := managetest.New(t)
	run(f, withHooks)
	f.WriteServers(".mcp.json", `"companion": {"command": "mcp-companion", "args": ["mcp", "-C", "/elsewhere"]}`)
	testkit.Contains(t, review(f, "claude-code"), "goes by its name")
}

func TestHooksThatAreSwitchedOffAreNamed(t *testing.T) {
	f := managetest.New(t)
	f.Write(userSettings, `{"disableAllHooks": true}`)
	testkit.Contains(t, messages(run(f, withHooks).Permissions), "switches every hook off")
}
