package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"mcp-companion/internal/sandboxdiff"
	"mcp-companion/internal/text/shell"
	"mcp-companion/server/api"
)

func addCommand(a *app) *cobra.Command {
	var (
		fields  instanceFlags
		from    fromFlags
		replace bool
	)
	cmd := &cobra.Command{
		Use:   "add NAME [flags] (--from REF | --url URL | -- COMMAND [ARG...])",
		Short: "Save an MCP server as an instance",
		Long: `Save an MCP server in the registry, whether or not it works yet. Secrets are stored encrypted and never shown again.
On a terminal the server is then started once, to store its tools for every project and to say if it does not start.

--env KEY or --header NAME with no value keeps the value out of your shell's history: it is asked for without
echo, or read from stdin (a line each, variables first; the last value takes all that is left).

--from makes it from a server.json, in the catalogue or in a file: at an exact version, after it has asked for the
inputs and shown the whole command. With --replace it updates an instance, and keeps its inputs.

Values may hold ${env:NAME}, ${env:NAME:-default}, ${workspaceFolder}, ${workspaceId} and ${userHome}.
A relative command or --cwd starts at the root of whichever project is served. A relative path of the sandbox starts
at your current folder; for a place in each project, write '${workspaceFolder}/out'.`,
		Example: `  mcp-companion add files -- npx -y @modelcontextprotocol/server-filesystem .
  mcp-companion add files --sandbox-write '${workspaceFolder}' -- npx -y @modelcontextprotocol/server-filesystem .
  mcp-companion add weather --from com.example/weather --input API_KEY
  mcp-companion add db --env DB_PASSWORD --workspace 42 -- db-mcp --read-only
  mcp-companion add docs --url https://mcp.example.com/mcp --header 'Authorization: Bearer ${env:DOCS_TOKEN}'`,
		Args: nameAndCommand,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := from.check(cmd, args); err != nil {
				return err
			}
			if len(args) == 1 && fields.url == "" && from.ref == "" {
				return usagef("%s needs a server: give --url URL, or its command after --, or --from REF", args[0])
			}
			if !replace && a.interactive() {
				if err := a.checkNameIsFree(cmd.Context(), args[0]); err != nil {
					return err
				}
			}
			var current *api.Instance
			if from.ref != "" && replace {
				// An update keeps the paths and hosts that the sandbox has, so the flags are changes to it.
				current = new(api.Instance)
			}
			patch, err := fields.patch(cmd, a, args, current)
			if err != nil {
				return err
			}
			if from.ref != "" {
				return a.addFrom(cmd.Context(), from, patch, replace)
			}
			params, done := api.UpsertParams{Patch: patch, Mode: api.WriteCreate}, "Added"
			if replace {
				params.Mode, done = api.WriteReplace, "Saved"
			}
			saved, err := a.save(cmd.Context(), params, done)
			if err == nil {
				fields.sandbox.noteProjectPaths(a)
				a.tryOnTerminal(cmd.Context(), saved)
			}
			return err
		},
	}
	fields.declare(cmd, a)
	cmd.Flags().BoolVar(&replace, "replace", false, "replace an instance of that name")
	from.declare(cmd)
	return cmd
}

// checkNameIsFree spares the user from typing a secret for an add that would be refused.
func (a *app) checkNameIsFree(ctx context.Context, name string) error {
	taken, err := fetch[*api.Instance](ctx, a, api.MethodInstancesGet, api.NameParams{Name: name})
	if err != nil || taken == nil || taken.Source != api.SourceRegistry {
		return err
	}
	return fmt.Errorf("%s already exists; pass --replace to overwrite it, or change it with `%s`", name, shell.Command("mcp-companion", "edit", name))
}

