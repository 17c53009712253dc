package journal

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"mcp-companion/internal/config"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/internal/text/printable"
	"mcp-companion/internal/text/textfile"
	"mcp-companion/internal/text/toolname"
)

// Place is a key, or with Item an item of the list under that key.
type Place struct {
	Path []string `json:"path"`
	Item bool     `json:"item,omitzero"`
}

// Step is one edit. Old is nil for what was added, and New for what was removed.
type Step struct {
	Place
	Old json.RawMessage `json:"old,omitempty"`
	New json.RawMessage `json:"new,omitempty"`
	// Tag groups the steps that are taken back together.
	Tag string `json:"tag,omitempty"`
	// Created counts the keys at the end of Path that did not exist.
	Created int `json:"created,omitzero"`
	// After is the key that a removed or inserted key follows, where the order counts. Empty is the first place.
	After *string `json:"after,omitempty"`
}

// Put sets a key, or adds an item unless the list has it.
func (f *File) Put(tag string, at Place, value json.RawMessage) error {
	if f.Has(at, value) {
		return nil
	}
	step := Step{Place: at, New: value, Tag: tag}
	if !at.Item {
		step.Old = f.Root.Find(at.Path...).Raw()
	}
	return f.do(step)
}

// PutAfter adds a key right after another of its object or, if that is empty, as the first.
func (f *File) PutAfter(tag string, path []string, after string, value json.RawMessage) error {
	return f.do(Step{Place: Place{Path: path}, New: value, Tag: tag, After: &after})
}

// Remove takes out a key or an item, if it has that value.
func (f *File) Remove(tag string, at Place, value json.RawMessage) error {
	if !f.Has(at, value) {
		return nil
	}
	step, last := Step{Place: at, Old: value, Tag: tag}, len(at.Path)-1
	if !at.Item {
		step.After = new("")
		for _, member := range f.Root.Find(at.Path[:last]...).Members() {
			if member.Key == at.Path[last] {
				break
			}
			*step.After = member.Key
		}
	}
	// What an earlier step created goes with it, and comes back with it.
	for _, earlier := range f.record.Steps {
		if earlier.adds(at, value) {
			step.Created = earlier.Created
		}
	}
	return f.do(step)
}

func (s Step) adds(at Place, value json.RawMessage) bool {
	return slices.Equal(s.Path, at.Path) && jsonc.Equal(s.New, value)
}

// Has reports whether a key has that value, or a list that item.
func (f *File) Has(at Place, value json.RawMessage) bool {
	if at.Item {
		return f.index(at.Path, value) >= 0
	}
	return jsonc.Equal(f.Root.Find(at.Path...).Raw(), value)
}

func (f *File) index(path []string, value json.RawMessage) int {
	return slices.IndexFunc(f.Root.Find(path...).Items(), func(item *jsonc.Node) bool { return jsonc.Equal(item.Raw(), value) })
}

func (s Step) reversed() Step {
	s.Old, s.New = s.New, s.Old
	return s
}

func (f *File) do(step Step) error {
	for i := range step.Path {
		if step.New != nil && f.Root.Find(step.Path[:len(step.Path)-i]...) == nil {
			step.Created++
		}
	}
	edits, err := f.textEdits(step)
	for _, edit := range edits {
		if hasComment(string(f.text.Text[edit.Start:edit.End])) {
			return config.AsProblem(f.text.Errorf(edit.Start, "this setting is to change, which would drop a comment in it; move the comment above it, and connect again"))
		}
	}
	f.show(step)
	if err := f.apply(edits, err); err != nil {
		return err
	}
	f.record.Steps = append(f.record.Steps, step)
	return nil
}

func (f *File) textEdits(s Step) ([]textfile.Edit, error) {
	last := len(s.Path) - 1
	doc, ordered := f.editor.(*jsonc.Document)
	switch {
	case s.New == nil:
		return f.removal(s), nil
	case s.Item:
		return f.editor.AppendEdits(s.Path, s.New)
	case s.After != nil && ordered && f.Root.Find(s.Path...) == nil:
		members := f.Root.Find(s.Path[:last]...).Members()
		index := slices.IndexFunc(members, func(m jsonc.Member) bool { return m.Key == *s.After }) + 1
		if index == 0 && *s.After != "" {
			index = len(members)
		}
		return doc.InsertEdits(s.Path, index, s.New)
	}
	return f.editor.SetEdits(s.Path, s.New)
}

