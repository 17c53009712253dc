package eject

import (
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"mcp-companion/internal/manage/connect"
	"mcp-companion/internal/manage/managetest"
	"mcp-companion/internal/testkit"
	"mcp-companion/server/api"
)

func TestFilesComeBackByteForByte(t *testing.T) {
	const json = `{
	"mcpServers": {
		// The staging database.
		"My DB": {"command": "db --read-only", /* kept */ "env": {"TOKEN": "` + token + `"}, "timeout": 9000, "x-team": "data"},
		"docs": {
			"url": "https://docs.example.com/mcp?a=1&b=<2>",
			"type": "http"
		},
		// Slow to start.
		// Ask the data team.
		"lake": {"command": "lake"}
	},
	"theme": "dark"
}
`
	const toml = `model = "m"

# The staging database.
[mcp_servers.db]
command = "db" # kept
tool_timeout_sec = 1800

[mcp_servers.db.env]
TOKEN = '` + token + `'

[mcp_servers.db.tools.drop]
approval_mode = "prompt"

# The lake.
[mcp_servers."the lake"]
command = "lake"

[analytics]
enabled = false

[mcp_servers.last]
url = "https://docs.example.com/mcp"
`
	for name, c := range map[string]struct{ client, file, text string }{
		"JSON":                 {"gemini", geminiFile, json},
		"JSON with CRLF, BOM":  {"gemini", geminiFile, "\ufeff" + strings.ReplaceAll(json, "\n", "\r\n")},
		"a project's JSON":     {"claude-code", ".mcp.json", json},
		"JSON on one line":     {"cursor", cursorFile, `{"mcpServers": {"a": {"command": "a"}, "b": {"command": "b"}}}`},
		"no wrapper":           {"claude-code", ".mcp.json", "{\n  \"a\": {\"command\": \"a\"}\n}\n"},
		"TOML":                 {"codex", codexFile, toml},
		"TOML with CRLF":       {"codex", codexFile, strings.ReplaceAll(toml, "\n", "\r\n")},
		"TOML of only servers": {"codex", ".codex/config.toml", "[mcp_servers.a]\ncommand = \"a\"\n\n[mcp_servers.b]\ncommand = \"b\"\n"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.Write(c.file, c.text)
			f.moveIn(c.client)
			testkit.Lacks(t, f.Read(c.file), token)
			f.apply(api.EjectParams{Client: c.client})
			f.disconnect(c.client)
			f.wantText(c.file, c.text)
			if again := f.apply(api.EjectParams{Client: c.client}); len(again.Files) > 0 {
				t.Errorf("a second eject wrote: %s", testkit.JSON(again))
			}
		})
	}
}

func TestEachEntryGoesBackToItsScope(t *testing.T) {
	f := newFixture(t)
	f.Write(claudeFile, fmt.Sprintf(`{"mcpServers": {"all": {"command": "all"}}, "projects": {%q: {"mcpServers": {"mine": {"command": "mine"}}}}}`, f.Root))
	f.WriteServers(".mcp.json", `"ours": {"command": "ours"}`)
	user, project := f.Read(claudeFile), f.Read(".mcp.json")
	f.moveIn("claude-code")

	elsewhere := &fixture{Fixture: new(*f.Fixture)}
	elsewhere.Sandbox = f.Project("other")
	elsewhere.eject("claude-code", "all written", "mine written", "ours written")
	f.disconnect("claude-code")
	f.wantText(claudeFile, user)
	f.wantText(".mcp.json", project)
}

func TestVSCodiumIsPointedToTheProjectFileThatItReads(t *testing.T) {
	f := newFixture(t)
	f.Add(fmt.Sprintf(`{"name": "db", "command": "db", "projects": [%q]}`, f.Root))
	testkit.Contains(t, f.eject("vscodium", "db kept"), "eject --to vscode db")
}

func TestAnEditChangesOnlyItsOwnKeys(t *testing.T) {
	f := newFixture(t)
	f.Write(".env", "FROM_FILE=kept-out-of-the-file\n")
	f.Write(".vscode/mcp.json", `{"inputs": [{"id": "t", "password": true}], "servers": {"db": {"command": "db", "args": ["${workspaceFolder}"],
		"envFile": "${workspaceFolder}/.env", "env": {"TOKEN": "${input:t}", "HOST": "old"}, "dev": {"watch": "*.js"}}}}`)
	f.importAll(api.ImportParams{Inputs: map[string]string{"t": token}})
	f.moveIn("vscode")
	f.Add(`{"name": "db", "setEnv": {"HOST": "new"}}`)
	f.eject("vscode", "db written")
	f.wantValue(".vscode/mcp.json", `{"command": "db", "args": ["${workspaceFolder}"], "envFile": "${workspaceFolder}/.env",
		"env": {"TOKEN": "${input:t}", "HOST": "new"}, "dev": {"watch": "*.js"}}`, "servers", "db")
}

