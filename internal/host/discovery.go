package host

import (
	"encoding/json"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/registry"
)

// discovery is a catalog as the registry keeps it. Payloads are bytes, so that they come back exactly.
type discovery struct {
	Server mcpwire.ServerInfo `json:"server"`
	// Lists is keyed by method.
	Lists map[string]savedList `json:"lists"`
}

type savedList struct {
	Keys        []string `json:"keys"`
	Definitions [][]byte `json:"definitions"`
	Meta        []byte   `json:"meta,omitempty"`
}

func (s *server) discoveryKey() registry.Launch {
	return registry.Launch{Instance: s.launch.name, Hash: s.host.registry.Hash(s.launch.identity.Reveal())}
}

// remember fills the catalog from the last discovery under the same launch. One that cannot be read costs only a start.
func (s *server) remember() {
	s.remembered.Do(func() {
		key := s.discoveryKey()
		found, _ := s.host.registry.Discoveries(key)
		var saved discovery
		if json.Unmarshal(found[key], &saved) != nil {
			return
		}
		remembered := catalog{Info: saved.Server}
		for _, kind := range mcpwire.ListKinds {
			if l, ok := saved.Lists[kind.Method()]; ok && len(l.Keys) == len(l.Definitions) {
				items := make([]mcpwire.Item, len(l.Keys))
				for i, key := range l.Keys {
					items[i] = mcpwire.Item{Key: key, Definition: l.Definitions[i]}
				}
				remembered.lists[kind] = newList(items, l.Meta)
			}
		}
		s.host.mu.Lock()
		defer s.host.mu.Unlock()
		s.catalog = remembered
	})
}

// save stores the catalog, so that the server can be listed without being started.
func (s *server) save() {
	s.saving.Lock()
	defer s.saving.Unlock()
	known := s.snapshot()
	if s.host.sources.stored.Load().fateOf(s.launch) != keep || known.lists[mcpwire.Tools] == nil {
		return
	}
	saved := discovery{Server: known.Info, Lists: map[string]savedList{}}
	for _, kind := range mcpwire.ListKinds {
		if l := known.lists[kind]; l != nil {
			entry := savedList{Keys: l.names(), Meta: l.meta}
			for _, item := range l.items {
				entry.Definitions = append(entry.Definitions, item.Definition)
			}
			saved.Lists[kind.Method()] = entry
		}
	}
	var toolsCache []json.RawMessage
	if !s.launch.engine {
		toolsCache = known.lists[mcpwire.Tools].definitions()
	}
	encoded, err := json.Marshal(saved)
	if err == nil {
		err = s.host.registry.SaveDiscovery(s.discoveryKey(), encoded, toolsCache)
	}
	if err != nil {
		s.host.Log().Warn("a discovery could not be stored", "server", s.launch.name, "cause", err)
	}
}