// removal also takes the lists and objects that a step created and that hold nothing else.
func (f *File) removal(s Step) []textfile.Edit {
	path := s.Path
	if s.Item && (len(f.Root.Find(path...).Items()) > 1 || !f.created(path, s)) {
		return f.editor.DeleteItemEdits(path, f.index(path, s.Old))
	}
	for len(path) > 1 && len(f.Root.Find(path[:len(path)-1]...).Members()) == 1 && f.created(path[:len(path)-1], s) {
		path = path[:len(path)-1]
	}
	return f.editor.DeleteEdits(path[:len(path)-1], path[len(path)-1])
}

func (f *File) created(path []string, current Step) bool {
	return slices.ContainsFunc(append(slices.Clip(f.record.Steps), current), func(s Step) bool {
		return len(path) <= len(s.Path) && len(path) > len(s.Path)-s.Created && slices.Equal(s.Path[:len(path)], path)
	})
}

// Revert takes back the steps with the selected tags. It leaves alone what somebody has changed since. Save
// then deletes a file that was made, if nothing is left in it.
func (f *File) Revert(selected func(tag string) bool) error {
	f.discarded = f.record.Made
	for i, step := range slices.Backward(f.record.Steps) {
		if !selected(step.Tag) {
			continue
		}
		holds := f.Has(step.Place, step.New)
		if step.New == nil {
			holds = step.Item && !f.Has(step.Place, step.Old) || !step.Item && f.Root.Find(step.Path...) == nil
		}
		if holds {
			f.show(step.reversed())
			if err := f.apply(f.textEdits(step.reversed())); err != nil {
				return err
			}
		}
		f.record.Steps = slices.Delete(f.record.Steps, i, i+1)
		// A later step may keep alive what this one created, and must then remove it in its turn.
		for j := i; j < len(f.record.Steps); j++ {
			later, existed := &f.record.Steps[j], len(step.Path)-step.Created
			if step.Created > 0 && len(later.Path) > existed && slices.Equal(later.Path[:existed+1], step.Path[:existed+1]) {
				later.Created = len(later.Path) - existed
			}
		}
	}
	return nil
}

// Undo takes back every step.
func (f *File) Undo() error {
	original := f.original()
	if err := f.Revert(func(string) bool { return true }); err != nil || original == nil {
		return err
	}
	return f.Replace(original)
}

// original returns the content from before the first step, or nil if that is not known.
func (f *File) original() []byte {
	if len(f.record.Reverse) == 0 {
		return nil
	}
	text := f.text.Text
	for _, edits := range f.record.Reverse {
		for _, edit := range slices.Backward(edits) {
			if edit.Start < 0 || edit.End < edit.Start || edit.End > len(text) {
				return nil
			}
			text = slices.Concat(text[:edit.Start], []byte(edit.Text), text[edit.End:])
		}
	}
	return append([]byte{}, f.text.Encode(text)...)
}

// line is a value that this run adds or removes.
type line struct {
	added bool
	path  []string
	value json.RawMessage
}

// show adds a step to the diff, where it cancels its opposite.
func (f *File) show(s Step) {
	for _, l := range []line{{false, s.Path, s.Old}, {true, s.Path, s.New}} {
		opposite := slices.IndexFunc(f.lines, func(other line) bool {
			return other.added != l.added && slices.Equal(other.path, l.path) && jsonc.Equal(other.value, l.value)
		})
		if opposite >= 0 {
			f.lines = slices.Delete(f.lines, opposite, opposite+1)
		} else if l.value != nil {
			f.lines = append(f.lines, l)
		}
	}
}

// Diff returns a line for each value that this run adds or removes. It leaves out those below except, if that is given.
func (f *File) Diff(except []string) string {
	var diff strings.Builder
	for _, l := range f.lines {
		if len(except) > 0 && len(l.path) >= len(except) && slices.Equal(l.path[:len(except)], except) {
			continue
		}
		keys, sign := slices.Clone(l.path), "- "
		for i, key := range keys {
			if toolname.Safe(key) != key {
				keys[i] = string(jsonc.Quote(key))
			}
		}
		if l.added {
			sign = "+ "
		}
		var value bytes.Buffer
		_ = json.Compact(&value, l.value) // an edit has checked it
		diff.WriteString(printable.Escape(sign+strings.Join(keys, ".")+": "+value.String()) + "\n")
	}
	return diff.String()
}

// Text returns the value at path as it would be written into a new file of this kind.
func (f *File) Text(path []string) (string, error) {
	blank := &File{Path: f.Path}
	if err := blank.parse(nil); err != nil {
		return "", err
	}
	err := blank.apply(blank.editor.SetEdits(path, f.Root.Find(path...).Raw()))
	return string(blank.data), err
}

var quoted = lazyregexp.New(`"(?:[^"\\\n]|\\.)*"|'[^'\n]*'`)

func hasComment(text string) bool {
	return strings.ContainsAny(quoted().ReplaceAllString(text, ""), "#/")
}
