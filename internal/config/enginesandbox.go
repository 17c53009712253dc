package config

import (
	"strings"

	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/hostlist"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/spelling"
	"mcp-companion/server/api"
)

// SandboxKey is the key of a sandbox, in an engine, a binding and a declared server.
const SandboxKey = "sandbox"

// EngineSandbox is the sandbox that a file gives an engine. It is zero if there is none.
type EngineSandbox struct {
	*api.Sandbox
	// Err says why it cannot be used, so that the engine must not start.
	Err error
}

// EngineSandbox returns the field for the sandbox of object. Its errors are only warnings on r: an error would keep the
// file's last good version in force, and with it an engine that is not confined.
func (r *Reader) EngineSandbox(object *jsonc.Node, into *EngineSandbox) Field {
	var own Reader
	seen := false
	for _, member := range object.Members() {
		switch {
		case member.Key == SandboxKey && seen:
			own.Errorf(member.KeySpan, "%q is written twice; keep one", member.Key)
		case member.Key == SandboxKey:
			seen = true
			own.Sandbox(&into.Sandbox)(member.Key, member.Value)
		// sandboxEnabled is VS Code's word.
		case spelling.Nearest(member.Key, []string{SandboxKey}) != "" || strings.HasPrefix(strings.ToLower(member.Key), SandboxKey):
			own.Errorf(member.KeySpan, `%.70q confines nothing; write "sandbox": {}`, member.Key)
			into.Sandbox = new(api.Sandbox)
		}
	}
	into.Err = FirstError(own.Problems)
	for _, problem := range own.Problems {
		r.Warnf(problem.Span, "the engine will not start: %s", problem.Message)
	}
	return Field{Key: SandboxKey, Repeatable: true, Read: func(string, *jsonc.Node) {}}
}

// Sandbox reads a sandbox. It is not nil afterwards, whatever is wrong with it.
func (r *Reader) Sandbox(into **api.Sandbox) Read {
	return func(key string, node *jsonc.Node) {
		s := new(api.Sandbox)
		*into = s
		if !node.Is(jsonc.Object) {
			r.Errorf(node.Span(), `%q must be an object, not %s; write {} for the defaults, or remove the key for no sandbox`, key, node.Kind)
			return
		}
		r.StrictObject(node, "a sandbox", []Field{
			{Key: "read", Read: r.sandboxPaths(&s.Read)},
			{Key: "write", Read: r.sandboxPaths(&s.Write)},
			{Key: "hosts", Read: r.sandboxHosts(&s.Hosts)},
			{Key: "filesOnly", Read: r.Bool(&s.FilesOnly)},
		})
		if s.FilesOnly && len(s.Hosts) > 0 {
			r.Errorf(node.Get("hosts").Span(), `"filesOnly" leaves the network open, so "hosts" would limit nothing; remove one of them`)
		}
	}
}

func (r *Reader) sandboxPaths(into *[]string) Read {
	return func(key string, node *jsonc.Node) {
		r.List(into)(key, node)
		for _, item := range node.Items() {
			switch path := item.Text(); {
			case !item.Is(jsonc.String):
			case strings.TrimSpace(path) == "":
				r.Errorf(item.Span(), `a path of %q is blank; write "${workspaceFolder}" for the project's root`, key)
			case strings.Contains(path, "\x00"):
				r.Errorf(item.Span(), "a path cannot hold a NUL character; remove it")
			case environ.HasSecret(path) || environ.InputPattern().MatchString(path):
				r.Errorf(item.Span(), "the paths of a sandbox are shown and logged, so they cannot refer to a secret; write the path, or use ${env:NAME}")
			}
		}
	}
}

// sandboxHosts keeps each host in the spelling in which the registry stores it.
func (r *Reader) sandboxHosts(into *[]string) Read {
	return func(key string, node *jsonc.Node) {
		r.List(new([]string))(key, node)
		for _, item := range node.Items() {
			if host, err := hostlist.Parse(strings.TrimSpace(item.Text())); err == nil {
				*into = append(*into, host.String())
			} else if item.Is(jsonc.String) {
				r.Errorf(item.Span(), "%v", err)
			}
		}
	}
}
