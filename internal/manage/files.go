package manage

import (
	"context"
	"slices"

	"mcp-companion/internal/host"
	"mcp-companion/internal/host/pool"
	"mcp-companion/internal/manage/connect"
	"mcp-companion/internal/manage/eject"
	"mcp-companion/internal/manage/importer"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/toolsearch"
	"mcp-companion/registry"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
)

// Importer returns the importer for the project, on the registry as it is now. It reads no client's file yet.
func (e *Editor) Importer() importer.Importer {
	h, snapshot := e.host, e.Snapshot()
	return importer.Importer{
		Environment: connect.Environment{
			Home: h.Options.Home, Executable: h.Options.Executable, Root: snapshot.Root, Env: e.env,
			Provides: e.options.Provides, Config: snapshot.Config, Stored: snapshot.Registry, Files: &e.clientFiles,
			AccountVariables: h.Engines.Lookup(snapshot.Config, workspace.DefaultEngine).Directory(e.env).Variables(),
		},
		Managed:    e.Overlay().Managed,
		Mask:       h.Mask,
		KnownTools: func(ctx context.Context) []api.Tool { return e.toolsForClients(ctx, false) },
		Save: func(entries []registry.Entry) error {
			var replaced []string
			for _, entry := range entries {
				// Another version of a declared server is still that server, and keeps its secrets too.
				if entry.Replace && entry.Declaration == nil {
					replaced = append(replaced, entry.Patch.Name)
				}
			}
			return e.replaceInstances(replaced, func() error {
				_, err := h.Registry.Import(entries)
				return err
			})
		},
		Origins:     h.Registry.Origins,
		SaveOrigins: h.Registry.SaveOrigins,
		Verify:      e.verify,
		HasLogin: func(name string) bool {
			// Where that cannot be told, the user is warned all the same.
			tokens, err := h.Registry.Tokens(name)
			return err != nil || len(tokens) > 0
		},
	}
}

// verify lists an instance's tools as a client with that environment would.
func (e *Editor) verify(ctx context.Context, name string, env environ.Env) error {
	if !slices.Equal(env.Pairs(), e.env.Pairs()) {
		other, err := e.WithEnv(env)
		if err != nil {
			return err
		}
		defer other.Close()
		e = &Editor{Editor: other, host: e.host, env: env}
	}
	_, err := e.Refresh(ctx, api.NameParams{Name: name})
	return err
}

// Files lists the entries of the clients' files.
func (e *Editor) Files(ctx context.Context) (api.FileList, error) {
	return e.Importer().List(ctx), nil
}

// Import takes entries of the clients' files into the registry.
func (e *Editor) Import(ctx context.Context, params api.ImportParams) (api.ImportReport, error) {
	return e.ImportFrom(ctx, params, nil)
}

// ImportFrom is Import where one file may be open in the editor.
func (e *Editor) ImportFrom(ctx context.Context, params api.ImportParams, editing *importer.Editing) (api.ImportReport, error) {
	if err := e.ReloadProject().RegistryErr(); err != nil {
		return api.ImportReport{}, err
	}
	im := e.Importer()
	im.Editing = editing
	return im.Import(ctx, params)
}

// Export returns the registry as a client's file, masked.
func (e *Editor) Export(context.Context) (api.Export, error) {
	snapshot := e.Snapshot()
	return importer.Export(snapshot.Registry, (*registry.Instance).Masked), snapshot.RegistryErr()
}

// EjectPlan says what eject or uninstall would write.
func (e *Editor) EjectPlan(ctx context.Context, params api.EjectParams) (api.EjectPlan, error) {
	if err := e.ReloadProject().RegistryErr(); err != nil {
		return api.EjectPlan{}, err
	}
	return eject.Ejector{Environment: e.Importer().Environment, Registry: e.host.Registry}.Plan(ctx, params)
}

// Eject writes the plan that the user has agreed to.
func (e *Editor) Eject(ctx context.Context, consent api.EjectConsent) (api.EjectPlan, error) {
	if !e.options.CanAsk {
		return api.EjectPlan{}, api.Invalid("this writes secrets in plain text, so it needs an editor that has asked its user, and declares window.showMessage")
	}
	if err := e.ReloadProject().RegistryErr(); err != nil {
		return api.EjectPlan{}, err
	}
	return eject.Ejector{Environment: e.Importer().Environment, Registry: e.host.Registry}.Apply(ctx, consent)
}

// Connect writes the companion into a client's user config, or takes it out.
// Only the choice of who asks starts servers, since the client's rules and what runs unasked depend on their tools.
func (e *Editor) Connect(ctx context.Context, params api.ConnectParams) (api.Connection, error) {
	env := e.Importer().Environment
	env.Tools = e.toolsForClients(ctx, params.Approvals != "")
	env.Served = e.servedTo
	var missing []string
	if params.Undo {
		missing = eject.Ejector{Environment: env, Registry: e.host.Registry}.DisconnectNotes(ctx, params.Client)
	}
	result, err := connect.Run(ctx, env, params)
	if result.Changed {
		result.Notes = append(result.Notes, missing...)
	}
	return result, err
}

func (e *Editor) servedTo(client string) (servers []string, settings toolsearch.Settings) {
	snapshot := e.Snapshot().For(client)
	for _, server := range snapshot.Servers() {
		servers = append(servers, server.Name)
	}
	return servers, host.SearchSettings(snapshot)
}

// toolsForClients returns the project's tools. A failure costs only detail, so it is not reported.
func (e *Editor) toolsForClients(ctx context.Context, start bool) []api.Tool {
	scope := e.Acquire()
	defer scope.Release()
	options := pool.ListOptions{Stored: true}
	if start {
		options.Start, options.Wait = true, scope.Snapshot().Config.Limits.Start
	}
	parts, _ := e.host.Dispatcher.List(ctx, scope, mcpwire.Tools, options)
	var tools []api.Tool
	for _, part := range parts {
		if part.List != nil {
			tools = append(tools, part.Tools(scope)...)
		}
	}
	return tools
}
