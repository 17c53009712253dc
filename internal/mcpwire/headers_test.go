package mcpwire

import (
	"maps"
	"strings"
	"testing"

	"golang.org/x/net/http/httpguts"
)

func toolWith(schema string) []byte { return []byte(`{"name":"t","inputSchema":` + schema + `}`) }

const markedSchema = `{"default":{"x-mcp-header":"Data"},"properties":{
	"x-mcp-header":{"type":"string"},
	"region":{"type":"string","x-mcp-header":"Region"},
	"absent":{"type":"string","x-mcp-header":"Absent"},
	"null":{"type":["string","null"],"x-mcp-header":"Null"},
	"deep":{"properties":{"count":{"type":"integer","x-mcp-header":"Count"},"dry":{"type":"boolean","x-mcp-header":"Dry"}}}}}`

func TestArgumentsAreMirrored(t *testing.T) {
	params, err := HeaderParams(toolWith(markedSchema))
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, param := range params {
		if value, ok := param.Value([]byte(`{"region":"é","null":null,"deep":{"count":4.2e1,"dry":false}}`)); ok {
			got[param.Header] = value
		}
	}
	if want := map[string]string{"Mcp-Param-Region": "é", "Mcp-Param-Count": "42", "Mcp-Param-Dry": "false"}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestInvalidMarks(t *testing.T) {
	const marked = `{"type":"string","x-mcp-header":"A"}`
	for schema, want := range map[string]string{
		`{"properties":{"a":{"type":"string","x-mcp-header":""}}}`:                      "not a header name",
		`{"properties":{"a":{"type":"string","x-mcp-header":"A\r\nB"}}}`:                "not a header name",
		`{"properties":{"a":{"type":"number","x-mcp-header":"A"}}}`:                     "not on a string",
		`{"properties":{"a":` + marked + `,"b":{"type":"string","x-mcp-header":"a"}}}`:  "twice",
		`{"properties":{"a":{"items":` + marked + `}}}`:                                 "not on a property",
		`{"anyOf":[{"properties":{"a":` + marked + `}}]}`:                               "not on a property",
		`{"$defs":{"a":` + marked + `}}`:                                                "not on a property",
		marked:                                                                          "not on a property",
		strings.Repeat(`{"properties":{"a":`, 100) + marked + strings.Repeat("}}", 100): "nested",
	} {
		if _, err := HeaderParams(toolWith(schema)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", schema, err, want)
		}
	}
}

func TestEncodeHeader(t *testing.T) {
	for text, want := range map[string]string{
		"file:///a b": "file:///a b", "é": "=?base64?w6k=?=", " a": "=?base64?IGE=?=", "a\nb": "=?base64?YQpi?=",
		"=?base64??=": "=?base64?PT9iYXNlNjQ/Pz0=?=",
	} {
		if got := EncodeHeader(text); got != want {
			t.Errorf("EncodeHeader(%q) = %q, want %q", text, got, want)
		}
	}
	if _, ok := DecodeHeader("=?base64?*?="); ok {
		t.Error("broken Base64 was accepted")
	}
}

// FuzzHeaders checks that no definition or argument makes an invalid header, and that a value survives.
func FuzzHeaders(f *testing.F) {
	f.Add(markedSchema, `{"region":"a\r\nb: c","deep":{"count":1e400}}`)
	f.Fuzz(func(t *testing.T, schema, arguments string) {
		params, _ := HeaderParams(toolWith(schema))
		for _, param := range params {
			value, _ := param.Value([]byte(arguments))
			encoded := EncodeHeader(value)
			decoded, ok := DecodeHeader(strings.TrimSpace(encoded))
			if !ok || decoded != value || !httpguts.ValidHeaderFieldName(param.Header) || !httpguts.ValidHeaderFieldValue(encoded) {
				t.Fatalf("%q: %q for %q", param.Header, encoded, value)
			}
		}
	})
}
