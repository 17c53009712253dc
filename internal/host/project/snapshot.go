package project

import (
	"cmp"
	"fmt"

	"mcp-companion/internal/config"
	"mcp-companion/registry"
	"mcp-companion/workspace"
)

// Snapshot is one client's project at one moment. It never changes, so a request that works on one is consistent.
type Snapshot struct {
	Location
	Config   *config.Config
	Registry *registry.Snapshot
	// Binding is the one in force, which need not exist or be trusted.
	Binding *workspace.Binding
	// Overlay is what the files say. It is pending where the engine's program has yet to be found.
	Overlay workspace.Overlay
	// MainRootID is the fileid.Persistent of MainRoot. It is set only where servers are declared.
	MainRootID string

	version uint64
	user    userFiles
	// bindings parallels Project.bindings, and own is the index of the root's.
	bindings []content[bindingFile]
	own      int
	rules    Rules
	lock     content[lockFile]
	// folderErr is set if the root is gone. All but the user's files is then from the snapshot before.
	folderErr error

	enclosing []enclosingProject
	// dirs has the client's folder and, for a worktree, the same place in the repository's main folder.
	dirs []string

	// home is the user's home folder.
	home     string
	only     string
	audience Audience
	servers  *serverSet
	// present is the snapshot that At moved to another location, or nil.
	present *Snapshot
}

func (s *Snapshot) setUserFiles(user userFiles) {
	s.user, s.Config, s.Registry = user, user.config.value.Config, user.registry.Snapshot
}

func (s *Snapshot) withUserFiles(user userFiles) *Snapshot {
	next := *s
	next.setUserFiles(user)
	next.servers = newServerSet(&next, s)
	return &next
}

func (s *Snapshot) trusts(mainRoot string, binding *workspace.Binding) bool {
	return binding.Err() == nil && (!binding.NeedsTrust() || s.Registry.Trusted(mainRoot, binding.Engine, binding.Workspace))
}

// At returns the snapshot for a request that began earlier, perhaps in another workspace. It has the location of origin
// and the user's files as they are now. The bindings' rules are those of origin, those in began and the present ones
// together, so that no checkout or re-link loosens them for a call or a turn that is under way.
func (s *Snapshot) At(origin *Snapshot, began Rules) *Snapshot {
	if s.Location == origin.Location && s.rules.equal(origin.rules) && s.rules.equal(began) {
		return s
	}
	var next *Snapshot
	if s.Location == origin.Location {
		next = new(*s)
	} else {
		next = origin.withUserFiles(s.user)
		next.present, next.folderErr = s, cmp.Or(s.folderErr, origin.Check())
	}
	next.rules = s.rules.plus(origin.rules).plus(began)
	return next
}

// Newer reports whether s was read after another snapshot of the same Project.
func (s *Snapshot) Newer(other *Snapshot) bool { return s.version > other.version }

// SameFiles reports whether two snapshots of one Project were made from the same config, bindings and lock.
func (s *Snapshot) SameFiles(other *Snapshot) bool {
	for i, binding := range s.bindings {
		if binding != other.bindings[i] {
			return false
		}
	}
	return s.user.config == other.user.config && s.lock == other.lock && (s.folderErr == nil) == (other.folderErr == nil)
}

// SameRegistry reports whether two snapshots were made from the same state of the registry.
func (s *Snapshot) SameRegistry(other *Snapshot) bool { return s.user.registry == other.user.registry }

// FolderErr says that the project's folder is gone, or is nil. No request may then be sent.
func (s *Snapshot) FolderErr() error { return s.folderErr }

// RegistryErr says why Registry is not what the file holds now, or is nil.
func (s *Snapshot) RegistryErr() error { return s.user.registry.err }

// BindingErr says why the project's own binding cannot be read or parsed now, or is nil.
func (s *Snapshot) BindingErr() error {
	own := s.bindings[s.own]
	return cmp.Or(s.folderErr, readError(own.readErr), own.value.parseErr)
}

// BindingFile returns the project's own binding, which need not exist. Unlike Binding it is never an engine's own link.
func (s *Snapshot) BindingFile() *workspace.Binding { return s.bindings[s.own].value.Binding }

// BindingPaths returns the bindings that apply to the project: its own first, which need not exist.
func (s *Snapshot) BindingPaths() []string {
	paths := []string{s.BindingFile().Source}
	for _, binding := range s.bindings[s.own+1:] {
		if binding.value.exists {
			paths = append(paths, binding.value.Source)
		}
	}
	return paths
}

// Problems returns what is wrong with the folder and the files now.
func (s *Snapshot) Problems() []error {
	var problems []error
	add := func(err error) {
		if err != nil {
			problems = append(problems, err)
		}
	}
	add(s.folderErr)
	add(cmp.Or(readError(s.user.config.readErr), s.user.config.value.problem()))
	add(s.RegistryErr())
	for _, binding := range s.bindings {
		add(cmp.Or(readError(binding.readErr), binding.value.problem()))
	}
	add(s.LockErr())
	return problems
}

// Incomplete reports whether something could not be read, which may pass with no change to any file.
func (s *Snapshot) Incomplete() bool {
	for _, binding := range s.bindings {
		if binding.readErr != nil {
			return true
		}
	}
	return s.folderErr != nil || s.user.config.readErr != nil || s.user.registry.unknown() != nil
}

func readError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; no call is allowed until that file can be read", err)
}
