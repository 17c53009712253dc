package manage

import (
	"context"
	"slices"
	"strings"

	"mcp-companion/internal/host/project"
	"mcp-companion/registry"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
	"mcp-companion/workspace/idefile"
)

// Enable enables an instance: in this project, for one client, or else wherever it was not disabled singly.
func (e *Editor) Enable(ctx context.Context, params api.EnableParams) (*api.Instance, error) {
	return e.toggle(ctx, params, func(at project.Location, stored *registry.Instance) (patch api.Patch) {
		switch {
		case params.Here:
			patch.DisabledProjects = without(stored.DisabledProjects, at.MainRoot, at.Root)
			if !stored.Enabled {
				patch.EnabledProjects = with(stored.EnabledProjects, at.MainRoot)
			}
			if !at.InScope(stored) {
				patch.Projects = with(stored.Projects, at.MainRoot)
			}
		case params.Client != "":
			patch.DisabledClients = without(stored.DisabledClients, params.Client)
			if !stored.Enabled {
				patch.EnabledClients = with(stored.EnabledClients, params.Client)
			}
			if len(stored.Clients) > 0 {
				patch.Clients = with(stored.Clients, params.Client)
			}
		case params.Everywhere:
			patch = api.Patch{Enabled: new(true), DisabledProjects: []string{}, DisabledClients: []string{}}
		default:
			patch.Enabled = new(true)
		}
		return patch
	})
}

// Disable disables an instance: in this project, for one client, or else everywhere.
func (e *Editor) Disable(ctx context.Context, params api.EnableParams) (*api.Instance, error) {
	instance, err := e.toggle(ctx, params, func(at project.Location, stored *registry.Instance) (patch api.Patch) {
		switch {
		case params.Here:
			patch.DisabledProjects = with(stored.DisabledProjects, at.MainRoot)
			patch.EnabledProjects = without(stored.EnabledProjects, at.MainRoot, at.Root)
		case params.Client != "":
			patch.DisabledClients = with(stored.DisabledClients, params.Client)
			patch.EnabledClients = without(stored.EnabledClients, params.Client)
		case params.Everywhere:
			patch = api.Patch{Enabled: new(false), DisabledProjects: []string{}, DisabledClients: []string{}}
		default:
			patch.Enabled = new(false)
		}
		return patch
	})
	if err == nil && params.Here {
		e.stopInProject(params.Name)
	}
	return instance, err
}

func (e *Editor) toggle(ctx context.Context, params api.EnableParams, change func(project.Location, *registry.Instance) api.Patch) (*api.Instance, error) {
	if params.Here && params.Client != "" || params.Everywhere && (params.Here || params.Client != "") {
		return nil, api.Invalid("give at most one of here, client and everywhere")
	}
	if err := e.checkWritable(params.Name); err != nil {
		return nil, err
	}
	if err := e.checkClients(params.Name, params.Client); err != nil {
		return nil, err
	}
	at := e.LastSnapshot().Location
	err := e.saveInstances(func() error {
		_, err := e.host.Registry.Edit(params.Name, func(stored *registry.Instance) api.Patch { return change(at, stored) })
		return err
	})
	if err != nil {
		return nil, err
	}
	return e.Instance(ctx, api.NameParams{Name: params.Name})
}

// stopInProject stops an instance's servers in the project and its worktrees.
func (e *Editor) stopInProject(name string) {
	mainRoot := e.LastSnapshot().MainRoot
	for _, server := range e.serversOf(name) {
		if workspace.MainRoot(server.Spec().Folder.Root) == mainRoot {
			server.Stop()
		}
	}
}

// saveInstances runs a write, and tells the user if older versions can no longer read the registry.
func (e *Editor) saveInstances(write func() error) error {
	before := e.Snapshot().Registry
	err := write()
	if after := e.Snapshot().Registry; err == nil && after.Restricted() && !before.Restricted() {
		e.events.Warn("note: " + registry.RaisedFormatNotice)
	}
	return err
}

// checkClients refuses an id that connect does not know, since a misspelt one would quietly match no client. One that
// the instance has already, as from a later version, may stay.
func (e *Editor) checkClients(instance string, ids ...string) error {
	var stored []string
	if in := e.LastSnapshot().Registry.Instance(instance); in != nil {
		stored = slices.Concat(in.Clients, in.DisabledClients, in.EnabledClients)
	}
	known := idefile.ClientIDs()
	for _, id := range ids {
		if id = strings.TrimSpace(id); id != "" && !slices.Contains(known, id) && !slices.Contains(stored, id) {
			return api.Invalid("client %.70q is not known; use one of %s", id, strings.Join(known, ", "))
		}
	}
	return nil
}

// Tools lists the tools of the project, or those of one client or server.
func (e *Editor) Tools(ctx context.Context, params api.ToolsParams) (api.ToolList, error) {
	if err := e.checkClients("", params.Client); err != nil {
		return api.ToolList{}, err
	}
	return e.Editor.Tools(ctx, params)
}

// with may repeat an item, which the registry drops.
func with(list []string, item string) []string { return append(slices.Clone(list), item) }

// without never returns nil, which in a patch would keep the stored list.
func without(list []string, items ...string) []string {
	return slices.DeleteFunc(append([]string{}, list...), func(item string) bool { return slices.Contains(items, item) })
}