func TestVariablesThatAnInstanceCameToInheritGoWithIt(t *testing.T) {
	f := newFixture(t)
	f.Env = append(f.Env, "AWS_PROFILE=dev")
	f.Write(codexFile, "[mcp_servers.db]\ncommand = \"db\"\n")
	f.importAll(api.ImportParams{})
	f.Add(`{"name": "db", "inheritEnv": ["AWS_*"]}`)
	f.eject("codex", "db present")
	f.moveIn("codex")
	f.eject("codex", "db written")
	f.wantValue(codexFile, `{"command": "db", "env_vars": ["AWS_PROFILE"]}`, "mcp_servers", "db")
}

func TestAnEntryWithTheVariablesOfAPatternIsStillThatServer(t *testing.T) {
	f := newFixture(t)
	f.Env = append(f.Env, "AWS_PROFILE=dev")
	f.Add(`{"name": "db", "command": "db", "inheritEnv": ["AWS_*"]}`)
	for _, client := range []string{"codex", "gemini"} {
		f.eject(client, "db written")
		f.eject(client, "db present")
	}
}

func TestAClientSecretThatWasEnteredAfterTheImportCostsNoEntry(t *testing.T) {
	const entry = `{"type": "http", "url": "https://example.com/mcp", "oauth": {"clientId": "app"}}`
	f := newFixture(t)
	f.WriteServers(claudeFile, `"db": `+entry)
	f.WriteServers(geminiFile, `"db": `+entry)
	before := f.Read(claudeFile)
	f.importAll(api.ImportParams{})
	f.Add(`{"name": "db", "setOAuth": {"clientSecret": "` + token + `"}}`)
	f.moveIn("claude-code", "gemini")

	testkit.Contains(t, f.eject("claude-code", "db written"), "keeps an OAuth client secret outside its file")
	f.disconnect("claude-code")
	f.wantText(claudeFile, before)
	f.eject("gemini", "db written")
	f.wantValue(geminiFile, `{"clientId": "app", "clientSecret": "`+token+`"}`, "mcpServers", "db", "oauth")
}

func TestAReplacedSecretDoesNotComeBack(t *testing.T) {
	for name, entry := range map[string]string{
		"env":           `{"command": "db", "env": {"TOKEN": "%s"}, "timeout": 5}`,
		"a whole line":  `{"command": "TOKEN=%s db", "timeout": 5}`,
		"a nested form": `{"command": {"path": "db", "env": {"TOKEN": "%s"}}, "timeout": 5}`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.Write(".zed/settings.json", `{"context_servers": {"db": `+fmt.Sprintf(entry, token)+`}}`)
			f.moveIn("zed")
			f.Add(`{"name": "db", "env": {"TOKEN": "the-new-one"}}`)
			f.eject("zed", "db written")
			testkit.Lacks(t, f.Read(".zed/settings.json"), token)
			f.wantValue(".zed/settings.json", `{"TOKEN": "the-new-one"}`, "context_servers", "db", "env")
			f.wantValue(".zed/settings.json", `5`, "context_servers", "db", "timeout")
		})
	}
}

func TestANarrowedInstanceGoesOnlyToItsProject(t *testing.T) {
	f := newFixture(t)
	f.WriteServers(geminiFile, `"DB": {"command": "db", "trust": true}`)
	f.moveIn("gemini")
	f.Add(fmt.Sprintf(`{"name": "db", "projects": [%q]}`, f.Root))
	f.eject("gemini", "db written")
	testkit.Lacks(t, f.Read(geminiFile), `"DB"`)
	f.wantValue(".gemini/settings.json", `{"DB": {"command": "db", "args": [], "trust": true}}`, "mcpServers")
}

