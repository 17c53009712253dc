package eject

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"

	"mcp-companion/internal/manage/connect/dialect"
	"mcp-companion/internal/text/shell"
	"mcp-companion/registry"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
	"mcp-companion/workspace/idefile"
)

// scope is where one client is served an instance, or would be if that were enabled.
type scope struct {
	everywhere bool
	projects   []string
	off        bool
}

func scopeOf(instance *registry.Instance, client string) scope {
	s := scope{everywhere: len(instance.Projects)+len(instance.Workspaces) == 0, projects: instance.Projects}
	if instance.Enabled || slices.Contains(instance.EnabledClients, client) {
		return s
	}
	enabled := slices.DeleteFunc(slices.Clone(instance.EnabledProjects), func(root string) bool { return !s.has(root) })
	if s.off = len(enabled) == 0; s.off {
		return s
	}
	return scope{projects: enabled}
}

// has reports whether the scope holds a project or, for "", every project.
func (s scope) has(root string) bool {
	return s.everywhere || root != "" && (slices.Contains(s.projects, root) || slices.Contains(s.projects, workspace.MainRoot(root)))
}

func isServedTo(instance *registry.Instance, client *idefile.Client) bool {
	return !slices.Contains(instance.DisabledClients, client.ID) && (len(instance.Clients) == 0 || slices.Contains(instance.Clients, client.ID))
}

// entriesFor returns the places where a client gets an instance. served says that the client uses the companion now.
func (p *plan) entriesFor(client *idefile.Client, instance *registry.Instance, served bool) []*entry {
	origins := slices.DeleteFunc(slices.Clone(p.origins[instance.Name]), func(o registry.Origin) bool { return o.Client != client.ID })
	if p.uninstalls() && len(origins) == 0 && (!served || len(p.origins[instance.Name]) > 0) {
		return nil
	}
	s := scopeOf(instance, client.ID)
	blank := func(project string) *entry {
		return &entry{
			plan: p, client: client, instance: instance, off: s.off,
			slot:       idefile.Slot{Key: instance.ServedName(), Project: project},
			EjectEntry: api.EjectEntry{Instance: instance.Name, Client: client.ID, Project: project},
		}
	}
	if !isServedTo(instance, client) {
		return []*entry{blank("").end(api.EjectSkipped, "it is not served to %s", client.Name)}
	}
	if reason := p.whyNotDeclared(instance); reason != "" {
		return []*entry{blank("").end(api.EjectSkipped, "%s", reason)}
	}

	var entries []*entry
	// narrowed is an entry that applied more widely than the instance does now. It is the model for the new ones.
	var narrowed *registry.Origin
	for _, origin := range origins {
		if s.has(origin.Project) {
			entries = append(entries, blank(origin.Project).backTo(origin))
		} else if narrowed == nil || origin.Project == "" {
			narrowed = &origin
		}
	}
	wanted := s.projects
	switch {
	case s.everywhere && len(entries) == 0:
		wanted = []string{""}
	case p.uninstalls() && len(origins) > 0 && narrowed == nil:
		wanted = nil
	}
	for _, root := range wanted {
		if !slices.ContainsFunc(entries, func(e *entry) bool { return e.Project == root || workspace.MainRoot(e.Project) == root }) {
			entries = append(entries, blank(root).inUsualPlace(narrowed))
		}
	}
	if s.everywhere && !slices.ContainsFunc(entries, func(e *entry) bool { return e.Project == "" }) {
		entries[0].note("the instance is served in every project, but %s had it only in some, and gets it back there", client.Name)
	}
	if len(instance.Workspaces) > 0 {
		entries = append(entries, blank("").end(api.EjectKept, "it is served by workspace, of which %s knows nothing; name the projects instead, with `%s`",
			client.Name, shell.Command("mcp-companion", "edit", instance.Name, "--workspace", "", "--project", "DIR")))
	}
	return entries
}

// backTo puts the entry where it came from.
func (e *entry) backTo(origin registry.Origin) *entry {
	source, _ := idefile.Recognize(origin.File, cmp.Or(origin.Project, e.plan.Root), e.plan.Env)
	if source.Client != e.client || source.Folder != "" && origin.Project == "" {
		e.note("%s no longer reads %s, where it came from", e.client.Name, origin.File)
		return e.inUsualPlace(&origin)
	}
	e.slot.Key, e.slot.Original = origin.Key, idefile.DecodeOriginal(origin.Entry.Reveal(), origin.Index)
	return e.at(source)
}

// inUsualPlace puts the entry where the client keeps those of its scope. model, which may be nil, lends its keys.
func (e *entry) inUsualPlace(model *registry.Origin) *entry {
	if model != nil {
		e.slot.Key, e.slot.Model = model.Key, idefile.DecodeOriginal(model.Entry.Reveal(), model.Index)
	}
	if e.Project == "" {
		source, ok := e.client.Target(e.plan.Root, e.plan.Env)
		if !ok {
			return e.end(api.EjectKept, "the user config of %s cannot be found; set HOME (USERPROFILE on Windows)", e.client.Name)
		}
		return e.at(source)
	}
	if source, ok := e.client.ProjectTarget(e.Project, e.plan.Env); ok {
		return e.at(source)
	}
	for _, source := range idefile.ProjectSources(e.Project, e.plan.Env) {
		if dialect.Of(e.client).Reads(source.Path) {
			return e.end(api.EjectKept, "in a project, %s reads the files of %s; run `%s`",
				e.client.Name, source.Client.Name, shell.Command("mcp-companion", "eject", "--to", source.Client.ID, e.Instance))
		}
	}
	return e.end(api.EjectKept, "%s has no servers of one project; to have it in every project, run `%s` first",
		e.client.Name, shell.Command("mcp-companion", "edit", e.Instance, "--project", ""))
}

func (e *entry) at(source idefile.Source) *entry {
	e.source, e.File, e.Key = source, source.Path, e.slot.Key
	if _, err := os.Stat(e.Project); e.Project != "" && err != nil {
		return e.end(api.EjectSkipped, "its project, %s, is gone", e.Project)
	}
	return e
}

func (e *entry) end(result, format string, args ...any) *entry {
	e.Result, e.Reason = result, fmt.Sprintf(format, args...)
	return e
}

// writingOrder brings each file's entries back in the order that they had. Of new entries that want one key, the one
// that names its clients comes first, as it does in the companion.
func writingOrder(a, b *entry) int {
	index := func(e *entry) int {
		if e.slot.Original == nil {
			return math.MaxInt
		}
		return e.slot.Original.Index
	}
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Project, b.Project), cmp.Compare(index(a), index(b)),
		cmp.Compare(min(len(b.instance.Clients), 1), min(len(a.instance.Clients), 1)))
}
