// Package journal edits other programs' JSON and TOML files in memory, and records each edit so that it can be shown,
// and later taken back: byte for byte if nothing else has changed the file, and otherwise one setting at a time.
package journal

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"mcp-companion/internal/config"
	"mcp-companion/internal/sys/atomicfile"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/textfile"
	"mcp-companion/internal/text/tomlfile"
)

// Record is what it takes to undo the edits of one file. It holds only text that an edit wrote or took out.
type Record struct {
	Steps []Step `json:"steps,omitempty"`
	// Reverse has the text edits that lead back, the last first. They hold while the file has the digest After.
	Reverse [][]textfile.Edit `json:"reverse,omitempty"`
	After   string            `json:"after,omitempty"`
	// Made is set if there was no such file before.
	Made bool `json:"made,omitzero"`
}

// File is a file with edits that are not saved yet.
type File struct {
	Path string
	// Root is the content with the edits so far. It is nil for an empty file.
	Root *jsonc.Node
	// Missing is set if the disk has no such file.
	Missing bool

	record     Record
	read, data []byte
	text       *textfile.File
	editor     editor
	lines      []line
	// discarded is set once the file is to be deleted if nothing is left in it.
	discarded bool
	// before is the content on the disk, as Root.
	before *jsonc.Node
}

// editor is what a JSON document and a TOML document have in common.
type editor interface {
	SetEdits(path []string, value json.RawMessage) ([]textfile.Edit, error)
	AppendEdits(path []string, item json.RawMessage) ([]textfile.Edit, error)
	DeleteEdits(parent []string, keys ...string) []textfile.Edit
	DeleteItemEdits(path []string, index int) []textfile.Edit
}

// Open reads a file, with the record of its earlier edits. A file that does not exist is empty.
func Open(path string, earlier Record) (*File, error) {
	data, missing, err := textfile.ReadIfPresent(path)
	if err != nil {
		return nil, config.AsProblem(err)
	}
	f := &File{Path: path, Missing: missing, record: earlier, read: data}
	if err := f.parse(data); err != nil {
		return nil, err
	}
	if f.Root != nil && !f.Root.Is(jsonc.Object) {
		return nil, config.AsProblem(&textfile.Error{Span: f.Root.Span(), Message: fmt.Sprintf("the file holds %s, not an object; correct it", f.Root.Kind)})
	}
	f.before = f.Root
	f.record.Steps, f.record.Reverse = slices.Clone(earlier.Steps), slices.Clone(earlier.Reverse)
	if missing {
		f.record = Record{Made: true}
	} else if earlier.After != digest(data) {
		f.record.Reverse = nil
	}
	return f, nil
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (f *File) parse(data []byte) error {
	if filepath.Ext(f.Path) == ".toml" {
		doc, err := tomlfile.Parse(f.Path, data)
		if err != nil {
			return config.AsProblem(err)
		}
		f.data, f.text, f.Root, f.editor = data, doc.File, doc.Root, doc
		return nil
	}
	doc, err := jsonc.Parse(f.Path, data)
	if err != nil {
		return config.AsProblem(err)
	}
	f.data, f.text, f.Root, f.editor = data, doc.File, doc.Root, doc
	return nil
}

// apply makes text edits, and records their reverse.
func (f *File) apply(edits []textfile.Edit, err error) error {
	if err != nil {
		return config.AsProblem(err)
	}
	edits = textfile.Merge(edits)
	reverse := f.text.Reverse(edits)
	if len(edits) == 0 || f.parse(f.text.Apply(edits)) != nil {
		return f.unsafeLayout()
	}
	// With a gap in the chain, its start would no longer be the file from before the first step.
	if len(f.record.Reverse) > 0 || len(f.record.Steps) == 0 {
		f.record.Reverse = slices.Insert(f.record.Reverse, 0, reverse)
	}
	// A comment that an edit takes out may say anything, so it is not kept.
	if slices.ContainsFunc(reverse, func(e textfile.Edit) bool { return hasComment(e.Text) }) {
		f.record.Reverse = nil
	}
	return nil
}

func (f *File) unsafeLayout() error {
	return fmt.Errorf("%s is laid out in a way that cannot be edited safely; make the change by hand", f.Path)
}

// Data returns the content with the edits so far.
func (f *File) Data() []byte { return f.data }

// Replace sets the content, for an edit that keeps its own record.
func (f *File) Replace(data []byte) error {
	if bytes.Equal(data, f.data) {
		return nil
	}
	f.record.Reverse = nil
	if f.parse(data) != nil {
		return f.unsafeLayout()
	}
	return nil
}

// Record returns the record of all edits, those of earlier runs included.
func (f *File) Record() Record {
	record := f.record
	record.After = digest(f.data)
	return record
}

// Changed reports whether Save has anything to do.
func (f *File) Changed() bool { return !bytes.Equal(f.read, f.data) }

// Differs reports whether the value at path is not the one on the disk, if only in the order of its keys.
func (f *File) Differs(path ...string) bool {
	return !bytes.Equal(f.before.Find(path...).Raw(), f.Root.Find(path...).Raw())
}

// Discard makes Save delete the file if nothing is left in it.
func (f *File) Discard() { f.discarded = true }

// Writable returns why Save would refuse, as far as that is known in advance.
func (f *File) Writable() error { return atomicfile.CheckWritable(f.Path, f.Missing) }

// Save writes the file atomically, and keeps its mode. It refuses if the disk no longer holds what was read.
func (f *File) Save() error {
	if f.discarded && len(bytes.Trim(f.text.Text, "{} \t\r\n")) == 0 {
		if err := f.unchanged(); err != nil {
			return err
		}
		return os.Remove(f.Path)
	}
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o700); err != nil {
		return err
	}
	return atomicfile.WriteIf(f.Path, f.data, 0o600, f.unchanged)
}

// SaveAll writes files in order, all or none.
func SaveAll(files []*File) error {
	for i, file := range files {
		if err := file.Save(); err != nil {
			for _, saved := range slices.Backward(files[:i]) {
				err = errors.Join(err, saved.restore())
			}
			return err
		}
	}
	return nil
}

// restore takes a Save back.
func (f *File) restore() error {
	if f.Missing {
		return os.Remove(f.Path)
	}
	return atomicfile.Write(f.Path, f.read, 0o600)
}

func (f *File) unchanged() error {
	now, missing, err := textfile.ReadIfPresent(f.Path)
	if err == nil && (missing != f.Missing || !bytes.Equal(now, f.read)) {
		err = fmt.Errorf("%s %w", f.Path, atomicfile.ErrChanged)
	}
	return config.AsProblem(err)
}

// Validate checks a record that was read from the disk.
func (r Record) Validate() error {
	if slices.ContainsFunc(r.Steps, func(s Step) bool {
		return len(s.Path) == 0 || s.Created < 0 || s.Created > len(s.Path) || s.Old == nil && s.New == nil
	}) {
		return errors.New("a step is incomplete")
	}
	return nil
}
