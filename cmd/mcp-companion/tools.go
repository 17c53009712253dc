package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"mcp-companion/gate"
	"mcp-companion/internal/rawjson"
	"mcp-companion/server/api"
)

func gateCommands(a *app) []*cobra.Command {
	return []*cobra.Command{
		toolsCommand(a), callCommand(a), explainCommand(a), allowCommand(a), denyCommand(a), grantsCommand(a),
		pendingCommand(a), acceptCommand(a), auditCommand(a),
	}
}

func toolsCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "tools",
		Short: "List the project's tools, with the gate's verdict on each",
		Long: `List the tools that agents get in this project, with the gate's verdict on each. Why a server's tools are missing
goes to stderr.`,
		Args: operands,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := report(cmd.Context(), a, api.MethodToolsList, api.Scope{}, a.showTools); err != nil {
				return err
			}
			return a.warnOfMissingTools(cmd.Context())
		},
	}
}

func (a *app) showTools(list api.ToolList) {
	if len(list.Tools) == 0 {
		a.printf("No tools. Bind the project with `mcp-companion link`, or save a server with `mcp-companion add`.")
		return
	}
	rows := [][]string{{"INSTANCE", "TOOL", "VERDICT", "DESCRIPTION"}}
	var conditional, changed bool
	for _, tool := range list.Tools {
		definition, _ := rawjson.ParseObject(tool.Tool)
		verdict := string(tool.Verdict) + when(tool.Conditional, "*") + when(tool.Changed, " (changed)")
		rows = append(rows, []string{tool.Instance, definition.Text("name"), verdict, brief(definition.Text("description"))})
		conditional, changed = conditional || tool.Conditional, changed || tool.Changed
	}
	a.printTable(rows)
	if conditional {
		a.printf("\n* A rule also looks at each call; try one with `mcp-companion explain INSTANCE TOOL JSON`.")
	}
	if changed {
		a.printf("\nA tool's definition has changed; review it with `mcp-companion accept INSTANCE`.")
	}
}

func (a *app) warnOfMissingTools(ctx context.Context) error {
	status, err := fetch[api.Status](ctx, a, api.MethodStatus, api.Scope{})
	if status.Outcome.IsRefusal() {
		a.warnf("%s: %s", status.Outcome, status.Message)
	}
	for _, instance := range status.Instances {
		if state := instance.State; state == api.StateFailed || state == api.StateNeedsLogin || state == api.StateStarting {
			a.warnf("%s: %s%s", instance.Name, state, when(instance.Detail != "", ": "+instance.Detail))
		}
	}
	for _, problem := range status.Problems {
		a.warnf("problem: %s", problem)
	}
	return err
}

func callCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "call INSTANCE TOOL [JSON]",
		Short: "Call a tool through the gate",
		Long: `Call a tool as an agent would. JSON is the arguments' object, or - to read it from stdin. Where the gate asks,
it asks on this terminal.

The result's text goes to stdout; --json prints the whole result, exactly. A denial or a tool's own error goes to
stderr, and the exit code is 1.`,
		Example: `  mcp-companion call files read_text_file '{"path": "README.md"}'
  jq -n '{sql: "select 1"}' | mcp-companion call db query - --json`,
		Args:              operands,
		ValidArgsFunction: a.completeArgs(servedNames, toolsOfInstance),
		RunE: func(cmd *cobra.Command, args []string) error {
			params, err := a.callParams(cmd.Context(), args)
			if err != nil {
				return err
			}
			result, err := report(cmd.Context(), a, api.MethodToolsCall, params, a.showResult)
			if fields, _ := rawjson.ParseObject(result); err == nil && isError(fields) {
				return errReported
			}
			return err
		},
	}
}

func (a *app) callParams(ctx context.Context, args []string) (params api.CallParams, err error) {
	params = api.CallParams{Instance: args[0], Tool: args[1]}
	text := optional(args, 2)
	if text == "-" {
		if text, err = a.readStdin(ctx); err != nil {
			return params, err
		}
	}
	if len(args) < 3 {
		return params, nil
	}
	if _, err := rawjson.ParseObject([]byte(text)); err != nil {
		return params, usagef(`the arguments must be one JSON object, as in '{"name": "value"}' (%s)`, strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	params.Arguments = json.RawMessage(text)
	return params, nil
}

func isError(result rawjson.Object) bool { return string(result.Get("isError")) == "true" }

func (a *app) showResult(raw json.RawMessage) {
	result, _ := rawjson.ParseObject(raw)
	say := a.printf
	if isError(result) {
		say = a.warnf
	}
	content, _ := rawjson.ParseArray(result.Get("content"))
	for _, item := range content {
		say("%s", describeContent(item))
	}
	switch structured := result.Get("structuredContent"); {
	case len(content) == 0 && structured != nil:
		say("%s", gate.ShowArguments(structured))
	case len(content) == 0 && isError(result):
		say("The tool failed and gave no reason.")
	}
}

func describeContent(raw json.RawMessage) string {
	item, _ := rawjson.ParseObject(raw)
	kind := item.Text("type")
	if kind == "resource" {
		item = item.Object("resource")
	}
	if item.Get("text") != nil {
		return item.Text("text")
	}
	return fmt.Sprintf("[%s; --json shows it]", oneLine(kind+" "+item.Text("mimeType")+" "+item.Text("uri")))
}

type actionItem struct {
	Title string `json:"title"`
}

// approve puts the gate's question to the terminal. No answer is a dismissal.
func (a *app) approve(ctx context.Context, question string, actions []actionItem) *actionItem {
	titles := make([]string, len(actions))
	for i, action := range actions {
		titles[i] = action.Title
	}
	chosen, err := a.choose(ctx, question, titles)
	if err != nil {
		return nil
	}
	return &actions[chosen]
}

func explainCommand(a *app) *cobra.Command {
	var client string
	cmd := &cobra.Command{
		Use:   "explain INSTANCE TOOL [JSON]",
		Short: "Show the gate's verdict on a call, and what is behind it",
		Long: `Show what the gate would say of a call, and the rule, grant or mode behind that. The tool is not called, and the
exit code is 0 whatever the verdict.`,
		Example:           `  mcp-companion explain db query '{"sql": "drop table users"}'`,
		Args:              operands,
		ValidArgsFunction: a.completeArgs(servedNames, toolsOfInstance),
		RunE: func(cmd *cobra.Command, args []string) error {
			params, err := a.callParams(cmd.Context(), args)
			if err != nil {
				return err
			}
			_, err = report(cmd.Context(), a, api.MethodGateExplain, api.ExplainParams{CallParams: params, Client: client}, a.showVerdict)
			return err
		},
	}
	cmd.Flags().StringVar(&client, "client", "", "judge the call as one by the client `NAME`")
	return cmd
}

func (a *app) showVerdict(verdict api.Verdict) {
	var condition string
	if verdict.Rule != nil {
		condition = verdict.Rule.When
	}
	a.printFields("Verdict", string(verdict.Action), "Decided by", gate.DecidedBy(verdict), "When", condition, "Reason", verdict.Reason)
}
