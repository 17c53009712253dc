package filecheck

import (
	"encoding/json"
	"maps"
	"slices"

	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/schemas"
	"mcp-companion/workspace"
)

var (
	referenceStart = lazyregexp.New(`\$(\{[\w:-]*)?$`)
	referenceRest  = lazyregexp.New(`^[\w:-]*\}`)
)

// completeDeclared completes at a cursor below "declaredServers". typed and rest are the texts before and after it, on its
// line, that a completion replaces.
func (c Checker) completeDeclared(doc Document, cursor jsonc.Cursor, after string) (completions []Completion, typed, rest string) {
	if len(cursor.Path) < 2 {
		return nil, "", ""
	}
	key, field := cursor.Path[1], cursor.Path[2:]
	if typed = referenceStart().FindString(cursor.Typed); typed != "" && !cursor.InKey {
		return references(workspace.ParseBinding(doc.Path, doc.Text).Entry(key)), typed, referenceRest().FindString(after)
	}
	if c.AppliesSchemas {
		return nil, "", ""
	}
	if cursor.Typed != "" {
		rest = valueRest().FindString(after)
	}
	schema := declaredSchema()
	for _, name := range field {
		schema = schema.Properties[name]
	}
	if cursor.InKey {
		for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
			completions = append(completions, Completion{Value: name, Detail: schema.Properties[name].Description})
		}
	} else {
		for _, value := range schema.Enum {
			completions = append(completions, Completion{Value: value})
		}
	}
	return completions, cursor.Typed, rest
}

// references offers no secret while the file does not parse, and entry is nil.
func references(entry *workspace.Declared) []Completion {
	completions := []Completion{
		{"${workspaceFolder}", "The project's root", true},
		{"${userHome}", "Each user's home folder", true},
		{"${workspaceId}", "The workspace of this binding", true},
		{"${env:NAME}", "A variable of each user's editor, agent or shell", true},
	}
	if entry != nil {
		for _, name := range slices.DeleteFunc(slices.Clone(entry.Secrets), func(name string) bool { return !workspace.IsSecretName(name) }) {
			completions = append(completions, Completion{environ.Input(name), "The secret that each user enters", true})
		}
	}
	return completions
}

// schema is the part of a JSON Schema that completion uses.
type schema struct {
	Description string
	Enum        []string
	Properties  map[string]schema
}

func declaredSchema() schema {
	var binding struct {
		Properties struct {
			DeclaredServers struct{ AdditionalProperties schema }
		}
	}
	// It is part of the program, and its own tests read it.
	_ = json.Unmarshal([]byte(schemas.Binding), &binding)
	return binding.Properties.DeclaredServers.AdditionalProperties
}
