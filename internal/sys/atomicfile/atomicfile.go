// Package atomicfile replaces a file so that a reader, or a crash, finds either the old content or the new.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"mcp-companion/internal/sys/realpath"
)

// ErrChanged is for a check of WriteIf that finds the file no longer as it was read. It reads on from the file's name.
var ErrChanged = errors.New("changed after it was read, so it was not edited; try again")

// Write replaces the file at path. A file that exists keeps its mode and group, and a symbolic link stays a link; a
// new file gets mode.
func Write(path string, data []byte, mode fs.FileMode) error {
	return WriteIf(path, data, mode, func() error { return nil })
}

// WriteIf is Write, unless check fails. check runs at the last moment, when the new content is already on the disk.
func WriteIf(path string, data []byte, mode fs.FileMode, check func() error) (err error) {
	if target, err := realpath.Resolve(path); err == nil {
		path = target
	}
	old, err := os.Stat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.tmp")
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = os.Remove(temp.Name())
		}
	}()
	_, err = temp.Write(data)
	if old != nil {
		mode, err = old.Mode().Perm(), errors.Join(err, copyOwner(temp, old))
	}
	if err := errors.Join(err, temp.Chmod(mode), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err := check(); err != nil {
		return err
	}
	return rename(temp.Name(), path)
}

// SyncParent makes a new name survive a power cut, where the system can flush a folder.
func SyncParent(path string) {
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

// CheckWritable refuses a user's file that is read-only, or a dangling link.
// The caller sets missing if it found no file to read.
func CheckWritable(path string, missing bool) error {
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o200 == 0 {
		return fmt.Errorf("%s is read-only; make it writable, or make the change by hand", path)
	}
	if target, err := os.Readlink(path); err == nil && missing {
		return fmt.Errorf("%s is a link to %s, which does not exist; repair or delete the link", path, target)
	}
	return nil
}
