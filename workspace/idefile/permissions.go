package idefile

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mcp-companion/internal/environ"
	"mcp-companion/internal/jsonc"
	"mcp-companion/server/api"
)

// Permission is one of a client's own rules about a server, kept outside the server's entry.
type Permission struct {
	// Key is the server, as its entry calls it.
	Key string
	// Tool is a glob. Off is set instead where the rule switches the server off.
	Tool   string
	Off    bool
	Action api.Action
	// Text is the rule as it is written, and At is where.
	Text string
	At   api.Span
	// Project is set for a rule that holds in this project only.
	Project bool
}

// setting is a group of files in which a client keeps such rules, with the places inside them.
type setting struct {
	files  []location
	places []rulePlace
}

type rulePlace struct {
	// path is dotted. In it, * is every key, and $root the path of the project.
	path string
	// action holds for each item of a list. In an object, each key's value says what holds.
	action api.Action
	// prefixes start a rule about a tool, with %s for the server. With none, the place names servers to switch off.
	prefixes []string
	// only is set for a list of the servers that stay on.
	only bool
}

func lists(parent string, prefixes ...string) []rulePlace {
	var places []rulePlace
	for _, action := range []api.Action{api.Allow, api.Ask, api.Deny} {
		places = append(places, rulePlace{path: parent + "." + string(action), action: action, prefixes: prefixes})
	}
	return places
}

var (
	claudeSettings = []setting{
		{
			files: []location{
				{in: variable("CLAUDE_CONFIG_DIR", below(home, ".claude")), path: "settings.json"},
				{path: ".claude/settings.json"}, {path: ".claude/settings.local.json"},
			},
			places: append(lists("permissions", "mcp__%s__"), rulePlace{path: "disabledMcpjsonServers", action: api.Deny}),
		},
		{
			files: []location{{in: claudeState, path: ".claude.json"}},
			places: []rulePlace{
				{path: "projects.$root.disabledMcpServers", action: api.Deny},
				{path: "projects.$root.disabledMcpjsonServers", action: api.Deny},
				{path: "projects.$root.allowedTools", action: api.Allow, prefixes: []string{"mcp__%s__"}},
			},
		},
	}
	cursorSettings = []setting{{
		files: []location{
			{in: home, path: ".cursor/permissions.json"}, {in: home, path: ".cursor/cli-config.json"},
			{path: ".cursor/permissions.json"}, {path: ".cursor/cli.json"},
		},
		places: append(lists("permissions", "Mcp(%s:"), rulePlace{path: "mcpAllowlist", action: api.Allow, prefixes: []string{"%s:"}}),
	}}
	zedSettings = []setting{{
		files:  []location{{in: zedHome, path: "settings.json"}, {path: ".zed/settings.json"}},
		places: []rulePlace{{path: "agent.tool_permissions.tools", prefixes: []string{"mcp:%s:"}}},
	}}
	geminiSettings = []setting{
		{
			files: []location{{in: geminiHome, path: ".gemini/settings.json"}, {path: ".gemini/settings.json"}},
			places: []rulePlace{
				{path: "tools.allowed", action: api.Allow, prefixes: []string{"mcp_%s_", "%s__"}},
				{path: "tools.exclude", action: api.Deny, prefixes: []string{"mcp_%s_", "%s__"}},
				{path: "mcp.excluded", action: api.Deny},
				{path: "mcp.allowed", only: true},
			},
		},
		{files: []location{{in: geminiHome, path: ".gemini/mcp-server-enablement.json"}}, places: []rulePlace{{}}},
	}
	opencodeSettings = []setting{{
		files: opencodeFiles,
		places: []rulePlace{
			{path: "tools", prefixes: []string{"%s_"}}, {path: "permission", prefixes: []string{"%s_"}},
			{path: "agent.*.tools", prefixes: []string{"%s_"}}, {path: "agent.*.permission", prefixes: []string{"%s_"}},
		},
	}}
)

