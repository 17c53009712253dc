package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// link is a symbolic link. No folder above Path is a link itself.
type link struct{ Path, Target string }

// resolve is filepath.EvalSymlinks, but also returns the links on the way: a sandbox must have them too, for the path to
// work inside it as it was written.
func resolve(path string) (real string, links []link, err error) {
	const maxLinks = 40
	real, rest := "/", strings.Split(path, "/")
	for len(rest) > 0 {
		next := filepath.Join(real, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		if err != nil {
			return "", nil, err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			if len(rest) > 0 && !info.IsDir() {
				return "", nil, &fs.PathError{Op: "resolve", Path: path, Err: syscall.ENOTDIR}
			}
			real = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil {
			return "", nil, err
		}
		if links = append(links, link{next, target}); len(links) > maxLinks {
			return "", nil, &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
		}
		if filepath.IsAbs(target) {
			real = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return real, links, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
