package registry

import (
	"errors"
	"io/fs"
	"os"
)

// fileMark is what one stat says of a file. Without info, the file is missing or, if failed is set, out of reach.
type fileMark struct {
	info   fs.FileInfo
	failed bool
}

func markOf(path string) fileMark {
	info, err := os.Stat(path)
	return fileMark{info, err != nil && !errors.Is(err, fs.ErrNotExist)}
}

func (m fileMark) sameFile(other fileMark) bool { return os.SameFile(m.info, other.info) }

func (m fileMark) equal(other fileMark) bool {
	if m.info == nil || other.info == nil {
		return m.info == other.info && !m.failed && !other.failed
	}
	return m.info.Size() == other.info.Size() && m.info.ModTime().Equal(other.info.ModTime()) && m.sameFile(other)
}

// advanceStamp announces a change before it is committed, under the registry's lock. Two commits can leave the
// registry with one size and one time, so the stamp's size counts them: a stat reads it, and it needs no disk space.
func advanceStamp(path string) error {
	const cycle = 1 << 16
	stamp, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer stamp.Close()
	info, err := stamp.Stat()
	if err != nil {
		return err
	}
	return stamp.Truncate((info.Size() + 1) % cycle)
}
