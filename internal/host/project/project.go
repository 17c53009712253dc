package project

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"mcp-companion/internal/sandboxdiff"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/fileid"
	"mcp-companion/internal/sys/realpath"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
)

// Options is what a snapshot depends on, beside the files.
type Options struct {
	// Dir is the folder that the client opened.
	Dir       string
	Env       environ.Env
	NoOverlay bool
	// Only limits the servers to the one of that name.
	Only     string
	Audience Audience
	// FollowPath accepts another folder at the root's path. That suits an editor, which shows whatever is there, but not
	// an agent, whose working folder has moved away with the old one.
	FollowPath bool
}

// Project loads the snapshots of one client. It is safe for concurrent use.
type Project struct {
	loader  *Loader
	options Options
	// bindings has a file for Dir and for each folder above it. Most do not exist, but any may appear.
	bindings []*file[bindingFile]
	// locks parallels bindings.
	locks []*file[lockFile]

	// checking admits one check of the files, and guards lastCheck, the time at which the last one began.
	checking  chan struct{}
	lastCheck time.Time
	// reloading admits one Reload, so that snapshots are numbered in the order in which they were read.
	reloading chan struct{}
	last      atomic.Pointer[Snapshot]
}

// Open loads the first snapshot of the project that a folder lies in.
func (l *Loader) Open(options Options) (*Project, error) {
	dir, err := realpath.Resolve(options.Dir)
	if err != nil {
		return nil, fmt.Errorf("cannot open the project's folder: %w", err)
	}
	options.Dir = dir
	l.options.Registry.Adopt(options.Env)
	p := &Project{loader: l, options: options, checking: make(chan struct{}, 1), reloading: make(chan struct{}, 1)}
	for _, path := range workspace.BindingPaths(dir) {
		binding, lock := l.binding(path, options.Env.Home())
		p.bindings, p.locks = append(p.bindings, binding), append(p.locks, lock)
	}
	first, err := p.load(nil, l.loadUserFiles())
	if err != nil {
		return nil, err
	}
	p.last.Store(first)
	return p, nil
}

// Dir returns the real path of the folder that the client opened.
func (p *Project) Dir() string { return p.options.Dir }

// Files returns the paths whose change calls for a Reload.
func (p *Project) Files() []string {
	shared := p.loader.options
	paths := slices.Concat([]string{shared.ConfigPath}, shared.Registry.Files(), workspace.BindingPaths(p.options.Dir), shared.Engines.Files(p.options.Env))
	for _, lock := range p.locks {
		paths = append(paths, lock.path)
	}
	return paths
}

// Snapshot returns the project as it is now, so that a saved rule applies to the very next call. While nothing has
// changed it returns the same pointer, for one stat of the root and of each file.
func (p *Project) Snapshot() *Snapshot { return p.SnapshotSince(time.Now()) }

// SnapshotSince returns a snapshot with every save from before a call arrived. Calls that arrive together share a check.
func (p *Project) SnapshotSince(arrived time.Time) *Snapshot {
	p.checking <- struct{}{}
	defer func() { <-p.checking }()
	if !p.lastCheck.After(arrived) {
		began := time.Now()
		if !p.isCurrent(p.last.Load()) {
			p.Reload()
		}
		p.lastCheck = began
	}
	return p.last.Load()
}

func (p *Project) isCurrent(s *Snapshot) bool {
	if s.folderErr != nil || s.Check() != nil || s.user != p.loader.loadUserFiles() {
		return false
	}
	for i, binding := range p.bindings {
		if now, _ := binding.load(); now != s.bindings[i] {
			return false
		}
	}
	return s.lock == p.loadLock(s)
}

// Reload makes a new snapshot. Unlike Snapshot, it also notices a new repository or another account of the engine.
func (p *Project) Reload() *Snapshot {
	// This comes first so that the loader's callback does not run under the lock.
	p.loader.loadUserFiles()
	p.reloading <- struct{}{}
	defer func() { <-p.reloading }()
	last, user := p.last.Load(), userFiles{p.loader.config.last(), p.loader.registry.Load()}
	next, err := p.load(last, user)
	if err != nil {
		next = last.withUserFiles(user)
		next.folderErr = sameError(last.folderErr, err)
	}
	next.version = last.version + 1
	p.last.Store(next)
	return next
}

