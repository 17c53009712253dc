//go:build unix

package fileuri

import (
	"testing"

	"go.lsp.dev/uri"
)

func TestPathReversesFile(t *testing.T) {
	for _, path := range []string{"/a b/é", "/caf\xe9/é #1?", "/caf%E9", "/caf\xe9/%41"} {
		if got, ok := Path(string(uri.File(path))); !ok || got != path {
			t.Errorf("%q came back as %q", path, got)
		}
	}
	for _, location := range []string{"untitled:1", "https://localhost/a", "", "src", "file://", "file://tmp"} {
		if got, ok := Path(location); ok {
			t.Errorf("%s names %q", location, got)
		}
	}
}
