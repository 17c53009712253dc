package main

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"mcp-companion/internal/daemon"
	"mcp-companion/internal/forward"
	"mcp-companion/internal/relay/relayhttp"
	"mcp-companion/internal/sys/pipeio"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/server/api"
)

func mcpCommand(a *app) *cobra.Command {
	mode := daemon.Mode{Kind: daemon.Agent}
	var address string
	var only []string
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the project's tools to an agent, through the gate",
		Long: `Serve the project's tools to an agent, through the gate, as one MCP server on stdio.

Tools are named INSTANCE__TOOL. With --only, one server is served under its own names.

With --approvals agent, the agent's own prompt is the only one: the questions of the mode count as answered, except
about a changed tool. Rules, and the modes read-only and deny, hold as ever.

With --tools search, the agent gets four tools that find, describe and call the others. With auto, it gets those once
the whole list would fill too much of its context.`,
		Example: `  mcp-companion mcp
  mcp-companion mcp --only github
  mcp-companion mcp --http 127.0.0.1:0   # prints the URL, which holds a token`,
		Args: operands,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case len(only) > 1:
				return usagef("--only takes one instance; for several, give each its own entry, or choose them with `mcp-companion edit NAME --client ID`")
			case len(only) == 1 && only[0] == "":
				return usagef("--only needs the name of an instance")
			case len(only) == 1:
				mode.Only = only[0]
			}
			ctx, stop := untilHangUp(cmd.Context())
			defer stop()
			dropUnresolvedVariables()
			d, err := newDialer()
			if err != nil {
				return err
			}
			defer d.close()
			dial := func(ctx context.Context) (daemon.Conn, error) { return d.dial(ctx, a.dir, mode) }
			if cmd.Flags().Changed("http") {
				return a.serveHTTP(ctx, address, dial)
			}
			if isTerminal(a.stdin) {
				a.warnf("Waiting for MCP messages on stdin. Give this command to an agent; `mcp-companion tools` shows what it gets.")
			}
			return forwardStdio(ctx, dial)
		},
	}
	cmd.Flags().StringArrayVar(&only, "only", nil, "serve only the instance `NAME`, under its own tool names")
	cmd.Flags().BoolVar(&mode.NoOverlay, "no-overlay", false, "leave the workspace's engine out")
	cmd.Flags().StringVar(&address, "http", "", "serve HTTP on the loopback address `ADDR`, not stdio")
	clientFlag(cmd, &mode.Client, "serve the instances of the client `ID`, as connect names it")
	choiceFlag(cmd, &mode.Approvals, "approvals", "`WHO` asks the user about a call: companion (the default) or agent", api.AskedByCompanion, api.AskedByAgent)
	choiceFlag(cmd, &mode.Tools, "tools", "`HOW` the tools are listed: all (the default), search, or auto", api.ToolsAll, api.ToolsSearch, api.ToolsAuto)
	_ = cmd.RegisterFlagCompletionFunc("only", a.completeFlag(servedNames))
	return cmd
}

// dropUnresolvedVariables is for a client that passes a variable's reference as text when that variable is not set.
func dropUnresolvedVariables() {
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); value == "${env:"+name+"}" || value == "${"+name+"}" {
			_ = os.Unsetenv(name)
		}
	}
}

func forwardStdio(ctx context.Context, dial func(context.Context) (daemon.Conn, error)) error {
	proc.WidenPipe(os.Stdout)
	input, releaseInput := pipeio.Inherited(os.Stdin)
	defer releaseInput()
	output, releaseOutput := pipeio.Inherited(os.Stdout)
	defer releaseOutput()
	return forward.Forwarder{Dial: dial, Input: input, Output: output, Stderr: os.Stderr}.Run(ctx)
}

func (a *app) serveHTTP(ctx context.Context, address string, dial func(context.Context) (daemon.Conn, error)) error {
	err := relayhttp.Serve(ctx, relayhttp.Options{
		Address: address, Stdout: a.stdout, Stderr: a.stderr,
		Open: func(ctx context.Context) (io.ReadWriteCloser, error) { return dial(ctx) },
	})
	if errors.Is(err, relayhttp.ErrAddress) {
		return usageError{err}
	}
	return err
}
