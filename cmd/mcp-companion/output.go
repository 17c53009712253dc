package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"mcp-companion/internal/text/printable"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/server/api"
)

// checkedWriter remembers a failed write, so that a result that was cut short, as on a full disk, fails its command.
type checkedWriter struct {
	io.Writer
	err error
}

func (w *checkedWriter) Write(data []byte) (int, error) {
	n, err := w.Writer.Write(data)
	w.err = cmp.Or(w.err, err)
	return n, err
}

// printf writes a line of the result. Much of what is printed was written by a server or a repository, so nothing
// reaches the terminal unstripped.
func (a *app) printf(format string, args ...any) { writeLine(a.stdout, fmt.Sprintf(format, args...)) }

// warnf writes a line that is not part of the result.
func (a *app) warnf(format string, args ...any) { writeLine(a.stderr, fmt.Sprintf(format, args...)) }

func writeLine(w io.Writer, text string) {
	_, _ = io.WriteString(w, strings.TrimSuffix(printable.Strip(text), "\n")+"\n")
}

// printJSON indents a result. It keeps the order of keys and the digits of numbers.
func (a *app) printJSON(raw json.RawMessage) error {
	indented, err := rawjson.Indent(raw)
	if err != nil {
		return err
	}
	_, err = io.WriteString(a.stdout, printable.EscapeLines(string(indented))+"\n")
	return err
}

// printTable aligns rows, of which the first is usually the heading.
func (a *app) printTable(rows [][]string) {
	if len(rows) > 0 {
		a.printRows(rows, make([]int, len(rows[0])))
	}
}

// printRows widens the columns as far as the rows need.
func (a *app) printRows(rows [][]string, widths []int) {
	for _, row := range rows {
		for i := range row {
			row[i] = oneLine(row[i])
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	var table strings.Builder
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			if widths[i] > 0 {
				fmt.Fprintf(&line, "%-*s  ", widths[i], cell)
			}
		}
		table.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	_, _ = io.WriteString(a.stdout, table.String())
}

// printFields prints the name and value pairs that have a value.
func (a *app) printFields(pairs ...string) {
	var rows [][]string
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			rows = append(rows, []string{pairs[i] + ":", pairs[i+1]})
		}
	}
	a.printTable(rows)
}

// dots replaces api.Masked in tables, which are for people.
const dots = "••••••••"

func withDots(text string) string { return strings.ReplaceAll(text, api.Masked, dots) }

// oneLine formats text for a table cell or a question.
func oneLine(text string) string {
	return withDots(strings.Join(strings.Fields(printable.Strip(text)), " "))
}

// restoreMask lets a value that was copied from a table keep the stored secret, instead of replacing it with dots.
func restoreMask(text string) string { return strings.ReplaceAll(text, dots, api.Masked) }

// truncateCell cuts text down to a table's cell.
func truncateCell(text string) string {
	const limit = 72
	runes := []rune(oneLine(text))
	if len(runes) <= limit {
		return string(runes)
	}
	return string(runes[:limit-1]) + "…"
}

// when returns text if the condition holds.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
