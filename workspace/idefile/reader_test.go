package idefile

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mcp-companion/internal/sys/environ"
	"mcp-companion/server/api"
)

// world is a home and a project in a throwaway folder.
type world struct {
	t          testing.TB
	home, root string
	env        environ.Env
}

func newWorld(t testing.TB) world {
	dir := realPath(t.TempDir())
	w := world{t: t, home: filepath.Join(dir, "home"), root: filepath.Join(dir, "project")}
	w.env = environ.New([]string{"HOME=" + w.home, "USERPROFILE=" + w.home, "PATH=" + filepath.Join(dir, "bin")})
	return w
}

// path takes a name in the project, or in the home if it starts with ~/.
func (w world) path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(w.home, rest)
	}
	return filepath.Join(w.root, name)
}

func (w world) write(name, text string) {
	w.t.Helper()
	if err := os.MkdirAll(filepath.Dir(w.path(name)), 0o700); err != nil {
		w.t.Fatal(err)
	}
	if err := os.WriteFile(w.path(name), []byte(text), 0o640); err != nil {
		w.t.Fatal(err)
	}
}

func (w world) source(name string) Source {
	source, _ := Recognize(w.path(name), w.root, w.env)
	return source
}

func (w world) parse(name, text string) *File {
	w.t.Helper()
	file, err := w.source(name).Parse([]byte(text))
	if err != nil {
		w.t.Fatal(err)
	}
	return file
}

// entry reads one entry, in the place where the file's client looks for it.
func (w world) entry(name, text string) *Entry {
	w.t.Helper()
	source := w.source(name)
	if source.isTOML() {
		return w.parse(name, "[mcp_servers.srv]\n"+text).Entries[0]
	}
	for _, key := range slices.Backward(append(slices.Clone(source.section()), "srv")) {
		text = fmt.Sprintf("{%q: %s}", key, text)
	}
	return w.parse(name, text).Entries[0]
}

// brief writes a patch without its defaults.
func brief(patch api.Patch) string {
	patch.Name = ""
	data, _ := json.Marshal(patch)
	return strings.NewReplacer(`"name":"",`, "", `"transport":"stdio",`, "", `"command":"",`, "", `"args":[],`, "", `"cwd":"",`, "",
		`"url":"",`, "", `"env":{},`, "", `"headers":{},`, "", `"enabled":true,`, "", `"oauth":{}`, "", `"`, "").Replace(string(data))
}

const (
	vscode   = ".vscode/mcp.json"
	cursor   = ".cursor/mcp.json"
	claude   = ".mcp.json"
	gemini   = ".gemini/settings.json"
	codex    = ".codex/config.toml"
	opencode = "opencode.json"
	zed      = ".zed/settings.json"
	roo      = ".roo/mcp.json"
	windsurf = "~/.codeium/windsurf/mcp_config.json"
	cline    = "~/.cline/data/settings/cline_mcp_settings.json"
)

