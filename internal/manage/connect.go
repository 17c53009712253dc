package manage

import (
	"context"

	"mcp-companion/internal/host"
	"mcp-companion/internal/host/pool"
	"mcp-companion/internal/manage/connect"
	"mcp-companion/internal/manage/eject"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/toolsearch"
	"mcp-companion/server/api"
)

// Connect writes the companion into a client's user config, or takes it out.
// Only the choice of who asks starts servers, since the client's rules and what runs unasked depend on their tools.
func (e *Editor) Connect(ctx context.Context, params api.ConnectParams) (api.Connection, error) {
	env := e.Importer().Environment
	env.Tools = e.toolsForClients(ctx, params.Approvals != "")
	env.Served = e.servedTo
	var missing []string
	if params.Undo {
		missing = eject.Ejector{Environment: env, Registry: e.host.Registry}.DisconnectNotes(ctx, params.Client)
	}
	result, err := connect.Run(ctx, env, params)
	if result.Changed {
		result.Notes = append(result.Notes, missing...)
	}
	return result, err
}

func (e *Editor) servedTo(client string) (servers []string, settings toolsearch.Settings) {
	snapshot := e.Snapshot().For(client)
	for _, server := range snapshot.Servers() {
		servers = append(servers, server.Name)
	}
	return servers, host.SearchSettings(snapshot)
}

// toolsForClients returns the project's tools. A failure costs only detail, so it is not reported.
func (e *Editor) toolsForClients(ctx context.Context, start bool) []api.Tool {
	scope := e.Acquire()
	defer scope.Release()
	options := pool.ListOptions{Stored: true}
	if start {
		options.Start, options.Wait = true, scope.Snapshot().Config.Limits.Start
	}
	parts, _ := e.host.Dispatcher.List(ctx, scope, mcpwire.Tools, options)
	var tools []api.Tool
	for _, part := range parts {
		if part.List != nil {
			tools = append(tools, part.Tools(scope)...)
		}
	}
	return tools
}
