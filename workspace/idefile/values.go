package idefile

import (
	"strings"

	"mcp-companion/internal/secret"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/server/api"
)

// placeholder matches what a server's docs put where a real value belongs.
var placeholder = lazyregexp.New(`(?i)<[a-z][\w .-]*(?:key|token|secret|password|id|url|path|name|host|here)>|^(?:bearer )?<[^<>]+>$|` +
	`\*{3,}|^(?:bearer )?\[?redacted\]?$|(?:^|[^a-z0-9])your[_ -][\w -]*(?:key|token|secret|password|id|url|here)\b|` +
	`^(?:insert|paste|enter|replace)[_ -][\w -]*here$|^(?:change|replace)[_-]?me$|^(?:\w+[_-])?(?:x{4,}|\.{3})$|^/(?:absolute/)?path/to/|` + api.Masked)

// checkNamed looks for a placeholder or a secret in the value of a variable or a header.
func (r *reader) checkNamed(node *jsonc.Node, name string) {
	if node != nil {
		r.checkValue(node, name, node.Text())
	}
}

func (r *reader) checkValue(node *jsonc.Node, name, value string) {
	found := secret.InText(value)
	if secret.IsName(name) && (secret.IsLiteral(value) || strings.Contains(value, ":-")) {
		found = []secret.Found{{End: len(value)}}
	}
	r.checkFound(node, name, value, found)
}

// checkText looks inside a URL or a path, and reports whether it found anything.
func (r *reader) checkText(node *jsonc.Node, what, text string) bool {
	count := len(r.Notes)
	r.checkFound(node, what, text, secret.InText(text))
	return len(r.Notes) > count
}

func (r *reader) checkFound(node *jsonc.Node, what, text string, found []secret.Found) {
	if foreignReference().MatchString(text) {
		r.foreign = append(r.foreign, foreignValue{node, what, text})
		return
	}
	if IsPlaceholder(text) {
		if r.client != exported {
			r.Notes = append(r.Notes, note(api.NotePlaceholder, api.SeverityWarning, node.Span(),
				"%s holds a placeholder; put the real value there", what))
		}
		return
	}
	for _, f := range found {
		if value := text[f.Start:f.End]; !r.isReference(value) && !isPath(value) {
			r.Notes = append(r.Notes, note(api.NoteSecret, api.SeverityWarning, node.Span(),
				"%s holds a secret in plain text; move the server into MCP Companion, which keeps it encrypted", what))
			return
		}
	}
}

// isReference reports whether a value only points at a secret, in any client's syntax.
func (r *reader) isReference(value string) bool {
	found := false
	rest := anyReference().ReplaceAllStringFunc(value, func(written string) string {
		ref := parseReference(written)
		if ref.syntax == 0 || ref.syntax == bareSyntax && r.client.variables&bareSyntax == 0 {
			return written
		}
		found = true
		return ref.fallback
	})
	// The rest may be a separator between references, or a scheme such as "Bearer " in front of one.
	return found && (!secret.IsLiteral(rest) || !secret.IsLiteral(strings.TrimRight(rest, ":/")+"${env:X}"))
}

// isPath distinguishes the path of a key file from a key.
func isPath(value string) bool {
	base := value[strings.LastIndexAny(value, `/\`)+1:]
	return base != value && strings.Contains(base, ".") && strings.ContainsAny(value[:1], "/~.$") || strings.Contains(value, "/.ssh/")
}

// IsPlaceholder reports whether a value is what a server's docs put where the real one belongs.
func IsPlaceholder(value string) bool { return placeholder().MatchString(value) }
