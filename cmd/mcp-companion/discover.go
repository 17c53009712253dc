package main

import (
	"context"

	"mcp-companion/internal/text/english"
	"mcp-companion/server/api"
)

// discoverAhead stores the tools of instances for an agent's first turn, and says on stderr how that went. The
// command's own work is done by now, so nothing here fails it.
func (a *app) discoverAhead(ctx context.Context, params api.DiscoverParams) {
	params.WorkDoneToken = "discover"
	list, err := fetch[api.DiscoveryList](ctx, a, api.MethodInstancesDiscover, params)
	switch {
	case ctx.Err() != nil:
		a.warnf("Stopped. A server that was not listed yet starts at an agent's first list.")
	case err != nil:
		a.warnf("warning: no tools were listed ahead: %v", err)
	}
	var servers, tools int
	for _, instance := range list.Instances {
		switch instance.Outcome {
		case api.DiscoveredEverywhere:
			servers, tools = servers+1, tools+instance.Tools
		case api.DiscoveredHere:
			servers, tools = servers+1, tools+instance.Tools
			a.warnf("note: %s", instance.Detail)
		case api.DiscoveryNeedsProject:
			a.warnf("note: %s", instance.Detail)
		default:
			a.warnf("warning: %s", instance.Detail)
		}
	}
	if servers > 0 {
		a.warnf("Discovered %s of %s, so an agent's first list need not wait.", english.Count(tools, "tool"), english.Count(servers, "server"))
	}
}
