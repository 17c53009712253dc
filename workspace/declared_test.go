package workspace

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"mcp-companion/internal/sys/environ"
	"mcp-companion/server/api"
)

// declare reads one entry, which must cost the rest of its binding nothing.
func declare(t *testing.T, key, entry string) *Declared {
	t.Helper()
	b := ParseBinding("b", fmt.Appendf(nil, `{"workspace": 1, "engine": "notes", "rules": [{"action": "deny"}],
		"declaredServers": {"good": {"command": "x"}, %q: %s}}`, key, entry))
	if len(b.Problems) > 0 || b.Workspace != "1" || len(b.Rules) != 1 || len(b.Declared) != 2 || b.Declared[0].Err() != nil {
		t.Fatalf("%s spoiled the binding: %+v", entry, b)
	}
	return b.Declared[1]
}

func TestDeclaredProblems(t *testing.T) {
	for entry, want := range map[string]string{
		`"npx db"`:                                 `a declared server must be an object`,
		`{}`:                                       `needs either "command"`,
		`{"command": "x", "url": "https://a"}`:     `needs either "command"`,
		`{"comand": "x"}`:                          `did you mean "command"?`,
		`{"command": "x", "jail": {}}`:             `unknown key "jail"`,
		`{"command": "x", "sandbox": true}`:        "must be an object",
		`{"command": "x", "sandboxEnabled": true}`: `write "sandbox": {}`,
		`{"command": "x", "sandbox": {"denyRead": ["a"]}}`:                        `unknown key "denyRead"`,
		`{"command": "x", "sandbox": {"read": ["${input:A}"]}, "secrets": ["A"]}`: "cannot refer to a secret",
		`{"url": "https://host", "sandbox": {}}`:                                  "cannot have one",
		`{"command": "x", "command": "y"}`:                                        `"command" is written twice`,
		`{"command": "x", "alias": "github"}`:                                     `each user chooses that`,
		`{"command": "x", "type": "sse"}`:                                         `cannot have the type "sse"`,
		`{"url": "https://a", "env": {"A": 1}}`:                                   `has no use for "env"`,
		`{"url": "file:///etc/passwd"}`:                                           `must start with https://`,
		`{"url": "https://a", "oauth": {"issuer": "https://b"}}`:                  `cannot choose who issues`,
		`{"url": "https://a", "oauth": {"params": {"resource": ""}}}`:             `cannot choose who issues`,
		`{"url": "https://a", "headers": {"A": "1", "a": "2"}}`:                   `written twice`,
		`{"url": "https://a", "headers": {"A": "1\r\nB: 2"}}`:                     `line break`,
		`{"url": "https://a", "headers": {"A": "1"}, "secrets": ["a"]}`:           `both a secret and a setting`,
		`{"command": "npx", "args": ["mcp-companion", "mcp"]}`:                    `mcp-companion itself`,
		`{"command": "x", "args": ["\u0000"]}`:                                    `NUL`,
		`{"command": "x", "env": {"A=B": "c"}}`:                                   `not the name of a variable`,
		`{"command": "x", "env": {"A": null}}`:                                    `must be a string, not null`,
		`{"command": "x", "inheritEnv": ["[A"]}`:                                  `names and globs`,
		`{"command": "x", "startTimeout": 30000}`:                                 `number of seconds`,
		`{"command": "x", "secrets": ["other.TOKEN"]}`:                            `takes only names`,
		`{"command": "x", "secrets": ["A", "A"]}`:                                 `written twice`,
		`{"command": "x", "env": {"A": "__OCULTO__"}}`:                            `stands for a stored secret`,
		`{"command": "x", "env": {"A": "${secret:gitlab}"}}`:                      `cannot refer to ${secret:`,
		`{"command": "x", "args": ["\u0024{secret:gitlab}"]}`:                     `cannot refer to ${secret:`,
		`{"command": "x", "args": ["${env:A:-${secret:gitlab}}"]}`:                `cannot refer to ${secret:`,
		`{"command": "x", "args": ["${env:A:-$}{secret:gitlab}"]}`:                `cannot refer to ${secret:`,
		`{"url": "https://a", "oauth": {"clientSecret": "${secret:a}"}}`:          `cannot refer to ${secret:`,
		`{"command": "x", "args": ["${sec${input:A}ret:a}"], "secrets": ["A"]}`:   `cannot refer to ${secret:`,
		`{"command": "x", "args": ["${input:A}{secret:a}"], "secrets": ["A"]}`:    `cannot refer to ${secret:`,
		`{"command": "x", "args": ["${en${input:A}v:KEY}"], "secrets": ["A"]}`:    `part of another reference`,
		`{"command": "x", "args": ["${env:${env:WHICH}}"]}`:                       `takes the name of a variable`,
		`{"command": "x", "args": ["${input:other.TOKEN}"]}`:                      `not among this entry's "secrets"`,
		`{"command": "${input:A}", "secrets": ["A"]}`:                             `works only in`,
		`{"command": "` + strings.Repeat("x", maxDeclaredSize) + `"}`:             `too much to review`,
	} {
		if d := declare(t, "db", entry); len(d.Problems) != 1 || !strings.Contains(d.Err().Error(), want) {
			t.Errorf("%.100s:\n got %v\nwant %s", entry, d.Problems, want)
		}
	}
	for key, want := range map[string]string{
		"notes": "the workspace's engine", "companion": "the companion's own", "My DB": "not a server's name", "--yes": "not a server's name",
		"[a](command:b)\u202e": "not a server's name",
	} {
		d := declare(t, key, `{"command": "x"}`)
		if err := d.Err(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(d.Key+err.Error(), "](") || strings.Contains(d.Key, "\u202e") {
			t.Errorf("%q gave %q: %v", key, d.Key, err)
		}
	}
}

// Each level costs a pass over the text, in a file that is read as soon as a folder is opened.
func TestDeeplyNestedDefaultsAreRefused(t *testing.T) {
	nested := strings.Repeat("${env:A:-", 1500) + strings.Repeat("}", 1500)
	if err := declare(t, "db", `{"command": "x", "args": ["`+nested+`"]}`).Err(); err == nil || !strings.Contains(err.Error(), "nested") {
		t.Errorf("the error is %v", err)
	}
}

func TestDeclaredServersNeverBreakTheBinding(t *testing.T) {
	var many []string
	for i := range maxDeclared + 5 {
		many = append(many, fmt.Sprintf(`"s%d": {"command": "x"}`, i))
	}
	for members, want := range map[string]struct{ valid, invalid, warnings int }{
		`"declaredServers": []`: {0, 0, 1},
		`"declaredServers": {"a": {"command": "x"}, "a": {"command": "y"}}`:                      {0, 1, 0},
		`"declaredServers": {"a": {"command": "x"}}, "declaredServers": {"b": {"command": "y"}}`: {2, 0, 1},
		`"declaredServers": {` + strings.Join(many, ",") + `}`:                                   {maxDeclared, 0, 1},
	} {
		b := ParseBinding("b", []byte(`{`+members+`}`))
		valid := len(slices.DeleteFunc(slices.Clone(b.Declared), func(d *Declared) bool { return d.Err() != nil }))
		if b.Err() != nil || valid != want.valid || len(b.Declared)-valid != want.invalid || len(b.Problems) != want.warnings {
			t.Errorf("%.100s gave %d valid of %d, and %v", members, valid, len(b.Declared), b.Problems)
		}
	}
}

func TestDeclaredWarnings(t *testing.T) {
	for entry, want := range map[string]string{
		`{"command": "npx", "args": ["-y", "db-mcp"]}`:                                                                 api.NoteUnpinned,
		`{"command": "x", "env": {"PGPASSWORD": "hunter2"}}`:                                                           api.NoteSecret,
		`{"command": "x", "env": {"API_KEY": "${env:KEY:-hunter2}"}}`:                                                  api.NoteSecret,
		`{"command": "x", "env": {"DB": "postgres://a:hunter2@db"}}`:                                                   api.NoteSecret,
		`{"command": "x", "args": ["--token", "hunter2"]}`:                                                             api.NoteSecret,
		`{"url": "https://a/mcp?key=hunter2"}`:                                                                         api.NoteSecret,
		`{"url": "https://a", "oauth": {"clientSecret": "hunter2"}}`:                                                   api.NoteSecret,
		`{"url": "https://a", "headers": {"Cookie": "id=${env:SESSION}"}}`:                                             "",
		`{"command": "x", "env": {"GOOGLE_APPLICATION_CREDENTIALS": "${userHome}/key.json"}}`:                          "",
		`{"command": "x", "args": ["--token", "${input:A}", "postgres://a:${input:A}@db"], "secrets": ["A"]}`:          "",
		`{"url": "https://a?key=${input:A}&b=1", "headers": {"Authorization": "Bearer ${input:A}"}, "secrets": ["A"]}`: "",
	} {
		d, got := declare(t, "db", entry), ""
		for _, warning := range d.Warnings {
			if got += warning.Code; strings.Contains(warning.Message, "hunter2") {
				t.Errorf("%q shows the secret", warning.Message)
			}
		}
		if d.Err() != nil || got != want {
			t.Errorf("%s gave %v and %v", entry, d.Err(), d.Warnings)
		}
	}
}

func TestDeclaredHash(t *testing.T) {
	hash := func(entry string) string { return declare(t, "db", entry).Hash() }
	plain := hash(`{"command":"x","args":["a","b"],"env":{"A":"1","B":"2"},"secrets":["S","T"]}`)
	// Users' consent is stored under it.
	if want := "80234b69cc71f247df9f377c846b111c8e722c383cf2dadc6efe45ad2383939d"; plain != want {
		t.Errorf("the hash is %s, and was %s", plain, want)
	}
	if other := hash(`{ // the same
		"secrets": ["T", "S"], "env": {"B": "2", "A": 1}, "type": "stdio", "share": true, "headers": {}, "args": ["\u0061", "b",], "command": "x"}`); other != plain {
		t.Error("layout, order or a default changed the hash")
	}
	seen := map[string]string{}
	for _, rest := range []string{
		`"command": "x"`, `"command": "y"`, `"command": "x", "args": ["a", "b"]`, `"command": "x", "args": ["b", "a"]`, `"command": "x", "args": ["a b"]`,
		`"command": "x", "cwd": "a"`, `"command": "x", "env": {"A": ""}`, `"command": "x", "inheritEnv": ["A"]`, `"command": "x", "secrets": ["A"]`,
		`"command": "x", "share": false`, `"command": "x", "roots": true`, `"command": "x", "agentRoots": true`, `"command": "x", "required": true`,
		`"command": "x", "startTimeout": 5`, `"command": "x", "description": "a"`, `"url": "https://a"`, `"url": "https://a", "type": "sse"`,
		`"url": "https://a", "headers": {"A": ""}`, `"url": "https://a", "oauth": {"scopes": ["a"]}`,
	} {
		sum := hash(`{` + rest + `}`)
		if other, same := seen[sum]; same {
			t.Errorf("%s has the hash of %s", rest, other)
		}
		seen[sum] = rest
	}
}

func TestDeclaredInstance(t *testing.T) {
	local := declare(t, "db", `{"command": "./bin/db", "args": ["--dsn=pg://a:${input:PASS}@db", "--log=${userHome}/log", "${env:A:-${env:B}}"],
		"env": {"HOST": "db", "PAIR": "a:${input:PASS}"}, "inheritEnv": ["AWS_*"], "secrets": ["PASS", "TOKEN", "LATER"], "share": false}`)
	got, err := local.Instance(map[string]string{"PASS": "p$1", "TOKEN": "${secret:mine}"})
	want := api.Instance{
		Transport: "stdio", Enabled: true, Command: "./bin/db", Args: []string{"--dsn=pg://a:p$1@db", "--log=${userHome}/log", "${env:A:-${env:B}}"},
		Env: map[string]string{"HOST": "db", "PAIR": "a:p$1", "TOKEN": "${secret:mine}", "LATER": api.Masked}, Visible: []string{"HOST"}, InheritEnv: []string{"AWS_*"},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if got := fmt.Sprint(local.Variables(), local.Paths()); got != "[A AWS_* B] [${userHome}/log ./bin/db]" {
		t.Errorf("it reads %s", got)
	}

	remote := declare(t, "db", `{"url": "https://a/${input:A}{env:KEY}", "secrets": ["A", "X-Key"]}`)
	if got, err := remote.Instance(map[string]string{"A": "a", "X-Key": "k"}); err != nil || got.Transport != "http" || got.Headers["X-Key"] != "k" || len(got.Headers) != 1 {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := remote.Instance(map[string]string{"A": "ends in $"}); err == nil {
		t.Errorf("a value completed a reference that was never shown: %s", got.URL)
	}
}

func FuzzDeclaredReadsOnlyWhatItShows(f *testing.F) {
	f.Add("${env:A:-${env:B}}/${input:S}", "value")
	f.Add("${input:S}{env:A}", "$")
	f.Add("${s${input:S}t:a}", "ecre")
	f.Fuzz(func(t *testing.T, text, value string) {
		entry, _ := json.Marshal(Declaration{Command: "x", Args: []string{text}, Secrets: []string{"S"}})
		d := declare(t, "db", string(entry))
		instance, err := d.Instance(map[string]string{"S": value})
		if d.Err() != nil || err != nil || strings.Contains(value, "${") {
			return
		}
		if environ.HasSecret(instance.Args[0]) {
			t.Errorf("%q refers to a secret", instance.Args[0])
		}
		for _, reference := range environ.VariableReferences(instance.Args[0]) {
			if !slices.Contains(d.Variables(), reference.Name) {
				t.Errorf("%q reads %s, which is not among %v", instance.Args[0], reference.Name, d.Variables())
			}
		}
	})
}
