package toolschema

import (
	"bytes"
	"encoding/json"
	"testing"

	"mcp-companion/internal/mcpwire"
)

var fuzzedRevisions = []string{"2025-11-25", "2026-07-28"}

// What Repair returns is valid, so a second repair finds nothing to change.
func FuzzRepair(f *testing.F) {
	f.Add(`{"name":"a","title":1,"annotations":{"readOnlyHint":"yes"},"inputSchema":{"properties":{"b":true},"required":[1]},"icons":[{}]}`)
	f.Add(`{"name":"a","inputSchema":{"type":["object"]},"outputSchema":{"type":"object","properties":{"b":{"pattern":"(?<n>[\\w-.])\\_{2,1}"},
		"c":{"$ref":"#/$defs/c"}},"$defs":{"c":{"type":"array","items":{"$ref":"#"}}}},"execution":{"taskSupport":"x"}}`)
	f.Fuzz(func(t *testing.T, definition string) {
		if !json.Valid([]byte(definition)) {
			return
		}
		for _, revision := range fuzzedRevisions {
			repaired, err := Repair([]byte(definition), revision)
			if err != nil {
				continue
			}
			if again, err := Repair(repaired, revision); err != nil || !json.Valid(repaired) || !bytes.Equal(again, repaired) {
				t.Errorf("for %s it became %s, and then %s: %v", revision, repaired, again, err)
			}
		}
	})
}

func FuzzRepairResult(f *testing.F) {
	f.Add(`{"content":[],"structuredContent":[1],"_meta":{}}`)
	f.Fuzz(func(t *testing.T, result string) {
		var members map[string]json.RawMessage
		if json.Unmarshal([]byte(result), &members) != nil {
			return
		}
		repaired := RepairResult(&mcpwire.Result{Raw: []byte(result)}, fuzzedRevisions[0])
		clear(members)
		if err := json.Unmarshal(repaired, &members); err != nil || members["structuredContent"] != nil && members["structuredContent"][0] != '{' {
			t.Errorf("it became %s: %v", repaired, err)
		}
	})
}

// A schema may refer to itself. The check must still end, with a verdict that the layout of the arguments does not change.
func FuzzCheckArguments(f *testing.F) {
	f.Add(`{"type":"object","properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"enum":[1,"b"]}},"required":["a"]}`, `{"a":2}`)
	f.Add(`{"allOf":[{"$ref":"#"}],"properties":{"a":{"pattern":"^a+$","multipleOf":0.1}}}`, `{"a":"aa"}`)
	f.Fuzz(func(t *testing.T, schema, arguments string) {
		var indented bytes.Buffer
		if !json.Valid([]byte(schema)) || json.Indent(&indented, []byte(arguments), "", " ") != nil {
			return
		}
		first, second := CheckArguments([]byte(schema), []byte(arguments)), CheckArguments([]byte(schema), indented.Bytes())
		if (first == nil) != (second == nil) {
			t.Errorf("the verdict is %v, and for the same arguments indented %v", first, second)
		}
	})
}
