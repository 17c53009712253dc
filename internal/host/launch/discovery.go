package launch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"mcp-companion/internal/host/project"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/fileid"
	"mcp-companion/internal/sys/portable"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/internal/sys/realpath"
	"mcp-companion/internal/text/relocate"
)

// DiscoveryKeys name the places where a server's lists are stored. Each covers the definition, the credentials and the
// workspace. A repository's packages can shape a server, so no key is shared between repositories but Empty, which is
// written only by a server that ran in an empty folder.
type DiscoveryKeys struct {
	// Folder is for this very project, and Repository for all its worktrees. Both are zero in an empty folder.
	Folder, Repository secret.Value
	Empty              secret.Value
	// Legacy is the key of 0.1.0, which is only read. It is zero in a worktree, whose path says nothing of its repository.
	Legacy secret.Value
	// Plain is set if the keys hold no secret, and so can be stored where the registry has no key to hash them with.
	Plain bool
}

// Readable returns the keys that the lists may come from, the best first.
func (k DiscoveryKeys) Readable() []secret.Value {
	return slices.DeleteFunc([]secret.Value{k.Folder, k.Legacy, k.Repository, k.Empty}, secret.Value.IsZero)
}

// Writable returns the keys under which the server's own lists go.
func (k DiscoveryKeys) Writable() []secret.Value {
	if k.Folder.IsZero() {
		return []secret.Value{k.Empty}
	}
	return []secret.Value{k.Folder, k.Repository}
}

// accountVariables names the variables, among those that every server gets, that tell it where its credentials or its
// containers are. The others differ between a terminal and an agent, and from one login to the next.
var accountVariables = []string{"HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME", "DOCKER_*"}

// setDiscoveryKeys takes the launch's identity within its folder, and the parts of it that are not in the spec's fields.
func (s *Spec) setDiscoveryKeys(at project.Location, identity string, extra []string) {
	parts := slices.Concat(extra, s.definition(), s.definingVariables())
	if s.Instance != nil && DependsOnFolder(s.Instance) {
		parts = relocateAll(parts, at.Root, portable.Project)
	}
	// Another repository may later be put at the same path.
	repository, inMainRoot := at.MainRoot+" "+fileid.Persistent(at.MainRoot), relocateAll(parts, at.Root, at.MainRoot)
	s.Discovery = DiscoveryKeys{
		Folder:     secret.New(fmt.Sprintf("folder %q %q %q", repository, at.Root, parts)),
		Repository: secret.New(fmt.Sprintf("repository %q %q", repository, inMainRoot)),
		Empty:      secret.New(fmt.Sprintf("empty %q", parts)),
	}
	if at.Root == at.MainRoot {
		s.Discovery.Legacy = secret.New(identity)
	}
}

// definition is the launch less its environment, and less the folder unless the entry itself names that.
func (s *Spec) definition() []string {
	parts := []string{s.Name, s.Transport, s.Path, s.URL.Reveal(), fmt.Sprint("roots ", s.Instance != nil && s.Instance.Roots)}
	return append(parts, s.argsAndHeaders()...)
}

func (s *Spec) definingVariables() []string {
	ambient := s.Env.ForServer(nil).Pairs()
	pairs := slices.DeleteFunc(s.Env.Pairs(), func(pair string) bool { return slices.Contains(ambient, pair) })
	wanted := slices.Clone(accountVariables)
	if s.Instance != nil {
		wanted = slices.AppendSeq(append(wanted, s.Instance.InheritEnv...), maps.Keys(s.Instance.Env))
	}
	if s.IsRemote() {
		return pairs
	}
	return append(pairs, s.Env.Only(wanted...).Pairs()...)
}

func relocateAll(parts []string, from, to string) []string {
	moved := make([]string, len(parts))
	for i, part := range parts {
		moved[i] = relocate.Text(part, from, to)
	}
	return moved
}

// ErrNeedsProject is the error of an instance that has no meaning in an empty folder.
var ErrNeedsProject = errors.New("its command or cwd lies in the project")

// InEmptyFolder is Instance for a server that is started in an empty folder, only to store its lists for every
// project. The workspace is that of the project at, which also gets the server's stderr.
func (r Resolver) InEmptyFolder(ctx context.Context, client Client, at project.Location, empty project.Folder, server *project.Server) (*Spec, error) {
	spec, err := r.Instance(ctx, client, project.Location{Folder: empty, MainRoot: empty.Root, Workspace: at.Workspace}, server)
	missing, notFound := errors.AsType[*proc.NotFoundError](err)
	// The folder around it counts too, for a path that starts with "..".
	switch around := filepath.Dir(empty.Root); {
	case notFound && realpath.Contains(around, missing.File), err == nil && spec.Dir != empty.Root && realpath.Contains(around, spec.Dir):
		return nil, ErrNeedsProject
	case err != nil:
		return nil, err
	}
	spec.Discovery = DiscoveryKeys{Empty: spec.Discovery.Empty}
	if spec.Sandbox != nil {
		spec.Sandbox.EmptyProject = true
	}
	spec.AheadOf, spec.Policy.Private = at.Root, true
	return spec, nil
}
