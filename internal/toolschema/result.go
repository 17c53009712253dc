package toolschema

import (
	"encoding/json"
	"slices"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
)

// RepairResult returns the result of a tool's call as it is, unless its structuredContent is no object and the revision
// allows only objects. That value is then removed, as Repair removes its schema, and given as text if the result has no
// other.
func RepairResult(result *mcpwire.Result, revision string) json.RawMessage {
	const member = "structuredContent"
	if mcpwire.IsModern(revision) {
		return result.Raw
	}
	object := result.Fields()
	structured := object.Get(member)
	if structured == nil || isObject(structured) {
		return result.Raw
	}
	content, _ := rawjson.ParseArray(object.Get("content"))
	if !isNull(structured) && !slices.ContainsFunc(content, isTextBlock) {
		object = object.With("content", rawjson.Array(append(content, mcpwire.TextBlock(string(structured)))))
	}
	return object.Without(member).Bytes()
}

func isTextBlock(block json.RawMessage) bool {
	object, _ := rawjson.ParseObject(block)
	return object.Text("type") == "text"
}
