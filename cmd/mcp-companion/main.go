// Command mcp-companion binds projects to workspaces, keeps MCP servers in one registry, and gates their tools.
// Editors speak LSP to it, agents speak MCP to `mcp-companion mcp`, and people use the other commands.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"mcp-companion/internal/sys/memory"
)

func main() {
	memory.ReleaseWhenQuiet(10 * time.Second)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(a.run(ctx, os.Args[1:]))
}
