package launch

import (
	"os"
	"slices"

	"mcp-companion/internal/host/project"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/fileid"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/internal/upstream"
)

// setRoots decides which folders an instance's server is offered. Most agents have the project's root and no other, so
// that root also stands in for the roots of a client that has none: they then share one server.
func (s *Spec) setRoots(client Client, at project.Location) {
	var folders []string
	if s.Instance.AgentRoots {
		s.AgentRoots = client.Roots
	}
	switch {
	case s.AgentRoots != nil:
		folders = *s.AgentRoots
		if len(folders) == 1 && fileid.Same(folders[0], at.Root) {
			folders = []string{at.Root}
		}
	case s.Instance.Roots, s.Instance.AgentRoots && project.MayBeProject(at.Root, client.Env) && !s.namesFolderOtherThan(at.Root):
		folders = []string{at.Root}
	}
	if len(folders) > 0 {
		s.Roots = &upstream.Roots{Folders: folders}
	}
}

// namesFolderOtherThan reports whether the server may have folders of its own, which roots would replace.
func (s *Spec) namesFolderOtherThan(root string) bool {
	return slices.ContainsFunc(s.Args, func(arg secret.Value) bool {
		path := proc.Absolute(arg.Reveal(), s.Env, s.Dir)
		info, err := os.Stat(path)
		return err == nil && info.IsDir() && !fileid.Same(path, root)
	})
}
