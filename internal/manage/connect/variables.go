package connect

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"mcp-companion/internal/manage/connect/dialect"
	"mcp-companion/internal/manage/connect/journal"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/registry"
	"mcp-companion/server/api"
	"mcp-companion/workspace/idefile"
)

// variablesTag marks the steps that name a variable which is set now. They are kept, since the next run may not have it.
const variablesTag = "variables"

var (
	// network is how a remote server is reached. Without the companion, the client itself went by it.
	network = slices.Concat(environ.Proxies, []string{"SSL_CERT_*", "NODE_EXTRA_CA_CERTS"})
	// cosmetic is what every server gets, but does as well without.
	cosmetic = []string{"LANG", "LANGUAGE", "LC_*", "TZ", "TMPDIR", "TEMP", "TMP"}
)

// Variables returns the variables that must reach the companion for an instance to work: those that it names, and those
// that are set and that its globs, its secrets' commands or its connection would use.
func (e Environment) Variables(instance *registry.Instance) []string {
	globs := slices.Clone(instance.InheritEnv)
	for _, name := range instance.SecretNames() {
		globs = append(globs, e.Config.Secrets[name].Variables()...)
	}
	if instance.Transport != api.TransportStdio {
		globs = append(globs, network...)
	}
	return sorted(namedVariables(instance), namesOf(e.Env.Only(globs...)))
}

// EngineVariables returns the variables that are set, and that an engine or its account would use.
func (e Environment) EngineVariables() []string {
	globs := slices.Clone(e.AccountVariables)
	for _, engine := range e.Config.Engines {
		globs = slices.Concat(globs, engine.InheritEnv, variablesIn(engine.Command), variablesIn(engine.Args...))
		for _, value := range engine.Env {
			globs = append(globs, variablesIn(value.Reveal())...)
		}
	}
	return namesOf(e.Env.Only(globs...))
}

// namedVariables returns those that an instance names one by one, whether or not they are set.
func namedVariables(instance *registry.Instance) []string {
	names := slices.DeleteFunc(slices.Clone(instance.InheritEnv), func(name string) bool { return strings.ContainsAny(name, "*?[") })
	names = append(names, variablesIn(instance.Cwd, instance.ClientID)...)
	values := slices.Concat(instance.Args, slices.Collect(maps.Values(instance.Env)), slices.Collect(maps.Values(instance.Headers)))
	for _, value := range append(values, instance.Command, instance.URL, instance.ClientSecret) {
		names = append(names, variablesIn(value.Reveal())...)
	}
	return names
}

// variablesIn returns the variables that values refer to, including those in a default.
func variablesIn(values ...string) (names []string) {
	for _, reference := range environ.VariableReferences(values...) {
		names = append(names, reference.Name)
	}
	return names
}

func namesOf(env environ.Env) (names []string) {
	for _, pair := range env.Pairs() {
		name, _, _ := strings.Cut(pair, "=")
		names = append(names, name)
	}
	return names
}

func sorted(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// withholds reports whether a client keeps a variable from a server whose entry does not name it.
func (e Environment) withholds(client *idefile.Client, name string) bool {
	test := dialect.Of(client).Withholds
	return test != nil && test(name, e.Env.Get(name))
}

// EnvOf returns what the companion gets from a client that is started in this environment. files come from ClientFiles.
func (e Environment) EnvOf(client *idefile.Client, files []File) environ.Env {
	entry := e.connectingEntry(client, files)
	if entry == nil || e.hasPlugin(client) {
		return e.Env
	}
	patch := entry.Patch()
	pairs := slices.DeleteFunc(e.Env.Pairs(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return e.withholds(client, name) && !slices.Contains(patch.InheritEnv, name)
	})
	for name, written := range patch.Env {
		var value string
		_ = json.Unmarshal(written, &value) // Patch has made it
		if value, err := environ.Expand(value, environ.Variables{Env: e.Env, WorkspaceFolder: e.Root}); err == nil {
			pairs = append(pairs, name+"="+value)
		}
	}
	return environ.New(pairs)
}

// passVariables names, in the entry, the variables that are set and of use, and that the client would withhold.
func (p *plan) passVariables(entry *idefile.Entry) error {
	everyServers := namesOf(p.Env.ForServer(nil))
	unneeded := namesOf(p.Env.Only(cosmetic...))
	wanted := append(slices.DeleteFunc(everyServers, func(name string) bool { return slices.Contains(unneeded, name) }), p.EngineVariables()...)
	for _, instance := range p.instances {
		wanted = append(wanted, p.Variables(instance)...)
	}
	for _, name := range sorted(wanted) {
		path, value, item := p.client.PassVariable(name)
		if path == nil || !p.withholds(p.client, name) || entry.Passes(name) {
			continue
		}
		if path = slices.Concat(p.place.Path, path); item {
			var list []json.RawMessage
			for _, present := range p.main.Root.Find(path...).Items() {
				list = append(list, present.Raw())
			}
			value = jsonc.Encode(append(list, value))
		}
		if err := p.main.Put(variablesTag, journal.Place{Path: path}, value); err != nil {
			return err
		}
	}
	return nil
}
