package fileuri

import (
	"path/filepath"
	"runtime"
	"testing"
	"unicode/utf8"
)

func FuzzEscape(f *testing.F) {
	if runtime.GOOS == "windows" {
		f.Skip("a path on Windows is always Unicode")
	}
	f.Add("caf\xe9/a b%41#?")
	f.Add("file:///c:/a")
	f.Fuzz(func(t *testing.T, text string) {
		if path, ok := Path(text); ok && path != filepath.Clean(path) {
			t.Errorf("the URI names %q", path)
		}
		path := filepath.Join("/home", text)
		if escaped := Escape(path); !utf8.ValidString(escaped) || Unescape(escaped) != path {
			t.Errorf("%q became %q, and then %q", path, escaped, Unescape(escaped))
		}
	})
}