// load reads the project's own files. It fails if the folder is gone or cannot be examined.
func (p *Project) load(last *Snapshot, user userFiles) (*Snapshot, error) {
	root, err := p.findRoot(last)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{home: p.options.Env.Home(), only: p.options.Only, audience: p.options.Audience}
	s.Folder = root
	s.setUserFiles(user)
	for _, binding := range p.bindings {
		now, _ := binding.load()
		s.bindings = append(s.bindings, now)
	}
	// A binding that was being saved may have looked missing, and so may one whose folder has just been moved.
	if again, err := p.findRoot(last); err != nil {
		return nil, err
	} else if again != root {
		return p.load(last, user)
	}
	if s.MainRoot, err = workspace.FindMainRoot(s.Root); err != nil {
		return nil, err
	}
	s.own = p.bindingIndex(s.Root)
	if len(s.declaredEntries()) > 0 {
		s.MainRootID = fileid.Persistent(s.MainRoot)
	}
	s.lock = p.loadLock(s)
	p.deriveOverlay(s)
	if err := p.findEnclosing(s, last); err != nil {
		return nil, err
	}
	s.rules, s.servers = bindingRules(s.bindings, s.enclosing), newServerSet(s, last)
	return s, nil
}

func (p *Project) findRoot(last *Snapshot) (Folder, error) {
	if last != nil {
		if err := last.Check(); err != nil && !p.options.FollowPath {
			return Folder{}, err
		}
	}
	root, err := p.rootPath()
	switch {
	case err != nil && last == nil:
		return Folder{}, err
	case err != nil:
		// A checkout may remove the subfolder that the client started in, or put a link there.
		return last.Folder, last.Check()
	}
	id, err := fileid.Of(root)
	if isMissing(err) {
		err = goneError(root)
	}
	return Folder{root, id}, err
}

// rootPath fails if the client's path now leads through a link, since the rules of where that leads are not being read.
func (p *Project) rootPath() (string, error) {
	root, err := workspace.Root(p.options.Dir)
	if err != nil {
		return "", err
	}
	if dir, _ := realpath.Resolve(p.options.Dir); dir != p.options.Dir || p.bindingIndex(root) < 0 {
		return "", goneError(p.options.Dir)
	}
	return root, nil
}

func (p *Project) bindingIndex(folder string) int {
	return slices.IndexFunc(p.bindings, func(f *file[bindingFile]) bool { return filepath.Dir(f.path) == folder })
}

func (p *Project) deriveOverlay(s *Snapshot) {
	engines := p.loader.options.Engines
	s.Binding = engines.EffectiveIn(s.bindings[s.own].value.Binding, s.Root, p.options.Dir, p.options.Env)
	trustedSandbox := s.Registry.TrustedSandbox(s.MainRoot, s.Binding.Engine, s.Binding.Workspace)
	s.Overlay = engines.Derive(workspace.Inputs{
		Root:           s.Root,
		Binding:        s.Binding,
		Trusted:        s.trusts(s.MainRoot, s.Binding) && sandboxdiff.Equal(trustedSandbox, s.Binding.Sandbox),
		TrustedSandbox: trustedSandbox,
		Disabled:       p.options.NoOverlay,
		Config:         s.Config,
		Env:            p.options.Env,
	})
	if stored := s.user.registry; s.Overlay.Outcome == api.OutcomeUntrusted && !stored.everGood && stored.err != nil {
		s.Overlay = s.Overlay.Failed(stored.err, "")
	}
	if err := s.user.config.value.sandboxErr; err != nil && s.Overlay.Outcome == api.OutcomePending {
		s.Overlay = s.Overlay.Failed(err, "")
	}
	s.Workspace, s.Key = s.Overlay.WorkspaceID(), s.Overlay.Key
	s.Account = fmt.Sprintf("%x", sha256.Sum256([]byte(s.Overlay.Scope.Reveal())))
}
