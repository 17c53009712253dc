package toolform

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/server/api"
)

var (
	number      = lazyregexp.New(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)
	wholeNumber = lazyregexp.New(`^-?(0|[1-9]\d*)$`)
)

// fill returns what would be entered in a field to get value, and false if nothing would.
func fill(field api.FormField, value json.RawMessage) (filled api.FormValue, ok bool) {
	switch field.Kind {
	case api.InputGroup:
		return fillGroup(field.Fields, value)
	case api.InputList:
		return fillList(*field.Item, value)
	case api.InputText:
		filled.Text, ok = rawjson.Unquote(value)
	case api.InputNumber:
		filled.Text, ok = string(value), number().Match(value)
	case api.InputInteger:
		filled.Text, ok = string(value), wholeNumber().Match(value)
	case api.InputChoice:
		filled.Text = canonical(value)
		ok = isChoice(field, filled.Text)
	default:
		filled.Text, ok = indented(value), true
	}
	return filled, ok
}

func fillGroup(fields []api.FormField, value json.RawMessage) (api.FormValue, bool) {
	members, err := rawjson.ParseObject(value)
	filled := api.FormValue{Members: map[string]api.FormValue{}}
	for _, field := range fields {
		if member := members.Get(field.Name); member != nil {
			if own, ok := fill(field, member); ok {
				filled.Members[field.Name] = own
			}
		}
	}
	return filled, err == nil && len(filled.Members) == len(members)
}

func fillList(item api.FormField, value json.RawMessage) (filled api.FormValue, ok bool) {
	items, err := rawjson.ParseArray(value)
	if err != nil || len(items) > maxFields {
		return filled, false
	}
	filled.Items = make([]api.FormValue, len(items))
	for i := range items {
		if filled.Items[i], ok = fill(item, items[i]); !ok {
			return filled, false
		}
	}
	return filled, true
}

func isChoice(field api.FormField, text string) bool {
	return slices.ContainsFunc(field.Choices, func(choice api.FormChoice) bool { return choice.Value == text })
}

// encoder makes JSON of what was entered. It removes the values that have no field any more.
type encoder struct{ problems []api.FormProblem }

func (e *encoder) report(path []string, message string) {
	e.problems = append(e.problems, api.FormProblem{Path: slices.Clone(path), Message: message})
}

func (e *encoder) encode(field api.FormField, value api.FormValue, path []string) json.RawMessage {
	switch field.Kind {
	case api.InputGroup:
		var members rawjson.Object
		for _, own := range field.Fields {
			if member, entered := value.Members[own.Name]; entered {
				members = append(members, rawjson.Member{Name: own.Name, Value: e.encode(own, member, append(path, own.Name))})
			} else if own.Required {
				e.report(append(path, own.Name), "This is required.")
			}
		}
		if len(members) < len(value.Members) {
			maps.DeleteFunc(value.Members, func(name string, _ api.FormValue) bool { return members.Get(name) == nil })
			e.report(nil, "The tool has changed, and no longer takes all that was entered. Check the fields, then try again.")
		}
		return members.Bytes()
	case api.InputList:
		items := make([]json.RawMessage, len(value.Items))
		for i, item := range value.Items {
			items[i] = e.encode(*field.Item, item, append(path, strconv.Itoa(i)))
		}
		return rawjson.Array(items)
	}
	encoded, problem := encodeText(field, value.Text)
	if hasMask(encoded) {
		problem = maskProblem
	}
	if problem != "" {
		e.report(path, problem)
	}
	return encoded
}

// encodeText keeps text that has a problem as a string, so that it is not lost.
func encodeText(field api.FormField, text string) (encoded json.RawMessage, problem string) {
	trimmed := strings.TrimSpace(text)
	switch {
	case field.Kind == api.InputText:
	case field.Kind == api.InputNumber && !number().MatchString(trimmed):
		problem = "Enter a number, such as 12 or 0.5."
	case field.Kind == api.InputInteger && !wholeNumber().MatchString(trimmed):
		problem = "Enter a whole number, such as 12."
	case field.Kind == api.InputChoice && !isChoice(field, text):
		problem = "Choose one of the values."
	default:
		if problem = syntaxProblem(text); problem == "" {
			return json.RawMessage(trimmed), ""
		}
	}
	return rawjson.Quote(text), problem
}

// canonical spells equal strings alike, and other values without spaces.
func canonical(value json.RawMessage) string {
	if text, ok := rawjson.Unquote(value); ok {
		return string(rawjson.Quote(text))
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // Only a value that is absent fails, and gives "".
	return compact.String()
}

// indented takes valid JSON.
func indented(value json.RawMessage) string {
	text, _ := rawjson.Indent(value)
	return string(bytes.TrimSpace(text))
}
