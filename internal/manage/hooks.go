package manage

import (
	"context"

	"mcp-companion/internal/claudehook"
	"mcp-companion/server/api"
)

// AgentEvent takes in what a hook has seen an agent do. An entry under the owned key that starts the companion itself,
// with --only, overrides nothing.
func (e *Editor) AgentEvent(ctx context.Context, event api.AgentEvent) (api.AgentDecision, error) {
	snapshot := e.Snapshot()
	return e.Hook(ctx, event, snapshot.Overlay.Owns(event.Server) && !claudehook.StartsCompanion(event.Server, snapshot.Root, e.env))
}
