package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcp-companion/internal/text/advice"
	"mcp-companion/internal/text/english"
	"mcp-companion/internal/text/printable"
	"mcp-companion/internal/text/toolname"
	"mcp-companion/server/api"
)

// maxNamedTools keeps the finding about a large server readable.
const maxNamedTools = 10

func firstNames(names []string) string {
	list := strings.Join(names[:min(len(names), maxNamedTools)], ", ")
	if len(names) > maxNamedTools {
		list += ", …"
	}
	return list
}

// checkChangedTools explains why tools that used to run unasked now ask.
func (d *Doctor) checkChangedTools() {
	changed, allowed := map[string][]string{}, map[string][]string{}
	for _, tool := range d.Importer.Tools {
		if tool.Changed {
			name := printable.Escape(toolname.Own(tool.Tool))
			changed[tool.Instance] = append(changed[tool.Instance], name)
			if tool.Verdict == api.Allow {
				allowed[tool.Instance] = append(allowed[tool.Instance], name)
			}
		}
	}
	for _, server := range slices.Sorted(maps.Keys(changed)) {
		names, effect := changed[server], "A changed tool counts as a write and loses its grant, so it begins to ask"
		if unasked := allowed[server]; len(unasked) > 0 {
			effect = "A grant, a rule or the mode still allows " + firstNames(unasked) + " without a question"
		}
		d.report(instanceCheck, api.SeverityWarning,
			fmt.Sprintf("%s has changed the definition of %s (%s), as an upgrade does. %s", server, english.Count(len(names), "tool"), firstNames(names), effect),
			"run %s to see the difference and accept it", advice.Command("accept", "--", server))
	}
}
