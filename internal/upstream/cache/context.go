package cache

import (
	"crypto/sha256"
	"encoding/binary"
)

// Context is an authorization context: a hash of credentials. The zero Context is unknown, and matches nothing.
type Context struct {
	digest [sha256.Size]byte
	known  bool
}

// Anonymous is the context of an exchange with no credentials.
var Anonymous = Context{known: true}

// With returns the context that also has one more named credential.
func (c Context) With(name, value string) Context {
	input := binary.AppendUvarint(c.digest[:], uint64(len(name)))
	return Context{sha256.Sum256(append(append(input, name...), value...)), c.known}
}

func (c Context) matches(other Context) bool { return c.known && c == other }