func TestEntriesBecomeInstances(t *testing.T) {
	w := newWorld(t)
	w.write("my tools/srv", "")
	w.write(".git/HEAD", "")
	w.write("sub/file", "")
	for _, c := range []struct{ file, entry, want string }{
		{vscode, `{"command": "srv", "env": {"PORT": 8080, "X": null, "ON": true}}`, `command:srv,env:{ON:true,PORT:8080}`},
		{vscode, `{"id": "1", "config": {"command": "srv"}}`, `command:srv`},
		{vscode, `{"command": "srv", "url": "https://example.com"}`, `command:srv`},
		{vscode, `{"command": "./srv", "cwd": "~/w", "args": ["${workspaceFolderBasename}", 1]}`, `command:./srv,args:[project,1],cwd:~/w`},
		{"sub/" + vscode, `{"command": "./srv", "args": ["${workspaceFolder}/a"]}`,
			`command:${workspaceFolder}/sub/./srv,args:[${workspaceFolder}/sub/a],cwd:${workspaceFolder}/sub`},
		{cursor, `{"command": "srv --mode 'read only'", "args": ["x"]}`, `command:srv,args:[--mode,read only,x]`},
		{cursor, `{"command": "./my tools/srv"}`, `command:./my tools/srv`},
		{cursor, `{"command": "./my tools/srv -v"}`, `command:./my tools/srv,args:[-v]`},
		{cursor, `{"command": "TOKEN=abc srv"}`, `command:srv,env:{TOKEN:abc}`},
		{cursor, `{"url": "https://example.com/sse", "auth": {"CLIENT_ID": "id", "scopes": ["a b"]}}`,
			`transport:sse,url:https://example.com/sse,oauth:{clientId:id,scopes:[a,b]}`},
		{claude, `{"type": "streamable-http", "url": "${U:-https://example.com}", "headers": {"A": "Bearer ${T}", "B": "${T:-}"}}`,
			`transport:http,url:${env:U:-https://example.com},headers:{A:Bearer ${env:T},B:${env:T:-}}`},
		{claude, `{"command": "r", "args": ["A:${AUTH}", "${CLAUDE_PROJECT_DIR:-.}"], "env": {"AUTH": "x"}}`,
			`command:r,args:[A:${AUTH},${workspaceFolder}],env:{AUTH:x}`},
		{claude, `{"command": "docker", "args": ["-e", "TOKEN", "--env=B", "-e", "C=1", "-e", "D"], "env": {"D": "1"}}`,
			`command:docker,args:[-e,TOKEN,--env=B,-e,C=1,-e,D],env:{D:1},inheritEnv:[TOKEN,B]`},
		{claude, `{"command": "npx", "args": ["@playwright/mcp"]}`, `command:npx,args:[@playwright/mcp],share:false`},
		{claude, `{"command": "srv", "inheritEnv": ["*"], "projects": []}`, `command:srv`},
		{gemini, `{"httpUrl": "https://example.com/a", "url": "https://example.com/b", "headers": {"A": "$T"}}`,
			`transport:http,url:https://example.com/a,headers:{A:${env:T}}`},
		{zed, `{"command": {"path": "srv", "args": ["${X}"], "env": {"A": "1"}}, "enabled": false}`, `command:srv,args:[${X}],env:{A:1},enabled:false`},
		{opencode, `{"type": "local", "command": ["srv", "-v"], "environment": {"A": "{env:T}"}}`, `command:srv,args:[-v],env:{A:${env:T}}`},
		{opencode, `{"type": "remote", "url": "https://example.com", "oauth": false}`, `transport:http,url:https://example.com`},
		{windsurf, `{"serverUrl": "https://example.com", "disabled": true}`, `transport:http,url:https://example.com,enabled:false`},
		{cline, `{"url": "https://example.com"}`, `transport:sse,url:https://example.com`},
		{cline, `{"type": "streamableHttp", "url": "https://example.com"}`, `transport:http,url:https://example.com`},
		{cline, `{"transport": {"type": "stdio", "command": "srv", "args": ["a"], "env": {"A": ""}}, "disabled": true}`, `command:srv,args:[a],env:{A:},enabled:false`},
		{copilot, `{"type": "local", "command": "srv", "env": {"A": "$T"}, "tools": ["*"]}`, `command:srv,env:{A:${env:T}}`},
		{kiro, `{"url": "https://example.com", "headers": {"A": "${T}"}, "oauthScopes": ["a"]}`, `transport:http,url:https://example.com,headers:{A:${env:T}},oauth:{scopes:[a]}`},
		{antigravity, `{"serverUrl": "https://example.com", "oauth": {"clientId": "id"}}`, `transport:http,url:https://example.com,oauth:{clientId:id}`},
		{devin, `{"url": "https://example.com", "transport": "sse", "oauthResource": ""}`, `transport:sse,url:https://example.com,oauth:{params:{resource:}}`},
		{qwen, `{"url": "https://example.com"}`, `transport:sse,url:https://example.com`},
		{qwen, `{"httpUrl": "https://example.com"}`, `transport:http,url:https://example.com`},
		{codex, "command = 'srv'\nrequired = true", `command:srv,,required:true`},
		{codex, "command = 'srv'\nenv_vars = ['A', {name = 'B'}]", `command:srv,inheritEnv:[A,B]`},
		{codex, "url = 'https://example.com'\nbearer_token_env_var = 'T'\nhttp_headers = {A = '1'}\nenv_http_headers = {B = 'U'}",
			`transport:http,url:https://example.com,headers:{A:1,Authorization:Bearer ${env:T},B:${env:U}}`},
	} {
		entry := w.entry(c.file, c.entry)
		if got := strings.TrimSuffix(brief(entry.Patch()), "}"); entry.Skip != "" || strings.TrimSuffix(got[1:], ",") != c.want {
			t.Errorf("%s %s\n got %s %s\nwant  %s", c.file, c.entry, got, entry.Skip, c.want)
		}
	}
}

