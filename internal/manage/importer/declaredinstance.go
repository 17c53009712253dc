package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcp-companion/internal/host/project"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/text/fileuri"
	"mcp-companion/internal/text/glob"
	"mcp-companion/internal/text/shell"
	"mcp-companion/registry"
	"mcp-companion/server/api"
)

// heldSecrets are those that the user gave to earlier versions of this very key, and to nothing else.
func (c *declaredCandidate) heldSecrets() map[string]secret.Value {
	if c.now.Synced == nil {
		return nil
	}
	return c.record.SecretsOf(c.now.Synced)
}

// secrets returns the held secrets together with the given ones, and those of the entry that are neither.
func (c *declaredCandidate) secrets() (values map[string]secret.Value, missing []api.Input) {
	values = map[string]secret.Value{}
	maps.Copy(values, c.heldSecrets())
	for _, name := range c.now.Entry.Secrets {
		if id := inputID(c.Key, name); c.isGiven(name) {
			values[name] = secret.New(c.plan.params.Inputs[id])
		} else if values[name].IsZero() {
			missing = append(missing, api.Input{ID: id, Description: name + " for " + c.Key})
		}
	}
	return values, missing
}

// filled returns the entry as an instance with these secrets.
func (c *declaredCandidate) filled(secrets map[string]secret.Value) (api.Instance, error) {
	plain := map[string]string{}
	for name, value := range secrets {
		plain[name] = value.Reveal()
	}
	return c.now.Entry.Instance(plain)
}

// newTarget returns the instance to save for the entry.
func (c *declaredCandidate) newTarget(secrets map[string]secret.Value) (*target, error) {
	wanted, err := c.filled(secrets)
	if err != nil {
		return nil, err
	}
	wanted.Projects = []string{fileuri.Escape(c.project)}
	if synced := c.now.Synced; synced != nil {
		c.keepPersonalSettings(&wanted, synced.Masked())
	} else if wanted.Name = c.freeName(); wanted.Name != c.Key {
		wanted.Alias = c.Key
	}
	patch := asPatch(wanted)
	patch.UnsetSandbox = wanted.Sandbox == nil
	_, instance, err := c.plan.Stored.Compare(patch)
	if err != nil {
		return nil, err
	}
	record := c.record
	record.Choice = "" // an override outlives the instance that it kept
	record.Accepted = registry.Accepted{
		Hash: c.Declared.Hash, FolderID: c.plan.sync.project.MainRootID, Template: new(project.Template(c.now.Entry)), Secrets: secrets,
		AliasAllowed: instance.Alias != "" && len(c.allowRulesNaming(instance.Alias)) > 0,
	}
	return &target{Entry: registry.Entry{Patch: patch, Declaration: &record}, instance: instance, definedBy: c.candidate}, nil
}

// freeName returns a name that comes with nothing: no instance, no allow rule and no stored decision of another server.
func (c *declaredCandidate) freeName() string {
	p := c.plan
	isFree := func(name string) bool {
		_, undeclared := p.sync.find(name)
		return !p.isReserved(name) && (name == c.Key || undeclared != nil) &&
			!slices.ContainsFunc(p.Stored.GrantsOf(name), func(g registry.Grant) bool { return g.Action == api.Allow })
	}
	names := projectNames(c.Key, c.project)
	if i := slices.IndexFunc(names, isFree); i >= 0 {
		return names[i]
	}
	for n := 2; ; n++ {
		if name := fmt.Sprintf("%s-%d", names[len(names)-1], n); isFree(name) {
			return name
		}
	}
}

