package workspace

import (
	"strings"

	"mcp-companion/internal/text/printable"
)

// The most characters that a message takes from elsewhere.
const (
	maxNameLength  = 80
	maxCauseLength = 600
)

// sanitize makes text from a repository, a service or a program safe for a terminal and for an editor's notification: one
// line, nothing invisible, and no Markdown link, which VS Code would let run a command.
func sanitize(text string, limit int) string {
	text = strings.ReplaceAll(strings.Join(strings.Fields(printable.Strip(text)), " "), "](", "] (")
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

// lastLines returns the last lines of a program's output that are not blank.
func lastLines(output string) string {
	const limit, maxLineLength = 10, 300
	var lines []string
	for line := range strings.Lines(output) {
		// Keep the end of a very long line, which is where the cause is.
		if runes := []rune(line); len(runes) > maxLineLength {
			line = "…" + string(runes[len(runes)-maxLineLength+1:])
		}
		if line = sanitize(line, maxCauseLength); line != "" {
			lines = append(lines, "  "+line)
		}
	}
	return strings.Join(lines[max(0, len(lines)-limit):], "\n")
}

// sentence ends text with a full stop unless it already ends a sentence.
func sentence(text string) string {
	if strings.HasSuffix(text, ".") || strings.HasSuffix(text, "?") {
		return text
	}
	return text + "."
}
