package registry

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strings"

	"mcp-companion/internal/secret"
)

const keySize = 32

// key is 32 random bytes, written in hex, from which its id and a key for each purpose are derived.
type key struct {
	id      string
	text    secret.Value
	cipher  cipher.AEAD
	hashing []byte
}

// sealed is AES-256-GCM ciphertext, with the id of its key.
type sealed struct {
	Key  string `json:"key"`
	Data []byte `json:"data"`
}

func randomKey() *key {
	raw := make([]byte, keySize)
	rand.Read(raw)
	return parseKey(hex.EncodeToString(raw))
}

// parseKey returns nil for text that is no key.
func parseKey(text string) *key {
	raw, err := hex.DecodeString(strings.TrimSpace(text))
	if err != nil || len(raw) != keySize {
		return nil
	}
	// Neither fails for a key of this size.
	block, _ := aes.NewCipher(mac(raw, "encrypt"))
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return &key{hex.EncodeToString(mac(raw, "id")[:6]), secret.New(hex.EncodeToString(raw)), aead, mac(raw, "hash")}
}

func mac(key []byte, parts ...string) []byte {
	hash := hmac.New(sha256.New, key)
	for _, part := range parts {
		hash.Write(append(binary.BigEndian.AppendUint64(nil, uint64(len(part))), part...))
	}
	return hash.Sum(nil)
}

// seal encrypts plain for one place, so that it cannot be moved to another record.
func (k *key) seal(place string, plain []byte) sealed {
	return sealed{k.id, k.cipher.Seal(nil, nil, plain, []byte(place))}
}
