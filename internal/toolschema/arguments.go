package toolschema

import (
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"

	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/internal/text/rawjson"
)

// The validator's work grows with a schema's size times its depth, and worse, so a larger one is not used.
const (
	maxCheckedSize  = 128 << 10
	maxCheckedDepth = 32
)

// untrusted matches the keywords that the validator cannot be given. References can form a cycle, which would overflow
// its stack and end the process. It reads the others more strictly than servers do: its \w is only ASCII, 0.07 is no
// multiple of 0.01, and it does not know OpenAPI's nullable.
var untrusted = lazyregexp.New(`"(\$ref|\$dynamicRef|pattern)":"|"patternProperties":|"multipleOf":|"nullable":true`)

// CheckArguments returns why arguments do not fit a tool's input schema. A schema that it cannot use refuses nothing,
// since the server has the last word.
func CheckArguments(inputSchema, arguments json.RawMessage) error {
	if len(inputSchema) > maxCheckedSize || len(rawjson.Prune(inputSchema, maxCheckedDepth)) < len(inputSchema) {
		return nil
	}
	var (
		schema jsonschema.Schema
		value  any
	)
	if json.Unmarshal(inputSchema, &schema) != nil || json.Unmarshal(arguments, &value) != nil {
		return nil
	}
	if plain, err := json.Marshal(&schema); err != nil || untrusted().Match(plain) {
		schema = jsonschema.Schema{Required: schema.Required}
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil
	}
	// The validator refuses to work on a dialect that it does not know. Those differ little in what tools use.
	schema.Schema = ""
	return resolved.Validate(value)
}
