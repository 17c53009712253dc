package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"mcp-companion/internal/config"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/server/api"
)

func linkCommand(a *app) *cobra.Command {
	var params api.LinkParams
	cmd := &cobra.Command{
		Use:   "link [WORKSPACE]",
		Short: "Bind the project to a workspace",
		Long: `Write .mcp-companion.json at the project's root, trust it, and attach the engine. WORKSPACE is an id, or a name
that the engine's service knows; on a terminal, leave it out to choose from a list. A terminal also offers the
engines if the default, datamate, is not installed.

The link is saved, and the exit code is 0, even if the engine then fails to start.`,
		Example: `  mcp-companion link 42
  mcp-companion link demo --engine notes   # the built-in engine, with nothing to install
  mcp-companion link acme --engine none    # only selects the instances of that workspace`,
		Args:              operands,
		ValidArgsFunction: a.completeArgs(workspaceIDs),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx, workspace := cmd.Context(), optional(args, 0)
			if workspace == "" && !a.interactive() {
				return usagef("WORKSPACE is missing; `mcp-companion workspaces` lists the choices")
			}
			if params.Engine == "" && a.interactive() {
				if params.Engine, err = a.chooseEngine(ctx); err != nil {
					return err
				}
			}
			if workspace == "" {
				if workspace, err = a.chooseWorkspace(ctx, params.Engine); err != nil {
					return err
				}
			}
			params.Workspace = rawjson.Quote(workspace)
			_, err = report(ctx, a, api.MethodLink, params, a.showOutcome)
			return err
		},
	}
	cmd.Flags().StringVar(&params.Name, "name", "", "the `NAME` to show for the workspace")
	a.engineFlag(cmd, &params.Engine)
	return cmd
}

// chooseEngine asks only where the default would be an engine that is not installed, and otherwise returns "".
func (a *app) chooseEngine(ctx context.Context) (string, error) {
	status, err := fetch[api.Status](ctx, a, api.MethodStatus, api.Scope{})
	if err != nil || status.Workspace != nil && (status.Engine == nil || status.Engine.Key != config.DatamateEngine) {
		return "", err
	}
	list, err := fetch[api.EngineList](ctx, a, api.MethodEngines, api.Scope{})
	if err != nil || slices.ContainsFunc(list.Engines, func(e api.EngineChoice) bool { return e.Name == config.DatamateEngine && e.Installed }) {
		return "", err
	}
	options := make([]string, len(list.Engines))
	for i, engine := range list.Engines {
		options[i] = engine.Name + when(engine.Description != "", ": "+engine.Description) + when(!engine.Installed, " (not installed)")
	}
	chosen, err := a.choose(ctx, "datamate is not installed. Which engine should serve this workspace?", options)
	if err != nil {
		return "", err
	}
	return list.Engines[chosen].Name, nil
}

// chooseWorkspace falls back on typing an id, which works offline and signed out.
func (a *app) chooseWorkspace(ctx context.Context, engine string) (string, error) {
	list, err := fetch[api.WorkspaceList](ctx, a, api.MethodWorkspaces, api.EngineParams{Engine: engine})
	if err != nil {
		a.warnf("%v", err)
	}
	if len(list.Workspaces) > 0 {
		var options []string
		for _, workspace := range list.Workspaces {
			options = append(options, workspace.Label())
		}
		chosen, err := a.choose(ctx, "Which workspace?", append(options, "another one, by its id"))
		if err != nil {
			return "", err
		}
		if chosen < len(list.Workspaces) {
			return list.Workspaces[chosen].ID, nil
		}
	}
	id, err := a.ask(ctx, "Workspace id:")
	if err == nil && id == "" {
		err = errNothingChosen
	}
	return id, err
}
