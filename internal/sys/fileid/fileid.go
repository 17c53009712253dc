// Package fileid identifies a folder apart from its path, so that a folder put in its place can be told from it.
// Unlike os.SameFile it gives a value that can be part of a map key.
package fileid

import "os"

// ID stays the same when a file or folder is renamed or written to.
type ID struct{ device, index uint64 }

// Same reports whether two paths lead to one file that exists.
func Same(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
