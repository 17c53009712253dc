// Package advice keeps track of the commands that a message suggests. A message can quote a server or a repository, so
// an editor makes its buttons from these commands, and never from the message's words.
package advice

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcp-companion/internal/text/shell"
)

// Text is a message, or a part of one.
type Text struct {
	Words string
	// Commands are those that the companion itself has put in Words, one a line.
	Commands string
}

func (t Text) String() string { return t.Words }

// Command suggests this program with those arguments. It prints in backquotes, quoted as by shell.Command.
func Command(args ...string) Text {
	return suggest(shell.Command(append([]string{"mcp-companion"}, args...)...))
}

// EditLaunch suggests giving an instance another command. Command would drop the "--", which edit needs here.
func EditLaunch(instance string) Text {
	return suggest(shell.Command("mcp-companion", "edit", instance) + " -- COMMAND ARG...")
}

func suggest(line string) Text { return Text{Words: "`" + line + "`", Commands: line} }

// Sprintf is fmt.Sprintf that keeps the commands of its arguments.
func Sprintf(format string, args ...any) Text {
	return Text{Words: fmt.Sprintf(format, args...), Commands: Commands(args...)}
}

// Errorf is fmt.Errorf that keeps the commands of its arguments.
func Errorf(format string, args ...any) error {
	return With(fmt.Errorf(format, args...), args...)
}

// With returns err as one that suggests the commands of parts.
func With(err error, parts ...any) error { return &wrapped{err, Commands(parts...)} }

// Error is an error that suggests commands, one a line.
type Error interface {
	error
	Commands() string
}

type wrapped struct {
	error
	commands string
}

func (w *wrapped) Unwrap() error    { return w.error }
func (w *wrapped) Commands() string { return w.commands }

// Commands returns the commands of each part that is a Text or wraps an Error, one a line. A string has none.
func Commands(parts ...any) string {
	var lines []string
	for _, part := range parts {
		switch part := part.(type) {
		case Text:
			lines = append(lines, part.Commands)
		case error:
			if suggesting, ok := errors.AsType[Error](part); ok {
				lines = append(lines, suggesting.Commands())
			}
		}
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}
