package fileid

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestIDBelongsToTheFolderAndNotToItsPath(t *testing.T) {
	dir := t.TempDir()
	path, moved := filepath.Join(dir, "project"), filepath.Join(dir, "moved")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	of := func(path string) ID {
		t.Helper()
		id, err := Of(path)
		must(err)
		return id
	}
	must(os.Mkdir(path, 0o700))
	first := of(path)
	must(os.WriteFile(filepath.Join(path, "file"), nil, 0o600))
	must(os.Rename(path, moved))
	if of(moved) != first {
		t.Error("a write and a rename changed the ID")
	}
	if _, err := Of(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing folder gave %v", err)
	}
	must(os.Mkdir(path, 0o700))
	if of(path) == first {
		t.Error("a new folder at the same path has the same ID")
	}
	t.Run("link", func(t *testing.T) {
		if link := filepath.Join(dir, "link"); os.Symlink(moved, link) == nil && of(link) != first {
			t.Error("a link was not followed")
		}
	})
}

func TestPersistentTellsAFolderFromTheNextAtItsPath(t *testing.T) {
	path := filepath.Join(t.TempDir(), "project")
	if Persistent(path) != "" || os.Mkdir(path, 0o700) != nil {
		t.Fatal("a missing folder has an id, or cannot be made")
	}
	first := Persistent(path)
	if os.WriteFile(filepath.Join(path, "file"), nil, 0o600) != nil || Persistent(path) != first {
		t.Error("a write changed the id")
	}
	if os.Rename(path, path+".old") != nil || os.Mkdir(path, 0o700) != nil || Persistent(path) == first {
		t.Error("a new folder has the id of the old")
	}
}
