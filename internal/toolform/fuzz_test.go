package toolform

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"mcp-companion/internal/secret"
)

// Switching from JSON to the fields and back must not change what is sent.
func FuzzFormKeepsTheArguments(f *testing.F) {
	f.Add(`{"properties":{"a":{"type":"string"},"n":{"type":"integer"},"b":{"type":"boolean"}},"required":["a"]}`, `{"a":"x","n":9007199254740993,"b":false}`)
	f.Add(`{"properties":{"l":{"type":"array","items":{"$ref":"#/$defs/g"}},"e":{"enum":[1,"1",null]}},
		"$defs":{"g":{"type":"object","properties":{"x":{"anyOf":[{"type":"number"},{"type":"null"}]}}}}}`, `{"l":[{"x":1.50}],"e":"1"}`)
	decode := func(text string) (value any, err error) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		err = decoder.Decode(&value)
		return value, err
	}
	f.Fuzz(func(t *testing.T, schema, arguments string) {
		definition, masker := json.RawMessage(`{"inputSchema":`+schema+`}`), new(secret.Masker)
		if _, err := Parse(arguments); err != nil || !json.Valid(definition) {
			return
		}
		form := New(definition, nil, arguments, masker)
		if form.Values == nil {
			return
		}
		back := New(definition, form.Values, "", masker)
		want, _ := decode(form.Arguments)
		if got, err := decode(back.Arguments); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s came back as %s: %v", form.Arguments, back.Arguments, err)
		}
	})
}
