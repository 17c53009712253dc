package relocate

import (
	"strings"
	"testing"
)

func FuzzTextChangesOnlyTheFolder(f *testing.F) {
	f.Add(`In /src/shop. Not /src/shop2 or ~/src/shop, but "\n/src/shop/a"`)
	f.Fuzz(func(t *testing.T, text string) {
		const from, to = "/src/shop", "/\x00"
		if moved := Text(text, from, to); !strings.Contains(text, "\x00") && strings.ReplaceAll(moved, to, from) != text {
			t.Errorf("it became %q", moved)
		}
	})
}
