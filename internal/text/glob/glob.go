// Package glob matches names against shell patterns. A name is not a path, so * crosses a slash.
package glob

import (
	"path"
	"strings"
)

const special = `*?[\`

// path.Match stops at a slash, and does not know the shell's way to negate a class.
var forPathMatch = strings.NewReplacer("/", "\x00", `\\`, `\\`, `\[`, `\[`, "[!", "[^")

// Pattern is a compiled glob. The zero Pattern matches every name.
type Pattern struct {
	text   string
	prefix string
	// general is what path.Match gets, for a pattern that is more than a name or a prefix.
	general string
	literal bool
}

// Compile reads *, ?, [classes] and \escapes; "" matches every name. A pattern always matches its own text, so a name
// needs no escaping. That is all that a malformed pattern matches, which is returned along with the error.
func Compile(text string) (Pattern, error) {
	first := strings.IndexAny(text, special)
	if first < 0 {
		return Pattern{text: text, prefix: text, literal: text != ""}, nil
	}
	if text[first:] == "*" {
		return Pattern{text: text, prefix: text[:first]}, nil
	}
	general := forPathMatch.Replace(text)
	if _, err := path.Match(general, ""); err != nil {
		return Pattern{text: text, prefix: text, literal: true}, err
	}
	return Pattern{text: text, prefix: text[:first], general: general}, nil
}

// Prefix returns the text that every matching name starts with.
func (p Pattern) Prefix() string { return p.prefix }

// Match reports whether the whole of name matches.
func (p Pattern) Match(name string) bool {
	switch {
	case name == p.text:
		return true
	case p.literal || !strings.HasPrefix(name, p.prefix):
		return false
	case p.general == "":
		return true
	}
	matched, _ := path.Match(p.general, strings.ReplaceAll(name, "/", "\x00"))
	return matched
}

var escaper = strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, `\`, `\\`)

// Escape returns a pattern that gives no character of name a special meaning.
func Escape(name string) string { return escaper.Replace(name) }
