package manage

import (
	"cmp"
	"context"
	"fmt"

	"mcp-companion/internal/config"
	"mcp-companion/internal/host/project"
	"mcp-companion/internal/manage/catalog"
	"mcp-companion/internal/sandbox"
	"mcp-companion/internal/upstream"
	"mcp-companion/server/api"
)

// withCatalog calls use with the catalogue that the config names.
func withCatalog[R any](e *Editor, params api.CatalogParams, progress func(string), use func(catalog.Catalog) (R, error)) (none R, err error) {
	snapshot := e.ReloadProject()
	// The default must not stand in for a company's own catalogue.
	if err := snapshot.Config.Err(); err != nil {
		return none, fmt.Errorf("config.json says which catalogue to use, and has an error: %w", err)
	}
	if err := snapshot.RegistryErr(); err != nil {
		return none, err
	}
	client, err := upstream.HTTPClient(e.env)
	if err != nil {
		return none, err
	}
	defer client.CloseIdleConnections()
	return use(catalog.Catalog{
		URL: snapshot.Config.Catalog, OnlyPublic: snapshot.Config.Catalog == config.OfficialCatalog,
		Home: e.host.Home(), Client: client, Offline: params.Offline, Progress: progress, Limits: catalog.DefaultLimits,
	})
}

// SearchCatalog ranks the catalogue's servers for some words.
func (e *Editor) SearchCatalog(ctx context.Context, params api.CatalogSearchParams, progress func(string)) (api.CatalogResults, error) {
	return withCatalog(e, params.CatalogParams, progress, func(c catalog.Catalog) (api.CatalogResults, error) { return c.Search(ctx, params) })
}

// Outdated names the instances that have a newer version in the catalogue, or were withdrawn from it.
func (e *Editor) Outdated(ctx context.Context, params api.CatalogParams, progress func(string)) (api.CatalogUpdates, error) {
	return withCatalog(e, params, progress, func(c catalog.Catalog) (api.CatalogUpdates, error) {
		snapshot := e.Snapshot()
		return c.Outdated(ctx, snapshot.Registry.Instances(), sharedInstances(snapshot))
	})
}

// PlanFromCatalog says what AddFromCatalog would save, and which inputs that takes.
func (e *Editor) PlanFromCatalog(ctx context.Context, params api.CatalogAddParams, progress func(string)) (api.CatalogPlan, error) {
	plan, err := e.planFromCatalog(ctx, params, progress)
	if err != nil {
		return api.CatalogPlan{}, err
	}
	return plan.CatalogPlan, nil
}

// AddFromCatalog saves the plan that the user has agreed to. It asks the service nothing, since that plan is in the cache.
func (e *Editor) AddFromCatalog(ctx context.Context, params api.CatalogAddParams, progress func(string)) (*api.Instance, error) {
	params.Offline = true
	plan, err := e.planFromCatalog(ctx, params, progress)
	if err != nil {
		return nil, err
	}
	var replaced []string
	if plan.ReplacesOtherServer() {
		replaced = []string{params.Name}
	}
	if err := e.replaceInstances(replaced, func() error { return plan.Save(e.host.Registry, params.Digest) }); err != nil {
		return nil, err
	}
	return e.Instance(ctx, api.NameParams{Name: params.Name})
}

func (e *Editor) planFromCatalog(ctx context.Context, params api.CatalogAddParams, progress func(string)) (*catalog.Plan, error) {
	if err := e.preparePatch(params.Patch); err != nil {
		return nil, err
	}
	return withCatalog(e, params.CatalogParams, progress, func(c catalog.Catalog) (*catalog.Plan, error) {
		snapshot := e.Snapshot()
		return catalog.Planner{
			Catalog: c, Stored: snapshot.Registry, Root: snapshot.Root, Env: e.env, Shared: sharedInstances(snapshot), CheckSandbox: sandbox.Check,
		}.Plan(ctx, params)
	})
}

// sharedInstances names the instances that stand for a server that the project declares.
func sharedInstances(snapshot *project.Snapshot) (names []string) {
	for _, declared := range snapshot.Declared() {
		if instance := cmp.Or(declared.Equivalent, declared.Synced, declared.SameName); instance != nil {
			names = append(names, instance.Name)
		}
	}
	return names
}
