package environ

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"mcp-companion/internal/secret"
)

// Variables is what references resolve to.
type Variables struct {
	Env             Env
	WorkspaceFolder string
	// WorkspaceID is empty unless the project has a trusted binding.
	WorkspaceID string
	// Secret resolves ${secret:NAME}. Without it, such a reference is an error.
	Secret func(name string) (string, error)
}

// UnsetError reports a reference to a variable that is not set and has no default.
type UnsetError struct{ Name string }

func (e *UnsetError) Error() string {
	return fmt.Sprintf("the variable %s is not set; set it where the editor or agent starts, or write ${env:%s:-default}",
		e.Name, e.Name)
}

// Expand resolves ${env:NAME}, ${env:NAME:-default}, ${workspaceFolder}, ${workspaceId}, ${userHome} and ${secret:NAME}.
// A default stands in for an unset or empty variable and may hold references itself; a value is never expanded again.
// Any other ${…} stays as it is, since it may be meant for the server.
func Expand(text string, v Variables) (string, error) {
	var expanded strings.Builder
	for {
		before, reference, after := cutReference(text)
		if reference == "" {
			return expanded.String() + text, nil
		}
		value, err := v.resolve(reference)
		if err != nil {
			return "", err
		}
		expanded.WriteString(before)
		expanded.WriteString(value)
		text = after
	}
}

// References returns the references that Expand would resolve, as written: "${env:TOKEN}", "${userHome}".
func References(text string) []string {
	var references []string
	for {
		_, reference, after := cutReference(text)
		if reference == "" {
			return references
		}
		references, text = append(references, reference), after
	}
}

// VariableReference is one ${env:NAME} or ${env:NAME:-default}.
type VariableReference struct{ Name, Default string }

// VariableReferences returns those of the texts, also those inside a default.
func VariableReferences(texts ...string) (found []VariableReference) {
	for _, text := range texts {
		for _, reference := range References(text) {
			if body, ok := strings.CutPrefix(strings.TrimSuffix(reference, "}"), "${env:"); ok {
				name, fallback, _ := strings.Cut(body, ":-")
				found = append(append(found, VariableReference{name, fallback}), VariableReferences(fallback)...)
			}
		}
	}
	return found
}

// ConcealReferences registers with masker whatever is secret in the variables that text refers to, defaults included.
func (e Env) ConcealReferences(text string, masker *secret.Masker) {
	for _, reference := range VariableReferences(text) {
		masker.AddVariable(reference.Name, e.Get(reference.Name))
	}
}

func (v Variables) resolve(reference string) (string, error) {
	if strings.HasPrefix(reference, secretOpening) {
		return v.resolveSecret(reference)
	}
	body := reference[len("${") : len(reference)-len("}")]
	switch body {
	case "workspaceFolder":
		return required(v.WorkspaceFolder, "${workspaceFolder} needs a project; open a folder or pass -C DIR")
	case "workspaceId":
		return required(v.WorkspaceID,
			"${workspaceId} needs a trusted binding; run `mcp-companion link ID` or `mcp-companion trust` in the project")
	case "userHome":
		return required(v.Env.Home(), "${userHome} is unknown; set HOME (USERPROFILE on Windows)")
	}
	name, fallback, hasFallback := strings.Cut(strings.TrimPrefix(body, "env:"), ":-")
	value, set := v.Env.Lookup(name)
	switch {
	case hasFallback && value == "":
		return Expand(fallback, v)
	case !set:
		return "", &UnsetError{name}
	}
	return value, nil
}

func required(value, otherwise string) (string, error) {
	if value == "" {
		return "", errors.New(otherwise)
	}
	return value, nil
}

// cutReference slices text around its first reference, which is "" if there is none.
func cutReference(text string) (before, reference, after string) {
	for start := 0; ; start += len("${") {
		offset := strings.Index(text[start:], "${")
		if offset < 0 {
			return text, "", ""
		}
		start += offset
		if end := start + referenceLength(text[start:]); end > start {
			return text[:start], text[start:end], text[end:]
		}
	}
}

// maxNesting bounds the braces inside a default, and with them the work that a hostile value can cause.
const maxNesting = 16

// referenceLength measures the reference at the start of text, or returns 0.
func referenceLength(text string) int {
	for _, fixed := range []string{"${workspaceFolder}", "${workspaceId}", "${userHome}"} {
		if strings.HasPrefix(text, fixed) {
			return len(fixed)
		}
	}
	if strings.HasPrefix(text, secretOpening) {
		// One that is never closed is a reference all the same, so that it is not sent as a token.
		return cmp.Or(strings.IndexByte(text, '}')+1, len(text))
	}
	const opening = "${env:"
	if !strings.HasPrefix(text, opening) || strings.HasPrefix(text, opening+"}") || strings.HasPrefix(text, opening+":-") {
		return 0
	}
	for i, depth := len(opening), 1; i < len(text) && depth <= maxNesting; i++ {
		switch text[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}
