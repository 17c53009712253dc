package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"mcp-companion/internal/testkit"
	"mcp-companion/server/api"
)

const auditFile = "~/.mcp-companion/audit.jsonl"

func auditEntries(box *testkit.Sandbox, flags ...string) []api.AuditEntry {
	return testkit.Decode[api.AuditPage](box.T, box.MustRun(append([]string{"audit", "--json"}, flags...)...)).Entries
}

func TestAuditHasALineForEachCall(t *testing.T) {
	t.Parallel()
	box := testkit.New(t)
	db := box.Instance("db", testkit.Script{Tools: []string{"echo", "reply", "block", "put", "drop"}})
	box.MustRun("link", "42", "--engine", "none")
	box.Config(`{"rules": [{"action": "deny", "tool": "drop"}]}`)
	editor := box.Editor(testkit.EditorOptions{})
	editor.OnPrompt(func(testkit.Prompt) string { return api.AnswerAllowOnce })
	editor.CallTool("db", "put", `{}`)
	agent := box.Agent(testkit.AgentOptions{Name: "robot"})
	agent.CallTool("db__echo", `{"private":"words"}`)
	agent.CallTool("db__reply", `{"result":{"content":[],"isError":true}}`)
	agent.CallTool("db__reply", `{"error":{"code":-32000,"message":"no"}}`)
	agent.CallTool("db__put", `{}`)
	agent.CallTool("db__drop", `{}`)
	blocked := agent.GoTool("db__block", `{}`)
	db.WaitReceived("tools/call", 5)
	agent.Cancel(blocked)
	agent.Close()

	var got []string
	for line := range strings.Lines(box.Read(auditFile)) {
		entry := testkit.Decode[api.AuditEntry](t, line)
		if entry.Project != box.Root || entry.Workspace != "42" || entry.Instance != "db" || entry.Time.IsZero() || entry.Arguments != nil {
			t.Errorf("the line is %s", line)
		}
		got = append(got, fmt.Sprintf("%s: %s, %s, by %s", entry.Tool, entry.Verdict, entry.Result, entry.DecidedBy))
	}
	want := []string{
		"put: allow, ok, by the user",
		"echo: allow, ok, by mode ask-writes",
		"reply: allow, tool-error, by mode ask-writes",
		"reply: allow, error, by mode ask-writes",
		"put: deny, denied, by there is nobody to ask",
		"drop: deny, denied, by rule " + filepath.Join(box.CompanionHome, "config.json") + ":1",
		"block: allow, cancelled, by mode ask-writes",
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("the log has\n%s", strings.Join(got, "\n"))
	}
	if info, _ := os.Stat(box.Path(auditFile)); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}

	other := box.Project("other")
	for count, entries := range map[int][]api.AuditEntry{
		0: auditEntries(other),
		1: auditEntries(box, "--limit", "1"),
		2: auditEntries(box, "--verdict", "deny", "--since", "1h"),
		3: auditEntries(box, "--tool", "[re]*", "--instance", "db"),
		6: auditEntries(other, "--all", "--client", "robot"),
	} {
		if len(entries) != count {
			t.Errorf("want %d entries, got %+v", count, entries)
		}
	}
}

func TestAuditSettings(t *testing.T) {
	t.Parallel()
	box := testkit.New(t)
	const token = "stored-token-0123456789"
	box.Instance("db", gateServer, "--env", "TOKEN="+token)
	box.Config(`{"audit": {"enabled": false}}`)
	if box.MustRun("call", "db", "echo"); box.Exists(auditFile) {
		t.Error("the log is kept though it is off")
	}
	box.Config(`{"audit": {"arguments": true}}`)
	box.MustRun("call", "db", "echo", `{"id": 9007199254740993, "header": "Bearer `+token+`"}`)
	testkit.Contains(t, box.Read(auditFile), `"arguments":{"id":9007199254740993,"header":"Bearer __OCULTO__"}`)
}

func TestAuditWithSeveralHosts(t *testing.T) {
	t.Parallel()
	box := testkit.New(t)
	box.Instance("db", gateServer)
	const hosts, each = 3, 150
	// A line has about 200 bytes, so the log is rotated once.
	box.Config(`{"audit": {"maxBytes": 65536}}`)
	var calls []testkit.Pending
	for range hosts {
		agent := box.Agent(testkit.AgentOptions{})
		for range each {
			calls = append(calls, agent.GoTool("db__echo", `{}`))
		}
	}
	for _, call := range calls {
		gateWantAllowed(t, call.Wait())
	}
	if entries := auditEntries(box, "--limit", "1000"); len(entries) != hosts*each || !box.Exists(auditFile+".1") {
		t.Errorf("%d entries; rotated: %v", len(entries), box.Exists(auditFile+".1"))
	}
}

func TestAuditFollows(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("an interrupt cannot be sent")
	}
	box := testkit.New(t)
	box.Instance("db", gateServer)
	box.MustRun("call", "db", "echo")
	follower := testkit.Start(t, box.Command("audit", "-f"))
	follower.Stdout.Wait(t, "echo")
	box.Run("call", "db", "drop")
	follower.Stdout.Wait(t, "drop")
	follower.Signal(os.Interrupt)
	if result := follower.Wait(); result.Code != 0 || strings.Count(result.Stdout, "\n") != 3 {
		t.Errorf("got %s", result)
	}
}

func TestAuditOnAFullDiskStopsNoCall(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("needs /dev/full")
	}
	box := testkit.New(t)
	box.Instance("db", gateServer)
	if err := os.Symlink("/dev/full", box.Path(auditFile)); err != nil {
		t.Fatal(err)
	}
	editor := box.Editor(testkit.EditorOptions{})
	for range 3 {
		gateWantAllowed(t, editor.CallTool("db", "echo", `{}`))
	}
	editor.WaitMessage("no space left")
	editor.Shutdown()
	if told := editor.Received("window/showMessage"); len(told) != 1 {
		t.Errorf("the editor was told %v", told)
	}
}
