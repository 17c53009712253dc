// Package sandbox confines a server to its paths and hosts, on Linux, without a container or a privilege.
//
// The program runs itself again as the first process of new namespaces (init_linux.go). That process builds a root
// folder from a layout, carries the server's connections to the host, and starts the server under Landlock and seccomp.
package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/internal/sys/realpath"
	"mcp-companion/internal/text/hostlist"
	"mcp-companion/server/api"
)

// ABIVariable lowers the Landlock ABI that is used, to show how an older kernel behaves.
const ABIVariable = "MCP_COMPANION_LANDLOCK_ABI"

// Config says what a server gets. Its paths are absolute, and are looked at anew for each start.
type Config struct {
	// Paths are those that were asked for, the writable ones first.
	Paths []Path
	// FilesOnly uses Landlock and no namespace, which leaves the network open.
	FilesOnly bool

	// Project is the project's root, and Dir the server's working folder.
	Project, Dir string
	// EmptyProject is set if the project is an empty folder that the companion made in its own home.
	EmptyProject bool
	// Programs are the server's own, its interpreters and its script.
	Programs []string
	// OnPath are those of Programs that proc.ProgramsNamed has found.
	OnPath []string
	// Source is the folder that uv is told to run a project from, or "".
	Source string
	// Certificates are what the server's certificate variables name.
	Certificates []string
	// Protected paths stay read-only inside a writable one.
	Protected []string

	// CompanionHome stays hidden under any path. Private and Data lie in it.
	CompanionHome string
	// Private holds the server's own home and temporary folder.
	Private string
	// Data is the folder in which the built-in engine writes, or "".
	Data string
	// Env is the client's, which locates the user's home and sockets.
	Env environ.Env
}

// Path is an entry of a sandbox's "read" or "write".
type Path struct {
	Name     string
	Writable bool
	// FromProject is set if it was written from the project's root, and so is another one in each project.
	FromProject bool
}

// New resolves a sandbox as it is written, for the server of that name. It returns nil for nil.
func New(written *api.Sandbox, variables environ.Variables, companionHome, name string) (*Config, error) {
	if written == nil {
		return nil, nil
	}
	root := variables.WorkspaceFolder
	c := &Config{
		FilesOnly: written.FilesOnly, Project: root, Dir: root,
		CompanionHome: companionHome, Private: PrivateDir(companionHome, name), Env: variables.Env,
	}
	for i, path := range slices.Concat(written.Write, written.Read) {
		if environ.HasSecret(path) {
			return nil, environ.ErrSecretNotAllowed
		}
		expanded, err := environ.Expand(path, variables)
		if err != nil {
			return nil, fmt.Errorf("the path %s of its sandbox has no value: %w", path, err)
		} else if expanded == "" {
			return nil, fmt.Errorf("the path %s of its sandbox is empty; give it a value, or remove it", path)
		}
		c.Paths = append(c.Paths, Path{
			Name: proc.Absolute(expanded, variables.Env, root), Writable: i < len(written.Write),
			FromProject: strings.Contains(path, "${workspaceFolder}") || !filepath.IsAbs(proc.Absolute(expanded, variables.Env, "")),
		})
	}
	return c, nil
}

// For returns a copy that lets that command run.
func (c *Config) For(program string, args []string, env environ.Env, dir string) *Config {
	ready := *c
	ready.Dir, ready.OnPath = dir, proc.ProgramsNamed(program, args, env, dir)
	ready.Programs = append([]string{program}, ready.OnPath...)
	if words := proc.Interpreter(program); len(words) > 0 && filepath.IsAbs(words[0]) {
		ready.Programs = append(ready.Programs, words[0])
	}
	for _, pair := range env.Only(environ.Certificates...).Pairs() {
		_, path, _ := strings.Cut(pair, "=")
		ready.Certificates = append(ready.Certificates, proc.Absolute(path, c.Env, dir))
	}
	if filepath.Base(program) == "uv" {
		dir = proc.Absolute(flagValue(args, "--directory"), c.Env, dir)
		ready.Source = proc.Absolute(flagValue(args, "--project"), c.Env, dir)
	}
	if i := slices.IndexFunc(args, isScript); i >= 0 {
		ready.Programs = append(ready.Programs, proc.Absolute(args[i], c.Env, dir))
	}
	return &ready
}

func flagValue(args []string, flag string) string {
	for i, arg := range args {
		if value, found := strings.CutPrefix(arg, flag+"="); found {
			return value
		} else if arg == flag && i+1 < len(args) {
			return args[i+1]
		}
	}
	return ""
}

// Writes reports whether any path was asked for as writable.
func (c *Config) Writes() bool {
	return slices.ContainsFunc(c.Paths, func(path Path) bool { return path.Writable })
}

// Identity tells sandboxes apart, and from none, which is nil. A path from the project counts by its place there, so that
// what is known of a server holds for other projects too.
func (c *Config) Identity() []string {
	if c == nil {
		return nil
	}
	parts := []string{fmt.Sprint("sandbox ", c.FilesOnly), c.Env.Get(ABIVariable)}
	for _, path := range c.Paths {
		if path.FromProject && realpath.Contains(c.Project, path.Name) {
			path.Name = "." + strings.TrimPrefix(path.Name, c.Project)
		}
		parts = append(parts, fmt.Sprint(path.Writable, path.FromProject), path.Name)
	}
	return parts
}

// Dialer connects to a host for a server, or refuses. It is called for each attempt, and ctx ends with the server.
type Dialer func(ctx context.Context, target hostlist.Entry) (*net.TCPConn, error)

// PrivateDir returns the Private folder of the server with that name.
func PrivateDir(companionHome, name string) string {
	return filepath.Join(companionHome, "sandboxes", url.PathEscape(name))
}
