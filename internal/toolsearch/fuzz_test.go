package toolsearch

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
)

// One server's definition must not hide another's tool, or add a line to a search's answer.
func FuzzDefinition(f *testing.F) {
	f.Add(`{"name":"getHTTPPage2","description":"Reads.\nMore","inputSchema":{"properties":{"a":{"$ref":"#/$defs/a"},"b":{"enum":["x",1]}},
		"required":["b"],"$defs":{"a":{"type":"array","items":{"anyOf":[{"$ref":"#/$defs/a"},{"type":"null"}]}}}}}`, "reading pages")
	other := Tool{Server: "db", Name: "db__query", Definition: json.RawMessage(`{"name":"query"}`)}
	f.Fuzz(func(t *testing.T, definition, query string) {
		tool := Tool{Server: "web", Name: "web__get", Definition: json.RawMessage(definition)}
		if line := Signature(tool); !strings.HasPrefix(line, "web__get(") || strings.ContainsFunc(line, unicode.IsControl) || len([]rune(line)) > 4000 {
			t.Errorf("the signature is %q", line)
		}
		index := NewIndex([]Tool{tool, other})
		for _, want := range []Tool{tool, other} {
			if found := index.Search(want.Name, "", 1); len(found) != 1 || found[0].Name != want.Name {
				t.Errorf("a search for %s found %s", want.Name, found)
			}
		}
		for _, found := range index.Search(query, "db", 5) {
			if found.Server != "db" {
				t.Errorf("a search in db found %s", found.Name)
			}
		}
	})
}
