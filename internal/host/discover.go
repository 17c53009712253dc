package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"mcp-companion/internal/host/dispatch"
	"mcp-companion/internal/host/egress"
	"mcp-companion/internal/host/launch"
	"mcp-companion/internal/host/pool"
	"mcp-companion/internal/host/project"
	"mcp-companion/internal/sys/fileid"
	"mcp-companion/internal/sys/notify"
	"mcp-companion/internal/sys/realpath"
	"mcp-companion/internal/text/shell"
	"mcp-companion/server/api"
)

// parallelDiscoveries keeps a dozen starts from timing each other out on a small machine.
const parallelDiscoveries = 4

var errNeedsWorkspace = errors.New("it refers to ${workspaceId}, and this project has no trusted binding")

// Discover stores the lists of instances ahead of their first use. progress may be called from several goroutines.
func (e *Editor) Discover(ctx context.Context, params api.DiscoverParams, progress func(message string)) (api.DiscoveryList, error) {
	scope := e.Acquire()
	defer scope.Release()
	servers, err := instancesNamed(scope.snapshot, params.Names)
	if err != nil {
		return api.DiscoveryList{}, err
	}
	d := discoverer{scope, params, progress}
	results := make([]api.Discovery, len(servers))
	var group errgroup.Group
	group.SetLimit(parallelDiscoveries)
	for i, server := range servers {
		group.Go(func() error {
			return e.client.host.tasks.Try(func() error {
				results[i] = d.discover(ctx, server)
				results[i].Name, results[i].Detail = server.ID, e.client.host.Mask(results[i].Detail)
				return ctx.Err()
			})
		})
	}
	if err := group.Wait(); err != nil {
		return api.DiscoveryList{}, err
	}
	return api.DiscoveryList{Instances: results}, nil
}

// instancesNamed returns the instances of those names, served here or not, or with no names all that are served here.
func instancesNamed(snapshot *project.Snapshot, names []string) ([]*project.Server, error) {
	if err := snapshot.RegistryErr(); err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return slices.DeleteFunc(snapshot.ManagedServers(), func(server *project.Server) bool { return server.Instance == nil }), nil
	}
	var servers []*project.Server
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		instance := snapshot.Registry.Instance(name)
		if instance == nil || !instance.EnabledAnywhere() {
			return nil, snapshot.NotServed(name)
		}
		servers = append(servers, &project.Server{Name: name, ID: name, Instance: instance})
	}
	return servers, nil
}

type discoverer struct {
	scope    *Scope
	params   api.DiscoverParams
	progress func(message string)
}

func (d discoverer) discover(ctx context.Context, server *project.Server) api.Discovery {
	tools, err := d.inEmptyFolder(ctx, server)
	if err == nil {
		return api.Discovery{Outcome: api.DiscoveredEverywhere, Tools: tools}
	}
	needsProject := errors.Is(err, launch.ErrNeedsProject) || errors.Is(err, pool.ErrNoTools) || errors.Is(err, errNeedsWorkspace)
	// A program may end for lack of a file that its arguments name, or that it looks for by itself.
	failure, ran := errors.AsType[*pool.Failure](err)
	_, lackedConnection := errors.AsType[*egress.StartError](err)
	mayNeedProject := ran && !lackedConnection && server.Instance.Transport == api.TransportStdio && !errors.Is(failure.Cause, pool.ErrTimeout)
	refresh := shell.Command("mcp-companion", "refresh", "--", server.ID)
	switch served, _ := d.scope.snapshot.FindByID(server.ID); {
	case !needsProject && !mayNeedProject:
		return failedDiscovery(err)
	case d.params.Here && served != nil && served.ID == server.ID:
		if tools, err = d.here(ctx, served); err != nil {
			return failedDiscovery(err)
		}
		return api.Discovery{Outcome: api.DiscoveredHere, Tools: tools, Detail: fmt.Sprintf(
			"%s needs a project, so its tools are known in this repository only; in another, the first list starts it, or `%s` does", server.ID, refresh)}
	case needsProject:
		return api.Discovery{Outcome: api.DiscoveryNeedsProject, Detail: fmt.Sprintf(
			"%s needs a project, since %v; in each repository the first list starts it, or `%s` does", server.ID, err, refresh)}
	default:
		return api.Discovery{Outcome: api.DiscoveryFailed, Detail: fmt.Sprintf(
			"if %s needs a project's files, run `%s` in that project. In an empty folder, %v", server.ID, refresh, err)}
	}
}

func failedDiscovery(err error) api.Discovery {
	if failure, ok := errors.AsType[*pool.Failure](err); ok && failure.NeedsLogin() {
		return api.Discovery{Outcome: api.DiscoveryNeedsLogin, Detail: err.Error()}
	}
	return api.Discovery{Outcome: api.DiscoveryFailed, Detail: err.Error()}
}

func (d discoverer) inEmptyFolder(ctx context.Context, server *project.Server) (tools int, err error) {
	c, at := d.scope.client, d.scope.snapshot.Location
	if at.Workspace == "" && launch.DependsOnWorkspace(server.Instance) {
		return 0, errNeedsWorkspace
	}
	empty, err := newEmptyFolder(c.host.Home())
	if err != nil {
		return 0, fmt.Errorf("no empty folder could be made for %s: %w", server.ID, err)
	}
	defer os.RemoveAll(empty.Root)
	spec, err := c.host.resolver.InEmptyFolder(ctx, c.launchClient(), at, empty, server)
	if errors.Is(err, launch.ErrNeedsProject) {
		return 0, err
	} else if err != nil {
		return 0, fmt.Errorf("%s cannot start: %w", server.ID, err)
	}
	holder := c.host.Pool.NewHolder(pool.HolderOptions{Changed: notify.NewSignal()})
	lease := holder.Acquire(spec)
	defer func() {
		lease.Release()
		holder.Drop(lease.Server, false)
		// It may hold a port or a lock that it needs in a project too.
		lease.AwaitExit(context.WithoutCancel(ctx))
	}()
	defer lease.Guard().Track(ctx, c.requester()).End()
	switch known, hangs := lease.Stored(); {
	case len(d.params.Names) > 0:
	case known != nil:
		return len(known.Items), nil
	case hangs:
		return 0, fmt.Errorf("%s did not answer in time when it was last tried; `%s` tries again",
			server.ID, shell.Command("mcp-companion", "refresh", "--", server.ID))
	}
	d.progress("Starting " + server.ID + " to list its tools")
	return lease.Discover(ctx)
}

func (d discoverer) here(ctx context.Context, server *project.Server) (tools int, err error) {
	d.progress("Starting " + server.ID + " in this project")
	lease, err := dispatch.Acquire(ctx, d.scope, server)
	if err != nil {
		return 0, err
	}
	defer lease.Release()
	return lease.Discover(ctx)
}

// newEmptyFolder is not in the shared temp folder: npx and others look for packages in the folders above their own.
func newEmptyFolder(home string) (project.Folder, error) {
	parent := filepath.Join(home, "empty")
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return project.Folder{}, err
	}
	parent, err := realpath.Resolve(parent)
	if err != nil {
		return project.Folder{}, err
	}
	removeAbandoned(parent)
	root, err := os.MkdirTemp(parent, "")
	if err != nil {
		return project.Folder{}, err
	}
	id, err := fileid.Of(root)
	return project.Folder{Root: root, RootID: id}, err
}

// removeAbandoned removes the folders that a killed host has left. Newer ones may belong to another host that runs.
func removeAbandoned(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.RemoveAll(filepath.Join(parent, entry.Name()))
		}
	}
}
