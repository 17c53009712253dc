package idefile

import (
	"encoding/json"
	"maps"
	"slices"

	"mcp-companion/internal/config"
	"mcp-companion/internal/text/cmdline"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/shell"
	"mcp-companion/internal/text/textfile"
)

// CompanionKey is what a client calls the companion. It is short and has no underscore, since clients put it before
// each tool's name.
const CompanionKey = "companion"

// Launch is how a client starts the companion.
type Launch struct {
	Command string
	Env     map[string]string
	// Pass names the variables that instances read, for a client that passes on only those that an entry names.
	Pass []string
}

// StartsInstalled reports whether the entry starts the companion by its name or by one of the paths, with no variable
// that could give it another policy.
func (e *Entry) StartsInstalled(paths ...string) bool {
	return (e.spec.Command == "mcp-companion" || slices.Contains(paths, e.spec.Command)) && len(e.spec.Env) == 0
}

// Connect returns the change that writes the companion into the file, which has no edits if it is there already. An
// entry that Connects is brought up to date, and keeps whatever the user added to it.
func (f *File) Connect(launch Launch) (*Change, error) {
	key, args := CompanionKey, []string{"mcp"}
	if f.Client.folder != "" {
		args = append(args, "-C", f.Client.folder)
	}
	for _, e := range f.Entries {
		switch {
		case !slices.Equal(e.section, f.section()):
		case e.Connects():
			return f.update(e, launch)
		case e.Key == key && e.Companion && !e.spec.Enabled:
			return nil, problem(e.KeySpan, "the companion is disabled here; enable it, or first run `%s`", shell.Command("mcp-companion", "connect", f.Client.ID, "--undo"))
		case e.Key == key && !e.Tombstone:
			return nil, problem(e.KeySpan, "another server is called %q; rename it", key)
		}
	}
	return f.write(key, f.Client.entry(nil, args, launch))
}

func (f *File) update(e *Entry, launch Launch) (*Change, error) {
	existing := f.top.Find(e.section...).Get(e.Key)
	words := existing.Get("args").Items()
	if command := existing.Get("command").Items(); len(command) > 0 {
		words = command[1:]
	}
	var args []string
	for _, word := range words {
		args = append(args, word.Text())
	}
	if cmdline.ProgramName(e.spec.Command) != "mcp-companion" || len(args) != len(e.spec.Args) {
		return &Change{file: f}, nil // the user wrapped the command, so leave it alone
	}
	entry := f.Client.entry(existing, args, launch)
	if jsonc.Equal(existing.Raw(), entry) {
		return &Change{file: f}, nil
	}
	return f.write(e.Key, entry)
}

func (f *File) write(key string, entry json.RawMessage) (*Change, error) {
	edits, err := f.editor.SetEdits(append(slices.Clone(f.section()), key), entry)
	return &Change{file: f, edits: textfile.Merge(edits)}, config.AsProblem(err)
}

// entry writes a launch in the client's format, on top of an existing entry, which may be nil.
func (c *Client) entry(existing *jsonc.Node, args []string, launch Launch) json.RawMessage {
	entry, envKey := objectOf(existing), c.keysFor(fieldEnv)[0]
	if c.stdioType != "" {
		entry.set("type", jsonc.Quote(c.stdioType))
	}
	if c.commandList {
		entry.set("command", jsonList(append([]string{launch.Command}, args...)))
	} else {
		entry.set("command", jsonc.Quote(launch.Command))
		entry.set("args", jsonList(args))
	}
	env := objectOf(existing.Get(envKey))
	for _, name := range slices.Sorted(maps.Keys(launch.Env)) {
		env.set(name, jsonc.Quote(launch.Env[name]))
	}
	passed := existing.Get("env_vars").Items()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(launch.Pass))) {
		switch {
		case env.values[name] != nil:
		case c.passes == passesByEnv:
			env.set(name, jsonc.Quote(c.variables.format(name)))
		case c.passes == passesByEnvVars && !slices.ContainsFunc(passed, func(item *jsonc.Node) bool { return item.Text() == name }):
			entry.set("env_vars", appendToList(entry.values["env_vars"], name))
		}
	}
	if len(env.keys) > 0 {
		entry.set(envKey, env.json())
	}
	return entry.json()
}

// PassVariable returns what makes the client pass a variable on: a value at a path in the entry or, with item, in the
// list there. The path is nil if there is no such thing.
func (c *Client) PassVariable(name string) (path []string, value json.RawMessage, item bool) {
	switch c.passes {
	case passesByEnvVars:
		return []string{"env_vars"}, jsonc.Quote(name), true
	case passesByEnv:
		return []string{"env", name}, jsonc.Quote(c.variables.format(name)), false
	default:
		return nil, nil, false
	}
}

func appendToList(list json.RawMessage, item string) json.RawMessage {
	if len(list) <= len("[]") || list[0] != '[' {
		return jsonList([]string{item})
	}
	return slices.Concat(list[:len(list)-1], []byte(","), jsonc.Quote(item), []byte("]"))
}