func TestAnAddedInstanceIsWrittenInEachDialect(t *testing.T) {
	const (
		local  = `{"name": "s", "command": "db", "args": ["${workspaceFolder}/db"], "env": {"KEY": "${env:KEY}"}, "inheritEnv": ["AWS_*"], "startTimeout": 120, "required": true}`
		remote = `{"name": "s", "url": "https://example.com/mcp", "headers": {"Authorization": "Bearer ${env:T}", "X-Org": "acme"}}`
		login  = `{"name": "s", "url": "https://example.com/mcp", "oauth": {"clientId": "id", "scopes": ["a", "b"], "redirectUri": "http://localhost:8080/callback"}}`
	)
	for _, c := range []struct{ client, file, section, instance, want string }{
		{"claude-code", claudeFile, "mcpServers", local, `{"type": "stdio", "command": "db", "args": ["${CLAUDE_PROJECT_DIR:-.}/db"], "env": {"KEY": "${KEY}"}}`},
		{"cursor", cursorFile, "mcpServers", local, `{"command": "db", "args": ["${workspaceFolder}/db"], "env": {"KEY": "${env:KEY}"}}`},
		{"codex", codexFile, "mcp_servers", local, `{"command": "db", "args": ["./db"], "env_vars": ["AWS_PROFILE", "KEY"], "startup_timeout_sec": 120, "required": true}`},
		{"gemini", geminiFile, "mcpServers", local, `{"command": "db", "args": ["./db"], "env": {"KEY": "${KEY}", "AWS_PROFILE": "${AWS_PROFILE}"}, "timeout": 120000}`},
		{"opencode", opencodeFile, "mcp", local, `{"type": "local", "command": ["db", "./db"], "environment": {"KEY": "{env:KEY}"}, "timeout": 120000}`},
		{"codex", codexFile, "mcp_servers", remote, `{"url": "https://example.com/mcp", "bearer_token_env_var": "T", "http_headers": {"X-Org": "acme"}}`},
		{"windsurf", "~/.codeium/windsurf/mcp_config.json", "mcpServers", remote, `{"serverUrl": "https://example.com/mcp", "headers": {"Authorization": "Bearer ${env:T}", "X-Org": "acme"}}`},
		{"claude-code", claudeFile, "mcpServers", login, `{"type": "http", "url": "https://example.com/mcp", "oauth": {"clientId": "id", "scopes": "a b", "callbackPort": 8080}}`},
		{"cursor", cursorFile, "mcpServers", login, `{"url": "https://example.com/mcp", "auth": {"CLIENT_ID": "id", "scopes": ["a", "b"]}}`},
	} {
		t.Run(c.client, func(t *testing.T) {
			f := newFixture(t)
			f.Env = append(f.Env, "AWS_PROFILE=dev", "KEY="+token)
			f.Add(c.instance)
			f.eject(c.client, "s written")
			f.wantValue(c.file, c.want, c.section, "s")
			if info, _ := os.Stat(f.Path(c.file)); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
				t.Errorf("a new file has the mode %v", info.Mode())
			}
		})
	}
}

func TestWhatAClientCannotLaunchIsKeptBack(t *testing.T) {
	for _, c := range []struct{ client, fields, reason string }{
		{"cursor", `"command": "db", "env": {"TOKEN": "${secret:db}"}`, "password manager"},
		{"codex", `"command": "db", "env": {"TOKEN": "${env:OTHER}"}`, "${env:OTHER}"},
		{"cursor", `"command": "db", "env": {"TOKEN": "${env:T:-` + token + `}"}`, "${env:T:-…}"},
		{"cursor", `"command": "db", "args": ["${workspaceId}"]`, "${workspaceId}"},
		{"gemini", `"command": "db", "env": {"PASSWORD": "pa$sword"}`, "read its env otherwise"},
		{"claude-code", `"command": "db", "cwd": "/srv"`, "no place for its cwd"},
		{"claude-desktop", `"url": "https://example.com/mcp"`, "it is remote"},
		{"codex", `"transport": "sse", "url": "https://example.com/sse"`, "SSE"},
		{"zed", `"url": "https://example.com/mcp", "oauth": {"scopes": ["read"]}`, "might ask for more"},
		{"cursor", `"command": "db", "workspaces": ["prod"]`, "by workspace"},
		{"windsurf", `"command": "db", "projects": ["ROOT"]`, "no servers of one project"},
		{"vscode", `"command": "db", "enabled": false`, "it is disabled"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			f := newFixture(t)
			f.Add(`{"name": "db", ` + strings.Replace(c.fields, `"ROOT"`, fmt.Sprintf("%q", f.Root), 1) + `}`)
			plan := f.apply(api.EjectParams{Client: c.client, AcceptLoss: true})
			f.wantEntries(plan, "db kept")
			testkit.Contains(t, plan.Entries[0].Reason, c.reason)
			if len(plan.Files) > 0 {
				t.Errorf("it wrote %s", testkit.JSON(plan.Files))
			}
		})
	}
}

func TestNothingIsOverwrittenAndOneFileCostsOnlyItself(t *testing.T) {
	f := newFixture(t)
	f.Add(`{"name": "a", "command": "a"}`)
	f.Add(`{"name": "b", "command": "b"}`)
	f.Add(`{"name": "c", "command": "c", "clients": ["codex"]}`)
	f.Add(fmt.Sprintf(`{"name": "d", "command": "d", "projects": [%q]}`, f.Root))
	f.WriteServers(cursorFile, `"a": {"command": "another"}`)
	f.Write(".cursor/mcp.json", `{"mcpServers": `)
	testkit.Contains(t, f.eject("cursor", "c skipped", "a kept", "b written", "d kept"), "overwrites nothing", "mcp.json:1:")
	f.wantValue(cursorFile, `{"a": {"command": "another"}, "b": {"command": "b", "args": []}}`, "mcpServers")
}

