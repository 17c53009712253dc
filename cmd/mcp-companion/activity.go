package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mcp-companion/internal/callview"
	"mcp-companion/internal/text/english"
	"mcp-companion/internal/text/printable"
	"mcp-companion/server/api"
)

func activityCommand(a *app) *cobra.Command {
	var params api.ActivityParams
	cmd := &cobra.Command{
		Use:   "activity [ID]",
		Short: "Show running and recent calls, with their arguments and results",
		Long: `List this project's running and latest calls, oldest first, or print the call with that ID. The background host keeps
the arguments and results of recent calls in memory; of older ones there is what the audit log has.`,
		Example: `  mcp-companion activity --search 'write_file README'
  mcp-companion activity --result error,tool-error`,
		Args: operands,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				_, err := report(cmd.Context(), a, api.MethodActivityGet, api.ActivityCallParams{ID: args[0], Whole: true}, a.showActivityDetail)
				return err
			}
			if params.Limit < 1 {
				return usagef("--limit takes a number above 0")
			}
			_, err := report(cmd.Context(), a, api.MethodActivityList, params, a.showActivity)
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&params.Search, "search", "", "only calls that have all of these `WORDS` in their names, summary, decision or error")
	flags.StringSliceVar(&params.Results, "result", nil, "only calls with one of these `RESULTS`, such as running, ok, error or denied")
	flags.StringVar(&params.Before, "before", "", "the calls before the one with this `ID`")
	flags.IntVarP(&params.Limit, "limit", "n", 20, "the latest `N` calls")
	return cmd
}

func (a *app) showActivity(page api.ActivityPage) {
	rows := [][]string{{"ID", "TIME", "CLIENT", "INSTANCE", "TOOL", "RESULT", "ARGUMENTS"}}
	for _, call := range slices.Backward(slices.Concat(page.Running, page.Calls)) {
		rows = append(rows, []string{
			call.ID, call.Time.Local().Format(time.DateTime), call.Client, call.Instance, call.Tool, call.Result, truncateCell(call.Summary),
		})
	}
	if len(rows) == 1 {
		a.printf("No calls.")
	} else {
		a.printTable(rows)
	}
	if page.More {
		a.warnf("Add --before %s for older calls.", page.Calls[len(page.Calls)-1].ID)
	}
	if page.Notice != "" {
		a.warnf("%s", page.Notice)
	}
}

func (a *app) showActivityDetail(detail api.ActivityDetail) {
	call := detail.Call
	a.printFields(
		"Client", call.Client, "Conversation", call.Conversation, "Instance", call.Instance, "Tool", when(call.Connection == "", call.Tool),
		"Connection", call.Connection, "Workspace", call.Workspace,
		"Time", call.Time.Local().Format(time.DateTime), "Verdict", string(call.Verdict), "Decided by", describeDecision(call.AuditEntry),
		"Result", call.Result, "Took", when(call.DurationMs > 0, fmt.Sprintf("%.1f ms", call.DurationMs)),
	)
	if detail.View != nil {
		a.printf("\nArguments:\n%s", withDots(callview.Text(*detail.View)))
	}
	if detail.Result != nil {
		a.printf("\nResult:")
		for _, part := range detail.Result.Parts {
			a.printf("%s", withDots(printable.EscapeLines(resultPartText(part))))
		}
		if omitted := detail.Result.OmittedParts; omitted > 0 {
			a.printf("(%s more)", english.Count(omitted, "part"))
		}
	}
	for _, note := range detail.Notes {
		a.warnf("%s", note)
	}
}

// resultPartText names what a terminal cannot show.
func resultPartText(part api.ResultPart) string {
	if part.Kind == api.ResultText || part.Kind == api.ResultStructured || part.Kind == api.ResultOther {
		return part.Text + when(part.OmittedBytes > 0, "\n("+english.Count(part.OmittedBytes, "byte")+" more)")
	}
	about := oneLine(strings.Join([]string{string(part.Kind), part.MimeType, part.URI, when(part.Bytes > 0, english.Count(part.Bytes, "byte"))}, " "))
	return "[" + about + "]\n" + part.Text
}
