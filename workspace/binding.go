package workspace

import (
	"fmt"
	"slices"

	"mcp-companion/internal/config"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/server/api"
)

// Binding is what a project's file says. It is not changed once it is read.
type Binding struct {
	// Source is the path of the file.
	Source string
	// Workspace is the id. It is empty if the file is missing or holds only rules.
	Workspace string
	Name      string
	// Engine is in lower case, and DefaultEngine if the file names none.
	Engine string
	// Tools is the declared inventory, or nil if the file has none.
	Tools []string
	Rules []api.Rule
	// Sandbox confines the engine, unless the user's config does. It is part of what is trusted.
	Sandbox *api.Sandbox
	// Declared are the servers that the project declares, in the order of the file, each key once. An entry's problems
	// are its own, and not among Problems.
	Declared []*Declared
	// WorkspaceAt and EngineAt are where those values are written, if they are.
	WorkspaceAt, EngineAt api.Span
	// Foreign marks a binding that an engine's own program made on this machine. It is never edited.
	Foreign bool
	// Problems are in the order of the file.
	Problems []api.Problem

	// sandboxErr refuses the engine. sandboxSource is the file of Sandbox, which for a foreign binding is not Source.
	sandboxErr    error
	sandboxSource string
	// foreignErr says why the link file of an engine's own CLI does not apply.
	foreignErr error
	// adopted marks a foreign binding that the program took over from its service, unasked.
	adopted bool
}

// NeedsTrust is false for a binding that the user made with an engine's own program, which is consent enough.
func (b *Binding) NeedsTrust() bool { return !b.Foreign || b.adopted }

// ReadBinding reads the file at path. A missing file binds nothing.
func ReadBinding(path string) *Binding {
	var r config.Reader
	return readBinding(&r, path, r.Load(path))
}

// ParseBinding reads the text of a file. Like ReadBinding it always returns what it could read: see Err.
func ParseBinding(file string, data []byte) *Binding {
	var r config.Reader
	return readBinding(&r, file, r.Parse(file, data))
}

// Err returns the first problem that is an error, as an *api.Problem. Such a binding binds nothing, and its rules may
// be incomplete.
func (b *Binding) Err() error { return config.FirstError(b.Problems) }

// OrLastGood returns the binding that is in force now that b has been read: a file that does not parse is not an
// unlink, so last stays. It may be nil.
func (b *Binding) OrLastGood(last *Binding) *Binding {
	if b.Err() != nil && last != nil && last.Err() == nil && (last.Workspace != "" || len(last.Rules)+len(last.Declared) > 0) {
		return last
	}
	return b
}

func readBinding(r *config.Reader, file string, root *jsonc.Node) *Binding {
	const (
		noCommands = `a repository cannot make the companion run anything. Define the engine under "engines" in your config.json, and name it here with "engine"; or put a server under "declaredServers", for each user to accept`
		onlyRules  = `a project can only tighten the gate, with deny and ask "rules". Move this to your config.json`
	)
	b := &Binding{Source: file, Engine: DefaultEngine, sandboxSource: file}
	var sandbox config.EngineSandbox
	fields := []config.Field{
		config.Schema,
		{Key: "workspace", Critical: true, Read: b.readWorkspace(r)},
		{Key: "name", Read: r.Text(&b.Name)},
		{Key: "engine", Critical: true, Read: b.readEngine(r)},
		{Key: "tools", Read: r.List(&b.Tools)},
		r.EngineSandbox(root, &sandbox),
		{Key: "rules", Critical: true, Read: b.readRules(r)},
		// A merge of two branches can leave it twice.
		{Key: DeclaredKey, Repeatable: true, Read: b.readDeclared(r)},
		{Key: "mode", Forbidden: onlyRules},
	}
	for _, key := range []string{"command", "args", "env", "cwd", "url", "headers", "engines", "servers", "mcpServers"} {
		fields = append(fields, config.Field{Key: key, Forbidden: noCommands})
	}
	r.Object(root, "a binding", fields)
	if b.EngineAt.Line != 0 && b.WorkspaceAt.Line == 0 {
		r.Warnf(b.EngineAt, `an engine is started only for a workspace; add "workspace", or run: mcp-companion link ID`)
	}
	b.Sandbox, b.sandboxErr = sandbox.Sandbox, sandbox.Err
	if b.Workspace != "" && b.Engine != config.NoEngine {
		b.Declared = withOwnedKey(b.Declared, b.Engine)
	} else if node := root.Get(config.SandboxKey); node != nil {
		r.Warnf(node.Span(), "this confines only a workspace's engine, and the file names none; to confine a declared server, move it into that entry")
	}
	b.Problems = r.Problems
	return b
}

func (b *Binding) readWorkspace(r *config.Reader) config.Read {
	return func(key string, node *jsonc.Node) {
		b.WorkspaceAt = node.Span()
		id, ok := idOf(node)
		if !ok {
			r.Errorf(b.WorkspaceAt, "%q must be an id, as a string or a number", key)
		} else if err := checkID(id); err != nil {
			r.Errorf(b.WorkspaceAt, "%v", err)
		} else {
			b.Workspace = id
		}
	}
}

func (b *Binding) readEngine(r *config.Reader) config.Read {
	return func(key string, node *jsonc.Node) {
		b.EngineAt = node.Span()
		if !node.Is(jsonc.String) {
			r.Errorf(b.EngineAt, `%q must be the name of an engine, not %s; define engines under "engines" in your config.json`, key, node.Kind)
		} else if name, err := config.EngineName(node.Text()); err != nil {
			r.Errorf(b.EngineAt, "%v", err)
		} else {
			b.Engine = name
		}
	}
}

func (b *Binding) readRules(r *config.Reader) config.Read {
	return func(key string, node *jsonc.Node) {
		r.Rules(&b.Rules)(key, node)
		b.Rules = slices.DeleteFunc(b.Rules, func(rule api.Rule) bool {
			if rule.Action == api.Allow {
				r.Errorf(rule.At, "a project's rules can only deny or ask; remove this rule, and allow the tool in your config.json or with: mcp-companion allow INSTANCE TOOL")
			}
			return rule.Action == api.Allow
		})
	}
}

var (
	// An id becomes an argument and a folder's name, so it can be neither an option nor a path.
	validID     = lazyregexp.New(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	wholeNumber = lazyregexp.New(`^(\d+)\.0+$`)
)

// idOf returns a string or a number as text, with all its digits.
func idOf(node *jsonc.Node) (string, bool) {
	if node.Is(jsonc.Number) {
		return wholeNumber().ReplaceAllString(node.Text(), "$1"), true
	}
	return node.Text(), node.Is(jsonc.String)
}

func checkID(id string) error {
	const maxLength = 128
	if len(id) > maxLength || !validID().MatchString(id) {
		return fmt.Errorf("%.70q is not a workspace id; use up to %d letters, digits, dots, _ and -, starting with a letter or digit", id, maxLength)
	}
	return nil
}
