package manage

import (
	"context"
	"slices"

	"mcp-companion/internal/manage/connect"
	"mcp-companion/internal/manage/importer"
	"mcp-companion/internal/sys/environ"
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
