package manage

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/host"
	"mcp-companion/internal/host/dispatch"
	"mcp-companion/internal/host/launch"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/text/fileuri"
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

func (e *Editor) describeInstances(ctx context.Context, wanted func(name string) bool) ([]api.Instance, error) {
	scope := e.Acquire()
	defer scope.Release()
	snapshot := scope.Snapshot()
	if err := snapshot.RegistryErr(); err != nil {
		return nil, err
	}
	scope.ResolveInstances(ctx, wanted)
	var instances []api.Instance
	var names []string
	if snapshot.Key != "" && wanted(snapshot.Key) {
		instances = append(instances, e.describeEngine(ctx, scope))
	}
	for i, state := range scope.InstanceStates() {
		if wanted(state.Name) {
			stored := snapshot.Registry.Instances()[i]
			instance := stored.Masked()
			if record := snapshot.Registry.DeclarationOf(stored); record != nil {
				instance.DeclaredBy = &api.DeclaredBy{Project: fileuri.Escape(record.Project), Key: record.Key, Edited: record.IsEdited(stored)}
			}
			instance.State, instance.Detail, instance.Failure, instance.ServedTo = state.State, state.Detail, state.Failure, state.ServedTo
			instance.Confinement = confinementOf(scope, stored, state.State)
			instances, names = append(instances, instance), append(names, state.Name)
		}
	}
	caches, err := e.host.Registry.ToolsCaches(names...)
	for i := range instances {
		if instances[i].Source == api.SourceRegistry {
			instances[i].ToolsCache = caches[instances[i].Name]
		}
	}
	slices.SortStableFunc(instances, func(a, b api.Instance) int { return strings.Compare(a.Name, b.Name) })
	return instances, err
}

// describeEngine shows the overlay's entry as an instance.
func (e *Editor) describeEngine(ctx context.Context, scope *host.Scope) api.Instance {
	status := scope.Engine(ctx)
	overlay := scope.Overlay()
	instance := api.Instance{
		Name: scope.Snapshot().Key, Transport: api.TransportStdio, Enabled: true, Share: true, Source: api.SourceOverlay, State: status.State,
	}
	if overlay.Workspace != nil {
		instance.Description = "The engine of workspace " + cmp.Or(overlay.Workspace.Name, overlay.Workspace.ID)
		instance.Workspaces = []string{overlay.Workspace.ID}
	}
	if entry := overlay.Launch; entry != nil {
		instance.Command = entry.Path
		for i, found := range secret.InArgs(entry.Args) {
			instance.Args = append(instance.Args, e.host.Mask(secret.Replace(entry.Args[i], found)))
		}
	}
	instance.Sandbox, instance.Confinement = overlay.Sandbox(), scope.EngineConfinement()
	if status.Connected {
		instance.ToolsCache = status.Lists[mcpwire.Tools].Definitions()
	}
	if overlay.Outcome.IsRefusal() {
		instance.State, instance.Detail = api.StateFailed, e.host.Mask(overlay.Message)
	}
	return instance
}

// checkWritable refuses a name that is blank or that the overlay owns.
func (e *Editor) checkWritable(name string) error {
	if strings.TrimSpace(name) == "" {
		return errNameRequired
	}
	e.ReloadProject()
	return e.Overlay().Managed(strings.TrimSpace(name))
}

// Upsert saves an instance, whether or not its server works.
func (e *Editor) Upsert(ctx context.Context, params api.UpsertParams) (*api.Instance, error) {
	if err := e.preparePatch(params.Patch); err != nil {
		return nil, err
	}
	before := e.LastSnapshot().Registry
	var replaced []string
	if params.Mode == api.WriteReplace {
		replaced = []string{params.Name}
	}
	err := e.replaceInstances(replaced, func() error {
		_, err := e.host.Registry.Upsert(params.Patch, params.Mode)
		return err
	})
	if err != nil {
		return nil, err
	}
	e.warnOfOverride(before, params.Name)
	return e.Instance(ctx, api.NameParams{Name: params.Name})
}

