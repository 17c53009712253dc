package main

import (
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"mcp-companion/internal/text/english"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/server/api"
)

func gateCommands(a *app) []*cobra.Command {
	return []*cobra.Command{
		toolsCommand(a), callCommand(a), explainCommand(a), allowCommand(a), denyCommand(a), grantsCommand(a),
		pendingCommand(a), approveCommand(a), rejectCommand(a), acceptCommand(a), activityCommand(a), auditCommand(a),
	}
}

func toolsCommand(a *app) *cobra.Command {
	var params api.SearchParams
	cmd := &cobra.Command{
		Use:   "tools [INSTANCE]",
		Short: "List the project's tools, with the gate's verdict on each",
		Long: `List the tools that agents get in this project, with the gate's verdict on each, and what each server costs in a
model's context. If a server's tools are missing, the reason goes to stderr. A * marks a verdict that a rule on the
arguments may change.

Without --client, the list has the servers of every client.`,
		Example: `  mcp-companion tools github
  mcp-companion tools --client gemini
  mcp-companion tools --search 'create an issue'`,
		Args:              operands,
		ValidArgsFunction: a.completeArgs(servedNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			params.Instance = optional(args, 0)
			method, show := api.MethodToolsList, a.showTools
			if cmd.Flags().Changed("search") {
				method, show = api.MethodToolsSearch, a.showMatches
			}
			list, err := report(cmd.Context(), a, method, params, show)
			if err != nil {
				return err
			}
			for _, server := range slices.Concat(list.Unavailable, list.Failing) {
				a.warnOfState(server.Name, server.State, server.Detail)
			}
			for _, server := range list.NotServed {
				a.warnf("left out: %s: %s", server.Name, server.Detail)
			}
			status, err := fetch[api.Status](cmd.Context(), a, api.MethodStatus, api.Scope{})
			a.warnOfProblems(status)
			a.warnOfUnsynced(status)
			return err
		},
	}
	clientFlag(cmd, &params.Client, "list what the client `ID` is served")
	cmd.Flags().StringVar(&params.Query, "search", "", "list the 20 best matches for `WORDS`, as an agent's search_tools does")
	return cmd
}

func (a *app) showMatches(list api.ToolList) {
	if len(list.Tools) == 0 {
		a.printf("No tool matches. Try other words, or list a server's tools with `mcp-companion tools INSTANCE`.")
		return
	}
	a.showTools(list)
}

func (a *app) showTools(list api.ToolList) {
	if len(list.Tools) == 0 {
		a.printf("No tools.%s", when(list.Unavailable == nil && list.NotServed == nil, " Add a server with `mcp-companion add`, or import your editors' servers with `mcp-companion import`."))
		return
	}
	rows := [][]string{{"INSTANCE", "TOOL", "VERDICT", "DESCRIPTION"}}
	var conditional, changed bool
	for _, tool := range list.Tools {
		definition, _ := rawjson.ParseObject(tool.Tool)
		verdict := string(tool.Verdict) + when(tool.Conditional, "*") + when(tool.Changed, " (changed)")
		rows = append(rows, []string{tool.Instance, definition.Text("name"), verdict, truncateCell(definition.Text("description"))})
		conditional, changed = conditional || tool.Conditional, changed || tool.Changed
	}
	a.printTable(rows)
	if conditional {
		a.printf("\n* The verdict depends on the arguments; try one with `mcp-companion explain INSTANCE TOOL JSON`.")
	}
	if changed {
		a.printf("\nA tool's definition has changed; review it with `mcp-companion accept INSTANCE`.")
	}
	a.showCosts(list.Costs)
}

// showCosts puts the most expensive server first.
func (a *app) showCosts(costs []api.ServerCost) {
	if len(costs) == 0 {
		return
	}
	costs = slices.SortedStableFunc(slices.Values(costs), func(a, b api.ServerCost) int { return b.Tokens - a.Tokens })
	rows := [][]string{{"SERVER", "TOOLS", "TOKENS"}}
	var tools, tokens int
	for _, cost := range costs {
		rows = append(rows, []string{cost.Instance, strconv.Itoa(cost.Tools), strconv.Itoa(cost.Tokens)})
		tools, tokens = tools+cost.Tools, tokens+cost.Tokens
	}
	a.printf("")
	a.printTable(rows)
	a.printf("\nListed whole, that is %s and about %d tokens, at one for every 4 bytes of names, descriptions and input schemas.",
		english.Count(tools, "tool"), tokens)
}
