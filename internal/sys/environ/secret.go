package environ

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcp-companion/internal/text/lazyregexp"
)

const secretOpening = "${secret:"

// SecretNameRule describes the names that IsSecretName accepts.
const SecretNameRule = "up to 64 letters, digits, ., _ and -, starting with a letter or digit"

var secretName = lazyregexp.New(`^[A-Za-z0-9][\w.-]{0,63}$`)

// IsSecretName reports whether ${secret:name} is a valid reference.
func IsSecretName(name string) bool { return secretName().MatchString(name) }

// HasSecret reports whether text refers to a secret, or tries to. Expand never lets such a reference through as text.
func HasSecret(text string) bool { return strings.Contains(text, secretOpening) }

// SecretNames returns the valid names of the secrets that the texts refer to, also in defaults: sorted, and each once.
func SecretNames(texts ...string) []string {
	var names []string
	for _, text := range texts {
		for _, rest := range strings.Split(text, secretOpening)[1:] {
			if name, _, closed := strings.Cut(rest, "}"); closed && IsSecretName(name) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ErrSecretNotAllowed is the error of ${secret:NAME} where Variables has no Secret.
var ErrSecretNotAllowed = errors.New("${secret:NAME} works only in an instance's args, env, url, headers and OAuth client secret; use ${env:NAME} here")

// resolveSecret takes the name as it is written. Were references in it resolved, a binding or a variable could choose the secret.
func (v Variables) resolveSecret(reference string) (string, error) {
	name, closed := strings.CutSuffix(strings.TrimPrefix(reference, secretOpening), "}")
	switch {
	case v.Secret == nil:
		return "", ErrSecretNotAllowed
	case !closed || !IsSecretName(name):
		// It is not quoted, since it may be the value itself.
		return "", fmt.Errorf("a reference to a secret is not valid; write ${secret:NAME}, where NAME is %s", SecretNameRule)
	}
	return v.Secret(name)
}
