package importer

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/manage/connect"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/internal/text/shell"
	"mcp-companion/registry"
	"mcp-companion/server/api"
)

// assignName matches an entry to an existing instance, or finds a free name for it.
func (p *plan) assignName(c *candidate) {
	names := p.namesFor(c)
	for i, name := range names {
		existing := p.lookup(name)
		if existing != nil && p.reuse(c, existing) {
			return
		}
		switch {
		case existing == nil:
			p.create(c, name, nil)
		case i < len(names)-1 && isForOtherProjects(existing.instance, c.project):
			continue
		case p.params.Replace && p.isReplaceable(existing.instance):
			p.create(c, name, existing.instance)
		case !p.reuseRenamed(c):
			p.conflict(c, existing)
		}
		return
	}
}

var notInName = lazyregexp.New(`[^a-z0-9_]+`)

// namesFor lists the names that an entry may take. Projects often have different servers of one name, so the later
// ones get their project's name as well, and keep their own as an alias.
func (p *plan) namesFor(c *candidate) []string {
	switch {
	case p.params.As != "":
		return []string{p.params.As}
	case c.project == "":
		return []string{c.entry.Name}
	}
	return projectNames(c.entry.Name, c.project)
}

func projectNames(name, project string) []string {
	folder := strings.Trim(notInName().ReplaceAllString(strings.ToLower(filepath.Base(project)), "-"), "-")
	longer := strings.TrimSuffix(fmt.Sprintf("%.32s-%.24s", name, folder), "-")
	sum := sha256.Sum256([]byte(project + "\x00" + name))
	return []string{name, longer, fmt.Sprintf("%s-%x", longer, sum[:3])}
}

// lookup returns the instance that has a name, in this import or in the registry.
func (p *plan) lookup(name string) *target {
	if planned := p.targets[name]; planned != nil {
		return planned
	}
	if instance := p.Stored.Instance(name); instance != nil {
		return &target{instance: instance}
	}
	return nil
}

func isForOtherProjects(instance *registry.Instance, project string) bool {
	return len(instance.Projects) > 0 && len(instance.Workspaces) == 0 && !slices.Contains(instance.Projects, project)
}

func isEverywhere(instance *registry.Instance) bool {
	return len(instance.Projects) == 0 && len(instance.Workspaces) == 0
}

// reuse maps the entry to an existing instance if both have the same launch, and reports whether they do.
func (p *plan) reuse(c *candidate, existing *target) bool {
	name := existing.instance.Name
	// A declared instance is served only where its binding declares it, and changes with that.
	if record := p.Stored.DeclarationOf(existing.instance); record != nil &&
		!slices.Equal(c.Instance.Projects, []string{record.Project}) {
		return false
	}
	addsProject := c.project != "" && isForOtherProjects(existing.instance, c.project)
	var known map[string]string
	if len(c.entry.Inputs) > 0 && !addsProject {
		known = c.entry.Answers(existing.instance.Reveal())
	}
	patch, missing, err := p.resolve(c, known)
	if patch.Name = name; err != nil || len(missing) > 0 && existing.definedBy == nil {
		return false
	}
	// A stored reference to a secret is the user's own, but must not come to serve one more project.
	if addsProject && p.checkSecrets(c, patch) != nil {
		return false
	}
	if existing.definedBy == nil && c.Client != "" && !addsProject {
		patch = connect.WithAdditions(patch, existing.instance)
	}
	same, instance, err := p.Stored.Compare(patch)
	// A mask stands for a stored secret. Another project must not gain access to that secret by writing a mask.
	if text, _ := json.Marshal(patch); err != nil || addsProject && strings.Contains(string(text), api.Masked) {
		return false
	}
	if existing.definedBy == nil && !same || existing.definedBy != nil && instance.ImportDifference(existing.instance) != "" {
		return false
	}
	p.mapTo(c, existing)
	if c.Stored = existing.definedBy == nil && !addsProject; c.Stored && !existing.instance.Enabled {
		c.Instance.State = api.StateDisabled
	}
	if existing.definedBy != nil {
		c.Reason = "it is also in " + existing.definedBy.file.Path
	}
	if addsProject {
		widened := *existing.instance
		widened.Projects = append(slices.Clone(widened.Projects), c.project)
		existing.instance, existing.Patch.Projects, existing.Replace = &widened, widened.Projects, true
		c.Result, c.Reason = api.ImportAdded, "another project has the same server, and the two now share the instance"
	}
	return true
}

// mapTo accepts the entry as an existing instance, which stays as it is.
func (p *plan) mapTo(c *candidate, existing *target) {
	if name := existing.instance.Name; p.targets[name] == nil {
		p.targets[name], existing.Patch = existing, patchOf(existing.instance)
	}
	c.target, c.Result, c.Reason = existing, api.ImportSame, "it is in the registry"
}

