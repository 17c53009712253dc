package realpath

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// newFolder returns the real path of a new folder Code/App.
func newFolder(t *testing.T) (top, folder string) {
	t.Helper()
	top, err := Resolve(t.TempDir())
	folder = filepath.Join(top, "Code", "App")
	if err := errors.Join(err, os.MkdirAll(folder, 0o700)); err != nil {
		t.Fatal(err)
	}
	return top, folder
}

func TestFolderHasOneNameInAnyLetterCase(t *testing.T) {
	top, want := newFolder(t)
	typed := filepath.Join(top, "code", "APP")
	got, err := Resolve(typed)
	if _, missing := os.Stat(typed); missing != nil {
		if !errors.Is(err, fs.ErrNotExist) || Upgrade(typed) != typed {
			t.Errorf("where case counts, %s became %q (%v) and %s", typed, got, err, Upgrade(typed))
		}
	} else if runtime.GOOS != "linux" && (got != want || Upgrade(typed) != want) {
		t.Errorf("got %q (%v) and %s, want %s", got, err, Upgrade(typed), want)
	}
}

func TestUpgradeKeepsAFolderThatIsGone(t *testing.T) {
	top, _ := newFolder(t)
	for _, stored := range []string{"", filepath.Join(top, "code", "gone")} {
		if got := Upgrade(stored); got != stored {
			t.Errorf("%q became %q", stored, got)
		}
	}
}

func TestUpgradeFollowsNoSymbolicLink(t *testing.T) {
	top, folder := newFolder(t)
	link := filepath.Join(top, "link")
	if err := os.Symlink(folder, link); err != nil {
		t.Skipf("no symbolic links here: %v", err)
	}
	if got, err := Resolve(link); got != folder || Upgrade(link) != link {
		t.Errorf("the link resolves to %q (%v), and is upgraded to %s", got, err, Upgrade(link))
	}
}

func TestResolveExistingKeepsWhatIsMissing(t *testing.T) {
	top, folder := newFolder(t)
	link := filepath.Join(top, "link")
	if err := os.Symlink(folder, link); err != nil {
		t.Skipf("no symbolic links here: %v", err)
	}
	for _, rest := range []string{"", "new", filepath.Join("new", "file")} {
		if got, want := ResolveExisting(filepath.Join(link, rest)), filepath.Join(folder, rest); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
