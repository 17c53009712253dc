package project

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcp-companion/gate"
	"mcp-companion/internal/text/advice"
	"mcp-companion/registry"
	"mcp-companion/server/api"
)

// Server is an instance or an engine that a project can use.
type Server struct {
	// Name is the one that agents see: the alias, if there is one. ID is the server's own name.
	Name, ID string
	// Instance is nil for the engine.
	Instance *registry.Instance
	// Synced is set for an instance that sync made, whose name for agents a repository chose.
	Synced bool
}

// serverSet lists the servers that a project can use.
type serverSet struct {
	// sorted is in the order of names. byName also has each server under its ID, unless that is taken.
	sorted []*Server
	byName map[string]*Server
	// alternates are, for everyone, the servers that some client gets under a name that is another's in sorted.
	alternates []*Server
	// excluded says why each of the other instances is not served.
	excluded map[string]api.InstanceState
	// denied holds the stored deny rules that apply.
	denied   *gate.Rules
	declared []Declared
}

// newServerSet returns the servers of a snapshot, which are those of last if nothing that they depend on has changed.
func newServerSet(s, last *Snapshot) *serverSet {
	if last != nil && last.Registry == s.Registry && last.Location == s.Location && last.MainRootID == s.MainRootID &&
		slices.Equal(last.dirs, s.dirs) && slices.Equal(last.enclosing, s.enclosing) && last.bindings[last.own] == s.bindings[s.own] {
		return last.servers
	}
	set := &serverSet{byName: map[string]*Server{}, excluded: map[string]api.InstanceState{}, denied: s.storedDenies()}
	if s.Key != "" {
		set.byName[s.Key] = &Server{Name: s.Key, ID: s.Key}
	}
	var candidates []*registry.Instance
	// reserved has the names that an enclosing project gives to instances of its own.
	reserved := map[string]string{}
	for _, instance := range s.Registry.Instances() {
		switch name, withheld := instance.ServedName(), cmp.Or(s.withheldByBinding(instance), s.withheld(instance)); {
		case strings.EqualFold(instance.Name, s.Key) || strings.EqualFold(name, s.Key):
			set.exclude(instance, api.StateShadowed, "the workspace's engine holds the key "+s.Key)
		case !s.InScope(instance):
			set.exclude(instance, api.StateOutOfScope, "it is served only in other workspaces or projects")
			// One that sync made has no claim to a name of the user's own, unless the user gave it that.
			record := s.Registry.DeclarationOf(instance)
			if instance.EnabledAnywhere() && s.isInEnclosingScope(instance) && (record == nil || record.Shadows != "") {
				reserved[name] = instance.Name
			}
		case withheld.State != "":
			set.exclude(instance, withheld.State, withheld.Detail)
		default:
			candidates = append(candidates, instance)
		}
	}
	slices.SortStableFunc(candidates, func(a, b *registry.Instance) int {
		return cmp.Or(s.match(b)-s.match(a), s.matchClient(b)-s.matchClient(a))
	})
	own := s.ownByName(candidates)
	slices.SortStableFunc(candidates, func(a, b *registry.Instance) int { return s.rank(b, own) - s.rank(a, own) })
	for _, instance := range candidates {
		switch name := instance.ServedName(); {
		case set.byName[name] != nil && s.Registry.DeclarationOf(instance) != nil && !set.byName[name].Synced:
			set.exclude(instance, api.StateShadowed, "your own instance "+set.byName[name].ID+" is served in its place")
		case set.byName[name] != nil:
			set.exclude(instance, api.StateShadowed, set.byName[name].ID+" is served as "+name+" here")
		case reserved[name] != "" && s.match(instance) == matchEverywhere:
			set.exclude(instance, api.StateShadowed, reserved[name]+" is served as "+name+" in the project around this one; "+
				"add this project to the scope of one of them")
		default:
			set.byName[name] = &Server{Name: name, ID: instance.Name, Instance: instance, Synced: s.Registry.DeclarationOf(instance) != nil}
		}
	}
	set.sorted = slices.SortedFunc(maps.Values(set.byName), func(a, b *Server) int { return strings.Compare(a.Name, b.Name) })
	if s.audience.Everyone && slices.ContainsFunc(candidates, set.isExcluded) {
		set.addAlternates(s)
	}
	for _, server := range slices.Concat(set.sorted, set.alternates) {
		if set.byName[server.ID] == nil {
			set.byName[server.ID] = server
		}
	}
	set.addDeclared(s, own)
	return set
}

func (set *serverSet) isExcluded(instance *registry.Instance) bool {
	return set.excluded[instance.Name].State != ""
}

// addAlternates finds the instances that are shadowed here but not for every client, so that they can be managed.
func (set *serverSet) addAlternates(s *Snapshot) {
	for _, client := range append(namedClients(s.Registry.Instances()), "") {
		for _, server := range s.For(client).servers.sorted {
			if server.Instance != nil && set.isExcluded(server.Instance) {
				delete(set.excluded, server.ID)
				set.alternates = append(set.alternates, server)
			}
		}
	}
}

func (set *serverSet) exclude(instance *registry.Instance, state api.State, detail string) {
	set.excluded[instance.Name] = api.InstanceState{Name: instance.Name, State: state, Detail: detail}
}

