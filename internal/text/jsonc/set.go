package jsonc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"mcp-companion/internal/text/textfile"
)

// Set returns the file with value at path, creating any missing objects. All else stays byte for byte.
func (d *Document) Set(path []string, value json.RawMessage) ([]byte, error) {
	edits, err := d.SetEdits(path, value)
	if err != nil {
		return nil, err
	}
	return d.File.Apply(edits), nil
}

// SetEdits is Set as edits of d.File. The value is laid out like its neighbours.
func (d *Document) SetEdits(path []string, value json.RawMessage) ([]textfile.Edit, error) {
	if !json.Valid(value) {
		return nil, fmt.Errorf("the value for %s is not valid JSON", strings.Join(path, "."))
	}
	if d.Root == nil {
		end, newline := len(d.File.Text), d.File.Newline()
		text := d.layOut(nest(path, value), "", true) + newline
		if _, first := d.File.Indent(end); !first {
			text = newline + text
		}
		return []textfile.Edit{{Start: end, End: end, Text: text}}, nil
	}
	node, indent, multiline := d.Root, "", d.multiline()
	for i, key := range path {
		if node.Kind == Null {
			value = nest(path[i:], value)
			break
		}
		if node.Kind != Object {
			return nil, d.File.Errorf(node.value.StartOffset, "this is %s where an object with %q is expected; correct it", node.Kind, key)
		}
		if members := node.members(); len(members) > 0 {
			indent, multiline = d.File.Indent(members[len(members)-1].Name.StartOffset)
		}
		child := node.Get(key)
		if child == nil {
			return d.insert(node, label(key), nest(path[i+1:], value), indent, multiline), nil
		}
		node = child
	}
	return []textfile.Edit{{Start: node.value.StartOffset, End: node.value.EndOffset, Text: d.layOut(value, indent, multiline)}}, nil
}

// AppendEdits returns the edits of d.File that add an item to the list at path, which is created if it is missing.
func (d *Document) AppendEdits(path []string, item json.RawMessage) ([]textfile.Edit, error) {
	list := d.Root.Find(path...)
	switch {
	case list == nil || list.Kind == Null || !json.Valid(item):
		return d.SetEdits(path, slices.Concat([]byte("["), item, []byte("]")))
	case list.Kind != Array:
		return nil, d.File.Errorf(list.value.StartOffset, "this is %s where a list is expected; correct it", list.Kind)
	}
	start := list.value.StartOffset
	if items := list.children(); len(items) > 0 {
		start = items[len(items)-1].start
	} else if siblings := d.Root.Find(path[:max(len(path)-1, 0)]...).children(); len(siblings) > 0 {
		start = siblings[len(siblings)-1].start
	}
	indent, multiline := d.File.Indent(start)
	return d.insert(list, "", item, indent, multiline), nil
}

// InsertEdits is SetEdits for a new key that becomes the member at index, for an object in which the order counts.
func (d *Document) InsertEdits(path []string, index int, value json.RawMessage) ([]textfile.Edit, error) {
	object := d.Root.Find(path[:len(path)-1]...)
	members := object.members()
	if index >= len(members) || !json.Valid(value) {
		return d.SetEdits(path, value)
	}
	at := members[index].Name.StartOffset
	indent, multiline := d.File.Indent(at)
	text := label(path[len(path)-1]) + d.layOut(value, indent, multiline) + ","
	// A comment above the next member stays with that member.
	previous := object.value.StartOffset
	if index > 0 {
		previous, _ = d.commaAfter(members[index-1].Value.EndOffset)
	}
	if lineEnd := bytes.IndexAny(d.plain[previous:at], "\r\n"); multiline && lineEnd >= 0 {
		return []textfile.Edit{{Start: previous + lineEnd, End: previous + lineEnd, Text: d.File.Newline() + indent + text}}, nil
	}
	return []textfile.Edit{{Start: at, End: at, Text: text + " "}}, nil
}

func label(key string) string { return string(Quote(key)) + ": " }

// insert adds a last member, or with no label a last item. indent and multiline describe those before it or, if there
// are none, the object or list itself.
func (d *Document) insert(object *Node, label string, value json.RawMessage, indent string, multiline bool) []textfile.Edit {
	open, closing := object.value.StartOffset+1, object.value.EndOffset-1
	members, newline := object.children(), d.File.Newline()
	member := func(indent string) string { return label + d.layOut(value, indent, multiline) }

	if len(members) == 0 {
		if !multiline {
			return []textfile.Edit{{Start: open, End: open, Text: member("")}}
		}
		inner := indent + d.indentUnit()
		text := newline + inner + member(inner)
		at := open + len(bytes.TrimRight(d.File.Text[open:closing], " \t\r\n"))
		if lineEnd := bytes.IndexAny(d.File.Text[at:closing], "\r\n"); lineEnd >= 0 {
			at += lineEnd
		} else {
			text += newline + indent
		}
		return []textfile.Edit{{Start: at, End: at, Text: text}}
	}

	end := members[len(members)-1].end
	comma, trailing := d.commaAfter(end)
	switch {
	case !multiline && trailing:
		return []textfile.Edit{{Start: comma + 1, End: comma + 1, Text: " " + member("") + ","}}
	case !multiline:
		return []textfile.Edit{{Start: end, End: end, Text: ", " + member("")}}
	}
	var edits []textfile.Edit
	at, text := end, newline+indent+member(indent)
	if trailing {
		at, text = comma+1, text+","
	} else {
		edits = append(edits, textfile.Edit{Start: end, End: end, Text: ","})
	}
	// A comment at the end of the line stays with the member before it.
	at += max(bytes.IndexAny(d.plain[at:closing], "\r\n"), 0)
	return textfile.Merge(append(edits, textfile.Edit{Start: at, End: at, Text: text}))
}

// multiline reports whether the outermost object has, or should get, one member a line.
func (d *Document) multiline() bool {
	members := d.Root.members()
	if len(members) == 0 {
		return true
	}
	_, first := d.File.Indent(members[0].Name.StartOffset)
	return first
}

func (d *Document) indentUnit() string {
	if members := d.Root.members(); len(members) > 0 {
		if indent, first := d.File.Indent(members[0].Name.StartOffset); first && indent != "" {
			return indent
		}
	}
	return "  "
}

// layOut formats a value that is known to be valid.
func (d *Document) layOut(value json.RawMessage, indent string, multiline bool) string {
	var compact, indented bytes.Buffer
	_ = json.Compact(&compact, value)
	if !multiline {
		return compact.String()
	}
	_ = json.Indent(&indented, compact.Bytes(), indent, d.indentUnit())
	return strings.ReplaceAll(indented.String(), "\n", d.File.Newline())
}

func nest(path []string, value json.RawMessage) json.RawMessage {
	for _, key := range slices.Backward(path) {
		value = slices.Concat([]byte("{"), Quote(key), []byte(":"), value, []byte("}"))
	}
	return value
}

// Quote returns text as a JSON string, with &, < and > left readable.
func Quote(text string) json.RawMessage { return Encode(text) }

// Encode is json.Marshal for a value that cannot fail to encode, with &, < and > left readable.
func Encode[T any](value T) json.RawMessage {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSpace(encoded.Bytes())
}