// keepPersonalSettings carries over what no entry can set, and each setting beside the launch that the user has changed.
func (c *declaredCandidate) keepPersonalSettings(wanted *api.Instance, mine api.Instance) {
	wanted.Name, wanted.Alias, wanted.AlwaysListed = mine.Name, mine.Alias, mine.AlwaysListed
	wanted.Enabled, wanted.EnabledProjects, wanted.EnabledClients = mine.Enabled, mine.EnabledProjects, mine.EnabledClients
	wanted.Clients, wanted.DisabledProjects, wanted.DisabledClients = mine.Clients, mine.DisabledProjects, mine.DisabledClients
	accepted := c.record.Template
	if wanted.Transport == api.TransportStdio {
		wanted.Sandbox = mergeSandbox(cmp.Or(accepted, new(api.Instance)).Sandbox, mine.Sandbox, wanted.Sandbox)
	}
	if accepted == nil {
		return
	}
	keepIfChanged(&wanted.Description, accepted.Description, mine.Description)
	keepIfChanged(&wanted.StartTimeout, accepted.StartTimeout, mine.StartTimeout)
	keepIfChanged(&wanted.Required, accepted.Required, mine.Required)
	keepIfChanged(&wanted.Share, accepted.Share, mine.Share)
	keepIfChanged(&wanted.Roots, accepted.Roots, mine.Roots)
	keepIfChanged(&wanted.AgentRoots, accepted.AgentRoots, mine.AgentRoots)
	// The user vouched for these at one address.
	if mine.OAuth == nil || c.edited || accepted.URL != c.now.Entry.URL {
		return
	}
	login, before := cmp.Or(wanted.OAuth, new(api.OAuth)), cmp.Or(accepted.OAuth, new(api.OAuth))
	wanted.OAuth, login.Issuer, login.Params = login, mine.OAuth.Issuer, mine.OAuth.Params
	keepIfChanged(&login.RedirectURI, before.RedirectURI, mine.OAuth.RedirectURI)
	keepIfChanged(&login.ClientMetadataURL, before.ClientMetadataURL, mine.OAuth.ClientMetadataURL)
	if !slices.Equal(before.Scopes, mine.OAuth.Scopes) {
		login.Scopes = mine.OAuth.Scopes
	}
}

func keepIfChanged[T comparable](wanted *T, accepted, mine T) {
	if mine != accepted {
		*wanted = mine
	}
}

// explain says what consent gives the planned instance, beside what the entry itself shows.
func (c *declaredCandidate) explain(planned *registry.Instance) {
	c.explainSandbox(planned.Sandbox)
	for _, warning := range c.now.Entry.Warnings {
		c.note("%s", warning.Message)
	}
	if template := project.Template(c.now.Entry); !maps.Equal(fieldsOf(template), fieldsOf(asShown(template))) {
		c.note("what is masked here is text of the entry, and can change what it does; read it at %s:%d", c.At.File, c.At.Line)
	}
	for _, pattern := range planned.InheritEnv {
		if strings.ContainsAny(pattern, "*?[") {
			c.note("it gets every variable of yours that matches %s, secrets included", pattern)
		}
	}
	if planned.Name != c.Key && c.now.Synced == nil {
		c.note("the name %s is in use, so the instance is called %s; agents see it as %[1]s", c.Key, planned.Name)
	}
	if own := c.now.SameName; own != nil {
		c.note("it is served in place of your own %s wherever the binding declares it, and gets none of that one's secrets, grants or allow rules", own.Name)
	}
	if planned.Alias == c.Key {
		c.note("whatever your agent's own settings allow for %s applies to it", c.Key)
	}
	for _, rule := range c.allowRulesNaming(planned.Name) {
		c.note("your allow rule at %s:%d applies to it", rule.At.File, rule.At.Line)
	}
	if c.now.Synced != nil {
		c.explainChange(c.now.Synced, planned)
	}
}

// allowRulesNaming leaves out the rules that are for every server.
func (c *declaredCandidate) allowRulesNaming(name string) []api.Rule {
	return slices.DeleteFunc(slices.Clone(c.plan.Config.Rules), func(rule api.Rule) bool {
		pattern, err := glob.Compile(strings.ToLower(rule.Instance))
		return err != nil || rule.Action != api.Allow || strings.Trim(rule.Instance, "*") == "" || !pattern.Match(name)
	})
}

func (c *declaredCandidate) explainChange(synced, planned *registry.Instance) {
	c.compareWith(synced)
	if c.isInNewFolder() {
		c.note("you accepted it in an earlier folder at this path, which may have held another repository")
	}
	held := c.heldSecrets()
	if carried := slices.DeleteFunc(slices.Clone(c.now.Entry.Secrets), func(name string) bool { return held[name].IsZero() || c.isGiven(name) }); len(carried) > 0 {
		c.note("accepting gives your stored secrets to this version: %s", strings.Join(carried, ", "))
	}
	switch {
	case !c.plan.HasLogin(synced.Name):
	case synced.KeepsLogin(planned):
		c.note("accepting gives your login to this version")
	default:
		c.note("accepting ends your login, which was for another address or client; `%s` starts a new one", shell.Command("mcp-companion", "login", synced.Name))
	}
	if slices.ContainsFunc(c.plan.Stored.GrantsOf(synced.Name), func(g registry.Grant) bool { return g.Action == api.Allow }) {
		c.note("the tools that you have allowed stay allowed; `mcp-companion grants` lists them")
	}
	if synced.Issuer != planned.Issuer || !maps.Equal(synced.Params, planned.Params) {
		c.note("your OAuth issuer and parameters are not carried over")
	}
	if c.edited {
		c.note("accepting replaces your own edits of its launch")
	}
}
