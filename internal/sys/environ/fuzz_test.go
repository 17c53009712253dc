package environ

import (
	"slices"
	"testing"
)

// Consent and doctor go by SecretNames, so Expand must read no other secret.
func FuzzSecretNames(f *testing.F) {
	f.Add("a${secret:b}${env:U:-${secret:c.d}}${secret:${env:T}}")
	f.Fuzz(func(t *testing.T, text string) {
		variables := sample
		variables.Secret = func(name string) (string, error) {
			if !HasSecret(text) || !slices.Contains(SecretNames(text), name) {
				t.Errorf("it reads %q, and names %q", name, SecretNames(text))
			}
			return "${secret:inside-a-value}", nil
		}
		_, _ = Expand(text, variables)
	})
}
