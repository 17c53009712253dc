package doctor

import (
	"context"
	"fmt"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/advice"
	"mcp-companion/internal/text/english"
	"mcp-companion/internal/text/printable"
	"mcp-companion/internal/text/toolname"
	"mcp-companion/internal/toolschema"
	"mcp-companion/server/api"
)

const fixOfServer = "upgrade the server, or tell its authors"

// definitionProblem is one thing that is wrong with some tools of a server.
type definitionProblem struct {
	server, severity string
	// message follows the names of the tools.
	message, fix string
}

// checkDefinitions reports each problem once for a server, since its tools often share one.
func (d *Doctor) checkDefinitions() {
	var problems []definitionProblem
	names := map[definitionProblem][]string{}
	for _, tool := range d.Importer.Tools {
		for _, problem := range definitionProblems(tool) {
			if names[problem] == nil {
				problems = append(problems, problem)
			}
			names[problem] = append(names[problem], printable.Escape(toolname.Own(tool.Tool)))
		}
	}
	for _, p := range problems {
		d.report(instanceCheck, p.severity, fmt.Sprintf("%s has %s (%s) %s", p.server, english.Count(len(names[p]), "tool"), firstNames(names[p]), p.message), "%s", p.fix)
	}
}

func definitionProblems(tool api.Tool) []definitionProblem {
	// What the older era takes, the modern one takes too.
	changes, err := toolschema.Changes(tool.Tool, mcpwire.Legacy)
	if err != nil {
		return []definitionProblem{{tool.Instance, api.SeverityWarning, "that no agent is given: " + err.Error(), fixOfServer}}
	}
	var problems []definitionProblem
	for _, change := range changes {
		problems = append(problems, definitionProblem{tool.Instance, api.SeverityInfo, "repaired for the agents that need it: " + change, "nothing needs doing"})
	}
	if keyword := toolschema.TopLevelCombinator(tool.Tool); keyword != "" {
		problems = append(problems, definitionProblem{tool.Instance, api.SeverityWarning,
			fmt.Sprintf("with %s at the top of inputSchema, for which some model providers refuse the whole request", keyword),
			"if an agent fails, hide each with " + advice.Command("deny", "--hidden", "--", tool.Instance, "TOOL").Words})
	}
	return problems
}

// checkNoTools tells a server that has no tools from one whose tools nobody asks for.
func (d *Doctor) checkNoTools(ctx context.Context, name string) {
	if d.Project.HasUndeclaredTools(ctx, name) {
		d.report(instanceCheck, api.SeverityWarning, name+` has tools but does not declare the "tools" capability, so no agent is given them`,
			fixOfServer)
	} else {
		d.pass(instanceCheck, "%s lists 0 tools", name)
	}
}
