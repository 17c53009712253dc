// Package realpath finds where a path leads: the one name of a folder, and whether a path that an agent sent lies in it.
package realpath

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	separator = string(filepath.Separator)
	maxLinks  = 64
	// maxLength is more than any system takes, and bounds the lookups that one path can cause.
	maxLength = 32 << 10
)

// Resolver reads paths as a server would.
type Resolver struct {
	// Dir is the server's working folder, where relative paths start.
	Dir string
	// Home stands for a leading ~.
	Home string
}

// Inside reports whether path is folder or lies below it. Neither has to exist. It fails where servers would disagree
// on the answer: some drop "link/.." as text, and others leave it to the system, which follows the link first.
func (r Resolver) Inside(path, folder string) (bool, error) {
	folder, err := r.absolute(folder)
	if err != nil {
		return false, err
	}
	if folder, err = follow(folder); err != nil {
		return false, err
	}
	if path, err = r.absolute(path); err != nil {
		return false, err
	}
	followed, err := follow(path)
	if err != nil {
		return false, err
	}
	inside := containsFile(folder, followed)
	if cleaned := filepath.Clean(path); cleaned != path {
		if followed, err = follow(cleaned); err != nil {
			return false, err
		}
		if containsFile(folder, followed) != inside {
			return false, errLinkThenParent
		}
	}
	return inside, nil
}

// Relative returns where path leads, as a path from folder with no link in it. It fails where servers would disagree.
func (r Resolver) Relative(path, folder string) (name string, inside bool, err error) {
	if inside, err = r.Inside(path, folder); !inside {
		return "", false, err
	}
	// Inside has made the same steps without an error.
	path, _ = r.absolute(path)
	followed, _ := follow(path)
	if cleaned, _ := follow(filepath.Clean(path)); cleaned != followed {
		return "", false, errLinkThenParent
	}
	folder, _ = r.absolute(folder)
	folder, _ = follow(folder)
	if name, err = filepath.Rel(folder, followed); err == nil && !filepath.IsLocal(name) {
		err = errors.New("the path spells the folder in another way")
	}
	return name, err == nil, err
}

var errLinkThenParent = errors.New("the path has .. after a symbolic link, which servers read in different ways; send a direct path")

// absolute makes a path absolute without resolving . and ...
func (r Resolver) absolute(path string) (string, error) {
	if err := checkPlain(path); err != nil {
		return "", err
	}
	path = filepath.FromSlash(path)
	base := r.Dir
	switch {
	case filepath.IsAbs(path):
		return path, nil
	case path == "~" || strings.HasPrefix(path, "~"+separator):
		base, path = r.Home, path[1:]
	case path[0] == '~' || path[0] == filepath.Separator || filepath.VolumeName(path) != "":
		return "", errors.New("the path starts at another user's home or at the current drive; send an absolute path")
	}
	if !filepath.IsAbs(base) {
		return "", errors.New("the folder that the path starts from is unknown; send an absolute path")
	}
	return base + separator + path, nil
}

// checkPlain refuses text that the system takes for a relative path, but that a server may first expand or trim.
func checkPlain(path string) error {
	scheme, rest, colon := strings.Cut(path, ":")
	switch {
	case path == "" || len(path) > maxLength || strings.ContainsRune(path, 0):
		return errors.New("the path is empty, is too long, or holds a NUL")
	case strings.TrimSpace(path) != path || strings.ContainsAny(path[:1], `"'$%`):
		return errors.New("the path has spaces or quotes around it, or starts with a variable; send a plain path")
	case colon && len(scheme) > 1 && !strings.ContainsAny(scheme, `/\`) && (strings.HasPrefix(rest, "/") || strings.EqualFold(scheme, "file")):
		return errors.New("the path is a URL; send a plain path")
	}
	return nil
}

// follow walks an absolute path as the system does. Unlike filepath.EvalSymlinks it goes on past what does not exist
// yet, so it finds where a write through a dangling link would go.
func follow(path string) (string, error) {
	at, rest := splitTop(path)
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, separator)
		next := filepath.Join(at, name)
		target, err := linkTarget(next)
		if err != nil {
			return "", err
		}
		if target == "" {
			at = next
			continue
		}
		if links++; links > maxLinks {
			return "", fmt.Errorf("%s leads through too many symbolic links", next)
		}
		if filepath.IsAbs(target) {
			at, target = splitTop(target)
		} else if os.IsPathSeparator(target[0]) {
			at, _ = splitTop(at)
		}
		rest = target + separator + rest
	}
	return at, nil
}

func splitTop(path string) (top, rest string) {
	volume := filepath.VolumeName(path)
	return volume + separator, path[len(volume):]
}

// linkTarget returns "" for all but a symbolic link or a Windows junction.
func linkTarget(path string) (string, error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return "", nil
	case err != nil:
		return "", err
	case info.Mode()&fs.ModeSymlink != 0:
		return os.Readlink(path)
	case info.Mode()&fs.ModeIrregular != 0:
		// Other reparse points, such as those of synced folders, have no target.
		target, _ := os.Readlink(path)
		return target, nil
	}
	return "", nil
}

// containsFile compares files as well as names, since a file system may ignore case or know a folder by two names.
func containsFile(folder, path string) bool {
	info, err := os.Stat(folder)
	for {
		if path == folder {
			return true
		}
		if err == nil {
			if other, err := os.Stat(path); err == nil && os.SameFile(info, other) {
				return true
			}
		}
		parent := filepath.Dir(path)
		if parent == path {
			return false
		}
		path = parent
	}
}
