// Package launch works out how to start or reach a server, and decides when two launches are the same. It starts
// no server.
package launch

import (
	"runtime"

	"mcp-companion/internal/config"
	"mcp-companion/internal/host/project"
	"mcp-companion/internal/host/secretcmd"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/internal/sys/realpath"
	"mcp-companion/internal/upstream"
	"mcp-companion/internal/upstream/oauth"
	"mcp-companion/registry"
	"mcp-companion/server/api"
)

// Client is what a launch takes from the client that it is for.
type Client struct {
	ID      uint64
	Env     environ.Env
	Process proc.Attributes
	// Roots are an agent's own, or nil if it has named none so far.
	Roots *[]string
}

// Spec is a server's entry with every reference resolved, but those to secrets: see WithSecrets. It never changes. Two
// specs share a server exactly if their Key is equal.
type Spec struct {
	upstream.Launch
	// Name is the server's own, and ServedAs the one that agents see.
	Name, ServedAs string
	Folder         project.Folder
	// Instance is nil for an engine, and Workspace is empty for an instance.
	Instance  *registry.Instance
	Workspace string
	Policy    Policy
	// PinScope sets apart the launches whose tools may rightly differ.
	PinScope string
	// AgentRoots is Client.Roots, for an instance that is offered them.
	AgentRoots *[]string
	// Authorizer is nil for a local server, and until WithSecrets for one that has secrets.
	Authorizer *oauth.Authorizer
	Discovery  DiscoveryKeys
	// AheadOf is set for a server in an empty folder. It is the root of the project from which that was asked for.
	AheadOf string
	// Entry is the part of Key that comes from the registry's entry as it is written. It is empty for an engine.
	Entry string

	// secrets has the command of each placeholder.
	secrets       []secretcmd.Command
	runner        *secretcmd.Runner
	newAuthorizer func(upstream.Credentials, filler) *oauth.Authorizer
}

// Policy says how a server is started, restarted and stopped.
type Policy struct {
	// Retries is how often a failed handshake is repeated within one start.
	Retries int
	// ManualRetry makes a failed start or a crash loop final until the user retries. Otherwise each use retries, with backoff.
	ManualRetry bool
	// AlwaysOn keeps the server running while a client holds it, however long it is idle.
	AlwaysOn bool
	// Awaited makes a list that is not known yet wait for the server's start, however long that takes.
	Awaited bool
	// PreferLegacy opens a server that speaks both eras of MCP in the older one, whoever uses it.
	PreferLegacy bool
	// Private stops the server with the one client that it is for.
	Private bool
}

// IsRemote reports whether the server is reached over HTTP.
func (s *Spec) IsRemote() bool { return s.Transport != api.TransportStdio }

// MayLinger reports whether the server may outlive its last client. No other client could use a private one, and
// Windows deletes or renames no folder that a process works in.
func (s *Spec) MayLinger() bool {
	holdsProject := runtime.GOOS == "windows" && !s.IsRemote() && realpath.Contains(s.Folder.Root, s.Dir)
	return !s.Policy.Private && !holdsProject
}

// Change is what has happened to the instance that a spec was resolved from.
type Change int

const (
	// Unchanged leaves the server as it is.
	Unchanged Change = iota
	// Edited lets the server finish its calls, while new ones go to a new launch.
	Edited
	// Removed, which includes disabled, stops the server at once.
	Removed
)

// ChangeIn compares the spec with the registry and the config as they are now.
func (s *Spec) ChangeIn(now *registry.Snapshot, settings *config.Config) Change {
	if s.Instance == nil {
		return Unchanged
	}
	switch instance := now.Instance(s.Name); {
	case instance == nil || !instance.EnabledAnywhere():
		return Removed
	case !s.IsFrom(instance, settings):
		return Edited
	default:
		return Unchanged
	}
}
