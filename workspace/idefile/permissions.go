package idefile

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/config"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/textfile"
	"mcp-companion/internal/text/toolname"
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
	// Project is the folder in which the rule applies. It is empty if that is everywhere.
	Project string
}

// Permissions returns the client's rules about the servers with those keys, in the settings of the project at
// root or, if that is empty, of the user. The problems are settings that cannot be read, and whose rules are therefore unknown.
func (c *Client) Permissions(root string, env environ.Env, keys []string) (found []Permission, problems []error) {
	for _, s := range c.settings {
		for _, l := range s.files {
			if (l.in == nil) == (root == "") || len(s.lists) == 0 {
				continue
			}
			for _, file := range l.paths(root, env) {
				data, _, err := textfile.ReadIfPresent(file)
				var doc *jsonc.Document
				if err == nil {
					doc, err = jsonc.Parse(file, data)
				}
				if err != nil {
					problems = append(problems, config.AsProblem(err))
					continue
				}
				for _, list := range s.lists {
					for _, at := range list.nodes(doc.Root, root) {
						found = append(found, list.read(at, keys)...)
					}
				}
			}
		}
	}
	return found, problems
}

// SettingsFiles returns the files that may hold the client's permission rules, in the project at root or, if that is
// empty, of the user. They need not exist.
func (c *Client) SettingsFiles(root string, env environ.Env) []string {
	var files []string
	for _, s := range c.settings {
		for _, l := range s.files {
			if (l.in == nil) != (root == "") {
				files = append(files, l.paths(root, env)...)
			}
		}
	}
	return files
}

// projectNode is a value that applies in one project or, with none, everywhere.
type projectNode struct {
	*jsonc.Node
	project string
}

func (p ruleList) read(node projectNode, keys []string) []Permission {
	var found []Permission
	add := func(text string, at api.Span, action api.Action, key string) {
		tool, matches := p.tool(text, key)
		if off := p.only || len(p.prefixes) == 0 && action == api.Deny && namesServer(text, key); off || matches {
			found = append(found, Permission{Key: key, Tool: tool, Off: off, Action: action, Text: text, At: at, Project: node.project})
		}
	}
	items, members := node.Items(), node.Members()
	for _, key := range keys {
		if p.only {
			if node.Is(jsonc.Array) && !slices.ContainsFunc(items, func(item *jsonc.Node) bool { return namesServer(item.Text(), key) }) {
				add(p.path, node.Span(), api.Deny, key)
			}
			continue
		}
		for _, item := range items {
			add(item.Text(), item.Span(), p.action, key)
		}
		for _, member := range members {
			action := actionOf(member.Value)
			if action == api.Deny && strings.Contains(p.path, "*") {
				action = api.Ask // it applies to one of the client's agents, which the gate cannot tell apart
			}
			add(member.Key, member.KeySpan, action, key)
		}
	}
	return found
}

// namesServer reports whether an item of a list of servers names one. Qwen Code takes a glob there.
func namesServer(item, key string) bool {
	matches, _ := path.Match(item, key)
	return matches || strings.EqualFold(item, key)
}

func (p ruleList) nodes(top *jsonc.Node, root string) []projectNode {
	nodes := []projectNode{{top, root}}
	for key := range strings.FieldsFuncSeq(p.path, func(r rune) bool { return r == '.' }) {
		var next []projectNode
		for _, node := range nodes {
			if key != "*" && key != "$root" {
				next = append(next, projectNode{node.Get(key), node.project})
				continue
			}
			for _, member := range node.Members() {
				if key == "$root" {
					node.project = filepath.Clean(member.Key)
				}
				next = append(next, projectNode{member.Value, node.project})
			}
		}
		nodes = next
	}
	return nodes
}

// tool returns the tools of one server that a rule is about.
func (p ruleList) tool(text, key string) (string, bool) {
	for _, form := range p.prefixes {
		for _, server := range []string{key, toolname.Safe(key)} {
			prefix := strings.Replace(form, "%s", server, 1)
			if tool, ok := strings.CutPrefix(text, prefix); ok && tool != "" {
				return strings.TrimRight(strings.Split(tool, "(")[0], ")"), true
			}
			// "mcp__github" and "git*" match the whole server. A glob that also matches the companion keeps working.
			whole := text == strings.TrimRight(prefix, "_:") && form[0] != '%'
			matches, _ := path.Match(text, prefix)
			matchesCompanion, _ := path.Match(text, strings.Replace(form, "%s", CompanionKey, 1))
			if whole || matches && !matchesCompanion {
				return "*", true
			}
		}
	}
	return "", false
}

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
