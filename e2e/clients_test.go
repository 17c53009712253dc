package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/testkit"
	"mcp-companion/server/api"
	"mcp-companion/workspace/idefile"
)

const clientsToken = "tok-4f9a81c2d7e6"

// clientsAppData is where desktop apps keep their files.
var clientsAppData = map[string]string{"linux": "~/.config/", "darwin": "~/Library/Application Support/", "windows": "~/AppData/Roaming/"}[runtime.GOOS]

// clientsDialects holds a file of each client, with %s in the place of its one server.
var clientsDialects = []struct{ client, file, around, entry string }{
	{
		"vscode", clientsAppData + "Code/User/mcp.json", "{\n\t// mine\n\t\"servers\": {%s},\n}\n",
		"\n\t\t" + `"My DB": {"type": "stdio", "command": "db", "args": ["${env:MODE}"], "env": {"TOKEN": "` + clientsToken + `"}},` + "\n\t",
	},
	{"cursor", "~/.cursor/mcp.json", clientsUsual, clientsEntry("${env:MODE}")},
	{"claude-code", "~/.claude.json", `{"numStartups":3,"mcpServers":{%s},"tips":{"a":1.50}}`, strings.TrimSpace(clientsEntry("${MODE}"))},
	{"claude-desktop", clientsAppData + "Claude/claude_desktop_config.json", clientsUsual, clientsEntry("ro")},
	{"windsurf", "~/.codeium/windsurf/mcp_config.json", "\ufeff" + clientsUsual, clientsEntry("${env:MODE}")},
	{"zed", "~/.config/zed/settings.json", "// Zed\r\n{\r\n  \"theme\": \"One\",\r\n  \"context_servers\": {%s}\r\n}", strings.ReplaceAll(clientsEntry("ro"), "\n", "\r\n")},
	{"gemini", "~/.gemini/settings.json", clientsUsual, clientsEntry("$MODE")},
	{
		"codex", "~/.codex/config.toml", "model = \"x\" # mine\n%s\n[history]\nsave = true\n",
		"\n[mcp_servers.\"My DB\"]\ncommand = \"db\"\nargs = [\"ro\"]\n\n[mcp_servers.\"My DB\".env]\nTOKEN = '" + clientsToken + "'\n",
	},
	{
		"opencode", "~/.config/opencode/opencode.json", "{\n  \"mcp\": {%s},\n  /* mine */\n}\n",
		"\n    " + `"My DB": {"type": "local", "command": ["db", "{env:MODE}"], "environment": {"TOKEN": "` + clientsToken + `"}}` + "\n  ",
	},
	{"cline", "~/.cline/data/settings/cline_mcp_settings.json", clientsUsual, clientsEntry("${env:MODE}")},
	{"roo", clientsAppData + "Code/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json", clientsUsual, clientsEntry("${env:MODE}")},
	{"copilot", "~/.copilot/mcp-config.json", clientsUsual, clientsEntry("${MODE:-rw}")},
}

const clientsUsual = "{\n  \"mcpServers\": {%s}\n}\n"

func clientsEntry(mode string) string {
	return fmt.Sprintf("\n    \"My DB\": {\"command\": \"db\", \"args\": [%q], \"env\": {\"TOKEN\": %q}}\n  ", mode, clientsToken)
}

// clientsSandbox sets the variable that the entries refer to.
func clientsSandbox(t *testing.T) *testkit.Sandbox { return testkit.New(t).With("MODE=ro") }

// clientsImport returns the report of an import that ends with that exit code.
func clientsImport(box *testkit.Sandbox, code int, args ...string) api.ImportReport {
	box.T.Helper()
	result := box.Run(append([]string{"import", "--json"}, args...)...)
	if testkit.Lacks(box.T, result.String(), clientsToken); result.Code != code {
		box.T.Fatalf("import %q: %s", args, result)
	}
	return testkit.Decode[api.ImportReport](box.T, result.Stdout)
}

