package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"mcp-companion/internal/callview"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/server/api"
)

func pendingCommand(a *app) *cobra.Command {
	var params api.PendingParams
	cmd := &cobra.Command{
		Use:   "pending [N]",
		Short: "Show the calls that wait for approval",
		Long: `List the calls on this project that wait for an answer or, given the number that a prompt shows, print that call
with all of its arguments. Answer it where its prompt is, or with approve or reject.
--json has the arguments as they were sent, masked.`,
		Args: operands,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				params.Detail = a.unlessJSON(api.DetailSummary)
				_, err := report(cmd.Context(), a, api.MethodGatePending, params, func(list api.PendingList) { a.showPending(list, params.All) })
				return err
			}
			call, err := a.findPending(cmd.Context(), args[0], a.unlessJSON(api.DetailText))
			if err != nil {
				return err
			}
			return a.showPendingCall(call)
		},
	}
	cmd.Flags().BoolVar(&params.All, "all", false, "list those of every project")
	return cmd
}

// unlessJSON gives a script the arguments as they were sent, and a person the detail.
func (a *app) unlessJSON(detail api.Detail) api.Detail {
	if a.json {
		return ""
	}
	return detail
}

var retryID = lazyregexp.New(`^r[a-z0-9]+$`)

// findPending returns the call that has a prompt's number, or a denial's id, in any project.
func (a *app) findPending(ctx context.Context, id string, detail api.Detail) (api.Pending, error) {
	params := api.PendingParams{Detail: detail}
	gone := fmt.Errorf("call %s is not waiting: it has been answered, withdrawn or has timed out; `mcp-companion pending --all` lists those that wait", id)
	if number, err := strconv.Atoi(id); err == nil && number > 0 {
		params.ID = number
	} else if retryID().MatchString(id) {
		params.Retry = id
		gone = fmt.Errorf("no denied call has the id %s: it has been answered, or is over five minutes old; have the agent make the call again", id)
	} else {
		return api.Pending{}, usagef("N must be the number that the prompt shows, or the id that a denial gives")
	}
	list, err := fetch[api.PendingList](ctx, a, api.MethodGatePending, params)
	if err != nil {
		return api.Pending{}, err
	}
	for _, call := range list.Pending {
		// An older host lists every call, and gives none a token.
		if call.ID == params.ID && call.Token != "" {
			return call, nil
		}
	}
	return api.Pending{}, gone
}

func (a *app) showPending(list api.PendingList, withProject bool) {
	if len(list.Pending) == 0 {
		a.printf("No call is waiting for approval%s.", when(!withProject, " on this project; --all includes every project"))
		return
	}
	rows := [][]string{{"N", "CLIENT", "INSTANCE", "TOOL", when(withProject, "PROJECT"), "ARGUMENTS"}}
	for _, call := range list.Pending {
		rows = append(rows, []string{callview.ID(call), call.Client, call.Instance, call.Tool, when(withProject, call.Project), call.Summary})
	}
	a.printTable(rows)
}

func (a *app) showPendingCall(call api.Pending) error {
	if a.json {
		raw, _ := json.Marshal(api.PendingList{Pending: []api.Pending{call}})
		return a.printJSON(raw)
	}
	a.printf("%s", call.Text)
	return nil
}
