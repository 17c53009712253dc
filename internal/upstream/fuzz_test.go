package upstream

import (
	"bytes"
	"testing"
)

func FuzzFindMessages(f *testing.F) {
	f.Add([]byte(`working...{"a":1} {{"jsonrpc":"2.0","id":1,"result":{}} sending: {"jsonrpc":"2.0","id":2,"result":`))
	f.Fuzz(func(t *testing.T, noise []byte) {
		rest := noise
		for _, found := range findMessages(noise) {
			_, after, inOrder := bytes.Cut(rest, append(bytes.Clone(found.before), found.message...))
			if rest = after; !inOrder || found.message[0] != '{' {
				t.Fatalf("%q after %q is not in the rest of the line", found.message, found.before)
			}
		}
		// Text with no brace can never hide a message.
		const message = `{"jsonrpc":"2.0","id":1,"result":{}}`
		text := bytes.ReplaceAll(noise, []byte("{"), nil)
		if found := findMessages(append(text, message...)); len(found) != 1 || string(found[0].message) != message {
			t.Errorf("after %q it found %q", text, found)
		}
	})
}
