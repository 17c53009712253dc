// Package manage is what editors and commands do beside calling tools: they link a project, and keep instances, grants
// and logins. Its subpackages import from clients' files, connect clients and diagnose. It calls the host, never the reverse.
package manage

import (
	"context"
	"strings"
	"sync"

	"mcp-companion/internal/host"
	"mcp-companion/internal/host/dispatch"
	"mcp-companion/internal/host/launch"
	"mcp-companion/internal/host/pool"
	"mcp-companion/internal/host/project"
	"mcp-companion/internal/manage/connect"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/server/api"
)

// Events is how an editor hears of one project.
type Events interface {
	host.EditorEvents
	// OpenURL may be called at any time.
	OpenURL(login api.LoginURL)
}

// Editor is an editor's connection to one project. Its methods are those of the editor protocol.
type Editor struct {
	*host.Editor
	host        *host.Host
	env         environ.Env
	options     host.EditorOptions
	events      Events
	clientFiles connect.FileCache
	// logins holds the *oauth.Page of each login that waits, by instance.
	logins sync.Map
}

// OpenEditor joins the project of dir.
func OpenEditor(h *host.Host, stream host.Stream, dir string, options host.EditorOptions, events Events) (*Editor, error) {
	editor, err := h.OpenEditor(stream, dir, options, events)
	if err != nil {
		return nil, err
	}
	return &Editor{Editor: editor, host: h, env: stream.Env, options: options, events: events}, nil
}

var errNameRequired = api.Invalid("name is required")

// findByID returns the server that a request means by its own name, before any that has that name as an alias.
func findByID(snapshot *project.Snapshot, name string) (*project.Server, error) {
	if strings.TrimSpace(name) == "" {
		return nil, errNameRequired
	}
	server, err := snapshot.FindByID(name)
	if _, excluded := snapshot.Excluded(name); err == nil && server.Instance != nil && server.ID != name && excluded {
		return nil, snapshot.NotServed(name)
	}
	return server, err
}

// withServer starts a server if need be, and calls use with a lease on it.
func (e *Editor) withServer(ctx context.Context, scope *host.Scope, server *project.Server, use func(*pool.Lease) error) error {
	lease, err := dispatch.Connect(ctx, scope, server)
	if err == nil {
		defer lease.Release()
		err = use(lease)
	}
	return e.host.Dispatcher.MaskError(err)
}

// serversOf returns an instance's servers in every project.
func (e *Editor) serversOf(name string) []*pool.Server {
	return e.host.Pool.Servers(func(spec *launch.Spec) bool { return spec.Instance != nil && spec.Name == name })
}
