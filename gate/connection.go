package gate

import (
	"fmt"
	"strings"
)

// ConnectionPrompt is the question about a confined server's connection to target. Of the call it takes the instance and
// the place. The target is never shortened, since its end says whose it is.
func ConnectionPrompt(call Call, target string) string {
	place := promptPart(call.Root)
	if call.Workspace != "" {
		place = "workspace " + promptPart(call.Workspace)
	}
	return fmt.Sprintf("The server %s in %s wants to connect to %s.", promptPart(call.Instance), place, escapeForEditor(target))
}

// ConnectionBrief is ConnectionPrompt in the four short lines of Brief.
func ConnectionBrief(call Call, target string) string {
	lines := briefLine().FindAllString(escapeForEditor(target), -1)
	if room := briefLines - 1; len(lines) > room {
		lines = lines[len(lines)-room:]
		lines[0] = "…" + lines[0]
	}
	lines = append([]string{"The confined server " + truncate(escapeForEditor(call.Instance), briefWidth/3) + " wants to connect to"}, lines...)
	if len(lines) < briefLines {
		lines = append(lines, "Accept allows that while the server runs.")
	}
	return strings.Join(lines, "\n")
}
