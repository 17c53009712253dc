package manage

import (
	"cmp"
	"io/fs"
	"os"
	"slices"

	"mcp-companion/internal/host"
	"mcp-companion/internal/sandbox"
	"mcp-companion/registry"
	"mcp-companion/server/api"
)

// confinementOf leaves out a fault of the paths of an instance that is for other projects, where they are other paths.
func confinementOf(scope *host.Scope, instance *registry.Instance, state api.State) *api.Confinement {
	found := scope.Confinement(instance)
	if found != nil && found.Level == api.ConfinedNotAtAll && state == api.StateOutOfScope && sandbox.Check(instance.Sandbox.FilesOnly) == nil {
		return nil
	}
	return found
}

// replacedSuffix makes a name that no instance can have.
const replacedSuffix = ".replaced"

// replaceInstances is saveInstances for a write that may put other servers under those names. None gets the private
// folder of the one before it, which may hold that one's logins and data.
func (e *Editor) replaceInstances(names []string, write func() error) error {
	before := e.Snapshot().Registry
	if err := e.saveInstances(write); err != nil {
		return err
	}
	after := e.Snapshot().Registry
	for _, name := range names {
		if old, now := before.Instance(name), after.Instance(name); old != nil && now != nil && !runsSameCommand(old, now) {
			e.setPrivateDirAside(name)
		}
	}
	return nil
}

// runsSameCommand compares the masked ones, since a new token makes no other server.
func runsSameCommand(a, b *registry.Instance) bool {
	first, second := a.Masked(), b.Masked()
	return first.Command == second.Command && slices.Equal(first.Args, second.Args)
}

// setPrivateDirAside deletes nothing of the last server's, since the new one may be only its next version.
func (e *Editor) setPrivateDirAside(name string) {
	dir := sandbox.PrivateDir(e.host.Home(), name)
	if _, err := os.Lstat(dir); err != nil {
		return
	}
	aside := dir + replacedSuffix
	if err := cmp.Or(removeTree(aside), os.Rename(dir, aside)); err != nil {
		e.events.Warn("warning: " + name + " gets the private folder of the server that it replaces (" + err.Error() + "); delete " + dir + " by hand")
		return
	}
	// An agent may have started the new server since the write. The old one is retired, and finishes its calls.
	for _, server := range e.serversOf(name) {
		if !server.Status().Retired {
			server.Stop()
		}
	}
	e.events.Warn("note: " + name + " now runs another command, so it gets an empty home; the old one is in " + aside + " until " + name + " is removed or replaced again")
}

// removePrivateDirs deletes the home and the temporary folder that a confined instance had, so that no later instance
// of that name finds them.
func (e *Editor) removePrivateDirs(name string) {
	own := sandbox.PrivateDir(e.host.Home(), name)
	for _, dir := range []string{own, own + replacedSuffix} {
		if err := removeTree(dir); err != nil {
			e.events.Warn("warning: the private folder of " + name + " could not be deleted (" + err.Error() + "); delete " + dir + " by hand")
		}
	}
}

// removeTree is os.RemoveAll that also takes read-only folders, which some caches make, such as Go's.
func removeTree(dir string) error {
	if root, err := os.OpenRoot(dir); err == nil {
		_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = root.Chmod(path, 0o700)
			}
			return nil
		})
		_ = root.Close()
	}
	return os.RemoveAll(dir)
}
