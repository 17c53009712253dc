package toolschema

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"mcp-companion/internal/text/lazyregexp"
)

// isPattern reports whether JavaScript is sure to take a regular expression under its u flag, as Ajv compiles them. That
// dialect has lookarounds, which Go's lacks, and refuses much that others let pass: \_, [\w-.], (?i) and a lone brace.
// Backreferences count as unsure.
func isPattern(pattern string) bool {
	p := patternReader{rest: pattern}
	return p.alternatives(0) && p.rest == ""
}

type patternReader struct {
	rest       string
	groupNames []string
}

var (
	bounds         = lazyregexp.New(`^\{(\d{1,9})(?:,(\d{0,9}))?\}`)
	groupName      = lazyregexp.New(`^\?<([A-Za-z_$][\w$]*)>`)
	propertyEscape = lazyregexp.New(`^[pP]\{(?:(Script=|sc=)?(\w+))\}`)
	hexEscape      = lazyregexp.New(`^(?:x([[:xdigit:]]{2})|u([[:xdigit:]]{4})|u\{([[:xdigit:]]{1,6})\})`)
)

// accept skips the first of the prefixes that comes next, if any does.
func (p *patternReader) accept(prefixes ...string) bool {
	for _, prefix := range prefixes {
		if rest, ok := strings.CutPrefix(p.rest, prefix); ok {
			p.rest = rest
			return true
		}
	}
	return false
}

// match skips what an expression matches next, and returns its groups, or nil.
func (p *patternReader) match(expression *regexp.Regexp) []string {
	groups := expression.FindStringSubmatch(p.rest)
	if groups != nil {
		p.rest = p.rest[len(groups[0]):]
	}
	return groups
}

// next returns utf8.RuneError at the end.
func (p *patternReader) next() rune {
	r, size := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[size:]
	return r
}

// alternatives reads up to the end, or to a closing parenthesis.
func (p *patternReader) alternatives(depth int) bool {
	for p.rest != "" && p.rest[0] != ')' {
		switch {
		case p.accept("|", "^", "$", `\b`, `\B`):
		case p.accept("(?=", "(?!", "(?<=", "(?<!"):
			if !p.groupBody(depth) {
				return false
			}
		case !p.atom(depth) || !p.quantifier():
			return false
		}
	}
	return true
}

func (p *patternReader) groupBody(depth int) bool {
	return depth < maxDepth && p.alternatives(depth+1) && p.accept(")")
}

func (p *patternReader) atom(depth int) bool {
	switch r := p.next(); r {
	case '(':
		if name := p.match(groupName()); name == nil {
			p.accept("?:")
		} else if slices.Contains(p.groupNames, name[1]) {
			return false
		} else {
			p.groupNames = append(p.groupNames, name[1])
		}
		return p.groupBody(depth)
	case '[':
		return p.class()
	case '\\':
		_, ok := p.escape()
		return ok
	default:
		return !strings.ContainsRune("*+?{}]", r)
	}
}

// quantifier reads one if it is there.
func (p *patternReader) quantifier() bool {
	if strings.HasPrefix(p.rest, "{") {
		limits := p.match(bounds())
		if limits == nil {
			return false
		}
		least, _ := strconv.Atoi(limits[1])
		if most, err := strconv.Atoi(limits[2]); err == nil && most < least {
			return false
		}
	} else if !p.accept("*", "+", "?") {
		return true
	}
	p.accept("?")
	return true
}

// manyCharacters is what an escape such as \d stands for, which cannot be an end of a range.
const manyCharacters rune = -1

func (p *patternReader) class() bool {
	p.accept("^")
	for !p.accept("]") {
		low, ok := p.classAtom()
		if !ok {
			return false
		}
		if !strings.HasPrefix(p.rest, "-]") && p.accept("-") {
			// Two escaped surrogates are one character, which is not worked out here.
			if high, ok := p.classAtom(); !ok || low == manyCharacters || high < low || utf16.IsSurrogate(low) {
				return false
			}
		}
	}
	return true
}

func (p *patternReader) classAtom() (rune, bool) {
	switch {
	case p.rest == "":
		return 0, false
	case p.accept(`\-`):
		return '-', true
	case p.accept(`\b`):
		return '\b', true
	case p.accept(`\`):
		return p.escape()
	}
	return p.next(), true
}

var controlEscapes = map[rune]rune{'t': '\t', 'n': '\n', 'v': '\v', 'f': '\f', 'r': '\r'}

// escape reads what follows a backslash.
func (p *patternReader) escape() (rune, bool) {
	if p.accept("d", "D", "s", "S", "w", "W") {
		return manyCharacters, true
	}
	if property := p.match(propertyEscape()); property != nil {
		return manyCharacters, isUnicodeProperty(property[1] != "", property[2])
	}
	if digits := p.match(hexEscape()); digits != nil {
		code, _ := strconv.ParseInt(digits[1]+digits[2]+digits[3], 16, 32)
		return rune(code), code <= unicode.MaxRune
	}
	r := p.next()
	if r == '0' {
		return 0, p.rest == "" || p.rest[0] < '0' || p.rest[0] > '9'
	}
	if control, ok := controlEscapes[r]; ok {
		return control, true
	}
	return r, strings.ContainsRune(`^$\.*+?()[]{}|/`, r)
}

func isUnicodeProperty(isScript bool, name string) bool {
	if isScript {
		return unicode.Scripts[name] != nil
	}
	common := []string{"ASCII", "Alphabetic", "Emoji", "Emoji_Component", "Extended_Pictographic", "Letter", "Number", "White_Space"}
	return unicode.Categories[name] != nil || slices.Contains(common, name)
}
