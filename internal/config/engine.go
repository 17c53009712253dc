package config

import (
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"

	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/lazyregexp"
)

// Engine is an engine as the user defines it. Its values may hold ${…} references.
type Engine struct {
	// Command may be empty beside a Sandbox, which then confines the built-in engine of that name.
	Command     string
	Args        []string
	Env         map[string]secret.Value
	InheritEnv  []string
	Description string
	// MinVersion is nil for an engine that is not probed.
	MinVersion  *semver.Version
	VersionArgs []string
	Install     string
	Sandbox     EngineSandbox
}

// The built-in engines.
const (
	DatamateEngine = "datamate"
	NotesEngine    = "notes"
	// NoEngine is the engine of a binding that only selects instances.
	NoEngine = "none"
)

var engineName = lazyregexp.New(`^[a-z0-9][a-z0-9_-]{0,63}$`)

// EngineName validates name and returns it in lower case, since keys are case-insensitive.
func EngineName(name string) (string, error) {
	if lower := strings.ToLower(name); engineName().MatchString(lower) {
		return lower, nil
	}
	return "", fmt.Errorf("%.70q is not a valid engine name; use up to 64 letters, digits, _ and -, starting with a letter or digit", name)
}

func (r *Reader) engines(into *map[string]Engine) Read {
	return func(key string, node *jsonc.Node) {
		if !r.expect(key, node, jsonc.Object) {
			return
		}
		engines := map[string]Engine{}
		for _, member := range node.Members() {
			name, err := EngineName(member.Key)
			_, repeated := engines[name]
			switch {
			case err != nil:
				r.Errorf(member.KeySpan, "%v", err)
			case name == NoEngine:
				r.Errorf(member.KeySpan, "%q is reserved for bindings that have no engine; choose another name", name)
			case repeated:
				r.Errorf(member.KeySpan, "the engine %q is defined twice; keep one", name)
			default:
				engines[name] = r.engine(name, member.Value)
			}
		}
		*into = engines
	}
}

func (r *Reader) engine(name string, node *jsonc.Node) Engine {
	var engine Engine
	isObject := r.Object(node, fmt.Sprintf("the engine %q", name), []Field{
		{Key: "command", Read: r.NonBlank(&engine.Command)},
		{Key: "args", Critical: true, Read: r.List(&engine.Args)},
		{Key: "env", Read: r.variables(&engine.Env)},
		{Key: "inheritEnv", Read: r.List(&engine.InheritEnv)},
		{Key: "description", Read: r.Text(&engine.Description)},
		{Key: "minVersion", Read: r.version(&engine.MinVersion)},
		{Key: "versionArgs", Read: r.List(&engine.VersionArgs)},
		{Key: "install", Read: r.Text(&engine.Install)},
		r.EngineSandbox(node, &engine.Sandbox),
	})
	switch {
	case !isObject || node.Get("command") != nil:
	case engine.Sandbox.Sandbox == nil:
		r.Errorf(node.Span(), `the engine %q has no "command"; name the program that starts it`, name)
	case name != DatamateEngine && name != NotesEngine:
		// With its name misspelt, the engine that was meant would run unconfined.
		r.Errorf(node.Span(), `the engine %q has no "command"; name its program, or a built-in engine: %s or %s`, name, DatamateEngine, NotesEngine)
	}
	for _, value := range launchValues(node) {
		if environ.HasSecret(value.Text()) {
			r.Warnf(value.Span(), "the engine %q will not start: %v", name, environ.ErrSecretNotAllowed)
		}
	}
	return engine
}

func (r *Reader) variables(into *map[string]secret.Value) Read {
	return func(key string, node *jsonc.Node) {
		if !r.expect(key, node, jsonc.Object) {
			return
		}
		*into = map[string]secret.Value{}
		for _, member := range node.Members() {
			switch {
			case member.Key == "" || strings.ContainsAny(member.Key, "=\x00"):
				r.Errorf(member.KeySpan, `this is not a valid variable name; write "NAME": "value"`)
			case member.Value.Is(jsonc.Object) || member.Value.Is(jsonc.Array):
				r.Errorf(member.Value.Span(), "%q must be a string, not %s", member.Key, member.Value.Kind)
			case !member.Value.Is(jsonc.Null):
				(*into)[member.Key] = secret.New(member.Value.Text())
			}
		}
	}
}

func (r *Reader) version(into **semver.Version) Read {
	return func(key string, node *jsonc.Node) {
		version, err := semver.NewVersion(node.Text())
		if err != nil || !node.Is(jsonc.String) {
			r.Errorf(node.Span(), `%q must be one version in quotes, such as "1.2.0"`, key)
			return
		}
		*into = version
	}
}
