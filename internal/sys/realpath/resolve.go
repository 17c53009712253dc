package realpath

import (
	"path/filepath"
	"runtime"
	"strings"
)

// Resolve is filepath.EvalSymlinks, but gives a folder one name on every system: it also follows Windows junctions,
// and takes the letter case from the disk on macOS.
func Resolve(path string) (string, error) { return resolve(path) }

// ResolveExisting is Resolve for as much of a path as exists. The rest is kept.
func ResolveExisting(path string) string {
	// Each missing name costs a walk from the top, and the path may come from a repository.
	const tooLong = 4096
	path = filepath.Clean(path)
	for dir := path; len(path) < tooLong && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if real, err := resolve(dir); err == nil {
			return filepath.Join(real, path[len(dir):])
		}
	}
	return path
}

// Upgrade returns what Resolve now makes of a folder that version 0.1.0 stored, which went by filepath.EvalSymlinks.
// A path that is gone stays as it is, and so does one that has become a symbolic link, whose target inherits nothing.
func Upgrade(stored string) string {
	// A server that does not answer would hold up every project.
	isRemote := strings.HasPrefix(stored, `\\`)
	if runtime.GOOS != "darwin" && runtime.GOOS != "windows" || !filepath.IsAbs(stored) || isRemote {
		return stored
	}
	if then, err := filepath.EvalSymlinks(stored); err != nil || !strings.EqualFold(then, stored) {
		return stored
	}
	if now, err := resolve(stored); err == nil {
		return now
	}
	return stored
}
