package callview

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"mcp-companion/internal/text/english"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/internal/text/printable"
	"mcp-companion/internal/text/rawjson"
)

// These are in characters. A value that is the only one may take the whole line.
const (
	maxSummary      = 160
	maxSummaryValue = 70
)

// part is what a summary says of one argument.
type part struct {
	text string
	// literal is set if it quotes the value, and complete if it quotes all of it.
	literal, complete bool
}

// Summary says in one short line what masked arguments are, and whether that is all of them. It is "" for none.
func Summary(arguments json.RawMessage) (text string, complete bool) {
	if arguments = bytes.TrimSpace(arguments); len(arguments) == 0 || string(arguments) == "null" {
		return "", true
	}
	members, err := rawjson.ParseObject(arguments)
	if err != nil {
		return "arguments that are not an object", false
	}
	more, limit := max(len(members)-maxFields, 0), maxSummaryValue
	if members = members[:len(members)-more]; len(members) == 1 {
		limit = maxSummary - maxSummaryValue/2
	}
	roles := rolesOf(members)
	var parts []part
	for _, member := range members {
		switch {
		case roles.isEdit() && member.Name == roles.after:
		case roles.isEdit() && member.Name == roles.before:
			before, after := lineCount(members.Text(roles.before)), lineCount(members.Text(roles.after))
			parts = append(parts, part{text: fmt.Sprintf("replaces %s with %d", english.Count(before, "line"), after)})
		default:
			p := summarize(member.Value, limit, member.Name == roles.path)
			name, cut := shorten(memberPath("", firstOf(member.Name, maxName)), maxSummaryValue/2, false)
			p.text, p.complete = name+": "+p.text, p.complete && !cut
			parts = append(parts, p)
		}
	}
	rank := func(p part) int {
		if p.literal {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(rank(a), rank(b)) })
	return joinParts(parts, more)
}

func joinParts(parts []part, more int) (text string, complete bool) {
	var shown []string
	complete, room := true, maxSummary
	for _, p := range parts {
		if length := utf8.RuneCountInString(p.text); length <= room {
			shown, room, complete = append(shown, p.text), room-length-len(", "), complete && p.complete
		} else {
			more++
		}
	}
	if more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(shown, ", "), complete && more == 0
}

var nextArgument = lazyregexp.New(`,.*:`)

// hasUnclearEnd reports whether part of a string would pass for another argument, or the next arguments for part of it.
func hasUnclearEnd(text string) bool {
	return nextArgument().MatchString(text) || strings.Count(text, `"`)%2 == 1 || strings.Count(text, "'")%2 == 1
}

func summarize(raw json.RawMessage, limit int, isPath bool) part {
	size := 0
	countElement := func([]byte, int, int) { size++ }
	switch text, isString := rawjson.Unquote(raw); {
	case isString && hasLines(text):
		return part{text: english.Count(lineCount(text), "line")}
	case isString && len(text) > 16*limit:
		return part{text: english.Count(utf8.RuneCountInString(text), "character")}
	case isString:
		shown := showString(text)
		if hasUnclearEnd(text) {
			shown = printable.Escape(string(rawjson.Quote(text)))
		}
		short, cut := shorten(shown, limit, isPath)
		return part{text: short, literal: true, complete: !cut}
	case raw[0] == '[':
		_ = rawjson.Each(raw, countElement)
		return part{text: english.Count(size, "item"), complete: size == 0}
	case raw[0] == '{':
		_ = rawjson.Each(raw, countElement)
		return part{text: english.Count(size, "field"), complete: size == 0}
	case len(raw) > limit:
		// The start of a number would read as a smaller one.
		return part{text: "a number of " + english.Count(len(raw), "character")}
	}
	return part{text: string(raw), literal: true, complete: true}
}

// shorten keeps the start of a text, or the end of a path.
func shorten(text string, limit int, isPath bool) (_ string, cut bool) {
	switch runes := []rune(text); {
	case len(runes) <= limit:
		return text, false
	case isPath:
		return "…" + string(runes[len(runes)-limit:]), true
	default:
		return string(runes[:limit]) + "…", true
	}
}

func firstOf(text string, characters int) string {
	head, _ := splitAfter(text, characters)
	return head
}

func lineCount(text string) int {
	if text == "" {
		return 0
	}
	return strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
}
