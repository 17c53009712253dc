package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"mcp-companion/internal/sys/environ"
	"mcp-companion/server/api"
)

const full = `// every key
{
  "overlay": false,
  "engines": {
    "Warehouse": {
      "command": "warehouse-mcp", "args": ["--tenant", "${workspaceId}"],
      "env": {"PORT": 8080, "TOKEN": "hunter2hunter2", "UNSET": null},
      "inheritEnv": ["WAREHOUSE_*"], "minVersion": "1.2.0", "versionArgs": ["-V"], "install": "npm i -g warehouse-mcp",
    },
  },
  "mode": "read-only",
  "rules": [
    {"action": "deny", "instance": "db*", "tool": "q*", "except": ["quote"], "when": "true", "reason": "No", "hidden": true},
  ],
  "audit": {"enabled": false, "arguments": true, "maxBytes": 4096},
  "limits": {"start": 0.25, "idle": 60},
  "results": {"maskSecrets": true},
}`

func TestParseReadsEveryKey(t *testing.T) {
	c := Parse("config.json", []byte(full))
	if len(c.Problems) > 0 {
		t.Fatal(c.Problems)
	}
	limits := Default().Limits
	limits.Start, limits.Idle = 250*time.Millisecond, time.Minute
	if c.Overlay || !c.MaskResults || Default().MaskResults || c.Mode != "read-only" || c.Audit != (Audit{Arguments: true, MaxBytes: 4096}) || c.Limits != limits {
		t.Errorf("got %+v", c)
	}
	rule := api.Rule{
		Action: api.Deny, Instance: "db*", Tool: "q*", Except: []string{"quote"}, When: "true", Reason: "No", Hidden: true,
		At: api.Span{File: "config.json", Line: 13, Column: 5, EndLine: 13, EndColumn: 125},
	}
	if !reflect.DeepEqual(c.Rules, []api.Rule{rule}) {
		t.Errorf("rules = %+v", c.Rules)
	}
	e := c.Engines["warehouse"]
	got := fmt.Sprint(e.Command, e.Args, e.InheritEnv, e.MinVersion, e.VersionArgs, e.Install, len(e.Env), e.Env["PORT"].Reveal())
	if want := "warehouse-mcp[--tenant ${workspaceId}] [WAREHOUSE_*] 1.2.0 [-V]npm i -g warehouse-mcp28080"; got != want {
		t.Errorf("engine = %s", got)
	}
	if printed := fmt.Sprintf("%+v", c); strings.Contains(printed, "hunter2") {
		t.Errorf("an engine's variable is printed: %s", printed)
	}
}

