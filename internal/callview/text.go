package callview

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"mcp-companion/gate"
	"mcp-companion/internal/text/english"
	"mcp-companion/internal/text/printable"
	"mcp-companion/internal/text/shell"
	"mcp-companion/server/api"
)

// ID is what the approve and reject commands take.
func ID(call api.Pending) string { return cmp.Or(call.Retry, strconv.Itoa(call.ID)) }

// ToolName names a call's tool and its instance.
func ToolName(call api.Pending) string {
	if isConnection(call) {
		return printable.Escape("the connection of " + call.Instance + " to " + call.Question.Connection)
	}
	if call.Instance == "" {
		return printable.Escape(call.Tool)
	}
	return printable.Escape(call.Tool + " on " + call.Instance)
}

func isConnection(call api.Pending) bool {
	return call.Question != nil && call.Question.Connection != ""
}

// Describe words a pending call: who asks, where and why, and then its arguments.
func Describe(call api.Pending, view api.CallView) string {
	place := call.Project
	switch {
	case call.WorkspaceName != "" && call.WorkspaceName != call.Workspace:
		place += fmt.Sprintf(", workspace %s (%s)", call.WorkspaceName, call.Workspace)
	case call.Workspace != "":
		place += ", workspace " + call.Workspace
	}
	if isConnection(call) {
		return printable.EscapeLines(fmt.Sprintf("Connection %s: the server %s wants to connect to %s\nIn %s\n%s",
			ID(call), call.Instance, call.Question.Connection, printable.Escape(place), call.Question.Why))
	}
	head := []string{fmt.Sprintf("Call %s: %s wants to call %s", ID(call), cmp.Or(call.Client, "an agent"), ToolName(call)), "In " + place, call.Question.Why}
	if call.Question.Changed {
		accept := shell.Command("mcp-companion", "-C", call.Project, "accept", "--", call.Instance)
		head = append(head, gate.DescribeChange(call.Question.DiffersFromLock)+". To see how, and accept it: "+accept)
	}
	if reads := call.Question.ReadTools; len(reads) > 0 {
		head = append(head, "This server does not say which tools only read. By their names: "+strings.Join(reads, ", "))
	}
	if view.Description != "" {
		head = append(head, "The server says of the tool: "+view.Description)
	}
	for i, line := range head {
		head[i] = printable.Escape(line)
	}
	return strings.Join(append(head, Text(view)), "\n")
}

// marks start each line of a value, which keeps it from passing for one of ours.
var marks = map[api.LineKind]string{"": "|", api.LineAdded: "+", api.LineRemoved: "-", api.LineNote: "…"}

// Text draws the fields of a view for a terminal.
func Text(view api.CallView) string {
	if len(view.Fields) == 0 {
		return "  (no arguments)"
	}
	var text strings.Builder
	for _, f := range view.Fields {
		text.WriteString("\n  " + f.Name)
		if f.Title != "" {
			text.WriteString(" (" + f.Title + ")")
		}
		if text.WriteString(":"); f.Kind == api.FieldValue {
			text.WriteString(" " + f.Value)
		} else if f.Kind == api.FieldDiff {
			fmt.Fprintf(&text, " +%d -%d", f.Added, f.Removed)
		}
		for _, remark := range []string{f.Description, f.Note} {
			if remark != "" {
				text.WriteString("\n    # " + remark)
			}
		}
		for _, line := range f.Lines {
			if !line.Continues {
				text.WriteString("\n    " + marks[line.Kind] + " ")
			}
			text.WriteString(line.Text)
		}
		if f.Omitted != nil {
			fmt.Fprintf(&text, "\n    … (%s in %s not shown)", english.Count(f.Omitted.Characters, "character"), english.Count(f.Omitted.Lines, "line"))
		}
	}
	return text.String()[1:]
}
