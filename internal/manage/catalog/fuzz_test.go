package catalog

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
)

// An entry's name and version are printed, and the entry is cached as JSON.
func FuzzEntry(f *testing.F) {
	f.Add([]byte(`{"server": {"name": "com.example/db", "version": "1.0.0+a"}, "_meta": {"io.modelcontextprotocol.registry/official": {"status": "active", "isLatest": true}}}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		e, ok := readEntry(raw)
		if !ok {
			return
		}
		if _, err := json.Marshal(e); err != nil || strings.ContainsFunc(e.Name+e.Version, unicode.IsControl) || strings.Count(e.Name, "/") != 1 {
			t.Errorf("it took %q in version %q: %v", e.Name, e.Version, err)
		}
	})
}
