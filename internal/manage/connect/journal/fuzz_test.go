package journal

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

// In any file of a client, an edit is either refused or made, and undoing it gives back every byte.
func FuzzEditAndUndo(f *testing.F) {
	f.Add(false, []byte("{\r\n\t\"s\": {\"b\": 1, /* c */}, \"l\": [\"y\",], // d\r\n}"))
	f.Add(true, []byte("x = 1 # c\n[s.b]\nk = [1, {a = 2}]\n[[l]]\nk = 2\n"))
	f.Add(true, []byte("s = { b.x = 1 }"))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, isTOML bool, original []byte) {
		path := filepath.Join(dir, "settings.json")
		if isTOML {
			path = filepath.Join(dir, "config.toml")
		}
		if err := os.WriteFile(path, original, 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := Open(path, Record{})
		if err != nil {
			return
		}
		value := json.RawMessage(`{"k":"v"}`)
		for _, at := range []Place{{Path: []string{"s", "a"}}, {Path: []string{"l"}, Item: true}} {
			if file.Put("tag", at, value) != nil {
				return
			}
			if !file.Has(at, value) {
				t.Fatalf("%v is missing from %q", at, file.Data())
			}
		}
		if err := file.Undo(); err != nil || !bytes.Equal(file.Data(), original) {
			t.Errorf("after undo the file is %q: %v", file.Data(), err)
		}
	})
}
