package catalog

import (
	"bytes"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"
)

// A file of the cache that is cut short counts as missing. gob has no checksum, so other damage may be read, but never panics.
func FuzzDamagedCache(f *testing.F) {
	c := Catalog{Home: f.TempDir()}
	then := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	stored := index{Updated: then, Pass: &pass{Began: then, Cursor: "next"}, Entries: map[string]entry{
		"com.example/db": {Name: "com.example/db", Version: "1.0.0", Server: []byte(`{"packages":[{"identifier":"db"}]}`), Fetched: then},
	}}
	if err := writeCache(c, indexFile, &stored); err != nil {
		f.Fatal(err)
	}
	intact, err := os.ReadFile(c.cachePath(indexFile))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(uint(0), uint(0), []byte{})
	f.Add(uint(2), uint(len(intact)), []byte{})
	f.Add(uint(len(intact)-1), uint(1), []byte{})
	f.Add(uint(len(intact)-80), uint(1), []byte("x"))
	f.Fuzz(func(t *testing.T, at, removed uint, inserted []byte) {
		from := at % uint(len(intact))
		damaged := slices.Concat(intact[:from], inserted, intact[from+min(removed, uint(len(intact))-from):])
		if err := os.WriteFile(c.cachePath(indexFile), damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		got := c.readIndex()
		switch {
		case slices.Equal(damaged, intact) && !reflect.DeepEqual(got, stored):
			t.Errorf("an intact file was read as %+v", got)
		case len(damaged) < len(intact) && bytes.HasPrefix(intact, damaged) && !reflect.DeepEqual(got, index{}):
			t.Errorf("a file that was cut short was read as %+v", got)
		}
	})
}
