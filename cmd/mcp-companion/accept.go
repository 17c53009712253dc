package main

import (
	"errors"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"mcp-companion/internal/text/english"
	"mcp-companion/server/api"
)

func acceptCommand(a *app) *cobra.Command {
	var dryRun, yes bool
	cmd := &cobra.Command{
		Use:   "accept INSTANCE",
		Short: "Review and accept a server's changed tools",
		Long: `A tool's definition is pinned when it is first seen. While it differs from the pin, its grants are suspended and its
readOnlyHint is ignored. A declared server's tool that differs from .mcp-companion.lock counts as changed too.
This command shows the difference and accepts exactly that. On a terminal it asks first.`,
		Example:           "  mcp-companion accept db --dry-run   # only show what has changed",
		Args:              operands,
		ValidArgsFunction: a.completeArgs(servedNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, name := cmd.Context(), nameParams(args)
			if dryRun {
				_, err := report(ctx, a, api.MethodGateChanges, name, func(list api.ChangeList) { showChanges(a.printf, list) })
				return err
			}
			list, err := fetch[api.ChangeList](ctx, a, api.MethodGateChanges, name)
			if err != nil {
				return err
			}
			// Whoever is asked must see the difference, wherever stdout goes.
			asking := len(list.Changes) > 0 && isTerminal(a.stdin) && !yes
			if asking {
				showChanges(a.warnf, list)
				if !a.confirm(ctx, "Accept "+english.Count(len(list.Changes), "changed tool")+"?") {
					return errors.New("nothing was accepted")
				}
			} else if !a.json {
				showChanges(a.printf, list)
			}
			_, err = report(ctx, a, api.MethodGateAccept, api.AcceptParams{NameParams: name, Digest: list.Digest}, func(api.ChangeList) {
				if len(list.Changes) > 0 {
					a.printf("Accepted %s of %s.", english.Count(len(list.Changes), "changed tool"), list.Instance)
				}
			})
			return err
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the difference and accept nothing")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

func showChanges(say func(format string, args ...any), list api.ChangeList) {
	if len(list.Changes) == 0 {
		say("No tool of %s has changed.", list.Instance)
	}
	for _, change := range list.Changes {
		tool, before := oneLine(change.Tool), " (accepted)"
		if change.Locked {
			before = " (in the project's lock)"
		}
		say("%s", udiff.Unified(tool+before, tool+" (now)", change.Before, change.After))
	}
}
