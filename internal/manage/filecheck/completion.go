package filecheck

import (
	"context"
	"strings"
	"unicode/utf16"

	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
)

// Text that is being typed rarely parses, so the position is found on the line itself.
var (
	valueStart  = lazyregexp.New(`"(engine|workspace)"\s*:\s*("[^"]*|[\w.-]*)$`)
	valueRest   = lazyregexp.New(`^[^",}\r]*"|^[\w.-]*`)
	engineValue = lazyregexp.New(`"engine"\s*:\s*"([^"]+)"`)
)

// Completion is a string that can be the key or the value at the cursor.
type Completion struct {
	Value, Detail string
	// InString marks one that goes inside a string, and so gets no quotes.
	InString bool
}

// Complete offers engines, workspaces and the parts of a declared server in a binding, at a line and column that count
// from 1. It also returns the text that a completion replaces, with its quotes.
func (c Checker) Complete(ctx context.Context, doc Document, line, column int) ([]Completion, api.Span) {
	lines := strings.Split(string(doc.Text), "\n")
	if !isBinding(doc.Path) || line > len(lines) {
		return nil, api.Span{}
	}
	units := utf16.Encode([]rune(lines[line-1]))
	at := min(column-1, len(units))
	before, after := string(utf16.Decode(units[:at])), string(utf16.Decode(units[at:]))
	replaced := func(typed, rest string) api.Span {
		return api.Span{Line: line, Column: at + 1 - utf16Length(typed), EndLine: line, EndColumn: at + 1 + utf16Length(rest)}
	}
	if cursor, ok := jsonc.CursorAfter(strings.Join(append(lines[:line-1], before), "\n")); ok && len(cursor.Path) > 0 && cursor.Path[0] == workspace.DeclaredKey {
		completions, typed, rest := c.completeDeclared(doc, cursor, after)
		return completions, replaced(typed, rest)
	}
	switch typed := valueStart().FindStringSubmatch(before); {
	case typed == nil:
		return nil, api.Span{}
	case typed[1] == "engine":
		return c.engines(ctx), replaced(typed[2], valueRest().FindString(after))
	default:
		return c.workspaces(ctx, doc.Text), replaced(typed[2], valueRest().FindString(after))
	}
}

func utf16Length(text string) int { return len(utf16.Encode([]rune(text))) }

func (c Checker) engines(ctx context.Context) (completions []Completion) {
	list, _ := c.Project.Engines(ctx)
	for _, engine := range list.Engines {
		if !engine.Installed {
			engine.Description += " (not installed)"
		}
		completions = append(completions, Completion{Value: engine.Name, Detail: strings.TrimSpace(engine.Description)})
	}
	return completions
}

// workspaces is empty if the engine cannot list them: an id can still be typed.
func (c Checker) workspaces(ctx context.Context, binding []byte) (completions []Completion) {
	params := api.EngineParams{Engine: workspace.DefaultEngine}
	if named := engineValue().FindSubmatch(binding); named != nil {
		params.Engine = string(named[1])
	}
	ctx, cancel := context.WithTimeout(ctx, workspace.DeclaredWait)
	defer cancel()
	list, _ := c.Project.Workspaces(ctx, params)
	for _, known := range list.Workspaces {
		completions = append(completions, Completion{Value: known.ID, Detail: known.Name})
	}
	return completions
}
