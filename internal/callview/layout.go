package callview

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"mcp-companion/internal/text/english"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/internal/text/printable"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/server/api"
)

// What goes beyond these limits is shown as JSON.
const (
	maxFields = 100
	maxDepth  = 4
	maxName   = 80
)

// maxValue is how many characters a FieldValue may have.
const maxValue = 200

// layout turns arguments into fields.
type layout struct {
	tool  string
	files *fileSet
}

// value is an argument, or a part of one.
type value struct {
	// path is the field's name, and key the name of the member that it is, or is an item of.
	path, key string
	raw       json.RawMessage
	schema    schema
	depth     int
	// file is the one that the nearest enclosing object names, or nil.
	file *file
	// language is the one that its object names, or "".
	language string
	// besideUnknown is set if an enclosing object has an argument that may change what a write does.
	besideUnknown bool
}

func (l *layout) arguments(raw json.RawMessage, input schema) []field {
	if raw = bytes.TrimSpace(raw); len(raw) == 0 || string(raw) == "null" {
		return nil
	}
	members, err := rawjson.ParseObject(raw)
	if err != nil {
		return []field{jsonField(value{path: "arguments", raw: raw})}
	}
	fields, rest := l.object(value{schema: input}, members, maxFields)
	if len(rest) > 0 {
		fields = append(fields, jsonField(value{path: english.Count(len(rest), "more argument"), raw: rest.Bytes()}))
	}
	return fields
}

// object lays out members in about room fields, and returns those that do not fit. The ones that the schema names
// come first, so that made-up ones cannot crowd them out.
func (l *layout) object(parent value, members rawjson.Object, room int) (fields []field, rest rawjson.Object) {
	properties := parent.schema.properties()
	members, rest = inSchemaOrder(members, properties, room)
	// Of a name that is sent twice it is unknown which value counts, so each is shown as it is.
	var roles roles
	if _, ambiguous := members.Ambiguous(); !ambiguous && len(rest) == 0 {
		roles = rolesOf(members)
	}
	if roles.path != "" {
		parent.file = l.files.named(members.Text(roles.path))
	}
	room -= len(members)
	language, isWrite := members.Text("language"), !parent.besideUnknown && roles.isWrite(l.tool, members)

	var short, long []field
	for _, member := range members {
		v := value{
			path: memberPath(parent.path, member.Name), key: member.Name, raw: member.Value, depth: parent.depth + 1,
			schema: parent.schema.child(properties.Get(member.Name)), file: parent.file, language: language,
			besideUnknown: parent.besideUnknown || len(rest) > 0 || hasUnknown(members, member.Name),
		}
		var group []field
		switch {
		case roles.isEdit() && member.Name == roles.after:
			continue
		case roles.isEdit() && member.Name == roles.before:
			group = []field{editField(parent, members, roles)}
		case isWrite && member.Name == roles.content:
			group = writeFields(v)
		default:
			group = l.value(v, room+1)
		}
		room -= len(group) - 1
		if slices.ContainsFunc(group, func(f field) bool { return f.Kind != api.FieldValue }) {
			long = append(long, group...)
		} else {
			short = append(short, group...)
		}
	}
	return append(short, long...), rest
}

func inSchemaOrder(members, properties rawjson.Object, room int) (first, rest rawjson.Object) {
	// The ranks are negative, so that a name with none comes last.
	rank := make(map[string]int, len(properties))
	for i, property := range properties {
		rank[property.Name] = i - len(properties)
	}
	slices.SortStableFunc(members, func(a, b rawjson.Member) int { return cmp.Compare(rank[a.Name], rank[b.Name]) })
	for _, member := range members {
		if len(first) < room && len(member.Name) <= maxName {
			first = append(first, member)
		} else {
			rest = append(rest, member)
		}
	}
	return first, rest
}

var plainName = lazyregexp.New(`^[\pL\pN_$@-]+$`)

// memberPath quotes a name that could pass for a path, or for a name and its value.
func memberPath(parent, name string) string {
	if !plainName().MatchString(name) {
		name = string(rawjson.Quote(name))
	}
	if name = printable.Escape(name); parent == "" {
		return name
	}
	return parent + "." + name
}

func (l *layout) value(v value, room int) []field {
	if text, ok := rawjson.Unquote(v.raw); ok {
		return []field{stringField(v, text)}
	}
	var fields []field
	switch {
	case v.depth >= maxDepth:
	case v.raw[0] == '{':
		members, _ := rawjson.ParseObject(v.raw)
		var rest rawjson.Object
		if fields, rest = l.object(v, members, room); len(rest) > 0 {
			fields = nil
		}
	case v.raw[0] == '[':
		fields = l.items(v, room)
	}
	if len(fields) == 0 {
		return []field{jsonField(v)}
	}
	return fields
}

// items gives each item its own fields if one of them is an edit or has lines. Other arrays read better as JSON.
func (l *layout) items(array value, room int) (fields []field) {
	items, _ := rawjson.ParseArray(array.raw)
	if len(items) > room {
		return nil
	}
	item := array
	item.schema, item.depth = array.schema.child(array.schema.get("items")), array.depth+1
	for i, raw := range items {
		item.path, item.raw = fmt.Sprintf("%s[%d]", array.path, i), raw
		later := len(items) - 1 - i
		fields = append(fields, l.value(item, room-len(fields)-later)...)
	}
	if !slices.ContainsFunc(fields, func(f field) bool { return f.Kind != api.FieldValue }) {
		return nil
	}
	return fields
}

func (v value) field(kind api.FieldKind) field {
	return field{CallField: api.CallField{
		Name: v.path, Kind: kind, Title: v.schema.title(v.key), Description: label(v.schema.text("description"), maxDescription),
	}}
}

func stringField(v value, text string) field {
	if _, tail := splitAfter(text, maxValue); tail != "" || hasLines(text) {
		return textField(v, text)
	}
	f := v.field(api.FieldValue)
	f.Value, f.Language = showString(text), languageOf(v, text)
	return f
}

func hasLines(text string) bool { return strings.Contains(strings.TrimSuffix(text, "\n"), "\n") }

// showString quotes a string whose ends would not show, or that would pass for another value.
func showString(text string) string {
	if text == "" || text != strings.TrimSpace(text) || json.Valid([]byte(text)) {
		text = string(rawjson.Quote(text))
	}
	return printable.Escape(text)
}

func textField(v value, text string) field {
	f := v.field(api.FieldText)
	text, crlf := withoutCR(text)
	if f.lines, f.Language = textLines(text), languageOf(v, text); crlf {
		f.Note = "Its lines end in CRLF."
	}
	return f
}

func jsonField(v value) field {
	indented, err := rawjson.Indent(v.raw)
	if err != nil {
		indented = v.raw
	}
	if line, ok := oneLine(indented); ok {
		f := v.field(api.FieldValue)
		f.Value = printable.Escape(line)
		return f
	}
	f := v.field(api.FieldText)
	f.lines, f.Language = textLines(string(indented)), "json"
	return f
}

var indentation = lazyregexp.New(`\n *`)

// oneLine joins the lines of indented JSON, if they are short enough for a FieldValue.
func oneLine(indented []byte) (string, bool) {
	if len(indented) > 8*maxValue {
		return "", false
	}
	line := indentation().ReplaceAllString(strings.ReplaceAll(string(indented), ",\n", ", \n"), "")
	return line, utf8.RuneCountInString(line) <= maxValue
}
