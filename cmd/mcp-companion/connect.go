package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"mcp-companion/server/api"
	"mcp-companion/workspace/idefile"
)

func connectCommand(a *app) *cobra.Command {
	var (
		params api.ConnectParams
		yes    bool
		ids    = idefile.ClientIDs()
	)
	cmd := &cobra.Command{
		Use:   "connect CLIENT",
		Short: "Add the companion to a client's user config",
		Long: `Add one entry, "companion", to the user config of an editor or agent, and rewrite the client's own permission
rules for the new tool names. The change is shown first, the rest of each file is kept, and --undo reverts it all.
VS Code with the extension does not need this.

--approvals says who asks before a call, so that you are asked once. With agent, the client's own prompt is the only
one. With companion, the client's ask and deny rules go into the gate, and its prompt for these tools is switched off.

--tools says whether the client gets every tool or searches for them. A new entry gets all if the client loads tools
on demand, and otherwise auto, which turns to search once the list is long.

Clients: ` + strings.Join(ids, ", "),
		Example: `  mcp-companion connect claude-code
  mcp-companion connect codex --approvals companion --yes
  mcp-companion connect cursor --undo`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fmt.Errorf("CLIENT is missing; the clients are %s", strings.Join(ids, ", "))
			}
			return operands(cmd, args)
		},
		ValidArgs: ids,
		RunE: func(cmd *cobra.Command, args []string) error {
			params.Client = args[0]
			if params.Undo && (params.Approvals != "" || params.Tools != "" || params.Hooks) {
				return usagef("--undo takes everything back; leave out --approvals, --tools and --hooks")
			}
			if !params.DryRun && !params.Undo && (yes || a.interactive()) {
				if err := a.prepareToConnect(cmd.Context(), &params, yes); err != nil {
					return err
				}
			}
			return a.connectClient(cmd.Context(), params, yes)
		},
	}
	choiceFlag(cmd, &params.Approvals, "approvals", "`WHO` asks before a call: agent or companion", api.AskedByAgent, api.AskedByCompanion)
	choiceFlag(cmd, &params.Tools, "tools", "`HOW` the client gets its tools: all, search or auto", api.ToolsAll, api.ToolsSearch, api.ToolsAuto)
	cmd.Flags().BoolVar(&params.Hooks, "hooks", false, "also show the agent's own prompts in the editor and the inbox (claude-code)")
	cmd.Flags().BoolVar(&params.Undo, "undo", false, "take back all that connect has changed")
	cmd.Flags().BoolVar(&params.DryRun, "dry-run", false, "show the change without making it")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "make the change without asking")
	return cmd
}

// prepareToConnect discovers ahead before the edit is made, since its rules and counts depend on the servers' tools.
func (a *app) prepareToConnect(ctx context.Context, params *api.ConnectParams, yes bool) error {
	dryRun := *params
	dryRun.DryRun = true
	plan, err := fetch[api.Connection](ctx, a, api.MethodFilesConnect, dryRun)
	if err == nil && !yes {
		err = a.askHowToConnect(ctx, plan, params)
	}
	if err != nil {
		return err
	}
	a.discoverAhead(ctx, api.DiscoverParams{})
	return ctx.Err()
}

// askHowToConnect fills in what neither the flags nor an earlier run have decided.
func (a *app) askHowToConnect(ctx context.Context, plan api.Connection, params *api.ConnectParams) (err error) {
	if params.Approvals == "" {
		if plan.Approvals != "" || len(plan.Choices) == 0 {
			return nil
		}
		if params.Approvals, err = a.askWhoAsks(ctx, plan.Choices); err != nil {
			return err
		}
	}
	if plan.HooksOffer != "" && !plan.Hooks && !params.Hooks {
		a.warnf("%s", plan.HooksOffer)
		params.Hooks = a.confirm(ctx, "Install the hooks?")
	}
	return ctx.Err()
}

func (a *app) askWhoAsks(ctx context.Context, choices []api.ApprovalChoice) (string, error) {
	a.warnf("Who asks before a call?")
	preselected := ""
	for i, choice := range choices {
		a.warnf("  %d) %s: %s", i+1, choice.Value, choice.Description)
		if choice.Preselected {
			preselected = choice.Value
		}
	}
	for {
		answer, err := a.ask(ctx, "Choose 1-"+strconv.Itoa(len(choices))+", or Enter for "+preselected+":")
		if err != nil || answer == "" {
			return preselected, err
		}
		for i, choice := range choices {
			if answer == strconv.Itoa(i+1) || strings.EqualFold(answer, choice.Value) {
				return choice.Value, nil
			}
		}
	}
}

func (a *app) connectClient(ctx context.Context, params api.ConnectParams, yes bool) error {
	shown := false
	if !yes && !params.DryRun {
		dryRun := params
		dryRun.DryRun = true
		plan, err := fetch[api.Connection](ctx, a, api.MethodFilesConnect, dryRun)
		if err != nil {
			return err
		}
		if params.Digest, shown = plan.Digest, plan.Changed; shown {
			showConnection(a.warnf, plan)
			if !a.interactive() {
				return errors.New("nothing was changed, because there is no terminal to confirm on; pass --yes to make this change")
			}
			if !a.confirm(ctx, "Make this change?") {
				return errors.New("nothing was changed")
			}
		}
	}
	_, err := report(ctx, a, api.MethodFilesConnect, params, func(result api.Connection) {
		if !shown {
			showConnection(a.printf, result)
		}
		switch {
		case !result.Changed && params.Undo:
			a.printf("The companion is not in %s.", result.File)
		case !result.Changed:
			a.printf("%s is connected already.", result.Client)
		case params.DryRun:
			a.printf(nothingChanged)
		case params.Undo:
			a.printf("Disconnected %s.", result.Client)
		default:
			a.printf("Connected %s. Restart it, or reload its MCP servers.", result.Client)
		}
	})
	return err
}

func showConnection(printf func(string, ...any), c api.Connection) {
	switch {
	case !c.Changed:
	case strings.IndexAny(c.Diff, "+- ") == 0:
		printf("%s\n%s", c.File, c.Diff)
	default: // it starts with the name of another file
		printf("%s", c.Diff)
	}
	if len(c.Unasked) > 0 {
		printf("These will run with no question:\n  %s", strings.Join(c.Unasked, "\n  "))
	}
	if len(c.Permissions) > 0 {
		printf("Through the companion, tools are named INSTANCE__TOOL. About the settings of %s:", c.Client)
	}
	for _, rule := range c.Permissions {
		printf("  %v", &rule)
	}
	for _, note := range c.Notes {
		printf("%s", note)
	}
}
