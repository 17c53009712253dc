package registry

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/portable"
)

// ImportDifference names the first field that makes other a different server for an import, with the key or the
// argument that differs, or returns "". Unlike LaunchDigest, it ignores how a launch is spelled, OAuth settings other
// than the client, share and roots.
func (in *Instance) ImportDifference(other *Instance) string {
	a, b := in.canonical(), other.canonical()
	theirs := b.launchFields()
	for i, field := range a.launchFields() {
		if field.adjustable || slices.Equal(field.values, theirs[i].values) {
			continue
		}
		if part := differingPart(field.label, a, b); part != "" {
			return fmt.Sprintf("%s (%s)", field.label, part)
		}
		return field.label
	}
	return ""
}

func differingPart(label string, a, b *Instance) string {
	switch label {
	case "env":
		return differingKeys(a.Env, b.Env)
	case "set of headers":
		return differingKeys(a.Headers, b.Headers)
	case "list of arguments":
		n := 0
		for n < min(len(a.Args), len(b.Args)) && a.Args[n].Reveal() == b.Args[n].Reveal() {
			n++
		}
		return fmt.Sprintf("%s against %s", a.maskedArg(n), b.maskedArg(n))
	}
	return ""
}

func differingKeys(a, b map[string]secret.Value) string {
	names := slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b)))
	names = slices.DeleteFunc(names, func(name string) bool {
		ours, inA := a[name]
		theirs, inB := b[name]
		return inA == inB && ours.Reveal() == theirs.Reveal()
	})
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
}

func (in *Instance) maskedArg(n int) string {
	if n >= len(in.Args) {
		return "none"
	}
	return fmt.Sprintf("%.60q", in.plain().Marks.maskTexts(secret.RevealAll(in.Args...))[n])
}

// canonical returns the launch in one spelling, out of those in which clients' files say the same. It is only for comparing.
func (in *Instance) canonical() *Instance {
	c := *in
	c.Cwd, c.Sandbox = canonicalCwd(in.Cwd), mapSandbox(in.Sandbox, canonicalCwd)
	words := withoutRunnerNoise(secret.RevealAll(append([]secret.Value{in.Command}, in.Args...)...))
	c.Command, c.Args = secret.New(c.canonicalPath(withHomeReference(words[0]))), nil
	for _, arg := range words[1:] {
		// A bare word may be a package or a subcommand, but not if it names a script.
		if slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".py", ".sh", ".jar"}, path.Ext(arg)) && c.Cwd == "" {
			arg = strings.TrimPrefix(c.canonicalPath(arg), "./")
		}
		c.Args = append(c.Args, secret.New(c.canonicalPath(arg)))
	}
	c.URL = secret.New(canonicalURL(in.URL.Reveal()))
	c.Env, c.Headers, c.InheritEnv = map[string]secret.Value{}, map[string]secret.Value{}, nil
	for _, name := range in.InheritEnv {
		c.Env[name] = secret.New("${env:" + name + "}")
	}
	for name, value := range in.Env {
		text := c.canonicalPath(value.Reveal())
		if text == "${env:"+name+":-}" {
			text = "${env:" + name + "}"
		}
		c.Env[name] = secret.New(text)
	}
	for name, value := range in.Headers {
		c.Headers[strings.ToLower(name)] = value
	}
	return &c
}

// withoutRunnerNoise drops the wrapper that Windows needs for npx, and the flag that npx assumes without a terminal.
func withoutRunnerNoise(words []string) []string {
	if len(words) > 2 && strings.EqualFold(words[0], "cmd") && strings.EqualFold(words[1], "/c") && words[2] == "npx" {
		words = words[2:]
	}
	if words[0] == "npx.cmd" {
		words[0] = "npx"
	}
	if len(words) > 1 && words[0] == "npx" && (words[1] == "-y" || words[1] == "--yes") {
		words = slices.Delete(words, 1, 2)
	}
	return words
}

func withHomeReference(text string) string {
	if text == "~" || strings.HasPrefix(text, "~/") {
		return "${userHome}" + text[1:]
	}
	return text
}

// canonicalCwd gives "" for the project's root, and a relative path for a folder in it.
func canonicalCwd(cwd string) string {
	if rest, ok := strings.CutPrefix(cwd, portable.Project); ok && (rest == "" || rest[0] == '/') {
		cwd = "." + rest
	}
	if cwd = path.Clean(withHomeReference(cwd)); cwd == "." {
		return ""
	}
	return cwd
}

// canonicalPath makes a path in the project relative, if the server starts in the project's root.
func (in *Instance) canonicalPath(text string) string {
	if rest, ok := strings.CutPrefix(text, portable.Project); ok && in.Cwd == "" && (rest == "" || rest[0] == '/') {
		text = "." + rest
	}
	if text == "./" {
		return "."
	}
	return text
}

// canonicalURL ignores the case of the host, a default port and an empty path.
func canonicalURL(text string) string {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" || parsed.User != nil || strings.Contains(text, "${") {
		return text
	}
	return origin(text) + cmp.Or(parsed.EscapedPath(), "/") + "?" + parsed.RawQuery
}
