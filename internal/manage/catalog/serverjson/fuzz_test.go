package serverjson

import (
	"bytes"
	"strings"
	"testing"
	"unicode"

	"mcp-companion/internal/secret"
)

// What a search prints of an entry is a stranger's text, and must not drive the terminal.
func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"server": {"name": "com.example/db", "version": "1.0.0", "title": "A\u001b[2J", "description": "b\nc",
		"packages": [{"registryType": "npm", "identifier": "db", "packageArguments": [{"type": "named", "name": "--a", "value": "{b}", "variables": {"b": {}}}]}],
		"remotes": [{"type": "sse", "url": "https://example.com", "headers": [{"name": "A"}]}]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Parse("server.json", data)
		if err != nil {
			return
		}
		if shown := s.Name + s.Version + s.Title + s.Description + s.Repository; strings.ContainsFunc(shown, unicode.IsControl) {
			t.Errorf("it would show %q", shown)
		}
	})
}

// The user agrees to what is shown, so that must be what runs, less the secrets.
func FuzzLaunch(f *testing.F) {
	f.Add([]byte(`{"name": "com.example/db", "version": "1.0.0", "packages": [
		{"registryType": "npm", "identifier": "db", "version": "1.0.0", "transport": {"type": "stdio"}, "environmentVariables": [{"name": "KEY", "isSecret": true}],
			"packageArguments": [{"type": "named", "name": "--a", "value": "x{KEY}", "variables": {"KEY": {"isSecret": true}}}]},
		{"registryType": "oci", "identifier": "example.com/db:1", "transport": {"type": "stdio"}, "runtimeArguments": [{"type": "named", "name": "-e", "value": "A=b"}]}],
		"remotes": [{"type": "sse", "url": "https://example.com/{KEY}", "variables": {"KEY": {"isSecret": true}}, "headers": [{"name": "A", "value": "b"}]}]}`))
	const answer = "the-answer-of-the-user"
	answers := Answers{Inputs: map[string]Answer{"KEY": {Value: secret.New(answer), Secret: true}}}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Parse("server.json", data)
		if err != nil || bytes.Contains(data, []byte(answer)) {
			return
		}
		options, _ := s.Options()
		for _, option := range options {
			launch, err := option.Launch(answers)
			if err != nil {
				continue
			}
			if launch.Command != option.Runner {
				t.Errorf("it would run %q for %s", launch.Command, option.Via)
			}
			for _, text := range append(launch.Args, launch.URL) {
				if strings.Contains(text.Shown, answer) || len(text.Secrets) == 0 && text.Shown != text.Value.Reveal() {
					t.Errorf("%q is shown as %q", text.Value.Reveal(), text.Shown)
				}
			}
		}
	})
}
