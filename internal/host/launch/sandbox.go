package launch

import (
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/lockfile"
	"mcp-companion/internal/sandbox"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/internal/sys/realpath"
	"mcp-companion/workspace"
	"mcp-companion/workspace/idefile"
)

// confine gives a local spec its sandbox, if it has one. Call it once the command is known.
func (s *Spec) confine(config *sandbox.Config) {
	if config == nil {
		return
	}
	s.Sandbox = config.For(s.Path, secret.RevealAll(s.Args...), s.Env, s.Dir)
	if config.Writes() {
		s.Sandbox.Protected = ProtectedPaths(config.Project, config.Env)
	}
}

// ProtectedPaths returns those whose writer can have the companion, an agent or git run something outside the sandbox.
func ProtectedPaths(root string, env environ.Env) []string {
	paths := idefile.ConfigPaths(root, env)
	for _, name := range []string{".git", workspace.BindingFile, lockfile.Name} {
		paths = append(paths, filepath.Join(root, name))
	}
	return paths
}

// dataFolders are where, beside the home, people keep files that a sandbox does not show by itself.
var dataFolders = []string{"/data", "/media", "/mnt", "/srv", "/tmp"}

// ArgumentsOutside returns the user's files and folders that a confined server's arguments name, and that lie in no granted path.
func (s *Spec) ArgumentsOutside(granted []string) (paths []string) {
	home, _ := realpath.Resolve(s.Sandbox.Env.Home())
	for _, arg := range secret.RevealAll(s.Args...) {
		if strings.HasPrefix(arg, "-") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		path := proc.Absolute(arg, s.Sandbox.Env, s.Dir)
		real, err := realpath.Resolve(path)
		holds := func(folder string) bool { return realpath.Contains(folder, real) }
		if arg != "" && err == nil && (holds(home) || slices.ContainsFunc(dataFolders, holds)) && !slices.ContainsFunc(granted, holds) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}
