package idefile

import "mcp-companion/server/api"

// setting is a group of files in which a client keeps such rules, with the places inside them.
type setting struct {
	files  []location
	places []rulePlace
}

type rulePlace struct {
	// path is dotted. In it, * is every key, and $root every path of a project.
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
