package realpath_test

import (
	"path/filepath"
	"testing"

	"mcp-companion/internal/sys/realpath"
)

func TestContains(t *testing.T) {
	for _, test := range []struct {
		folder, path string
		want         bool
	}{
		{"/a", "/a", true}, {"/a/", "/a/b", true}, {"/", "/a", true}, {"/a", "/a/..b", true},
		{"/a", "/ab", false}, {"/a/b", "/a", false}, {"/a", "/a/../b", false}, {"/a", "a", false},
		{"", "a", false}, {".", "", false}, {"", "", false},
	} {
		if got := realpath.Contains(filepath.FromSlash(test.folder), filepath.FromSlash(test.path)); got != test.want {
			t.Errorf("Contains(%q, %q) = %v", test.folder, test.path, got)
		}
	}
}
