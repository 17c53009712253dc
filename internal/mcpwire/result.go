package mcpwire

import (
	"encoding/json"

	"mcp-companion/internal/text/rawjson"
)

// Result is a server's result. It is parsed at most once for all who read it, one after the other, and must not be changed.
type Result struct {
	Raw json.RawMessage

	fields rawjson.Object
	names  rawjson.NameFilter
}

// ResultOf returns the result of a response from Parse, which has split it already.
func ResultOf(m Message) Result { return Result{Raw: m.Result, fields: m.Members, names: m.names} }

// Fields returns the result's members, which it does not copy, or nil if the result is no object.
func (r *Result) Fields() rawjson.Object {
	if r.fields == nil {
		r.fields, _ = rawjson.ParseObject(r.Raw)
	}
	return r.fields
}

// MayHaveMember reports false only if no object in the result, at any depth, has that name. It reads nothing.
func (r *Result) MayHaveMember(name string) bool { return r.names.MayHave(name) }

// IsToolError reports whether a tool says that it has failed.
func (r *Result) IsToolError() bool {
	return string(r.Fields().Get("isError")) == "true"
}

// FirstText returns the first text in a tool's content, or "".
func (r *Result) FirstText() string {
	items, _ := rawjson.ParseArray(r.Fields().Get("content"))
	for _, encoded := range items {
		if item, _ := rawjson.ParseObject(encoded); item.Text("type") == "text" {
			return item.Text("text")
		}
	}
	return ""
}

// WithText returns a tool's result with one more text at the end of its content.
func (r *Result) WithText(text string) *Result {
	content, _ := rawjson.ParseArray(r.Fields().Get("content"))
	return &Result{Raw: r.Fields().With("content", rawjson.Array(append(content, TextBlock(text)))).Bytes()}
}
