//go:build agents

package agents

import (
	"fmt"
	"slices"
	"testing"

	"mcp-companion/internal/testkit"
	"mcp-companion/server/api"
)

// realServer has flags that both the companion's `add` and an agent's `mcp add` take.
type realServer struct {
	name           string
	flags, command []string
}

const memoryFile = "~/memory.jsonl"

// eightServers have too many tools for one list. folder is what the filesystem server serves.
func (m *machine) eightServers(folder, gitlabURL string) []realServer {
	m.T.Helper()
	command := func(program string, args ...string) []string {
		return append([]string{installed(m.T, program)}, args...)
	}
	return []realServer{
		{"files", nil, command("mcp-server-filesystem", folder)},
		{"memory", []string{"--env", "MEMORY_FILE_PATH=" + m.Path(memoryFile)}, command("mcp-server-memory")},
		{"everything", nil, command("mcp-server-everything")},
		{"github", nil, command("mcp-server-github")},
		{"playwright", nil, command("playwright-mcp")},
		{"chrome", []string{"--env", "CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS=1"}, command("chrome-devtools-mcp", "--no-usage-statistics", "--no-performance-crux")},
		{"notion", nil, command("notion-mcp-server")},
		{"gitlab", []string{
			"--env", "GITLAB_PERSONAL_ACCESS_TOKEN=" + madeUpKey, "--env", "GITLAB_API_URL=" + gitlabURL, "--env", "GITLAB_DISABLE_VERSION_CHECK=true",
		}, command("mcp-gitlab")},
	}
}

// connectEight adds the eight servers, and connects the agent.
func (m *machine) connectEight() {
	m.T.Helper()
	for _, server := range m.eightServers("${workspaceFolder}", m.model.URL) {
		m.MustRun(slices.Concat([]string{"add", server.name, "--start-timeout", "180"}, server.flags, []string{"--"}, server.command)...)
	}
	m.MustRun("connect", m.agent.id, "--approvals", api.AskedByCompanion, "--yes")
	// No list waits for a server now, so the agent gets only the tools that connect has discovered.
	m.Config(`{"limits": {"list": 0.001}}`)
}

func TestAgentFindsAndCallsAToolAmongEightServers(t *testing.T) {
	each(t, firstIfShort(copilot, gemini, opencode), func(t *testing.T, m *machine) {
		m.connectEight()
		m.openEditor()
		m.headless()
		search := func(query string) string {
			return m.unasked(m.model.Call(m.agent.tool("companion", "search_tools"), map[string]string{"query": query}))
		}
		for query, tool := range map[string]string{
			"write a file":                  "files__write_file",
			"read the knowledge graph":      "memory__read_graph",
			"sum of two numbers":            "everything__get-sum",
			"merge a pull request":          "github__merge_pull_request",
			"drag and drop in the browser":  "playwright__browser_drag",
			"start a performance trace":     "chrome__performance_start_trace",
			"retrieve a notion page":        "notion__API-retrieve-a-page",
			"create a gitlab merge request": "gitlab__create_merge_request",
		} {
			testkit.Contains(t, search(query), tool)
		}
		m.allow(m.model.Call(m.agent.tool("companion", "call_tool"), fmt.Sprintf(
			`{"name": "files__write_file", "arguments": {"path": %q, "content": "written"}}`, m.Path("found.txt"))), inEditor)
		m.wantFiles("found.txt")
	})
}

// Codex lists tools only once, so it never sees a server that is late.
func TestCodexUsesAToolOnItsFirstRunInANewWorktree(t *testing.T) {
	m := newMachine(t, codex)
	m.connectEight()
	m.Git("commit", "--quiet", "--allow-empty", "--message", "Begin")
	m.Git("worktree", "add", "--quiet", "../worktree")
	m.MustRun("stop")

	m.Sandbox = m.In("../worktree")
	m.openEditor()
	m.headless()
	m.allow(m.write("first.txt"), inEditor)
	m.wantFiles("first.txt")
}
