package relay

import (
	"encoding/json"

	"mcp-companion/internal/host"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
)

func listHandler(kind mcpwire.ListKind) handler {
	return func(s *stream, r *request) (json.RawMessage, error) { return s.list(r, kind) }
}

// list answers in one page, because many agents read no second one.
func (s *stream) list(r *request, kind mcpwire.ListKind) (json.RawMessage, error) {
	if err := r.checkNoCursor(); err != nil {
		return nil, err
	}
	listings, err := s.listings(r, kind)
	if err != nil {
		return nil, err
	}
	var definitions []json.RawMessage
	if kind == mcpwire.Tools {
		definitions = r.validTools(s.toolDefinitions(r, listings))
	} else {
		definitions = s.definitions(kind, listings)
	}
	result := rawjson.Object{{Name: kind.Field(), Value: rawjson.Array(definitions)}}
	if s.only != "" && len(listings) == 1 && isObject(listings[0].Meta) {
		result = result.With("_meta", listings[0].Meta)
	}
	if r.modern {
		result = append(result, noCacheHints...)
	}
	return result.Bytes(), nil
}

func (r *request) checkNoCursor() error {
	if r.params.Text("cursor") != "" {
		return invalidParams("the cursor is not valid: %s comes in one page, so ask again without it", r.method)
	}
	return nil
}

func (s *stream) toolDefinitions(r *request, listings []host.Listing) []json.RawMessage {
	definitions := s.underSearch(r, listings)
	switch {
	case definitions != nil:
	case s.only != "" && r.showsApps():
		return s.unsortedTools()
	default:
		definitions = append(s.definitions(mcpwire.Tools, listings), s.placeholders(listings)...)
	}
	return s.withAppTools(r, definitions)
}

func (s *stream) definitions(kind mcpwire.ListKind, listings []host.Listing) []json.RawMessage {
	if names := s.names(kind); names != nil && s.only == "" {
		return renamedDefinitions(names, listings)
	}
	return s.originalDefinitions(listings)
}

// names returns the routing table of a list whose items are renamed, or nil.
func (s *stream) names(kind mcpwire.ListKind) *routes {
	switch kind {
	case mcpwire.Tools:
		return &s.tools
	case mcpwire.Prompts:
		return &s.prompts
	}
	return nil
}

// originalDefinitions leaves out an item whose URI another server has already listed, since the agent could not tell
// them apart.
func (s *stream) originalDefinitions(listings []host.Listing) []json.RawMessage {
	var definitions []json.RawMessage
	seen := map[string]bool{}
	for _, listing := range listings {
		for _, item := range listing.Items {
			if s.only != "" || !seen[item.Key] {
				definitions = append(definitions, item.Definition)
			}
			seen[item.Key] = true
		}
	}
	return definitions
}

func renamedDefinitions(names *routes, listings []host.Listing) []json.RawMessage {
	list, definitions := flatten(listings)
	for i, name := range names.assign(list) {
		definition, _ := rawjson.ParseObject(definitions[i])
		definitions[i] = definition.With("name", rawjson.Quote(name)).Bytes()
	}
	return definitions
}

// flatten merges the listings. If a server lists a name twice, the first one wins.
func flatten(listings []host.Listing) (list []route, definitions []json.RawMessage) {
	for _, listing := range listings {
		seen := make(map[string]bool, len(listing.Items))
		for _, item := range listing.Items {
			if !seen[item.Key] {
				seen[item.Key] = true
				list, definitions = append(list, route{listing.Server, item.Key}), append(definitions, item.Definition)
			}
		}
	}
	return list, definitions
}

// resolve finds a tool or a prompt. The agent may know the name from an earlier stream, so a miss lists first.
func (s *stream) resolve(r *request, kind mcpwire.ListKind, name string) (route, error) {
	if s.only != "" {
		return route{s.only, name}, nil
	}
	names := s.names(kind)
	if found, ok := names.find(name); ok {
		return found, nil
	}
	listings, err := s.listings(r, kind)
	if err != nil {
		return route{}, err
	}
	list, _ := flatten(listings)
	names.assign(list)
	if found, ok := names.find(name); ok {
		return found, nil
	}
	if hidden, ok := findHidden(listings, name); ok {
		r.params = r.params.With("name", rawjson.Quote(hidden.name))
		s.project().AuditHidden(r.to(hidden.server, directCaller{r}))
	}
	if cause := s.project().WhyNotServed(name); cause != nil {
		return route{}, invalidParams("unknown name %.200q: %v", name, cause)
	}
	return route{}, unknownName(kind, name, listings)
}

// findHidden returns the hidden tool that would have had that name.
func findHidden(listings []host.Listing, name string) (route, bool) {
	for _, listing := range listings {
		for _, tool := range listing.Hidden {
			if hidden := (route{listing.Server, tool}); name == hidden.joined() || name == hidden.shortened(0) {
				return hidden, true
			}
		}
	}
	return route{}, false
}
