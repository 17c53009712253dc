//go:build unix

package registry

import (
	"os"
	"path/filepath"
	"syscall"
)

// abandon gives up a file after a panic inside bbolt.Open. Its mapping would keep the lock alive past Close.
func abandon(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	_ = file.Close()
}

// syncFolderOf makes a new name outlast a power cut, where the file system can.
func syncFolderOf(path string) {
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}
