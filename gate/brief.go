package gate

import (
	"cmp"
	"strings"

	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/server/api"
)

// What a form shows in a terminal of 80 columns.
const (
	briefLines = 4
	briefWidth = 74
)

// briefLine matches as much as fits a line, up to a space or a comma if there is one.
var briefLine = lazyregexp.New(`.{1,74}$|.{0,73}[ ,]|.{74}`)

// Brief is the message of NewPrompt in four short lines, for an agent that cuts off the rest. It spends them on the
// arguments, since the user knows the agent and the project.
func Brief(call Call, verdict api.Verdict, number int) string {
	head := call.Tool + " on " + call.displayName()
	if call.Workspace != "" {
		head += " in workspace " + call.Workspace
	}
	lines := []string{truncate(escapeForEditor(head), briefWidth)}
	switch {
	case call.Changed:
		lines = append(lines, truncate("The tool has changed. To review: "+promptCommand("accept", "--", call.Instance), briefWidth))
	case verdict.By == api.ByRule && verdict.Rule != nil:
		lines = append(lines, truncate("A rule asks: "+escapeForEditor(cmp.Or(verdict.Rule.Reason, location(verdict.Rule.At))), briefWidth))
	}

	room := briefLines - len(lines)
	arguments, complete := summarize(&call, room*briefWidth)
	if shown := briefLine().FindAllString(arguments, -1); complete && len(shown) <= room {
		return strings.Join(append(lines, shown...), "\n")
	}
	room--
	var shown []string
	for budget := room * briefWidth; shown == nil || len(shown) > room && budget >= briefWidth/2; budget -= briefWidth / 8 {
		arguments, _ = summarize(&call, budget)
		shown = briefLine().FindAllString(cmp.Or(arguments, "…"), -1)
	}
	lines = append(lines, shown[:min(len(shown), room)]...)
	return strings.Join(append(lines, shortenedHint(number)), "\n")
}