// lookup returns the server of a name, or nil. The owned key compares without case.
func (set *serverSet) lookup(name string) *Server {
	if server := set.byName[name]; server != nil {
		return server
	}
	if server := set.byName[strings.ToLower(name)]; server != nil && server.Instance == nil {
		return server
	}
	return nil
}

// How closely an instance's scope matches a project. Of the instances that want one name, the closest wins.
const (
	noMatch = iota
	matchEverywhere
	matchWorkspace
	matchProject
)

func (at Location) match(instance *registry.Instance) int {
	switch {
	case slices.ContainsFunc(instance.Projects, at.isProject):
		return matchProject
	case at.Workspace != "" && slices.Contains(instance.Workspaces, at.Workspace):
		return matchWorkspace
	case len(instance.Projects) == 0 && len(instance.Workspaces) == 0:
		return matchEverywhere
	default:
		return noMatch
	}
}

// InScope reports whether an instance's workspaces and projects let it be served here.
func (at Location) InScope(instance *registry.Instance) bool { return at.match(instance) != noMatch }

// matchClient decides between instances of the same scope. An agent gets the one that names its client, and an editor
// or a command the one that most clients get.
func (s *Snapshot) matchClient(instance *registry.Instance) int {
	if _, all := s.clientsOf(instance); all == s.audience.Everyone {
		return 1
	}
	return 0
}

// isInEnclosingScope reports whether an instance is scoped to a project around this one. A workspace that the user
// chose for this project replaces that of the enclosing one.
func (s *Snapshot) isInEnclosingScope(instance *registry.Instance) bool {
	return slices.ContainsFunc(instance.Projects, s.isInside) ||
		s.Workspace == "" && slices.ContainsFunc(s.enclosing, func(p enclosingProject) bool { return slices.Contains(instance.Workspaces, p.workspace) })
}

// Servers returns the servers that the client can use, by name. The result must not be changed.
func (s *Snapshot) Servers() []*Server {
	if s.only == "" {
		return s.servers.sorted
	}
	if server := s.servers.lookup(s.only); server != nil {
		return []*Server{server}
	}
	return nil
}

// ManagedServers is Servers and, for an editor or a command, also those that share a name with one of them and are
// served in its place to some client. Only their IDs lead to these.
func (s *Snapshot) ManagedServers() []*Server {
	return slices.Concat(s.Servers(), s.servers.alternates)
}

// Excluded says why an instance is not served. It reports false for one that is, or that does not exist.
func (s *Snapshot) Excluded(instance string) (api.InstanceState, bool) {
	state, ok := s.servers.excluded[instance]
	return state, ok
}

// Find returns the server that a request names, or an error that says why there is none.
func (s *Snapshot) Find(name string) (*Server, error) {
	switch server := s.servers.lookup(name); {
	case server != nil && (s.only == "" || server == s.servers.lookup(s.only)):
		return server, nil
	case s.present != nil && s.present.servers.lookup(name) != nil:
		return nil, fmt.Errorf("%s belongs to the workspace that the project was linked to during this turn; "+
			"it can be used from the next turn", name)
	case s.user.registry.unknown() != nil:
		return nil, s.user.registry.unknown()
	default:
		return nil, s.NotServed(name)
	}
}

// FindByID is Find for a name that may come from one of the companion's own messages: a server with that ID goes before
// another that has it as an alias.
func (s *Snapshot) FindByID(name string) (*Server, error) {
	server, err := s.Find(name)
	servers := s.ManagedServers()
	if i := slices.IndexFunc(servers, func(server *Server) bool { return server.ID == name }); err == nil && i >= 0 {
		server = servers[i]
	}
	return server, err
}

// NotServed returns the error for a name that leads to no server.
func (s *Snapshot) NotServed(name string) error {
	switch excluded := s.ExcludedAs(name); {
	case excluded.State == "" && slices.ContainsFunc(s.Declared(), func(d Declared) bool { return d.Key == name && d.State == api.DeclaredMissing }):
		return api.NotFound("MCP instance '%s' is declared by this project, and awaits the user's consent in `mcp-companion sync`", name)
	case excluded.State == "":
		return api.NoSuchInstance(name)
	case excluded.State == api.StateDisabled && excluded.Detail == "":
		enable := advice.Command("enable", "--", excluded.Name)
		return advice.With(api.NotFound("MCP instance '%s' is disabled; run %s", excluded.Name, enable), enable)
	default:
		return api.NotFound("MCP instance '%s' is not served in this project: %s", excluded.Name, excluded.Detail)
	}
}

// ExcludedAs is Excluded for a name that may be an alias. Of the instances that go by it, the closest in scope counts.
// The State is empty if there is none.
func (s *Snapshot) ExcludedAs(name string) api.InstanceState {
	state, closest := api.InstanceState{}, -1
	for _, instance := range s.Registry.Instances() {
		goesByName := instance.Name == name || instance.Alias == name
		if goesByName && s.servers.isExcluded(instance) && s.match(instance) > closest {
			state, closest = s.servers.excluded[instance.Name], s.match(instance)
		}
	}
	return state
}