// preparePatch checks what the registry cannot, and turns the folders in the patch's lists into their projects' roots.
func (e *Editor) preparePatch(patch api.Patch) error {
	if err := e.checkWritable(patch.Name); err != nil {
		return err
	}
	if patch.Alias != nil {
		if err := e.Overlay().Managed(*patch.Alias); err != nil {
			return err
		}
	}
	if err := e.checkClients(patch.Name, slices.Concat(patch.Clients, patch.DisabledClients, patch.EnabledClients)...); err != nil {
		return err
	}
	for _, projects := range [][]string{patch.Projects, patch.DisabledProjects, patch.EnabledProjects} {
		for i, project := range projects {
			// A project that is not on this machine, or not yet, is stored as it is written.
			dir := fileuri.Unescape(project)
			if root, err := workspace.Root(dir); err == nil && filepath.IsAbs(dir) {
				projects[i] = fileuri.Escape(workspace.MainRoot(root))
			}
		}
	}
	return nil
}

// Test starts an instance as Upsert would save it, and stops it again. A server that fails is a result, not an error.
func (e *Editor) Test(ctx context.Context, params api.UpsertParams) (api.Trial, error) {
	if err := e.checkWritable(params.Name); err != nil {
		return api.Trial{}, err
	}
	snapshot := e.Snapshot()
	if err := snapshot.RegistryErr(); err != nil {
		return api.Trial{}, err
	}
	instance, keepsLogin, err := snapshot.Registry.Preview(params.Patch, params.Mode)
	if err != nil {
		return api.Trial{}, err
	}
	return e.Try(ctx, instance, keepsLogin)
}

// Delete removes an instance, and returns once its servers have stopped.
func (e *Editor) Delete(ctx context.Context, params api.NameParams) (api.Deleted, error) {
	if err := e.checkWritable(params.Name); err != nil {
		return api.Deleted{}, err
	}
	servers := e.serversOf(params.Name)
	existed, err := e.host.Registry.Delete(params.Name)
	if err != nil {
		return api.Deleted{}, err
	}
	// Reading the registry stops them.
	e.Snapshot()
	for _, server := range servers {
		server.AwaitExit(ctx)
	}
	if existed {
		e.host.Pool.ForgetTails(params.Name)
		e.host.Dispatcher.ForgetOffers(params.Name)
		e.removePrivateDirs(params.Name)
	}
	return api.Deleted{Existed: existed}, nil
}

// Refresh asks a server for its tools again, and starts it if need be.
func (e *Editor) Refresh(ctx context.Context, params api.NameParams) (*api.Instance, error) {
	scope := e.Acquire()
	defer scope.Release()
	server, err := findByID(scope.Snapshot(), params.Name)
	if err != nil {
		return nil, err
	}
	lease, err := dispatch.Acquire(ctx, scope, server)
	if err != nil {
		return nil, err
	}
	defer lease.Release()
	if err := lease.Refresh(ctx); err != nil {
		return nil, err
	}
	return e.Instance(ctx, api.NameParams{Name: server.ID})
}

// Restart restarts an instance in this project.
func (e *Editor) Restart(ctx context.Context, params api.NameParams) (*api.Instance, error) {
	if err := e.checkWritable(params.Name); err != nil {
		return nil, err
	}
	snapshot := e.Snapshot()
	server, err := findByID(snapshot, params.Name)
	if err != nil {
		return nil, err
	}
	isInstance := func(spec *launch.Spec) bool {
		return spec.Instance != nil && spec.Folder == snapshot.Folder && spec.Name == server.ID
	}
	for _, running := range e.host.Pool.Servers(isInstance) {
		// One that is retired stops by itself, once its calls have ended.
		if !running.Status().Retired {
			running.Stop()
		}
	}
	e.ForgetSpecs(server.ID)
	return e.Refresh(ctx, params)
}
