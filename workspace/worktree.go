package workspace

import (
	"os"
	"path/filepath"
	"strings"
)

// MainRoot returns the root under which the project at root keeps its trust, grants and instances. That is root itself,
// except in a worktree that its repository lists: there it is the same place in the repository's main folder.
func MainRoot(root string) string {
	for _, top := range upwards(root) {
		if !exists(filepath.Join(top, ".git")) {
			continue
		}
		if main, ok := repositoryOf(top); ok {
			return filepath.Join(main, strings.TrimPrefix(root, top))
		}
		break
	}
	return root
}

// repositoryOf returns the main folder of the repository that lists worktree. A .git file can claim any repository, so
// only an entry inside that repository's own git folder counts, and only if it points back.
func repositoryOf(worktree string) (string, bool) {
	entry, ok := followPointer(filepath.Join(worktree, ".git"), "gitdir:")
	if !ok || filepath.Base(filepath.Dir(entry)) != "worktrees" {
		return "", false
	}
	// The real path of a .git that is a link to another worktree's is not this one, so it fails here too.
	if listed, ok := followPointer(filepath.Join(entry, "gitdir"), ""); !ok || listed != filepath.Join(worktree, ".git") {
		return "", false
	}
	// The entry's place decides whose it is. Its commondir file could name any repository.
	gitDir := filepath.Dir(filepath.Dir(entry))
	if filepath.Base(gitDir) == ".git" {
		return filepath.Dir(gitDir), true
	}
	// A bare repository has no main folder. A project that merely holds a folder called worktrees is not one.
	bare := exists(filepath.Join(gitDir, "HEAD")) && exists(filepath.Join(gitDir, "objects")) &&
		!exists(filepath.Join(gitDir, ".git")) && !exists(bindingPath(gitDir))
	return gitDir, bare
}

// followPointer returns the real path that one of git's one-line files names.
func followPointer(file, prefix string) (string, bool) {
	const maxPointer = 8 << 10
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxPointer {
		return "", false
	}
	data, err := os.ReadFile(file)
	target, ok := strings.CutPrefix(string(data), prefix)
	if err != nil || !ok {
		return "", false
	}
	if target = strings.TrimSpace(target); !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	target, err = filepath.EvalSymlinks(target)
	return target, err == nil
}
