// Package shell builds the command lines that messages suggest, so that they are safe to paste.
package shell

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"mcp-companion/internal/text/printable"
)

// Command joins a program and its arguments into one line, quoted for the shells of this system.
//
// Operands that someone else chose go last, after the word "--", so that none can be taken for a flag. If none of them
// starts with a dash, the "--" is dropped and they move in front of the flags:
//
//	Command("mcp-companion", "allow", "-C", "/p", "--", "db", "query") // mcp-companion allow db query -C /p
//	Command("mcp-companion", "allow", "-C", "/p", "--", "db", "--all") // mcp-companion allow -C /p -- db --all
func Command(words ...string) string {
	quote := quotePOSIX
	if runtime.GOOS == "windows" {
		quote = quoteWindows
	}
	var quoted []string
	for _, word := range dropSeparator(words) {
		quoted = append(quoted, quote(word))
	}
	return strings.Join(quoted, " ")
}

func dropSeparator(words []string) []string {
	hasDash := func(word string) bool { return strings.HasPrefix(word, "-") }
	separator := slices.Index(words, "--")
	if separator < 0 {
		return words
	}
	operands := words[separator+1:]
	if len(operands) == 0 || slices.ContainsFunc(operands, hasDash) {
		return words
	}
	firstFlag := slices.IndexFunc(words, hasDash)
	return slices.Concat(words[:firstFlag], operands, words[firstFlag:separator])
}

func isPlain(word string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:"
	return word != "" && strings.Trim(word, plain) == ""
}

// needsEscape is true for what cannot be seen, and for the backquote, which ends a command inside a message.
func needsEscape(r rune) bool { return r == '`' || r == utf8.RuneError || !printable.IsVisible(r) }

func quotePOSIX(word string) string {
	if isPlain(word) {
		return word
	}
	if !strings.ContainsFunc(word, needsEscape) {
		// A backslash goes outside the quotes, because fish reads it as an escape inside them.
		return "'" + strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`).Replace(word) + "'"
	}
	// The text holds no quote, so a shell without $'…' still reads it as one harmless word.
	quoted := []byte("$'")
	for _, b := range []byte(word) {
		if b >= utf8.RuneSelf || b == '\'' || b == '\\' || needsEscape(rune(b)) {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(quoted) + "'"
}

// quoteWindows must be safe in PowerShell, cmd and Git Bash alike, which share no escape character. Where no quoting
// is safe in all three, the offending characters become U+FFFD: the command then fails, but runs nothing else.
func quoteWindows(word string) string {
	const (
		activeInDouble = "\"“”„$%!"
		// cmd does not know single quotes, so its operators stay active inside them.
		activeInSingle = "'‘’‚‛\"&|<>^%!"
	)
	// PowerShell splits -a.b and -a:b in two.
	if isPlain(word) && (word[0] != '-' || !strings.ContainsAny(word, ".:")) {
		return word
	}
	if strings.Contains(word, "$") && !strings.ContainsAny(word, activeInSingle) && !strings.ContainsFunc(word, needsEscape) {
		return "'" + word + "'"
	}
	word = strings.Map(func(r rune) rune {
		if needsEscape(r) || strings.ContainsRune(activeInDouble, r) {
			return utf8.RuneError
		}
		return r
	}, word)
	// A backslash at the end would escape the closing quote.
	trailing := word[len(strings.TrimRight(word, `\`)):]
	return `"` + word + trailing + `"`
}
