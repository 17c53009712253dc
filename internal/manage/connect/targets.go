package connect

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"mcp-companion/internal/manage/connect/dialect"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/internal/text/toolname"
	"mcp-companion/registry"
	"mcp-companion/server/api"
	"mcp-companion/workspace/idefile"
)

// server is one that a client's rule may name.
type server struct {
	// key is what the client called it, name what the gate calls it, and served what its tools' new names start with.
	key, name, served string
	// inFile is set if the client has an entry with that key.
	inFile bool
}

func (p *plan) servers() []server {
	var all []server
	add := func(s server) {
		for _, key := range []string{s.key, toolname.Safe(s.key)} {
			if s.key = key; !slices.Contains(all, s) {
				all = append(all, s)
			}
		}
	}
	served := map[string]string{}
	for _, instance := range p.instances {
		served[instance.Name] = instance.ServedName()
		add(server{key: instance.Name, name: instance.Name, served: served[instance.Name]})
		add(server{key: served[instance.Name], name: instance.Name, served: served[instance.Name]})
	}
	for _, old := range p.edits.stored.Renamed {
		add(server{key: old.Key, name: old.Instance, served: cmp.Or(served[old.Instance], old.Instance)})
	}
	for _, tool := range p.Tools {
		if !slices.ContainsFunc(all, func(s server) bool { return s.served == tool.Instance }) {
			add(server{key: tool.Instance, name: tool.Instance, served: tool.Instance})
		}
	}
	for _, entry := range p.serverEntries() {
		if entry.Skip == "" {
			add(server{key: entry.Key, name: entry.Name, served: cmp.Or(served[entry.Name], entry.Name), inFile: true})
		}
	}
	return all
}

// serverEntries returns the client's entries, in the user's files and those of the roots.
func (p *plan) serverEntries() (entries []*idefile.Entry) {
	for _, root := range p.roots() {
		for _, file := range p.in(root).ClientFiles() {
			for _, entry := range file.Entries {
				if file.Client == p.client && !entry.Tombstone && (entry.Project == "" || entry.Project == root) {
					entries = append(entries, entry)
				}
			}
		}
	}
	return entries
}

func (e Environment) in(root string) Environment {
	e.Root = root
	return e
}

// meansOtherServer reports whether the client means another server by that key. What it allows that one must not pass to this.
func (p *plan) meansOtherServer(s server) bool {
	hasKey := func(key string) bool { return key == s.key || toolname.Safe(key) == s.key }
	instances := slices.DeleteFunc(slices.Clone(p.instances), func(i *registry.Instance) bool { return i.ServedName() != s.served })
	entries := slices.DeleteFunc(p.serverEntries(), func(entry *idefile.Entry) bool { return !hasKey(entry.Key) })
	moved := slices.DeleteFunc(slices.Clone(p.edits.stored.Renamed), func(r renamed) bool { return !hasKey(r.Key) })
	if len(instances) == 0 {
		return false
	}
	if len(entries) == 0 && len(moved) == 0 {
		// The client has never known an instance by its alias.
		return !slices.ContainsFunc(instances, func(i *registry.Instance) bool { return hasKey(i.Name) })
	}
	return !slices.ContainsFunc(instances, func(instance *registry.Instance) bool {
		return slices.ContainsFunc(moved, func(r renamed) bool { return r.Instance == instance.Name }) ||
			slices.ContainsFunc(entries, func(entry *idefile.Entry) bool { return p.LaunchesAs(entry, instance) })
	})
}

// LaunchesAs reports whether an entry starts the same server as an instance, confined or not.
func (e Environment) LaunchesAs(entry *idefile.Entry, instance *registry.Instance) bool {
	patch, err := entry.Resolve(e.Env, entry.Answers(instance.Reveal()))
	if err != nil {
		return false
	}
	patch.Name, patch.Sandbox = instance.Name, instance.Sandbox
	_, launched, err := e.Stored.Compare(WithAdditions(patch, instance))
	return err == nil && launched.ImportDifference(instance) == ""
}

// WithAdditions gives an entry's patch what users add to its instance after an import, because the client had it from
// elsewhere: variables of the shell, and a client secret from the keychain. The entry is still that server.
func WithAdditions(patch api.Patch, stored *registry.Instance) api.Patch {
	// For a client that takes no pattern, eject writes the variables that match, by name or as references.
	inherited := func(name string) bool {
		return slices.ContainsFunc(stored.InheritEnv, func(pattern string) bool {
			matches, _ := path.Match(pattern, name)
			return matches
		})
	}
	patch.InheritEnv = sorted(slices.DeleteFunc(slices.Clone(patch.InheritEnv), inherited), stored.InheritEnv)
	patch.Env = maps.Clone(patch.Env)
	maps.DeleteFunc(patch.Env, func(name string, value json.RawMessage) bool {
		_, set := stored.Env[name]
		return !set && inherited(name) && string(value) == `"${env:`+name+`}"`
	})
	if patch.OAuth.ClientID != "" && patch.OAuth.ClientSecret == "" && stored.ClientSecret.Reveal() != "" {
		patch.OAuth = new(*patch.OAuth)
		patch.OAuth.ClientSecret = api.Masked
	}
	return patch
}

