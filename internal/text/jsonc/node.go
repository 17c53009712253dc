package jsonc

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/tailscale/hujson"

	"mcp-companion/internal/text/textfile"
)

// Kind is the type of a value. It prints as a message would name it: "an object".
type Kind string

// The kinds.
const (
	Null   Kind = "null"
	Bool   Kind = "true or false"
	Number Kind = "a number"
	String Kind = "a string"
	Array  Kind = "a list"
	Object Kind = "an object"
)

// Node is a value. Its methods take a nil Node as a missing value, so lookups can be chained.
type Node struct {
	Kind Kind

	file  *textfile.File
	value *hujson.Value
}

// Member is one key of an object with its value.
type Member struct {
	Key     string
	KeySpan textfile.Span
	Value   *Node
}

// NewNode reads a syntax tree whose offsets refer to file. It lets a file of another syntax be read as JSON is.
func NewNode(file *textfile.File, value *hujson.Value) *Node {
	n := &Node{Kind: Null, file: file, value: value}
	switch value.Value.Kind() {
	case 't', 'f':
		n.Kind = Bool
	case '0':
		n.Kind = Number
	case '"':
		n.Kind = String
	case '[':
		n.Kind = Array
	case '{':
		n.Kind = Object
	}
	return n
}

// Is reports whether the value exists and is of that kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// Span is where the value is written.
func (n *Node) Span() textfile.Span {
	if n == nil {
		return textfile.Span{}
	}
	return n.file.Span(n.value.StartOffset, n.value.EndOffset)
}

// Locate returns where part is first written inside the value. If escapes hide it, that is the whole value, and false.
func (n *Node) Locate(part string) (textfile.Span, bool) {
	at := bytes.Index(n.file.Text[n.value.StartOffset:n.value.EndOffset], []byte(part))
	if at < 0 {
		return n.Span(), false
	}
	at += n.value.StartOffset
	return n.file.Span(at, at+len(part)), true
}

func (n *Node) members() []hujson.ObjectMember {
	if !n.Is(Object) {
		return nil
	}
	return n.value.Value.(*hujson.Object).Members
}

// extent is where a member or an item is written.
type extent struct{ start, end int }

func (n *Node) children() []extent {
	var extents []extent
	for _, member := range n.members() {
		extents = append(extents, extent{member.Name.StartOffset, member.Value.EndOffset})
	}
	for _, item := range n.Items() {
		extents = append(extents, extent{item.value.StartOffset, item.value.EndOffset})
	}
	return extents
}

// Get returns the value of a key, or nil. Of a key that is written twice the last counts, as in JavaScript.
func (n *Node) Get(key string) *Node {
	members := n.members()
	for i := range slices.Backward(members) {
		if unquote(&members[i].Name) == key {
			return NewNode(n.file, &members[i].Value)
		}
	}
	return nil
}

// Find follows a path of keys.
func (n *Node) Find(path ...string) *Node {
	for _, key := range path {
		n = n.Get(key)
	}
	return n
}

// Members returns an object's members in the order of the file, repeated keys included.
func (n *Node) Members() []Member {
	var result []Member
	members := n.members()
	for i := range members {
		name := &members[i].Name
		result = append(result, Member{unquote(name), n.file.Span(name.StartOffset, name.EndOffset), NewNode(n.file, &members[i].Value)})
	}
	return result
}

// Items returns the values of a list.
func (n *Node) Items() []*Node {
	if !n.Is(Array) {
		return nil
	}
	elements := n.value.Value.(*hujson.Array).Elements
	items := make([]*Node, len(elements))
	for i := range elements {
		items[i] = NewNode(n.file, &elements[i])
	}
	return items
}

// Text returns the content of a string, or a number or boolean as it is written. It is empty for anything else.
func (n *Node) Text() string {
	switch {
	case n.Is(String):
		return unquote(n.value)
	case n.Is(Number), n.Is(Bool):
		return string(n.value.Value.(hujson.Literal))
	}
	return ""
}

// Bool reports whether the value is true.
func (n *Node) Bool() bool { return n != nil && n.value.Value.Kind() == 't' }

// Raw returns the value as compact standard JSON.
func (n *Node) Raw() json.RawMessage {
	if n == nil {
		return nil
	}
	value := n.value.Clone()
	value.Minimize()
	return value.Pack()
}

func unquote(value *hujson.Value) string {
	literal := value.Value.(hujson.Literal)
	if bytes.IndexByte(literal, '\\') < 0 {
		return string(literal[1 : len(literal)-1])
	}
	return literal.String()
}

// Equal compares two values, whatever their spacing and the order of their keys. Nil equals nothing.
func Equal(a, b json.RawMessage) bool {
	var left, right any
	return json.Unmarshal(a, &left) == nil && json.Unmarshal(b, &right) == nil && reflect.DeepEqual(left, right)
}