// clientsWant checks each entry's name and result, with + for one that was moved.
func clientsWant(t *testing.T, report api.ImportReport, want ...string) {
	t.Helper()
	var got []string
	for _, entry := range report.Entries {
		if entry.Key != idefile.CompanionKey {
			got = append(got, entry.Instance.Name+" "+entry.Result+map[bool]string{true: "+"}[entry.Moved])
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q\n%s", got, want, testkit.JSON(report))
	}
}

// clientsAgent starts the companion as the client would, from its entry.
func clientsAgent(box *testkit.Sandbox, name string) *testkit.Agent {
	box.T.Helper()
	env := environ.New(box.Env)
	source, _ := idefile.Recognize(box.Path(name), box.Root, env)
	file, err := source.Read()
	if err != nil {
		box.T.Fatal(err)
	}
	launch := file.Entries[slices.IndexFunc(file.Entries, (*idefile.Entry).Connects)].Masked()
	if !filepath.IsAbs(launch.Command) {
		box.T.Fatalf("a desktop app cannot find %s", launch.Command)
	}
	for i, arg := range launch.Args {
		launch.Args[i], _ = environ.Expand(arg, environ.Variables{WorkspaceFolder: box.Root})
	}
	return testkit.StartAgent(box.T, box.Program(launch.Command, launch.Args...), testkit.AgentOptions{})
}

func TestClientsEachDialectIsReadConnectedMovedAndUndone(t *testing.T) {
	t.Parallel()
	for _, d := range clientsDialects {
		t.Run(d.client, func(t *testing.T) {
			t.Parallel()
			box := clientsSandbox(t)
			box.Server("db", testkit.Script{})
			original := fmt.Sprintf(d.around, d.entry)
			path := box.Write(d.file, original)
			if err := os.Chmod(path, 0o640); err != nil {
				t.Fatal(err)
			}

			report := clientsImport(box, 0, "--move")
			clientsWant(t, report, "my-db added")
			testkit.Contains(t, report.Entries[0].Kept, "connect "+d.client)

			testkit.Lacks(t, box.MustRun("connect", d.client, "--yes"), clientsToken)
			box.MustRun("connect", d.client, "--undo", "--yes")
			if undone := box.Read(d.file); undone != original {
				t.Fatalf("after undo:\n%s", undone)
			}

			box.MustRun("connect", d.client, "--yes")
			clientsWant(t, clientsImport(box, 0, "--move"), "my-db same+")
			launch := clientsAgent(box, d.file).Whoami("my-db__whoami")
			if launch.Env["TOKEN"] != clientsToken || launch.Args[len(launch.Args)-1] != "ro" {
				t.Errorf("started with %q and the token %q", launch.Args, launch.Env["TOKEN"])
			}

			box.MustRun("connect", d.client, "--undo", "--yes")
			info, _ := os.Stat(path)
			if left := box.Read(d.file); left != fmt.Sprintf(d.around, "") || runtime.GOOS != "windows" && info.Mode().Perm() != 0o640 {
				t.Errorf("left, with mode %v:\n%q", info.Mode(), left)
			}
		})
	}
}

func TestClientsConnectShowsAsksAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	box := clientsSandbox(t)
	box.Instance("db", testkit.Script{}, "--env", "KEY=${env:DB_KEY}")
	box.Write("~/.claude/settings.json", `{"permissions": {"allow": ["Bash(ls)", "mcp__db__query"], "deny": ["mcp__db__drop"]}}`)

	unasked := box.Run("connect", "Claude Code")
	testkit.Contains(t, unasked.Stderr, `"companion"`, "--yes", "settings.json:1:40", "allow db query", "deny db drop --everywhere")
	if testkit.Lacks(t, unasked.Stderr, "Bash"); unasked.Code != 1 || box.Exists("~/.claude.json") {
		t.Fatalf("with no terminal: %s", unasked)
	}
	box.MustRun("connect", "claude-code", "--yes")
	testkit.Contains(t, box.MustRun("connect", "claude-code"), "connected already")
	if box.MustRun("connect", "claude-code", "--undo", "--yes"); box.Exists("~/.claude.json") {
		t.Error("the file that connect made is still there")
	}

	box.MustRun("add", "twin", "--env", "KEY=${env:DB_KEY}", "--", "db")
	testkit.Contains(t, box.MustRun("connect", "codex", "--dry-run"), `env_vars = [`, `"DB_KEY"`)

	box.Write("~/.gemini/settings.json", "{\n  \"theme\": \"a\"\n}\n")
	box.MustRun("connect", "gemini", "--yes")
	testkit.Contains(t, box.Read("~/.gemini/settings.json"), `"DB_KEY": "${DB_KEY}"`)
	box.Write("~/.gemini/settings.json", strings.Replace(box.Read("~/.gemini/settings.json"), `"a"`, `"b"`, 1))
	if box.MustRun("connect", "gemini", "--undo", "--yes"); box.Read("~/.gemini/settings.json") != "{\n  \"theme\": \"b\"\n}\n" {
		t.Errorf("undo after another change left %s", box.Read("~/.gemini/settings.json"))
	}

	for text, want := range map[string]string{
		`{"mcpServers": {"a": ` + clientsToken + `}}`:           "mcp.json:1:22",
		`{"mcpServers": {"companion": {"command": "another"}}}`: "rename it",
	} {
		box.Write("~/.cursor/mcp.json", text)
		result := box.Run("connect", "cursor", "--yes")
		testkit.Contains(t, result.Stderr, want)
		if testkit.Lacks(t, result.String(), clientsToken); result.Code != 1 || box.Read("~/.cursor/mcp.json") != text {
			t.Errorf("%s: %s", text, result)
		}
	}

	box.Write("~/.vscode/extensions/mcp-companion.mcp-companion-1.0.0/package.json", "{}")
	testkit.Contains(t, box.MustRun("connect", "vscode"), "extension")
	testkit.Contains(t, box.Run("connect", "emacs").Stderr, "unknown client", "windsurf")
	testkit.Contains(t, box.Run("connect").Stderr, "CLIENT is missing", "windsurf")
}

