package idefile

import (
	"encoding/json"
	"slices"

	"mcp-companion/internal/text/jsonc"
)

// object is a JSON object that keeps the order of its keys.
type object struct {
	keys   []string
	values map[string]json.RawMessage
}

func objectOf(node *jsonc.Node) *object {
	o := &object{values: map[string]json.RawMessage{}}
	for _, member := range node.Members() {
		o.set(member.Key, member.Value.Raw())
	}
	return o
}

func (o *object) set(key string, value json.RawMessage) {
	if o.values[key] == nil {
		o.keys = append(o.keys, key)
	}
	o.values[key] = value
}

func (o *object) json() json.RawMessage {
	text := []byte("{")
	for i, key := range o.keys {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(append(append(text, jsonc.Quote(key)...), ':'), o.values[key]...)
	}
	return append(text, '}')
}

func jsonList(items []string) json.RawMessage {
	text := []byte("[")
	for i, item := range items {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, jsonc.Quote(item)...)
	}
	return append(text, ']')
}

// setPath sets a key below others or, with nil, removes it and the objects that hold nothing else.
func (o *object) setPath(path []string, value json.RawMessage) {
	key := path[0]
	if len(path) > 1 {
		inner := parseObject(o.values[key])
		if value == nil && len(inner.keys) == 0 {
			return
		}
		if inner.setPath(path[1:], value); len(inner.keys) > 0 {
			value = inner.json()
		}
	}
	if value != nil {
		o.set(key, value)
		return
	}
	delete(o.values, key)
	o.keys = slices.DeleteFunc(o.keys, func(k string) bool { return k == key })
}

// parseValue returns nil for text that is no JSON value.
func parseValue(value json.RawMessage) *jsonc.Node {
	doc, err := jsonc.Parse("", value)
	if err != nil {
		return nil
	}
	return doc.Root
}

func parseObject(value json.RawMessage) *object { return objectOf(parseValue(value)) }