func TestEntriesThatAreSkipped(t *testing.T) {
	w := newWorld(t)
	for entry, want := range map[string]string{
		`{}`:               "empty",
		`"srv"`:            "is a string",
		`{"settings": {}}`: "neither a command nor a URL",
		`{"command": "/opt/bin/mcp-companion", "args": ["mcp"]}`:  "the companion itself",
		`{"command": "cmd", "args": ["/c", "mcp-companion.exe"]}`: "the companion itself",
		`{"command": "cd x && srv"}`:                              "needs a shell",
		`{"command": "srv 'open"}`:                                "never closed",
		`{"command": " "}`:                                        "is empty",
		`{"command": "srv", "env": ["A=1"]}`:                      `"env" is a list`,
		`{"command": "srv", "disabled": "maybe"}`:                 "true or false",
		`{"command": "srv", "disabledTools": {"a": 1}}`:           "list of strings",
		`{"command": "srv", "sandboxEnabled": "yes"}`:             "true or false",
		`{"type": "ws", "url": "wss://example.com"}`:              "wss://",
	} {
		if got := w.entry(roo, entry).Skip; !strings.Contains(got, want) {
			t.Errorf("%s: %q, want %q", entry, got, want)
		}
	}
}

func TestNotes(t *testing.T) {
	w := newWorld(t)
	for _, c := range []struct{ file, entry, want string }{
		{cursor, `{"command": "s", "env": {"API_KEY": "hunter2hunter2"}}`, api.NoteSecret},
		{cursor, `{"command": "s", "args": ["postgres://u:hunter2hunter2@db"]}`, api.NoteSecret},
		{cursor, `{"command": "s --token hunter2hunter2"}`, api.NoteSecret + " " + api.NoteImport},
		{cursor, `{"url": "https://example.com?api_key=hunter2hunter2"}`, api.NoteSecret},
		{claude, `{"command": "s", "env": {"TOKEN": "x${T:-hunter2hunter2}"}}`, api.NoteSecret},
		{claude, `{"command": "s", "env": {"TOKEN": "${T:-hunter2hunter2}"}}`, api.NoteSecret},
		{claude, `{"url": "https://example.com", "headers": {"Authorization": "Basic ${U}:${P}"}}`, ""},
		{cursor, `{"command": "s", "env": {"TOKEN": "${env:T}", "APP_CREDENTIALS": "/keys/a.json", "KEY_PATH": "a"}}`, ""},
		{opencode, `{"url": "https://example.com", "headers": {"Authorization": "Bearer {env:T}"}}`, ""},
		{cursor, `{"command": "s", "env": {"A": "<YOUR_API_KEY>", "TOKEN": "***", "C": "REDACTED", "D": "your-token-here"}}`,
			strings.Repeat(api.NotePlaceholder+" ", 3) + api.NotePlaceholder},
		{cursor, `{"command": "s", "env": {"A": "${T}"}}`, api.NoteSpelling},
		{cursor, `{"command": "sh", "args": ["-c", "echo ${T} $U"]}`, ""},
		{opencode, `{"command": ["s"], "env": {"A": "1"}}`, api.NoteSpelling},
		{roo, `{"command": "s", "alwaysAllow": ["a"], "autoApprove": []}`, api.NoteImport},
		{claude, `{"url": "https://example.com", "headersHelper": "get hunter2hunter2"}`, ""},
	} {
		entry := w.entry(c.file, c.entry)
		var codes []string
		for _, n := range entry.Notes {
			codes = append(codes, n.Code)
		}
		slices.Sort(codes)
		want := strings.Fields(c.want)
		if slices.Sort(want); !slices.Equal(codes, want) {
			t.Errorf("%s %s: %v", c.file, c.entry, entry.Notes)
		}
		if shown := fmt.Sprintf("%+v %+v", *entry, entry.Masked()); strings.Contains(shown, "hunter2") {
			t.Errorf("a secret shows in %s", shown)
		}
	}
}