func TestClientsConnectUpdatesItsEntryAndShowsNoSecretOfIt(t *testing.T) {
	t.Parallel()
	box := clientsSandbox(t)
	box.Write("~/.cursor/mcp.json", `{"mcpServers": {"mine": {"command": "/gone/mcp-companion", "args": ["mcp"], "env": {"T": "`+clientsToken+`"}}}}`)
	testkit.Contains(t, box.MustRun("doctor"), "/gone/mcp-companion, which does not exist", "connect cursor")
	testkit.Lacks(t, box.MustRun("connect", "cursor", "--yes"), clientsToken)
	testkit.Contains(t, box.Read("~/.cursor/mcp.json"), `"mine"`, clientsToken)
	testkit.Contains(t, box.MustRun("doctor"), "Cursor is connected")
}

func TestClientsConnectCopiesATemporaryBinary(t *testing.T) {
	t.Parallel()
	box := testkit.New(t)
	box = box.With("PATH="+box.Bin, "TMPDIR="+filepath.Dir(testkit.Binary(t)))
	copied := filepath.Join(box.CompanionHome, "bin", filepath.Base(testkit.Binary(t)))
	testkit.Contains(t, box.MustRun("connect", "cline", "--yes"), "starts a copy", `"-C"`)
	testkit.Contains(t, box.MustRun("connect", "cline", "--yes"), "connected already")
	if err := os.WriteFile(copied, []byte("an older version"), 0o700); err != nil {
		t.Fatal(err)
	}
	testkit.Contains(t, box.MustRun("connect", "cline", "--yes"), "is updated")
	box.Instance("db", testkit.Script{Tools: []string{"echo"}})
	clientsAgent(box, "~/.cline/data/settings/cline_mcp_settings.json").WaitTool("db__echo", true)
}

func TestClientsOpencodeReportsTheCompanionAsConnected(t *testing.T) {
	t.Parallel()
	opencode := testkit.Need(t, "opencode")
	box := testkit.New(t).With("OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1")
	db := box.Instance("db", testkit.Script{})
	box.MustRun("connect", "opencode", "--yes")
	result := testkit.Start(t, box.Program(opencode, "mcp", "list", "--pure")).Close()
	testkit.Contains(t, result.String(), "companion", "connected")
	testkit.Lacks(t, result.String(), "failed")
	db.WaitReceived("tools/list", 1)
}
