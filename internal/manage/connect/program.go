package connect

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mcp-companion/internal/sys/atomicfile"
	"mcp-companion/internal/sys/buildinfo"
	"mcp-companion/internal/sys/realpath"
)

// transientFolders are replaced by an update, or emptied by a cleanup.
var transientFolders = []string{"/extensions/", "/go-build", "/Cellar/", "/nix/store/", "/node_modules/", "/Downloads/", "/.cache/", "/installs/"}

// stablePath returns an absolute path for the program, since a desktop app does not have the shell's PATH. If the
// program has no stable location, it returns a copy in the home folder; install says that the copy is missing or old.
func (e Environment) stablePath() (path string, install bool) {
	name := buildinfo.Name
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	own := filepath.Join(e.Home, "bin", name)
	// A link on PATH, as a package manager makes, stays valid across updates.
	for _, dir := range append(filepath.SplitList(e.Env.Get("PATH")), filepath.Dir(e.Executable)) {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && e.isStable(path) {
			return path, false
		}
	}
	return own, e.Executable != own && !sameContent(e.Executable, own)
}

func sameContent(a, b string) bool {
	copied, err := os.ReadFile(b)
	if err != nil {
		return false
	}
	original, err := os.ReadFile(a)
	// With the original gone, as after an extension's update, the copy is the best there is.
	return err != nil || bytes.Equal(original, copied)
}

func (e Environment) isStable(path string) bool {
	inside := func(dir string) bool { return realpath.Contains(dir, path) }
	switch {
	case !filepath.IsAbs(path):
		return false
	case slices.ContainsFunc(transientFolders, func(folder string) bool { return strings.Contains(filepath.ToSlash(path), folder) }):
		return false
	case inside(e.Root) && isRepository(e.Root) && e.Root != e.Env.Home():
		return false // a build, or a program that the repository brought
	}
	return inside(e.Env.Home()) && runtime.GOOS != "windows" || !inside(cmp.Or(e.Env.Get("TMPDIR"), e.Env.Get("TEMP"), "/tmp"))
}

func isRepository(root string) bool {
	_, err := os.Stat(filepath.Join(root, ".git"))
	return err == nil
}

func copyProgram(from, to string) error {
	program, err := os.ReadFile(from)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(to), 0o700)
	}
	if err == nil {
		err = replaceProgram(to, program)
	}
	if err != nil {
		return fmt.Errorf("could not copy the program (%w); install it on PATH and connect again", err)
	}
	return nil
}

// replaceProgram also works while the old copy runs. Windows refuses to replace or delete such a file, but lets it be
// renamed, so it is set aside until a later update finds that it has ended.
func replaceProgram(path string, program []byte) error {
	if runtime.GOOS != "windows" {
		return atomicfile.Write(path, program, 0o755)
	}
	dir, prefix := filepath.Dir(path), filepath.Base(path)+".old-"
	aside := filepath.Join(dir, prefix+rand.Text())
	err := atomicfile.WriteIf(path, program, 0o755, func() error {
		if isMissing(path) {
			return nil
		}
		return os.Rename(path, aside)
	})
	if err != nil {
		_ = os.Rename(aside, path)
		return err
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	return nil
}

// isMissing reports whether a program that is named by its absolute path is gone.
func isMissing(program string) bool {
	_, err := os.Stat(program)
	return filepath.IsAbs(program) && err != nil
}
