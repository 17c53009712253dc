package catalog

import (
	"os"
	"reflect"
	"slices"
	"testing"
	"time"
)

// A damaged file of the cache counts as missing. It never yields another entry, whose package would then be run.
func FuzzDamagedCache(f *testing.F) {
	c := Catalog{Home: f.TempDir()}
	then := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	stored := index{Updated: then, Pass: &pass{Began: then, Cursor: "next"}, Entries: map[string]entry{
		"com.example/db": {Name: "com.example/db", Version: "1.0.0", Server: []byte(`{"packages":[{"identifier":"db"}]}`), Fetched: then},
	}}
	if err := writeCache(c, indexFile, &stored); err != nil {
		f.Fatal(err)
	}
	path := c.cachePath(indexFile) + checkedSuffix
	intact, err := os.ReadFile(path)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(uint(0), uint(0), []byte{})
	f.Add(uint(2), uint(len(intact)), []byte{})
	f.Add(uint(len(intact)-80), uint(1), []byte("x"))
	f.Add(uint(240), uint(1), []byte{0xfb}) // the count of a map
	f.Fuzz(func(t *testing.T, at, removed uint, inserted []byte) {
		from := at % uint(len(intact))
		damaged := slices.Concat(intact[:from], inserted, intact[from+min(removed, uint(len(intact))-from):])
		if err := os.WriteFile(path, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		got := c.readIndex()
		if !reflect.DeepEqual(got, stored) && (slices.Equal(damaged, intact) || !reflect.DeepEqual(got, index{})) {
			t.Errorf("it read %+v", got)
		}
	})
}
