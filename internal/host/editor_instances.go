package host

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/secret"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
)

// Instances lists the overlay's entry and the registry's instances, masked.
func (e *Editor) Instances(ctx context.Context) (api.InstanceList, error) {
	instances, err := e.describeInstances(ctx, func(string) bool { return true })
	return api.InstanceList{Instances: instances}, err
}

// Instance returns what holds a name, or nil.
func (e *Editor) Instance(ctx context.Context, params api.NameParams) (*api.Instance, error) {
	if strings.TrimSpace(params.Name) == "" {
		return nil, errNameRequired
	}
	owned := e.Overlay().Owns(params.Name)
	instances, err := e.describeInstances(ctx, func(name string) bool {
		return name == params.Name || owned && strings.EqualFold(name, params.Name)
	})
	if len(instances) == 0 {
		return nil, err
	}
	return &instances[0], err
}

var errNameRequired = api.Invalid("name is required")

func (e *Editor) describeInstances(ctx context.Context, wanted func(name string) bool) ([]api.Instance, error) {
	pass := e.enterNow()
	defer pass.leave()
	p := pass.plan
	if p.stored.fault != nil {
		return nil, p.stored.fault
	}
	for _, t := range pass.currentLineup().targets {
		if t.instance != nil && wanted(t.id) {
			_, _ = e.launchOf(ctx, pass.attachment, t)
		}
	}
	var instances []api.Instance
	var names []string
	if pass.key != "" && wanted(pass.key) {
		instances = append(instances, pass.describeEngine(ctx))
	}
	for i, state := range e.states(p, pass.attachment) {
		if wanted(state.Name) {
			instance := p.stored.Instances()[i].Masked()
			instance.State, instance.Detail = state.State, state.Detail
			instances, names = append(instances, instance), append(names, state.Name)
		}
	}
	caches, err := e.host.registry.ToolsCaches(names...)
	for i := range instances {
		if instances[i].Source == api.SourceRegistry {
			instances[i].ToolsCache = caches[instances[i].Name]
		}
	}
	slices.SortStableFunc(instances, func(a, b api.Instance) int { return strings.Compare(a.Name, b.Name) })
	return instances, err
}