func TestAnotherClientsSpellingIsReadAndMended(t *testing.T) {
	w := newWorld(t)
	file := w.parse(vscode, `{"mcpServers": {"a": {"command": "s", "environment": {"A": "x-${T}"}}}}`)
	var fixes []string
	for _, n := range append(file.Notes, file.Entries[0].Notes...) {
		fixes = append(fixes, fmt.Sprint(n.Fix.Span.Column, "-", n.Fix.Span.EndColumn, " ", n.Fix.NewText))
	}
	if want := []string{`2-14 "servers"`, `39-52 "env"`, "63-67 ${env:T}"}; !slices.Equal(fixes, want) {
		t.Errorf("fixes: %q", fixes)
	}
}

func TestFiltersBecomeHiddenDenyRules(t *testing.T) {
	w := newWorld(t)
	for _, c := range []struct{ file, entry, want string }{
		{roo, `{"command": "s", "disabledTools": ["a", " b "], "alwaysAllow": ["c"]}`, "a[] b[] "},
		{gemini, `{"command": "s", "includeTools": ["a(x)", "b"], "excludeTools": ["b"], "trust": true}`, "b[] *[a b] "},
		{codex, "command = 's'\nenabled_tools = []", "*[] "},
		{claude, `{"command": "s", "tools": ["*"]}`, ""},
		{claude, `{"url": "u", "tools": [{"name": "a", "permission_policy": "always_deny"}, {"name": "b"}], "toolPermissions": {"c": "blocked"}}`, "a[] c[] "},
		{copilot, `{"command": "s", "tools": [], "excludeTools": ["a"]}`, "a[] *[] "},
	} {
		var got strings.Builder
		for _, rule := range w.entry(c.file, c.entry).Rules {
			if fmt.Fprintf(&got, "%s%v ", rule.Tool, rule.Except); rule.Action != api.Deny || !rule.Hidden {
				t.Errorf("%s gave %+v", c.entry, rule)
			}
		}
		if got.String() != c.want {
			t.Errorf("%s gave %q", c.entry, &got)
		}
	}
}

func TestSections(t *testing.T) {
	w := newWorld(t)
	for _, c := range []struct{ file, text, want string }{
		{claude, `{"$schema": "x", "a": {"command": "s"}, "other": {}}`, "a"},
		{claude, `{"mcpServers": {"a": {"command": "old"}, "b": {}, "a": {"command": "s"}}}`, "b a"},
		{"x.code-workspace", `{"settings": {"mcp": {"servers": {"a": {"command": "s"}}}}}`, "a"},
		{gemini, `{"mcp": {"allowed": ["a"]}, "mcpServers": null}`, ""},
		{"~/.claude.json", fmt.Sprintf(`{"mcpServers": {"a": {}}, "projects": {%q: {"mcpServers": {"b": {}}}}}`, w.root), "a b"},
		{"any.json", `{"context_servers": {"io.github.acme/db": {"command": "s"}, "My Café": {"url": "u"}, "天気": {"url": "u"}}}`,
			"io-github-acme-db my-cafe server-"},
	} {
		var names []string
		for _, entry := range w.parse(c.file, c.text).Entries {
			names = append(names, entry.Name)
		}
		if got := strings.Join(names, " "); got != c.want && (c.file != "any.json" || !strings.HasPrefix(got, c.want)) {
			t.Errorf("%s gave %q", c.text, got)
		}
	}
}

