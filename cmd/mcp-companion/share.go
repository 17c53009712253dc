package main

import (
	"strings"

	"github.com/spf13/cobra"

	"mcp-companion/internal/text/english"
	"mcp-companion/server/api"
)

func shareCommand(a *app) *cobra.Command {
	var params api.ShareParams
	cmd := &cobra.Command{
		Use:   "share NAME",
		Short: "Declare an instance in the project, for your team",
		Long: `Write an instance into .mcp-companion.json: its launch with portable paths, its visible settings, and only the names
of its secrets. Anything that looks like a secret is refused. The server is started once, to put its tools in
.mcp-companion.lock. If that fails, the entry stays and the exit code is 1.

Commit both files. A teammate then runs "mcp-companion sync". Share again after you change the instance.`,
		Example: `  mcp-companion share db
  mcp-companion edit db --visible-env PGHOST=db.internal   # a plain setting, which is then shared with its value`,
		Args:              operands,
		ValidArgsFunction: a.completeArgs(instanceNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			params.Name = args[0]
			shared, err := report(cmd.Context(), a, api.MethodDeclaredShare, params, func(shared api.Shared) { a.showShared(shared, params.DryRun) })
			if err == nil && !params.DryRun && shared.LockedTools == nil {
				return errReported
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&params.DryRun, "dry-run", false, "show the entry, and write and start nothing")
	return cmd
}

func (a *app) showShared(shared api.Shared, dryRun bool) {
	switch {
	case shared.Result == api.ImportSame:
		a.printf("%s already declares %s as:", shared.File, shared.Key)
	case dryRun:
		a.printf("%s would declare %s as:", shared.File, shared.Key)
	default:
		a.printf("%s now declares %s as:", shared.File, shared.Key)
	}
	a.printf("%s", shared.Entry)
	if len(shared.Secrets) > 0 {
		a.printf("Each teammate is asked for: %s.", strings.Join(shared.Secrets, ", "))
	}
	a.printf("Read the entry before you commit it: a secret that does not look like one is not recognised.")
	if shared.LockedTools != nil {
		a.printf(".mcp-companion.lock has its %s. Commit both files; a teammate then runs `mcp-companion sync`.", english.Count(*shared.LockedTools, "tool"))
	}
	for _, note := range shared.Notes {
		a.warnf("note: %s", note.Message)
	}
}