// describeEngine shows the overlay's entry as an instance.
func (pass passage) describeEngine(ctx context.Context) api.Instance {
	v, h := pass.view, pass.view.host
	if v.files == nil {
		_ = v.await(ctx, func() bool { return v.resolvedLocked(pass.attachment) })
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	overlay := h.overlayLocked(pass.attachment)
	instance := api.Instance{
		Name: pass.key, Transport: api.TransportStdio, Enabled: true, Share: true, Source: api.SourceOverlay, State: api.StateIdle,
	}
	if overlay.Workspace != nil {
		instance.Description = "The engine of workspace " + cmp.Or(overlay.Workspace.Name, overlay.Workspace.ID)
		instance.Workspaces = []string{overlay.Workspace.ID}
	}
	if entry := overlay.Launch; entry != nil && pass.launch != nil {
		instance.Command = entry.Path
		for i, found := range secret.InArgs(entry.Args) {
			instance.Args = append(instance.Args, h.Mask(secret.Replace(entry.Args[i], found)))
		}
		if s := h.servers[pass.launch.key]; s != nil {
			if instance.State = s.state; s.session != nil {
				instance.ToolsCache = s.catalog.lists[mcpwire.Tools].definitions()
			}
		}
	}
	if overlay.Outcome.IsRefusal() {
		instance.State, instance.Detail = api.StateFailed, h.Mask(overlay.Message)
	}
	return instance
}

// writable refuses a name that is blank or that the overlay owns.
func (e *Editor) writable(name string) error {
	if strings.TrimSpace(name) == "" {
		return errNameRequired
	}
	e.reread()
	return e.Overlay().Managed(strings.TrimSpace(name))
}

// Upsert saves an instance, whether or not its server works.
func (e *Editor) Upsert(ctx context.Context, params api.UpsertParams) (*api.Instance, error) {
	if err := e.writable(params.Name); err != nil {
		return nil, err
	}
	if params.Alias != nil {
		if err := e.Overlay().Managed(*params.Alias); err != nil {
			return nil, err
		}
	}
	for i, project := range params.Projects {
		// A project that is not on this machine, or not yet, is stored as it is written.
		if root, err := workspace.Root(project); err == nil && filepath.IsAbs(project) {
			params.Projects[i] = workspace.MainRoot(root)
		}
	}
	saved, err := e.host.registry.Upsert(params.Patch, params.Mode)
	if err != nil {
		return nil, err
	}
	return e.Instance(ctx, api.NameParams{Name: saved.Name})
}

// Delete removes an instance, and returns once its servers have stopped.
func (e *Editor) Delete(ctx context.Context, params api.NameParams) (api.Deleted, error) {
	if err := e.writable(params.Name); err != nil {
		return api.Deleted{}, err
	}
	h := e.host
	var ending []chan struct{}
	h.mu.Lock()
	for _, s := range h.everyServerLocked() {
		if !s.launch.engine && s.launch.name == params.Name && s.gone != nil {
			ending = append(ending, s.gone)
		}
	}
	h.mu.Unlock()
	existed, err := h.registry.Delete(params.Name)
	if err != nil {
		return api.Deleted{}, err
	}
	e.current()
	for _, gone := range ending {
		select {
		case <-gone:
		case <-ctx.Done():
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.tails, func(key tailKey, _ *tail) bool { return existed && key.name == params.Name })
	return api.Deleted{Existed: existed}, nil
}

// Refresh asks a server for its tools again, and starts it if need be.
func (e *Editor) Refresh(ctx context.Context, params api.NameParams) (*api.Instance, error) {
	pass := e.enterNow()
	defer pass.leave()
	t, err := pass.findToManage(params.Name)
	if err != nil {
		return nil, err
	}
	s, err := pass.reach(ctx, t)
	if err != nil {
		return nil, err
	}
	defer s.finish()
	wasRunning := s.running() != nil
	if !wasRunning {
		e.host.mu.Lock()
		s.forgiveLocked()
		e.host.mu.Unlock()
	}
	session, err := s.connect(ctx)
	// A new session of a remote server may have had its list from the cache.
	if err == nil && (wasRunning || s.launch.isRemote()) {
		session.Expire()
		err = s.fetchInTime(ctx, session, mcpwire.Tools)
	}
	if err != nil {
		return nil, err
	}
	if s.snapshot().lists[mcpwire.Tools].isStale() {
		return nil, fmt.Errorf("%s could not be reached, so its list is stale; `mcp-companion logs` has the cause", t.id)
	}
	s.save()
	return e.Instance(ctx, api.NameParams{Name: t.id})
}

// Reload restarts an instance in this project.
func (e *Editor) Reload(ctx context.Context, params api.NameParams) (*api.Instance, error) {
	if err := e.writable(params.Name); err != nil {
		return nil, err
	}
	pass := e.enterNow()
	defer pass.leave()
	t, err := pass.findToManage(params.Name)
	if err != nil {
		return nil, err
	}
	e.host.mu.Lock()
	e.host.restartLocked(func(l *launch) bool { return !l.engine && l.root == pass.root && l.name == t.id })
	maps.DeleteFunc(e.launches, func(id launchID, _ *launch) bool { return id.name == t.id })
	e.host.mu.Unlock()
	return e.Refresh(ctx, params)
}

// findToManage is find for a request that means an instance by its own name, before any that has it as an alias.
func (pass passage) findToManage(name string) (*target, error) {
	if strings.TrimSpace(name) == "" {
		return nil, errNameRequired
	}
	t, l, err := pass.findOwn(name)
	if _, left := l.left[name]; err == nil && t.instance != nil && t.id != name && left {
		return nil, l.notServed(name)
	}
	return t, err
}
