package realpath

import "path/filepath"

// Contains reports whether path is folder or lies below it. It goes by their text alone, so resolve them first where a
// link matters. An empty folder or path stands for none.
func Contains(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return folder != "" && path != "" && err == nil && filepath.IsLocal(relative)
}
