package sandbox

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"mcp-companion/internal/sys/realpath"

	"golang.org/x/sys/unix"
)

// openInside opens a file or folder below root, and follows no link. With create it makes what is missing, and replaces
// what is of the wrong kind, such as a link that a server has left in its private folder.
func openInside(root int, path string, isDir, create bool) (int, error) {
	fd, err := unix.FcntlInt(uintptr(root), unix.F_DUPFD_CLOEXEC, 0)
	names := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
	for i := 0; i < len(names) && err == nil; i++ {
		parent, wantDir := fd, isDir || i < len(names)-1
		if fd, err = openChild(parent, names[i], wantDir); err != nil && create {
			makeChild(parent, names[i], wantDir, !errors.Is(err, unix.ENOENT))
			fd, err = openChild(parent, names[i], wantDir)
		}
		_ = unix.Close(parent)
	}
	if err != nil {
		return -1, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return fd, nil
}

// openChild follows no link. One that is the last name is opened itself, unless a folder is wanted.
func openChild(parent int, name string, isDir bool) (int, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	if isDir {
		how.Flags |= unix.O_DIRECTORY
	}
	return unix.Openat2(parent, name, &how)
}

// makeChild reports no error: another run may have been first, and opening it tells.
func makeChild(parent int, name string, isDir, replace bool) {
	if replace {
		_ = unix.Unlinkat(parent, name, 0)
	}
	if isDir {
		_ = unix.Mkdirat(parent, name, 0o755)
	} else {
		_ = unix.Mknodat(parent, name, unix.S_IFREG|0o644, 0)
	}
}

// makeLink makes a link below root, in place of one from an earlier run.
func makeLink(root int, link link) error {
	parent, err := openInside(root, filepath.Dir(link.Path), true, true)
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	name, target := filepath.Base(link.Path), make([]byte, unix.PathMax)
	if n, err := unix.Readlinkat(parent, name, target); err == nil && string(target[:n]) == link.Target {
		return nil
	}
	if unix.Unlinkat(parent, name, 0) != nil {
		_ = unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
	}
	if err := unix.Symlinkat(link.Target, parent, name); !errors.Is(err, unix.EEXIST) {
		return err
	}
	return nil
}

// linkIntoHome lets "~/.aws" find a folder that was granted, where the private home cannot take the real one's path.
func linkIntoHome(l *layout) error {
	if l.Entries[l.Home].Source == "" {
		return nil
	}
	home, err := unix.Open(l.Home, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(home)
	linked := ""
	for _, path := range l.paths() {
		e := l.Entries[path]
		if relative, inHome := strings.CutPrefix(path, l.UserHome+"/"); inHome && e.Access != hidden && e.Source == "" && !realpath.Contains(linked, path) {
			if err := makeLink(home, link{relative, path}); err != nil {
				return err
			}
			linked = path
		}
	}
	return nil
}
