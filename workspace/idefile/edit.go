package idefile

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"mcp-companion/internal/config"
	"mcp-companion/internal/sys/atomicfile"
	"mcp-companion/internal/text/textfile"
	"mcp-companion/server/api"
)

// TextEdit replaces a span.
type TextEdit struct {
	Span    api.Span
	NewText string
}

// Change is an edit of a File that is not yet made. It keeps the rest of the file byte for byte.
type Change struct {
	file  *File
	edits []textfile.Edit
	// deletes is set if the whole file is to be deleted.
	deletes bool
}

// Find returns the entry that is written just as one from an earlier reading of the file, or nil.
func (f *File) Find(earlier *Entry) *Entry {
	for _, e := range f.Entries {
		if e.spec.digest == earlier.spec.digest && e.Key == earlier.Key && slices.Equal(e.section, earlier.section) {
			return e
		}
	}
	return nil
}

// Remove returns the change that takes entries out of the file. Its edits hold no text, and so no secret.
func (f *File) Remove(entries ...*Entry) *Change {
	sections, keys := map[string][]string{}, map[string][]string{}
	for _, entry := range entries {
		id := fmt.Sprintf("%q", entry.section)
		sections[id], keys[id] = entry.section, append(keys[id], entry.Key)
	}
	var edits []textfile.Edit
	for id, section := range sections {
		edits = append(edits, f.editor.DeleteEdits(section, keys[id]...)...)
	}
	return &Change{file: f, edits: textfile.Merge(edits)}
}

// Edits returns the change for an editor to make, in the order of the file.
func (c *Change) Edits() []TextEdit {
	edits := make([]TextEdit, len(c.edits))
	for i, edit := range c.edits {
		edits[i] = TextEdit{c.file.text.Span(edit.Start, edit.End), edit.Text}
	}
	return edits
}

// Data returns the file's content after the change.
func (c *Change) Data() []byte { return c.file.text.Apply(c.edits) }

// Deletes reports whether the change removes the whole file.
func (c *Change) Deletes() bool { return c.deletes }

// Save makes the change on the disk, atomically, and keeps the file's mode. It refuses if the file is no longer what
// was read, or if the result would not parse.
func (c *Change) Save() error {
	f, data := c.file, c.Data()
	if c.deletes {
		if err := f.unchanged(); err != nil {
			return err
		}
		return os.Remove(f.Path)
	}
	if _, err := f.Parse(data); err != nil {
		return fmt.Errorf("%s is laid out in a way that cannot be edited safely; make the change by hand", f.Path)
	}
	if err := atomicfile.CheckWritable(f.Path, f.Missing); err != nil {
		return err
	}
	if f.Missing {
		if err := os.MkdirAll(filepath.Dir(f.Path), 0o700); err != nil {
			return err
		}
	}
	return atomicfile.WriteIf(f.Path, data, 0o600, f.unchanged)
}

// unchanged returns an error if the disk no longer holds what was read.
func (f *File) unchanged() error {
	now, missing, err := textfile.ReadIfPresent(f.Path)
	if err == nil && (missing != f.Missing || !bytes.Equal(now, f.data)) {
		err = fmt.Errorf("%s %w", f.Path, atomicfile.ErrChanged)
	}
	return config.AsProblem(err)
}