// roots returns the projects whose rules are read: this one, and those in which connect has run before.
func (p *plan) roots() []string {
	return slices.Compact(slices.Sorted(slices.Values(append(slices.Clone(p.edits.stored.Projects), p.Root))))
}

// knownTool is a tool that a server has listed.
type knownTool struct {
	name        string
	annotations json.RawMessage
	readOnly    bool
	api.Tool
}

func (e Environment) toolsOf(served string) []knownTool {
	var tools []knownTool
	for _, tool := range e.Tools {
		if tool.Instance == served {
			definition, _ := rawjson.ParseObject(tool.Tool)
			readOnly := string(definition.Object("annotations").Get("readOnlyHint")) == "true"
			tools = append(tools, knownTool{definition.Text("name"), definition.Get("annotations"), readOnly, tool})
		}
	}
	return tools
}

// target is tools of the gate that a client's rule is about.
type target struct {
	// instance and served are empty for a rule about every server.
	instance, served string
	// tool is a pattern in which only * is special.
	tool string
	// stale is set if the rule knows them only by the names that they had without the companion.
	stale bool
}

// anyServer stands for a server that no rule names.
const anyServer = "\x00"

// targets translates a rule into the gate's terms.
func (p *plan) targets(rule dialect.Rule, servers []server) []target {
	var found []target
	add := func(s server, prefix string, stale bool) {
		for _, tool := range dialect.Rest(rule.Pattern, prefix) {
			covered := slices.ContainsFunc(found, func(t target) bool {
				return (t.instance == "" || t.instance == s.name) && dialect.Match(t.tool, tool)
			})
			if tool != "" && !covered {
				found = append(found, target{s.name, s.served, tool, stale})
			}
		}
	}
	for _, prefix := range p.dialect.Prefixes(p.place.Key()) {
		add(server{}, prefix+anyServer+toolname.Separator, false)
		for _, s := range servers {
			add(s, prefix+s.served+toolname.Separator, false)
		}
		// It may name an instance that is added later.
		for _, rest := range dialect.Rest(rule.Pattern, prefix) {
			name, _, ok := strings.Cut(rest, toolname.Separator)
			if ok && name != "" && !strings.Contains(name, "*") && !slices.ContainsFunc(servers, func(s server) bool { return s.served == name }) {
				add(server{name: name, served: name}, prefix+name+toolname.Separator, false)
			}
		}
	}
	for _, s := range servers {
		for _, prefix := range p.dialect.Prefixes(s.key) {
			if s.key != p.place.Key() {
				add(s, prefix, true)
			}
		}
	}
	return p.withRealNames(rule, found, servers)
}

// withRealNames adds the tools that a rule matches only by a name that the client or the companion has changed.
func (p *plan) withRealNames(rule dialect.Rule, found []target, servers []server) []target {
	for _, s := range servers {
		for _, tool := range p.toolsOf(s.served) {
			if toolname.Fits(s.served + toolname.Separator + tool.name) {
				continue
			}
			matches := dialect.Match(rule.Pattern, p.dialect.Name(p.place.Key(), toolname.Of(s.served, tool.name)))
			stale := !matches && dialect.Match(rule.Pattern, p.dialect.Name(s.key, toolname.Safe(tool.name)))
			covered := slices.ContainsFunc(found, func(t target) bool {
				return (t.instance == "" || t.instance == s.name) && dialect.Match(t.tool, tool.name)
			})
			if (matches || stale) && !covered {
				found = append(found, target{s.name, s.served, tool.name, stale})
			}
		}
	}
	return found
}

// pattern returns the target as a name, or a pattern of names, among the companion's tools.
func (t target) pattern() string {
	if t.instance != "" && !strings.Contains(t.tool, "*") {
		return toolname.Of(t.served, t.tool)
	}
	return cmp.Or(t.served, anyServer) + toolname.Separator + t.tool
}

// newNames returns the names among the companion's tools that the client's rules need, to match the target.
func (p *plan) newNames(t target) []string {
	if !strings.Contains(t.tool, "*") {
		return []string{t.pattern()}
	}
	var names []string
	if p.dialect.Globs {
		names = append(names, t.pattern())
	}
	for _, tool := range p.toolsOf(t.served) {
		name := toolname.Of(t.served, tool.name)
		if dialect.Match(t.tool, tool.name) && (!p.dialect.Globs || !dialect.Match(t.pattern(), name)) {
			names = append(names, name)
		}
	}
	return names
}