func editCommand(a *app) *cobra.Command {
	var fields instanceFlags
	cmd := &cobra.Command{
		Use:   "edit NAME [flags] [-- COMMAND [ARG...]]",
		Short: "Change fields of an instance",
		Long: `Change the fields that you name and keep all others, secrets included. Running agents get the change at once.
On a terminal, a server whose launch has changed is then started once, as by add.

--env and --header change one key each. --sandbox-read, --sandbox-write and --sandbox-host add to their lists.
Any other flag that can be repeated replaces its list, and '' empties it.`,
		Example: `  mcp-companion edit db --env DB_PASSWORD      # asks for the new value
  mcp-companion edit db --env TLS_KEY < key.pem
  mcp-companion edit db --unset-env DEBUG --workspace ''
  mcp-companion edit db --sandbox-host db.example.com:5432
  mcp-companion edit db -- db-mcp --read-write`,
		Args:              nameAndCommand,
		ValidArgsFunction: a.completeArgs(instanceNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && !hasFieldFlag(cmd) {
				return usagef("there is nothing to change; give a flag for each field, or a command after --")
			}
			// Nobody should type a secret for a misspelt name.
			current, err := fetch[*api.Instance](cmd.Context(), a, api.MethodInstancesGet, nameParams(args))
			if err != nil {
				return err
			}
			if current == nil {
				return api.NoSuchInstance(args[0])
			}
			patch, err := fields.patch(cmd, a, args, current)
			if err != nil {
				return err
			}
			saved, err := a.save(cmd.Context(), api.UpsertParams{Patch: patch, Mode: api.WriteUpdate}, "Saved")
			if err != nil {
				return err
			}
			fields.sandbox.noteProjectPaths(a)
			if len(args) > 1 || slices.ContainsFunc(launchFlags, cmd.Flags().Changed) || current.Sandbox == nil && saved.Sandbox != nil {
				a.tryOnTerminal(cmd.Context(), saved)
			}
			return nil
		},
	}
	fields.declare(cmd, a)
	cmd.Flags().StringArrayVar(&fields.unsetEnv, "unset-env", nil, "remove the variable `KEY`")
	cmd.Flags().StringArrayVar(&fields.unsetHeaders, "unset-header", nil, "remove the header `NAME`")
	fields.sandbox.declareRemovals(cmd)
	return cmd
}

func (a *app) save(ctx context.Context, params api.UpsertParams, done string) (api.Instance, error) {
	saved, err := report(ctx, a, api.MethodInstancesUpsert, params, a.showDone(done))
	if err != nil {
		return saved, err
	}
	// A host that was built before there were sandboxes can have this version's number.
	if saved.Sandbox == nil && (params.Sandbox != nil || params.SetSandbox != nil) {
		return saved, fmt.Errorf("the running host is too old for a sandbox, so %s is NOT confined; run `mcp-companion stop`, and then `%s` with your flags",
			saved.Name, shell.Command("mcp-companion", "edit", saved.Name, "--sandbox"))
	}
	if params.Mode == api.WriteReplace && params.Sandbox == nil && saved.Sandbox != nil {
		a.warnf("note: %s keeps its sandbox, with its paths and hosts; --no-sandbox removes it", saved.Name)
	}
	if s := saved.Sandbox; s != nil && (params.Sandbox != nil || params.SetSandbox != nil) {
		a.warnf("In its sandbox, %s%s.", sandboxdiff.Describe(s), when(len(s.Write) == 0, "; it writes only to a home of its own (--sandbox-write adds a path)"))
	}
	a.warnOfSettings(ctx, saved.Name)
	// That is the legacy form, which reads back as headers.
	if len(params.SetEnv) > 0 && len(saved.Env) == 0 && len(saved.Headers) > 0 && params.Mode != api.WriteUpdate {
		a.warnf("warning: %s is remote, so each --env is sent as an HTTP header of that name; use --header to say so", saved.Name)
	}
	return saved, nil
}

// launchFlags are those of edit that can make a server start, or fail to.
var launchFlags = []string{
	"url", "transport", "cwd", "env", "visible-env", "unset-env", "inherit-env", "header", "visible-header", "unset-header", "start-timeout",
	"sandbox-read", "sandbox-write", "sandbox-remove-path", "sandbox-files-only", "no-sandbox",
}

func (a *app) tryOnTerminal(ctx context.Context, saved api.Instance) {
	// Why a failed one cannot start has been said.
	if a.interactive() && saved.Enabled && saved.State != api.StateFailed {
		a.discoverAhead(ctx, api.DiscoverParams{Names: []string{saved.Name}, Here: true})
	}
}

func hasFieldFlag(cmd *cobra.Command) bool {
	given := cmd.Flags().NFlag()
	for _, common := range []string{"directory", "json"} {
		if cmd.Flags().Changed(common) {
			given--
		}
	}
	return given > 0
}

func nameAndCommand(cmd *cobra.Command, args []string) error {
	switch dash := cmd.ArgsLenAtDash(); {
	case len(args) == 0 || dash == 0:
		return errors.New("NAME is missing")
	case len(args) > 1 && dash != 1:
		return fmt.Errorf("put -- in front of the server's command, as in: %s NAME -- COMMAND ARG", cmd.CommandPath())
	case len(args) > 1 && cmd.Flags().Changed("url"):
		return errors.New("an instance has either --url or a command; give one of them")
	}
	return nil
}
