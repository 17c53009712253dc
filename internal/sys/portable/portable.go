// Package portable spells the paths of one machine as references, which hold on any other.
package portable

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/sys/fileid"
	"mcp-companion/internal/text/relocate"
)

// The references.
const (
	Project = "${workspaceFolder}"
	Home    = "${userHome}"
)

// Folders are those that are elsewhere on another machine. MainRoot differs from Root in a worktree.
type Folders struct{ Root, MainRoot, Home string }

type folder struct{ path, reference string }

// innermostFirst puts the project before the home, which it is usually in.
func (f Folders) innermostFirst() []folder {
	folders := []folder{{f.Root, Project}, {f.MainRoot, Project}, {f.Home, Home}}
	slices.SortStableFunc(folders, func(a, b folder) int { return cmp.Compare(len(b.path), len(a.path)) })
	return folders
}

// Text replaces each mention of a folder.
func (f Folders) Text(text string) string {
	for _, folder := range f.innermostFirst() {
		text = relocate.Text(text, folder.path, folder.reference)
	}
	return text
}

// TextThroughLinks is Text that also finds a folder which a whole path, or a flag's, reaches through a link. It looks at
// the disk, and a path can lead to another host, so give it only the user's own text.
func (f Folders) TextThroughLinks(text string) string {
	flag, path := "", text
	if before, after, ok := strings.Cut(text, "="); ok && strings.HasPrefix(text, "-") {
		flag, path = before+"=", after
	}
	for dir := path; filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for _, folder := range f.innermostFirst() {
			if rest, ok := strings.CutPrefix(filepath.ToSlash(path), strings.TrimRight(filepath.ToSlash(dir), "/")); ok && fileid.Same(dir, folder.path) {
				return f.Text(flag + folder.reference + rest)
			}
		}
	}
	return f.Text(text)
}
