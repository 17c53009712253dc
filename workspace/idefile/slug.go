package idefile

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const maxSlug = 60

// slug makes an instance's name out of a key: "My Server" becomes my-server. A key that loses letters gets a hash of
// itself, so that two such keys stay apart.
func slug(key string) string {
	var name []byte
	gap, lossy := false, false
	for _, r := range norm.NFKD.String(strings.ToLower(key)) {
		switch {
		case 'a' <= r && r <= 'z', '0' <= r && r <= '9', (r == '_' || r == '-') && len(name) > 0 && !gap:
			if gap && len(name) > 0 && name[len(name)-1] != '-' {
				name = append(name, '-')
			}
			name, gap = append(name, byte(r)), false
		case unicode.Is(unicode.Mn, r):
		default:
			gap, lossy = true, lossy || unicode.IsLetter(r) || unicode.IsDigit(r)
		}
	}
	if len(name) == 0 {
		name, lossy = []byte("server"), true
	}
	if !lossy && len(name) <= maxSlug {
		return string(name)
	}
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf("%s-%x", name[:min(len(name), maxSlug-7)], sum[:3])
}