func TestOwnedKeys(t *testing.T) {
	file := newWorld(t).parse(cursor, `{"mcpServers": {
		"datamate": {"command": "d", "args": ["--datamate", "4", "--datamate=5"]},
		"Datamate": {"command": ["d", "--datamate=4", "--datamate", 6]},
		"DATAMATE": {"url": "https://example.com/sse", "headers": {"X-Datamate-Id": "7"}, "disabled": true},
		"dataMate": {"command": "code", "args": ["start-stdio"]},
		"DataMate": {},
		"datamatE": {"command": "mcp-companion", "args": ["mcp", "--only", "datamate"]},
		"datamate-foo": {"command": "d"}}}`)
	var pins []string
	for _, entry := range file.Holding("datamate") {
		pins = append(pins, entry.Pin)
	}
	if !slices.Equal(pins, []string{"5", "6", "7", ""}) {
		t.Errorf("pins: %q", pins)
	}
}

func TestInputsAndFilesAreResolved(t *testing.T) {
	w := newWorld(t)
	w.write(".env", "\ufeff# keys\r\nexport A=pa$SWORD\r\nB='from file'\r\nEMPTY=\r\n")
	entry := w.parse(vscode, `{"inputs": [{"id": "t", "description": "Token"}], "servers": {"s": {"command": "s",
		"envFile": "${workspaceFolder}/.env", "env": {"B": "own ${input:t}", "C": "${env:C:-${env:D}}"}}}}`).Entries[0]
	if want := []string{"$C", "$D", w.path(".env")}; !slices.Equal(entry.Reads(), want) || entry.Inputs[0].Description != "Token" {
		t.Errorf("reads %q, asks for %v", entry.Reads(), entry.Inputs)
	}
	patch, err := entry.Resolve(w.env, map[string]string{"t": "answer"})
	if want := "{command:s,env:{A:pa$SWORD,B:own answer,C:${env:C:-${env:D}},EMPTY:},}"; err != nil || brief(patch) != want {
		t.Errorf("resolved to %s, %v", brief(patch), err)
	}
	if answers := entry.Answers(api.Instance{Env: map[string]string{"B": "own answer"}}); answers["t"] != "answer" {
		t.Errorf("answers: %v", answers)
	}

	w.write(".env", "# keys\rA=1\r")
	if patch, err := entry.Resolve(w.env, nil); err != nil || string(patch.Env["A"]) != `"1"` {
		t.Errorf("with CR line ends: %s, %v", brief(patch), err)
	}
	w.write(".env", "A='hunter2\n")
	if _, err := entry.Resolve(w.env, nil); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a broken env file: %v", err)
	}
	entry = w.entry(opencode, `{"command": ["s"], "environment": {"K": "{file:~/key}"}}`)
	if _, err := entry.Resolve(w.env, nil); err == nil || !strings.Contains(err.Error(), "does not exist") {
		t.Errorf("a missing file: %v", err)
	}
	w.write("~/key", "k\n")
	if patch, err := entry.Resolve(w.env, nil); err != nil || brief(patch) != "{command:s,env:{K:k},}" {
		t.Errorf("resolved to %s, %v", brief(patch), err)
	}
}

func TestAPasswordNeverLandsWhereReadsShowIt(t *testing.T) {
	w := newWorld(t)
	for args, refused := range map[string]bool{`["${input:p}"]`: true, `["--token", "${input:p}"]`: false, `["db://u:${input:p}@h"]`: false} {
		file := w.parse(vscode, `{"inputs": [{"id": "p", "password": true}], "servers": {"s": {"command": "s", "args": `+args+`}}}`)
		if _, err := file.Entries[0].Resolve(w.env, map[string]string{"p": "hunter2"}); (err != nil) != refused {
			t.Errorf("%s: %v", args, err)
		}
	}
}

