// Package rawjson reads and changes single members of JSON objects while every other byte stays as it was sent.
// Decoding into Go values would round large numbers, reorder keys and drop unknown fields.
package rawjson

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// ErrNotObject reports valid JSON of another kind.
var ErrNotObject = errors.New("not a JSON object")

// Member is one name and its value, still encoded.
type Member struct {
	Name  string
	Value json.RawMessage
}

// Object is a JSON object in the order in which it was written. Its methods never change the receiver.
type Object []Member

// ParseObject checks all of data and splits it into members, whose values point into data.
func ParseObject(data []byte) (Object, error) {
	s := scanner{data: data}
	object := make(Object, 0, 4)
	err := s.whole('{', ErrNotObject, func(name, value []byte) {
		object = append(object, Member{memberName(name), value})
	})
	if err != nil {
		return nil, err
	}
	return object, nil
}

// memberName decodes a name, and avoids an allocation for those that every call has.
func memberName(quoted []byte) string {
	for _, name := range [...]string{"id", "jsonrpc", "method", "params", "result", "name", "arguments", "_meta", "content"} {
		if name == string(quoted[1:len(quoted)-1]) {
			return name
		}
	}
	name, _ := Unquote(quoted)
	return name
}

// Get returns the value of the last member of that name, as most parsers would, or nil.
func (o Object) Get(name string) json.RawMessage {
	for _, member := range slices.Backward(o) {
		if member.Name == name {
			return member.Value
		}
	}
	return nil
}

// Text returns a member that is a string, or "".
func (o Object) Text(name string) string {
	text, _ := Unquote(o.Get(name))
	return text
}

// Object returns a member that is an object, or nil.
func (o Object) Object(name string) Object {
	value := o.Get(name)
	if len(value) == 0 || value[0] != '{' {
		return nil
	}
	object, _ := ParseObject(value)
	return object
}

// With returns a copy in which name has value, in its old place if it had one.
func (o Object) With(name string, value json.RawMessage) Object {
	changed, found := append(make(Object, 0, len(o)+1), o...), false
	for i := range changed {
		if changed[i].Name == name {
			changed[i].Value, found = value, true
		}
	}
	if !found {
		changed = append(changed, Member{name, value})
	}
	return changed
}

// Without returns the object without the members of those names.
func (o Object) Without(names ...string) Object {
	named := func(m Member) bool { return slices.Contains(names, m.Name) }
	if !slices.ContainsFunc(o, named) {
		return o
	}
	return slices.DeleteFunc(slices.Clone(o), named)
}

// Ambiguous returns a name that occurs twice, ignoring case. Parsers disagree on which of the two counts.
func (o Object) Ambiguous() (string, bool) {
	const fewMembers = 16
	if len(o) <= fewMembers {
		for i, member := range o {
			if slices.ContainsFunc(o[:i], func(m Member) bool { return strings.EqualFold(m.Name, member.Name) }) {
				return member.Name, true
			}
		}
		return "", false
	}
	seen := make(map[string]bool, len(o))
	for _, member := range o {
		folded := Fold(member.Name)
		if seen[folded] {
			return member.Name, true
		}
		seen[folded] = true
	}
	return "", false
}

// Bytes encodes the object.
func (o Object) Bytes() json.RawMessage {
	size := len("{}")
	for _, member := range o {
		size += len(member.Name) + len(member.Value) + len(`"":,`)
	}
	encoded := append(make([]byte, 0, size), '{')
	for i, member := range o {
		if i > 0 {
			encoded = append(encoded, ',')
		}
		encoded = append(append(AppendQuote(encoded, member.Name), ':'), member.Value...)
	}
	return append(encoded, '}')
}
