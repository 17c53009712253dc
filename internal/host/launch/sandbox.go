package launch

import (
	"path/filepath"

	"mcp-companion/internal/lockfile"
	"mcp-companion/internal/sandbox"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/advice"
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

// PathRemedy is a clause that says how a confined server gets another path. access is "read" or "write".
func (s *Spec) PathRemedy(access string) advice.Text {
	if s.Instance == nil {
		return advice.Sprintf("`%s` in the engine's sandbox lets it %[1]s another path", access)
	}
	return advice.Sprintf("%s lets it %s another path", advice.Command("edit", "--sandbox-"+access, "PATH", "--", s.Name), access)
}