// Permissions returns the client's rules about the servers with those keys, in the user's settings and the project's.
// The problems are settings that cannot be read, and whose rules are therefore unknown.
func (c *Client) Permissions(root string, env environ.Env, keys []string) (found []Permission, problems []error) {
	for _, s := range c.settings {
		for _, l := range s.files {
			for _, file := range l.paths(root, env) {
				data, _, err := readIfPresent(file)
				var doc *jsonc.Document
				if err == nil {
					doc, err = jsonc.Parse(file, data)
				}
				if err != nil {
					problems = append(problems, err)
					continue
				}
				for _, place := range s.places {
					for _, p := range place.read(doc.Root, root, keys) {
						p.Project = l.in == nil || strings.Contains(place.path, "$root")
						found = append(found, p)
					}
				}
			}
		}
	}
	return found, problems
}

func (p rulePlace) read(top *jsonc.Node, root string, keys []string) []Permission {
	var found []Permission
	add := func(text string, at api.Span, action api.Action) {
		for _, key := range keys {
			if len(p.prefixes) == 0 && action == api.Deny && strings.EqualFold(text, key) {
				found = append(found, Permission{Key: key, Off: true, Action: action, Text: text, At: at})
			} else if tool, ok := p.tool(text, key); ok {
				found = append(found, Permission{Key: key, Tool: tool, Action: action, Text: text, At: at})
			}
		}
	}
	for _, node := range p.nodes(top, root) {
		items := node.Items()
		if p.only {
			for _, key := range keys {
				if node.Is(jsonc.Array) && !slices.ContainsFunc(items, func(item *jsonc.Node) bool { return strings.EqualFold(item.Text(), key) }) {
					found = append(found, Permission{Key: key, Off: true, Action: api.Deny, Text: p.path, At: node.Span()})
				}
			}
			continue
		}
		for _, item := range items {
			add(item.Text(), item.Span(), p.action)
		}
		for _, member := range node.Members() {
			action := actionOf(member.Value)
			if action == api.Deny && strings.Contains(p.path, "*") {
				action = api.Ask // it binds one of the client's agents, which the gate cannot tell apart
			}
			add(member.Key, member.KeySpan, action)
		}
	}
	return found
}

func (p rulePlace) nodes(top *jsonc.Node, root string) []*jsonc.Node {
	nodes := []*jsonc.Node{top}
	for _, key := range strings.FieldsFunc(p.path, func(r rune) bool { return r == '.' }) {
		var next []*jsonc.Node
		for _, node := range nodes {
			if key != "*" && key != "$root" {
				next = append(next, node.Get(key))
				continue
			}
			for _, member := range node.Members() {
				if key == "*" || filepath.Clean(member.Key) == root {
					next = append(next, member.Value)
				}
			}
		}
		nodes = next
	}
	return nodes
}

// tool returns the tools of one server that a rule is about.
func (p rulePlace) tool(text, key string) (string, bool) {
	for _, form := range p.prefixes {
		for _, server := range []string{key, unsafeInName.ReplaceAllString(key, "_")} {
			prefix := strings.Replace(form, "%s", server, 1)
			if tool, ok := strings.CutPrefix(text, prefix); ok && tool != "" {
				return strings.TrimRight(strings.Split(tool, "(")[0], ")"), true
			}
			// "mcp__github" and "git*" take in the whole server. A glob that takes in the companion goes on matching.
			whole := text == strings.TrimRight(prefix, "_:") && form[0] != '%'
			matches, _ := path.Match(text, prefix)
			staysTrue, _ := path.Match(text, strings.Replace(form, "%s", CompanionKey, 1))
			if whole || matches && !staysTrue {
				return "*", true
			}
		}
	}
	return "", false
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

func actionOf(value *jsonc.Node) api.Action {
	for _, key := range []string{"default", "enabled", "*"} {
		if inner := value.Get(key); inner != nil {
			value = inner
		}
	}
	switch value.Text() {
	case "false", "deny":
		return api.Deny
	case "true", "allow":
		return api.Allow
	}
	return api.Ask
}
