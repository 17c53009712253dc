//go:build agents

package agents

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"mcp-companion/internal/testkit"
	"mcp-companion/server/api"
)

// twelveCalls is a small bug fix: seven reads and five writes, on three of the eight servers. In the arguments, ROOT
// stands for the project. Each result must hold want.
var twelveCalls = []struct {
	writes                        bool
	server, tool, arguments, want string
}{
	{false, "gitlab", "get_issue", `{"project_id": "1", "issue_iid": "7"}`, "Misspelt greeting"},
	{false, "memory", "search_nodes", `{"query": "greeting"}`, "entities"},
	{false, "files", "list_directory", `{"path": "ROOT"}`, "greeting.txt"},
	{false, "files", "search_files", `{"path": "ROOT", "pattern": "*.txt"}`, "greeting.txt"},
	{false, "files", "read_text_file", `{"path": "ROOT/greeting.txt"}`, "Helo"},
	{true, "files", "edit_file", `{"path": "ROOT/greeting.txt", "edits": [{"oldText": "Helo", "newText": "Hello"}]}`, "+Hello"},
	{false, "files", "read_text_file", `{"path": "ROOT/greeting.txt"}`, "Hello"},
	{true, "files", "create_directory", `{"path": "ROOT/changes"}`, "Successfully"},
	{true, "files", "write_file", `{"path": "ROOT/changes/7.md", "content": "Spell the greeting"}`, "Successfully"},
	{false, "files", "directory_tree", `{"path": "ROOT/changes"}`, "7.md"},
	{true, "gitlab", "create_note", `{"project_id": "1", "noteable_type": "issue", "noteable_iid": "7", "body": "Fixed"}`, "Misspelt greeting"},
	{true, "memory", "create_entities", `{"entities": [{"name": "greeting", "entityType": "file", "observations": ["Fixed"]}]}`, "Fixed"},
}

// gitlabIssue is all that the stand-in for GitLab ever answers.
const gitlabIssue = `{"id": 7, "iid": 7, "project_id": 1, "title": "Misspelt greeting", "description": "", "state": "opened",
	"author": {"id": 1, "username": "me", "name": "Me", "avatar_url": null, "web_url": "https://example.com/me"},
	"assignees": [], "labels": [], "milestone": null, "closed_at": null, "web_url": "https://example.com/7",
	"created_at": "2026-01-01T00:00:00Z", "updated_at": "2026-01-01T00:00:00Z"}`

// No call meets two questions, and through the companion each write meets one. `make bench` reports the counts, which are
// in the attributes. By itself Claude Code asks about every call, and Codex only about some writes.
func TestPromptsInATaskOfTwelveCalls(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts eight servers six times")
	}
	each(t, []*agent{claude, codex}, func(t *testing.T, m *machine) {
		m.addEightDirectly()
		m.countPrompts("direct")
		m.move(api.AskedByAgent)
		m.openEditor()
		m.countPrompts(api.AskedByAgent)
		m.MustRun("connect", m.agent.id, "--approvals", api.AskedByCompanion, "--yes")
		m.countPrompts(api.AskedByCompanion)
	})
}

// addEightDirectly has the agent start the eight servers by itself.
func (m *machine) addEightDirectly() {
	m.T.Helper()
	gitlab := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, gitlabIssue)
	}))
	m.T.Cleanup(gitlab.Close)
	for _, server := range m.eightServers(m.Root, gitlab.URL) {
		add := []string{"add", server.name}
		if m.agent == claude {
			add = append(add, "--scope", "user")
		}
		m.mcp(slices.Concat(add, server.flags, []string{"--"}, server.command)...)
	}
	if m.agent == codex {
		m.Write(codexConfig, strings.ReplaceAll(m.Read(codexConfig), "\ncommand = ", "\nrequired = true\nstartup_timeout_sec = 180\ncommand = "))
	}
}

// countPrompts does the task in a new run of the agent's terminal UI, and allows each call once wherever it is asked.
// setup is "direct" or a value of --approvals.
func (m *machine) countPrompts(setup string) {
	m.T.Helper()
	m.Write("greeting.txt", "Helo\n")
	m.Write(memoryFile, "")
	m.interactive()
	byAgent, byCompanion := 0, 0
	for _, call := range twelveCalls {
		tool := m.agent.tool("companion", call.server+"__"+call.tool)
		if setup == "direct" {
			tool = m.agent.tool(call.server, call.tool)
		}
		var (
			result string
			asked  []place
		)
		// Claude Code does not wait for its servers, and until one is up refuses its tools with no question.
		testkit.Eventually(m.T, "the agent to have "+call.tool, func() bool {
			step := m.model.Call(tool, strings.ReplaceAll(call.arguments, "ROOT", m.Root))
			asked = append(asked, m.answer(step, true)...)
			result = step.Result()
			return !strings.Contains(result, "No such tool available")
		})
		if len(asked) > 1 || call.writes && setup != "direct" && len(asked) == 0 {
			m.T.Errorf("%s: the questions about %s came in %q", setup, call.tool, asked)
		}
		for _, where := range asked {
			if where == inPrompt {
				byAgent++
			} else {
				byCompanion++
			}
		}
		testkit.Contains(m.T, result, call.want)
	}
	testkit.Eventually(m.T, "the turn to end", m.model.Say("Done.").Done)
	m.screen.Enter("/exit")
	m.screen.WaitExit()
	m.T.Attr(setup, fmt.Sprint(byAgent, byCompanion))
}
