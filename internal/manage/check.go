package manage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"mcp-companion/gate"
	"mcp-companion/internal/config"
	"mcp-companion/internal/text/toolname"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
)

// BindingPaths returns the bindings that apply to the project, its own first, which need not exist.
func (e *Editor) BindingPaths() []string { return e.LastSnapshot().BindingPaths() }

// CheckBinding returns the problems of a binding's text, and the refusal that it has met if it is the project's own.
func (e *Editor) CheckBinding(path string, text []byte) []api.Problem {
	binding := workspace.ParseBinding(path, text)
	problems := slices.Concat(binding.Problems, e.checkRules(binding.Rules, binding.Declared...))
	for _, entry := range binding.Declared {
		problems = append(problems, entry.Problems...)
		for _, warning := range entry.Warnings {
			problems = append(problems, warning.Problem)
		}
	}
	overlay, own := e.Overlay(), e.LastSnapshot().BindingFile()
	describesIt := path == own.Source && binding.Err() == nil && binding.Workspace == own.Workspace && binding.Engine == own.Engine
	if describesIt && overlay.Outcome.IsRefusal() && binding.Workspace != "" {
		at := binding.WorkspaceAt
		if overlay.Outcome != api.OutcomeUntrusted {
			at = cmp.Or(binding.EngineAt, at)
		}
		problems = append(problems, api.Problem{Span: at, Severity: api.SeverityWarning, Message: overlay.Message})
	}
	return problems
}

// DeclaredServer returns the state of an entry, if the project's binding has it as it is.
func (e *Editor) DeclaredServer(entry *workspace.Declared) (api.DeclaredServer, bool) {
	for _, declared := range e.Snapshot().Declared() {
		if declared.Key == entry.Key && declared.Entry.Hash() == entry.Hash() {
			return declared.DeclaredServer, true
		}
	}
	return api.DeclaredServer{}, false
}

// CheckConfig returns the problems of a config's text.
func (e *Editor) CheckConfig(path string, text []byte) []api.Problem {
	read := config.Parse(path, text)
	return slices.Concat(read.Problems, e.checkRules(read.Rules), e.checkSecrets(path, read))
}

// checkRules lets a rule name a declared server that the user has yet to accept.
func (e *Editor) checkRules(rules []api.Rule, declared ...*workspace.Declared) []api.Problem {
	compiled, problems := gate.Compile(rules)
	if len(rules) == 0 {
		return problems
	}
	servers := e.knownTools()
	for _, entry := range declared {
		if _, known := servers[entry.Key]; !known {
			servers[entry.Key] = gate.KnownTools{}
		}
	}
	return slices.Concat(problems, compiled.Unknown(slices.Collect(maps.Keys(servers))), compiled.UnknownTools(servers))
}

// knownTools has every name that a rule can give a server. It starts nothing.
func (e *Editor) knownTools() map[string]gate.KnownTools {
	snapshot := e.LastSnapshot()
	var names []string
	for _, instance := range snapshot.Registry.Instances() {
		names = append(names, instance.Name)
	}
	// Without the lists, no tool is checked.
	caches, _ := e.host.Registry.ToolsCaches(names...)
	servers := map[string]gate.KnownTools{}
	add := func(name string, tools []string, complete bool) {
		other, shared := servers[name]
		servers[name] = gate.KnownTools{Names: append(other.Names, tools...), Complete: complete && (other.Complete || !shared)}
	}
	for _, instance := range snapshot.Registry.Instances() {
		var tools []string
		for _, definition := range caches[instance.Name] {
			tools = append(tools, toolname.Own(definition))
		}
		if add(instance.Name, tools, len(tools) > 0); instance.Alias != "" {
			add(instance.Alias, tools, len(tools) > 0)
		}
	}
	// An engine has other tools in another workspace.
	for _, engine := range e.host.Engines.Names(snapshot.Config) {
		add(engine, nil, false)
	}
	if inventory := e.Overlay().Status().Tools; inventory != nil {
		add(snapshot.Key, inventory.Delivered, false)
	}
	return servers
}

// checkSecrets warns of each secret that an instance refers to and a config does not define, as after a rename.
func (e *Editor) checkSecrets(path string, read *config.Config) (problems []api.Problem) {
	if read.Err() != nil {
		return nil
	}
	for _, instance := range e.LastSnapshot().Registry.Instances() {
		for _, name := range instance.SecretNames() {
			if _, err := read.Secret(name); err != nil {
				problems = append(problems, api.Problem{
					Span: cmp.Or(read.SecretsAt, api.Span{File: path}), Severity: api.SeverityWarning,
					Message: fmt.Sprintf("the instance %s will not start: %v", instance.Name, err),
				})
			}
		}
	}
	return problems
}