func TestProblems(t *testing.T) {
	for text, want := range map[string]string{
		`{"overlai": true}`:                                    `warning 1:2 unknown key "overlai"; did you mean "overlay"?`,
		`{"theme": 1}`:                                         `warning 1:2 unknown key "theme"; remove it, or use "overlay", `,
		`{"limits": {"host_idle": 1}}`:                         `warning 1:13 unknown key "host_idle"; did you mean "hostIdle"?`,
		`{"rules": [{"action": "ask", "hidden": true}]}`:       `warning 1:40 only a deny rule hides`,
		`{"result": {"maskSecrets": true}}`:                    `error 1:2 unknown key "result"; did you mean "results"?`,
		`{"results": {"hide": true}}`:                          `error 1:14 unknown key "hide"; remove it, or use "maskSecrets"`,
		`{"maskSecrets": true}`:                                `error 1:2 "maskSecrets" is not allowed in the config: write "results"`,
		`{"rule": []}`:                                         `error 1:2 unknown key "rule"; did you mean "rules"?`,
		`{"rulse": []}`:                                        `error 1:2 unknown key "rulse"; did you mean "rules"?`,
		`{"Mode": "deny"}`:                                     `error 1:2 unknown key "Mode"; did you mean "mode"?`,
		`{"mode": "readonly"}`:                                 `error 1:10 "mode" cannot be "readonly"; did you mean "read-only"?`,
		`{"mode": "strict"}`:                                   `error 1:10 "mode" must be "auto", "ask-writes", "ask", "read-only" or "deny"`,
		`{"mode": "deny", "mode": "auto"}`:                     `error 1:18 "mode" is written twice`,
		`{"overlay": "false"}`:                                 `error 1:13 "overlay" must be true or false, not a string`,
		`{"rules": {}}`:                                        `error 1:11 "rules" must be a list, not an object`,
		`{"rules": ["deny"]}`:                                  `error 1:12 a rule must be an object`,
		`{"rules": [{"tool": "x"}]}`:                           `error 1:12 this rule has no "action"`,
		`{"rules": [{"action": "allow", "tools": "x"}]}`:       `error 1:32 unknown key "tools"; did you mean "tool"?`,
		`{"rules": [{"action": "allow", "server": "x"}]}`:      `error 1:32 unknown key "server"`,
		`{"rules": [{"action": "allow", "tool": ""}]}`:         `error 1:40 "tool" is blank`,
		`{"rules": [{"action": "deny", "action": "allow"}]}`:   `error 1:31 "action" is written twice`,
		`{"engines": {"none": {"command": "x"}}}`:              `error 1:14 "none" is reserved for bindings that have no engine`,
		`{"engines": {"a b": {"command": "x"}}}`:               `error 1:14 "a b" is not a valid engine name`,
		`{"engines": {"a": {"command": "x"}, "A": {}}}`:        `error 1:37 the engine "a" is defined twice`,
		`{"engines": {"a": {}}}`:                               `error 1:19 the engine "a" has no "command"`,
		`{"engines": {"a": {"command": "x", "arg": []}}}`:      `error 1:36 unknown key "arg"; did you mean "args"?`,
		`{"engines": {"a": {"command": "x", "minVersion":1}}}`: `error 1:49 "minVersion" must be one version in quotes`,
		`{"limits": {"start": 0}}`:                             `error 1:22 "start" must be a number of seconds from 0.001`,
		`{"limits": {"idle": 1e999}}`:                          `error 1:21 "idle" must be a number of seconds`,
		`[]`:                                                   `error 1:1 the config must be an object`,
		"{\n  \"mode\" \"deny\"}":                              `error 2:10 `,
	} {
		c := Parse("config.json", []byte(text))
		if len(c.Problems) != 1 {
			t.Errorf("%s: problems = %v", text, c.Problems)
			continue
		}
		p := c.Problems[0]
		if got := fmt.Sprintf("%s %d:%d %s", p.Severity, p.Line, p.Column, p.Message); !strings.HasPrefix(got, want) {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
		if isError := p.Severity == api.SeverityError; (c.Err() != nil) != isError || isError && len(c.Rules) > 0 {
			t.Errorf("%s: Err = %v, rules = %v", text, c.Err(), c.Rules)
		}
	}
}

func TestLoad(t *testing.T) {
	path := Path(t.TempDir())
	if c := Load(path); !reflect.DeepEqual(c, Default()) {
		t.Errorf("a missing file gave %+v", c)
	}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if c := Load(path); !reflect.DeepEqual(c, Default()) {
		t.Errorf("an empty file gave %+v", c)
	}
	if err := Load(filepath.Dir(path)).Err(); err == nil || !strings.Contains(err.Error(), filepath.Dir(path)) {
		t.Errorf("a folder gave %v", err)
	}
}

func TestHome(t *testing.T) {
	user, other := t.TempDir(), t.TempDir()
	env := environ.New([]string{"HOME=" + user, "USERPROFILE=" + user})
	for value, want := range map[string]string{
		"":       filepath.Join(user, ".mcp-companion"),
		"~/work": filepath.Join(user, "work"),
		other:    other,
	} {
		if got, err := Home(env.With("MCP_COMPANION_HOME=" + value)); got != want {
			t.Errorf("%q gave %q, %v", value, got, err)
		}
	}
	if _, err := Home(environ.Env{}); err == nil || !strings.Contains(err.Error(), "MCP_COMPANION_HOME") {
		t.Errorf("no home gave %v", err)
	}
}

func TestOverlayOn(t *testing.T) {
	var env environ.Env
	off := Parse("", []byte(`{"overlay": false}`))
	if !Default().OverlayOn(env) || Default().OverlayOn(env.With("MCP_COMPANION_OVERLAY=0")) || off.OverlayOn(env.With("MCP_COMPANION_OVERLAY=1")) {
		t.Error("either the file or the variable turns the overlay off, and nothing else")
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(full))
	f.Add([]byte(`{"rules": [{"acton": "deny"}], "limits": {"start": -1e400}}`))
	f.Add([]byte(`{"catalog": "https://example.com", "secrets": {"a": {"command": "pass", "args": ["show"], "firstLine": true, "timeout": 5}},
		"engines": {"e": {"command": "e", "sandbox": {"read": ["~/a"], "write": ["${workspaceFolder}"], "hosts": ["*.example.com:443"]}}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		c := Parse("config.json", data)
		for _, p := range c.Problems {
			if p.File != "config.json" || p.Message == "" {
				t.Errorf("a problem has no file or message: %+v", p)
			}
		}
		for _, rule := range c.Rules {
			if rule.Action == "" || rule.At.Line == 0 {
				t.Errorf("an incomplete rule: %+v", rule)
			}
		}
		if c.Limits.Start <= 0 || c.Limits.Idle < 0 || c.Mode == "" {
			t.Errorf("unusable settings: %+v", c)
		}
	})
}

func TestValuesAsPeopleTypeThem(t *testing.T) {
	c := Parse("config.json", []byte(`{"rules": [{"action": "deny", "instance": " db", "tool": "drop_*\u00a0", "except": ["drop_tmp "]}]}`))
	if len(c.Problems) > 0 || len(c.Rules) != 1 {
		t.Fatalf("rules %v, problems %v", c.Rules, c.Problems)
	}
	if rule := c.Rules[0]; rule.Instance != "db" || rule.Tool != "drop_*" || rule.Except[0] != "drop_tmp" {
		t.Errorf("got %+v", rule)
	}
	for text, want := range map[string]string{
		`{"rules": [{"action": "allow", "tool": null}]}`: `"tool" must be a string, not null`,
		`{"limits": {"start": "60"}}`:                    "without quotes",
		`{"audit": {"maxBytes": "20480"}}`:               "without quotes",
	} {
		if err := Parse("config.json", []byte(text)).Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
