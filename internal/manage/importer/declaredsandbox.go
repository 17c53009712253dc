package importer

import (
	"cmp"
	"slices"

	"mcp-companion/internal/host/launch"
	"mcp-companion/internal/sandbox"
	"mcp-companion/internal/sandboxdiff"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/internal/sys/realpath"
	"mcp-companion/internal/text/cmdline"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
)

// mergeSandbox applies to the sandbox that an entry asks for what the user has changed since they accepted the last.
func mergeSandbox(accepted, mine, asked *api.Sandbox) *api.Sandbox {
	switch {
	case mine == nil, asked == nil && accepted != nil:
		return asked
	case asked == nil:
		return mine
	}
	before := cmp.Or(accepted, new(api.Sandbox))
	merge := func(before, mine, asked []string) []string {
		kept := sandboxdiff.Added(sandboxdiff.Added(mine, before), asked)
		return append(kept, sandboxdiff.Added(slices.Concat(before, kept), mine)...)
	}
	merged := &api.Sandbox{
		Read: merge(before.Read, mine.Read, asked.Read), Write: merge(before.Write, mine.Write, asked.Write), FilesOnly: asked.FilesOnly,
	}
	if accepted == nil || mine.FilesOnly != accepted.FilesOnly {
		merged.FilesOnly = mine.FilesOnly
	}
	if !merged.FilesOnly {
		merged.Hosts = merge(before.Hosts, mine.Hosts, asked.Hosts)
	}
	return merged
}

// explainSandbox says how the planned sandbox loosens the one that the server has, and warns of what the entry asks for.
func (c *declaredCandidate) explainSandbox(planned *api.Sandbox) {
	asked := c.now.Entry.Sandbox
	// The user's own instance keeps its sandbox, and a remote server in its place runs nothing here.
	if served := cmp.Or(c.now.Synced, c.now.SameName); served != nil && (c.now.Synced != nil || c.now.Entry.URL == "") {
		c.Declared.Loosens = c.noteLoosening("accepting", served.Sandbox, planned)
	}
	if !sandboxdiff.Equal(asked, planned) {
		c.note("your own settings of its sandbox stay, so that %s", sandboxdiff.Describe(planned))
	}
	if asked == nil {
		return
	}
	where := func(path string) string {
		if workspace.InProject(c.plan.sync.project.Root, path) {
			return ""
		}
		return ", which is outside the project"
	}
	for _, path := range asked.Write {
		c.note("its sandbox lets it change and delete files in %s%s", cmdline.Join([]string{path}), where(path))
		if c.isProtected(path) {
			c.note("by writing to %s, it can have git, an agent or the companion run programs outside the sandbox", cmdline.Join([]string{path}))
		}
	}
	for _, path := range asked.Read {
		if outside := where(path); outside != "" {
			c.note("its sandbox lets it read %s%s", cmdline.Join([]string{path}), outside)
		}
	}
	if cwd := c.now.Entry.Cwd; cwd != "" && where(cwd) != "" {
		c.note("its sandbox lets it read its working folder %s%s", cmdline.Join([]string{cwd}), where(cwd))
	}
	if err := sandbox.Check(planned.FilesOnly); err != nil {
		c.note("%v", err)
	} else if planned.FilesOnly {
		c.note("its sandbox leaves the network open")
	}
}

// isProtected reports whether a path is, or lies in, one that a sandbox keeps read-only unless it is named.
func (c *declaredCandidate) isProtected(written string) bool {
	root, env := c.plan.sync.project.Root, c.plan.Env
	path, err := environ.Expand(written, environ.Variables{Env: env, WorkspaceFolder: root})
	return err == nil && slices.ContainsFunc(launch.ProtectedPaths(root, env), func(protected string) bool {
		return realpath.Contains(protected, proc.Absolute(path, env, root))
	})
}

// howItRuns ends the question about a local server.
func (c *declaredCandidate) howItRuns() string {
	if c.now.Entry.Sandbox != nil {
		return "It will run in that sandbox."
	}
	return "It will run as you."
}
