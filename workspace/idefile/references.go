package idefile

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/server/api"
)

var (
	// foreignReference matches how password managers, templates and shells refer to a value.
	foreignReference = lazyregexp.New(`(?i)^(?:bearer |basic |token )?(?:` +
		`(?:op|bws?|pass|vault|keychain|keyring|keeper|doppler|infisical|secrets?|ref\+\w+)://\S.*|` +
		`\$\{(?:cmd|exec|sh|op|bw|pass|vault|keychain|keyring|secrets|ssm|1password)[:.][^{}]+\}|` +
		`\$?\{\{[^{}]+\}\}|\$\([a-z/~][^()]*\))$`)
	// resolvesReferences matches the wrappers that replace such a value before they start the server.
	resolvesReferences = lazyregexp.New(`(?:^|[\s/\\])(?:op|bws|vals|ksm|pass-cli|doppler|infisical|vault)(?:\.exe)?\s.*\b(?:run|exec)\b`)
	secretReference    = lazyregexp.New(`\$\{secret:[^}"]*`)
)

// ForeignReferenceAdvice follows the name of a value for which IsForeignReference is true.
const ForeignReferenceAdvice = "refers to a secret in a syntax that nothing resolves, so the server gets that very text; " +
	`in an instance, write ${secret:NAME}, and put the command that prints the secret under "secrets" in config.json`

// IsForeignReference reports whether a value is a reference, such as op://vault/item, that the server would get as it
// is written. words are the command and the arguments that start the server.
func IsForeignReference(value string, words []string) bool {
	return foreignReference().MatchString(value) && !resolvesReferences().MatchString(strings.Join(words, " "))
}

// noteForeignReferences runs once the launch is read, since its program may be one that resolves them.
func (r *reader) noteForeignReferences() {
	words := append([]string{r.spec.Command}, r.spec.Args...)
	for _, found := range r.foreign {
		if IsForeignReference(found.value, words) {
			r.Notes = append(r.Notes, note(api.NoteSpelling, api.SeverityWarning, found.node.Span(), "%s %s", found.what, ForeignReferenceAdvice))
		}
	}
}

// foreignValue is a value that matches foreignReference.
type foreignValue struct {
	node        *jsonc.Node
	what, value string
}

var errAssembledSecret = errors.New("a file that it reads, or a folder's name, brings in a ${secret:NAME} reference; " +
	"only the entry itself may have one, so take it out there")

// checkSecretReferences refuses a reference to a secret that the user has not written, in the entry or as an answer.
func (s *spec) checkSecretReferences(patch api.Patch, answers map[string]string) error {
	written := slices.Clone(s.secretReferences)
	for _, answer := range answers {
		written = append(written, secretReference().FindAllString(answer, -1)...)
	}
	patch.Description = nil
	text, _ := json.Marshal(patch) // its raw values are valid
	for _, found := range secretReference().FindAllString(string(text), -1) {
		if !slices.Contains(written, found) {
			return errAssembledSecret
		}
	}
	return nil
}