// compareSwitches needs the clients' settings to have been read, since those can switch either side off.
func (c *candidate) compareSwitches() {
	switch {
	case !c.accepted() || c.target.definedBy == c:
	case c.target.instance.Enabled && !c.Instance.Enabled:
		c.note("this entry is off, but the instance is on, and stays on")
	case c.Instance.Enabled && !c.target.instance.Enabled:
		c.note("the instance is off, and stays off; `%s` enables it", shell.Command("mcp-companion", "enable", c.Instance.Name))
	}
}

// reuseRenamed finds an entry that was imported under another name, because its own was taken.
func (p *plan) reuseRenamed(c *candidate) bool {
	for _, instance := range p.Stored.Instances() {
		if isForOtherProjects(instance, c.project) || p.params.As != "" || instance.Transport != c.Instance.Transport {
			continue
		}
		if p.reuse(c, p.lookup(instance.Name)) {
			c.Reason = "it is in the registry as " + instance.Name
			return true
		}
	}
	return false
}

// create plans a new instance for the entry. replaced is the instance that it overwrites, or nil.
func (p *plan) create(c *candidate, name string, replaced *registry.Instance) {
	patch, missing, err := p.resolve(c, nil)
	if err == nil {
		err = p.checkSecrets(c, patch)
	}
	if p.requestInputs(c, missing); err != nil {
		c.refuse(api.ImportSkipped, "%v", err)
		return
	}
	switch {
	case len(missing) == 0:
	case p.params.inputsAsked:
		c.refuse(api.ImportSkipped, "it needs the input %q, and none was given; `%s` asks for it", missing[0].ID, c.importCommand())
		return
	case !p.params.DryRun:
		c.refuse(api.ImportSkipped, "it needs the input %q; run import on a terminal, or pass %s", missing[0].ID, shell.Command("--input", missing[0].ID))
		return
	}
	patch.Name = name
	p.withholdIssuer(c, patch)
	// An export says for itself whether there is an alias, and a name that the user gives needs none outside a project.
	wantsAlias := name != c.entry.Name && c.project != "" || patch.Alias == nil && p.params.As == "" && replaced == nil
	if served := p.servedName(c); wantsAlias && served != name && !c.keepsBoth {
		patch.Alias, c.Instance.Alias = &served, served
		if served != c.entry.Name {
			c.note("agents see it as %s, so that the names of its tools fit; `%s` changes that", served, shell.Command("mcp-companion", "edit", name, "--alias", "NAME"))
		}
	}
	if replaced != nil && patch.Alias == nil {
		patch.Alias = &replaced.Alias
	}
	// A client's file knows nothing of scopes, so it does not widen the one that the user chose.
	if replaced != nil && patch.Projects == nil {
		patch.Workspaces, patch.Projects, patch.Alias = replaced.Workspaces, replaced.Projects, &replaced.Alias
	}
	if replaced != nil && patch.Clients == nil {
		patch.Clients, patch.DisabledClients, patch.DisabledProjects = replaced.Clients, replaced.DisabledClients, replaced.DisabledProjects
	}
	if replaced != nil && patch.EnabledProjects == nil && c.Instance.Enabled && !replaced.Enabled && replaced.EnabledAnywhere() {
		patch.Enabled, patch.EnabledProjects, patch.EnabledClients = new(false), replaced.EnabledProjects, replaced.EnabledClients
	}
	_, instance, err := p.Stored.Compare(patch)
	if err != nil && len(missing) > 0 { // for example, the URL is an input that is still missing
		instance, err = &registry.Instance{Name: name, Enabled: c.Instance.Enabled, Projects: patch.Projects}, nil
	}
	if err != nil {
		c.refuse(api.ImportSkipped, "%v", err)
		return
	}
	c.target = &target{Entry: registry.Entry{Patch: patch, Replace: replaced != nil}, instance: instance, definedBy: c}
	p.targets[name], c.Result = c.target, api.ImportAdded
	if replaced != nil {
		c.Result = api.ImportReplaced
	}
	if !instance.EnabledAnywhere() {
		c.note("it is off in its file, and is imported as off")
	} else if !instance.Enabled {
		c.note("it is on only for %s", strings.Join(slices.Concat(instance.EnabledProjects, instance.EnabledClients), ", "))
	}
}

// patchOf returns a patch that leaves an instance unchanged. The masks in it keep the stored secrets.
func patchOf(instance *registry.Instance) api.Patch { return asPatch(instance.Masked()) }

func asPatch(instance api.Instance) (patch api.Patch) {
	data, _ := json.Marshal(instance)
	_ = json.Unmarshal(data, &patch) // the fields of the two have the same names and forms
	return patch
}