func TestAPlanThatNoLongerFitsWritesNothing(t *testing.T) {
	f := newFixture(t)
	f.Add(`{"name": "db", "command": "db"}`)
	params := api.EjectParams{Client: "cursor"}
	plan, err := f.ejector().Plan(t.Context(), params)
	f.Must(err)
	f.WriteServers(cursorFile, `"db": {"command": "another"}`)
	_, err = f.ejector().Apply(t.Context(), consentTo(params, plan))
	managetest.WantError(t, err, "changed after the plan was shown")

	// A client's own writes meanwhile are kept.
	f.Write(cursorFile, `{"theme": "dark"}`)
	_, err = f.ejector().Apply(t.Context(), consentTo(params, plan))
	f.Must(err)
	testkit.Contains(t, f.Read(cursorFile), "dark", `"db"`)
}

func TestUninstallGivesEachClientOnlyWhatItHad(t *testing.T) {
	f := newFixture(t)
	f.WriteServers(cursorFile, `"both": {"command": "both"}, "cursors": {"command": "cursors"}`)
	f.WriteServers(geminiFile, `"both": {"command": "both", "trust": true}`)
	f.Write(codexFile, "model = \"m\"\n")
	f.moveIn("cursor", "gemini")
	f.Add(`{"name": "added", "command": "added"}`)
	f.Add(`{"name": "nobodys", "command": "x", "clients": ["zed"]}`)

	plan := f.apply(api.EjectParams{})
	f.wantEntries(plan, "nobodys skipped", "both written", "cursors written", "added written", "nobodys skipped", "both written", "added written")
	if !slices.Equal(plan.Connected, []string{"cursor", "gemini"}) || !slices.Equal(plan.Left, []string{"nobodys"}) {
		t.Errorf("connected %q, left %q", plan.Connected, plan.Left)
	}
	f.wantValue(geminiFile, `{"command": "both", "trust": true}`, "mcpServers", "both")
	f.wantText(codexFile, "model = \"m\"\n")
}

func TestAnEditorsUninstallServesThatEditor(t *testing.T) {
	f := newFixture(t)
	f.Add(`{"name": "added", "command": "added"}`)
	inEditor := f.ejector()
	inEditor.Provides = "vscode"
	shown, err := inEditor.Plan(t.Context(), api.EjectParams{})
	f.Must(err)
	f.wantEntries(shown, "added written")
}

func TestUninstallAlsoDisconnectsAClientWhoseEntryWasDeletedByHand(t *testing.T) {
	f := newFixture(t)
	f.Write(claudeSettings, `{"model": "m"}`)
	_, err := connect.Run(t.Context(), f.Environment(), api.ConnectParams{Client: "claude-code", Approvals: api.AskedByCompanion, Hooks: true})
	f.Must(err)
	f.WriteServers(claudeFile, "")
	for _, client := range f.apply(api.EjectParams{}).Connected {
		f.disconnect(client)
	}
	f.wantText(claudeSettings, `{"model": "m"}`)
	if left := f.apply(api.EjectParams{}).Connected; len(left) > 0 {
		t.Errorf("%q are still connected", left)
	}
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	f := newFixture(t)
	f.Add(`{"name": "db", "command": "db"}`)
	refused := func(params api.EjectParams, cause string) {
		t.Helper()
		_, err := f.ejector().Plan(t.Context(), params)
		managetest.WantError(t, err, cause)
	}
	refused(api.EjectParams{Client: "emacs"}, "the clients are")
	refused(api.EjectParams{Client: "zed", Names: []string{"bd"}}, `no instance is called "bd"`)
	refused(api.EjectParams{Names: []string{"db"}}, "names need a client")
	f.Config(`{"rules": [{"action": "dney"}]}`)
	refused(api.EjectParams{Client: "zed"}, "config.json:1:")
}

// A field that limits an instance would be lost without a word if eject did not know of it.
func TestEveryFieldOfAnInstanceIsAccountedFor(t *testing.T) {
	known := strings.Fields(`Name Alias Transport Command Args Cwd URL Env Headers InheritEnv OAuth Description StartTimeout Required
		Enabled Workspaces Projects Clients DisabledProjects DisabledClients EnabledProjects EnabledClients Sandbox`)
	// These are about the companion itself, or are no settings.
	known = append(known, strings.Fields("Share Roots AgentRoots AlwaysListed Visible ToolsCache Source State Detail Failure ServedTo MissingSecrets From DeclaredBy Confinement")...)
	for field := range reflect.TypeFor[api.Instance]().Fields() {
		if !slices.Contains(known, field.Name) {
			t.Errorf("eject must write %s or keep the instance back; then add it here", field.Name)
		}
	}
}
