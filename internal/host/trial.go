package host

import (
	"context"

	"mcp-companion/internal/host/project"
	"mcp-companion/internal/secret"
	"mcp-companion/registry"
	"mcp-companion/server/api"
)

// Try starts an instance that need not be saved, in this project, and stops it again. With useLogin it may use the login
// that is stored under its name.
func (e *Editor) Try(ctx context.Context, instance *registry.Instance, useLogin bool) (api.Trial, error) {
	c, snapshot := e.client, e.Snapshot()
	if err := snapshot.FolderErr(); err != nil {
		return api.Trial{}, err
	}
	// A masker of its own, or a value that is never saved would be masked in every log from now on.
	resolver := c.host.resolver
	resolver.Masker = &secret.Masker{}
	instance.Conceal(resolver.Masker)
	server := &project.Server{Name: instance.Name, ID: instance.Name, Instance: instance}
	if !useLogin {
		// No instance can have this name, and so no login has.
		server.ID += " (unsaved)"
	}
	var trial api.Trial
	spec, err := resolver.Instance(ctx, c.launchClient(), snapshot.Location, server)
	if err == nil {
		trial.Tools, trial.Log, err = c.host.Pool.Try(ctx, spec, resolver.Masker, c.requester())
	}
	if err != nil {
		trial.Failure = explainFailure(instance, err, func(text string) string { return c.host.Mask(resolver.Masker.Mask(text)) })
	}
	return trial, ctx.Err()
}
