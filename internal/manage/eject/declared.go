package eject

import (
	"path/filepath"
	"slices"

	"mcp-companion/internal/sys/fileid"
	"mcp-companion/registry"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
)

// whyNotDeclared says why an instance that sync made is not served in its project, or is "". A client's own file would
// serve it all the same.
func (p *plan) whyNotDeclared(instance *registry.Instance) string {
	record := p.Stored.DeclarationOf(instance)
	if record == nil {
		return ""
	}
	root := record.Project
	if workspace.MainRoot(p.Root) == root {
		root = p.Root
	}
	binding := workspace.ReadBinding(filepath.Join(root, workspace.BindingFile))
	takesName := func(other *registry.Instance) bool {
		return other.ServedName() == instance.ServedName() && other.Name != record.Shadows && p.Stored.DeclarationOf(other) == nil &&
			other.Enabled && !slices.Contains(other.DisabledProjects, record.Project) && scopeOf(other, "").has(record.Project)
	}
	switch {
	case record.Choice == api.ChoiceDecline:
		return "you declined it"
	case !slices.ContainsFunc(binding.Declared, func(entry *workspace.Declared) bool { return entry.Key == record.Key }):
		return binding.Source + " does not declare it now"
	case record.IsForAnotherFolder(instance, fileid.Persistent(record.Project)):
		return "you accepted it in an earlier folder at that path"
	case slices.ContainsFunc(p.Stored.Instances(), takesName):
		return "an instance of your own is served under its name"
	}
	return ""
}
