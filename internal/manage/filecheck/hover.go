package filecheck

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"mcp-companion/internal/text/toolname"
	"mcp-companion/server/api"
	"mcp-companion/workspace/idefile"
)

// maxHoverTools keeps a hover to one screen.
const maxHoverTools = 30

// Hover describes the entry of a binding or a client's file at a line and column, which count from 1: its state in the
// companion and its tools. It returns "" where there is no entry.
func (c Checker) Hover(ctx context.Context, doc Document, line, column int) string {
	if isBinding(doc.Path) {
		return c.hoverDeclared(ctx, doc, line, column)
	}
	file := c.parseClientFile(doc)
	if file == nil {
		return ""
	}
	for _, entry := range file.Entries {
		if contains(entry.Span, line, column) {
			return c.describeEntry(ctx, file, entry)
		}
	}
	return ""
}

func contains(span api.Span, line, column int) bool {
	afterStart := line > span.Line || line == span.Line && column >= span.Column
	beforeEnd := line < span.EndLine || line == span.EndLine && column < span.EndColumn
	return afterStart && beforeEnd
}

func (c Checker) describeEntry(ctx context.Context, file *idefile.File, entry *idefile.Entry) string {
	preview := c.preview(file)[entry.KeySpan]
	var text string
	name := preview.Instance.Name
	switch overlay := c.Project.Overlay(); {
	case entry.Companion:
		return "This entry starts MCP Companion. " + overlay.Message
	case slices.Contains(c.ownedEntries(overlay, file), entry):
		name, text = overlay.Key, ownedKeyMessage(overlay, entry)+"\n\nThe workspace's engine is"
	case preview.Stored:
		text = "In MCP Companion as " + name + ":"
	case preview.Result == api.ImportAdded || preview.Result == api.ImportSame:
		return fmt.Sprintf("Not in MCP Companion: %s starts it, outside the gate. The quick fix %q imports it.", file.Client.Name, MoveTitle)
	default:
		return "Not in MCP Companion: " + preview.Reason
	}
	instance, err := c.Project.Instance(ctx, api.NameParams{Name: name})
	if err != nil || instance == nil {
		return text + " unknown."
	}
	text += " " + string(instance.State) + "."
	if instance.Detail != "" {
		text += " " + instance.Detail
	}
	return text + "\n\n" + describeTools(instance.ToolsCache)
}

func describeTools(definitions []json.RawMessage) string {
	if len(definitions) == 0 {
		return "It has listed no tools yet."
	}
	var names []string
	for _, definition := range definitions[:min(len(definitions), maxHoverTools)] {
		names = append(names, toolname.Own(definition))
	}
	if more := len(definitions) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return fmt.Sprintf("Tools (%d): %s", len(definitions), strings.Join(names, ", "))
}
