package main

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"mcp-companion/gate"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/server/api"
)

func callCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "call INSTANCE TOOL [JSON]",
		Short: "Call a tool through the gate",
		Long: `Call a tool as an agent would. JSON is an object with the arguments, or - to read it from stdin. If the call
needs approval, you are asked on this terminal.

The result's text goes to stdout; --json prints the whole result, exactly. A denial or a tool's own error goes to
stderr, and the exit code is 1.`,
		Example: `  mcp-companion call files read_text_file '{"path": "README.md"}'
  jq -n '{sql: "select 1"}' | mcp-companion call db query - --json`,
		Args:              operands,
		ValidArgsFunction: a.completeArgs(servedNames, toolsOfInstance),
		RunE: a.onCall(func(ctx context.Context, params api.CallParams) error {
			result, err := report(ctx, a, api.MethodToolsCall, params, a.showResult)
			if fields, _ := rawjson.ParseObject(result); err == nil && isError(fields) {
				return errReported
			}
			return err
		}),
	}
}

// onCall reads the operands INSTANCE TOOL [JSON] for run.
func (a *app) onCall(run func(context.Context, api.CallParams) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		params := api.CallParams{Instance: args[0], Tool: args[1]}
		if len(args) == 2 {
			return run(cmd.Context(), params)
		}
		text := args[2]
		if text == "-" {
			if text, err = a.readStdin(cmd.Context()); err != nil {
				return err
			}
		}
		if _, err := rawjson.ParseObject([]byte(text)); err != nil {
			return usagef(`the arguments must be one JSON object, as in '{"name": "value"}' (%v)`, err)
		}
		params.Arguments = json.RawMessage(text)
		return run(cmd.Context(), params)
	}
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
