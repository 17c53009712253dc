package main

import (
	"context"

	"github.com/spf13/cobra"

	"mcp-companion/gate"
	"mcp-companion/server/api"
)

func explainCommand(a *app) *cobra.Command {
	var client string
	cmd := &cobra.Command{
		Use:   "explain INSTANCE TOOL [JSON]",
		Short: "Show the gate's verdict on a call, and why",
		Long: `Show the verdict that a call would get, and the rule, grant or mode that decides it. The tool is not called, and the
exit code is 0 whatever the verdict. With no JSON, it also says how the arguments would change the verdict.`,
		Example:           `  mcp-companion explain db query '{"sql": "drop table users"}'`,
		Args:              operands,
		ValidArgsFunction: a.completeArgs(servedNames, toolsOfInstance),
		RunE: a.onCall(func(ctx context.Context, params api.CallParams) error {
			_, err := report(ctx, a, api.MethodGateExplain, api.ExplainParams{CallParams: params, Client: client}, a.showVerdict)
			return err
		}),
	}
	cmd.Flags().StringVar(&client, "client", "", "evaluate the call as if it came from the client `NAME`")
	return cmd
}

func (a *app) showVerdict(verdict api.Verdict) {
	if verdict.Depends != "" {
		a.printf("%s\nTo try some, give them as JSON after the tool. With none:", verdict.Depends)
	}
	var condition string
	if verdict.Rule != nil {
		condition = verdict.Rule.When
	}
	a.printFields("Verdict", string(verdict.Action), "Decided by", gate.DecidedBy(verdict), "When", condition, "Reason", verdict.Reason)
}
