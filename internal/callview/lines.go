package callview

import (
	"iter"
	"strings"
	"unicode/utf8"

	"mcp-companion/internal/text/printable"
	"mcp-companion/server/api"
)

// pieceLength is how many characters of a long line one ViewLine holds.
const pieceLength = 1000

// lines yields whole lines, not yet escaped.
type lines iter.Seq[api.ViewLine]

// budget is how much a page may still take.
type budget struct{ lines, bytes int }

// page returns the pieces after the first from, as far as the budget goes, and counts the rest.
func (all lines) page(from int, left *budget) api.LinePage {
	page := api.LinePage{Lines: []api.ViewLine{}}
	var omitted api.Omitted
	for line := range all {
		for rest := line.Text; ; line.Continues = true {
			if from == 0 && (left.lines <= 0 || left.bytes <= 0) {
				if line.Kind != api.LineNote {
					omitted.Lines++
					omitted.Characters += utf8.RuneCountInString(rest)
				}
				break
			}
			line.Text, rest = splitAfter(rest, pieceLength)
			if from > 0 {
				from--
			} else {
				line.Text = escapeKeepingTabs(line.Text)
				page.Lines = append(page.Lines, line)
				left.lines, left.bytes = left.lines-1, left.bytes-len(line.Text)
			}
			if rest == "" {
				break
			}
		}
	}
	if omitted.Lines > 0 {
		page.Omitted = &omitted
	}
	return page
}

func textLines(text string) lines {
	return func(yield func(api.ViewLine) bool) {
		number := 0
		for line := range strings.Lines(text) {
			if number++; !yield(api.ViewLine{Text: strings.TrimSuffix(line, "\n"), New: number}) {
				return
			}
		}
	}
}

// withoutCR turns CRLF into LF if every line ends so. A stray carriage return stays, and is shown escaped.
func withoutCR(text string) (_ string, wasCRLF bool) {
	if ends := strings.Count(text, "\r\n"); ends == 0 || ends != strings.Count(text, "\n") {
		return text, false
	}
	return strings.ReplaceAll(text, "\r\n", "\n"), true
}

func splitAfter(text string, characters int) (head, tail string) {
	if len(text) > characters {
		for at := range text {
			if characters--; characters < 0 {
				return text[:at], text[at:]
			}
		}
	}
	return text, ""
}

func escapeKeepingTabs(text string) string {
	columns := strings.Split(text, "\t")
	for i, column := range columns {
		columns[i] = printable.Escape(column)
	}
	return strings.Join(columns, "\t")
}

// These limit the server's own words.
const (
	maxTitle       = 80
	maxDescription = 300
)

// label makes one short line of a title or a description.
func label(text string, limit int) string {
	head, tail := splitAfter(strings.TrimSpace(text), limit)
	head = printable.Escape(strings.Join(strings.Fields(head), " "))
	if tail != "" {
		head += "…"
	}
	return head
}

func sentences(all ...string) string {
	var text string
	for _, sentence := range all {
		text = strings.TrimSpace(text + " " + sentence)
	}
	return text
}