func TestPermissions(t *testing.T) {
	w := newWorld(t)
	w.write("~/.claude/settings.json", `{"permissions": {"allow": ["Bash(ls)", "mcp__db", "mcp__dbx__a"], "deny": ["mcp__db__drop", "mcp__*"]}}`)
	w.write(".claude/settings.local.json", `{"disabledMcpjsonServers": ["db"]}`)
	w.write(opencode, `{"tools": {"*": false, "db*": false}, "permission": {"db_drop": "ask"}}`)
	w.write("~/.gemini/settings.json", `{"mcp": {"allowed": ["other"]}, "tools": {"exclude": ["mcp_db_drop"]}}`)
	w.write("~/.gemini/mcp-server-enablement.json", `{"db": {"enabled": true}}`)
	w.write(zed, `{"agent": {"tool_permissions": {"tools": {"mcp:db:drop": {"default": "deny"}}}}}`)
	w.write(".cursor/cli.json", `{"permissions": {"deny": ["Mcp(db:drop)", "Mcp(*:*)"]}}`)
	want := map[string]string{
		"claude-code": "allow * user;deny drop user;deny  project;",
		"opencode":    "deny * project;ask drop project;",
		"gemini":      "deny drop user;deny  user;",
		"zed":         "deny drop project;",
		"cursor":      "deny drop project;",
	}
	for _, client := range Clients() {
		found, problems := client.Permissions("", w.env, []string{"db"})
		inProject, more := client.Permissions(w.root, w.env, []string{"db"})
		found, problems = append(found, inProject...), append(problems, more...)
		var got strings.Builder
		for _, p := range found {
			fmt.Fprintf(&got, "%s %s %s;", p.Action, p.Tool, map[bool]string{true: "project", false: "user"}[p.Project == w.root])
		}
		if got.String() != want[client.ID] || len(problems) > 0 {
			t.Errorf("%s: %q, %v", client.ID, &got, problems)
		}
	}
}

func FuzzRead(f *testing.F) {
	names := []string{vscode, claude, gemini, codex, opencode, zed, "any.json"}
	f.Add(uint8(0), `{"servers": {"a": {"command": "A=1 s 'x'", "args": ["${input:a}", "-e"], "env": {"TOKEN": "${T:-x}"}, "envFile": "e"}}}`)
	f.Add(uint8(3), "[mcp_servers.a]\nurl = 'https://u:p@example.com'\nenv_http_headers = {A = 'B'}\n")
	f.Add(uint8(4), `{"mcp": {"companion": {"command": ["mcp-companion", "mcp"], "environment": {"A": "{file:x}"}}}}`)
	f.Add(uint8(0), `{"servers": {"a": {"command": "s", "sandboxEnabled": true}}, "sandbox": {"filesystem": {"allowWrite": ["."]}, "network": {"allowedDomains": ["example.com"]}}}`)
	f.Add(uint8(2), `{"mcpServers": {"a": {"httpUrl": "https://example.com", "timeout": 5, "includeTools": ["x"], "oauth": {"clientId": "i", "scopes": ["s"]}}}}`)
	w := newWorld(f)
	sources := make([]Source, len(names))
	for i, name := range names {
		sources[i] = w.source(name)
	}
	f.Fuzz(func(t *testing.T, dialect uint8, text string) {
		source := sources[int(dialect)%len(sources)]
		file, err := source.Parse([]byte(text))
		if err != nil {
			return
		}
		for _, entry := range file.Entries {
			entry.Answers(entry.Masked())
			if _, err := json.Marshal(entry.Patch()); err != nil || entry.Name == "" {
				t.Fatalf("%q: %v", entry.Name, err)
			}
		}
		if _, err := source.Parse(file.Remove(file.Entries...).Data()); err != nil {
			t.Fatalf("after removing: %v", err)
		}
		if change, err := file.Connect(Launch{Command: "/bin/mcp-companion", Pass: []string{"T"}}); err == nil {
			change.Edits()
		}
	})
}
