package registry

import "os"

// abandon gives up a file after a panic inside bbolt.Open.
func abandon(file *os.File) { _ = file.Close() }

// syncFolderOf does nothing: Windows cannot flush a folder.
func syncFolderOf(string) {}
