package idefile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/textfile"
	"mcp-companion/internal/text/tomlfile"
)

// Original is an entry as it is written, with what it takes to put it back in its place. It may hold secrets.
type Original struct {
	// Index is its place among the entries of its section.
	Index int
	// A pointer, so that fmt prints no secret.
	written *writtenEntry
}

type writtenEntry struct {
	Section []string        `json:"section"`
	Value   json.RawMessage `json:"value"`
	// Text is Value with its layout and comments. It is empty for a TOML table that has no header.
	Text string `json:"text,omitempty"`
	// Comment is the lines of comment right above it, which stay in the file when the entry is removed.
	Comment string `json:"comment,omitempty"`
	// After is the TOML table that it follows.
	After []string `json:"after,omitempty"`
}

// Encode returns the entry, but for its Index, as text for DecodeOriginal.
func (o Original) Encode() string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(o.written) // its Value was read as JSON
	return text.String()
}

// DecodeOriginal is the reverse of Encode. It returns nil for any other text.
func DecodeOriginal(text string, index int) *Original {
	var written writtenEntry
	if json.Unmarshal([]byte(text), &written) != nil || written.Value == nil {
		return nil
	}
	return &Original{index, &written}
}

// Originals returns the entries from an earlier reading of the file that are still written in the same way.
func (f *File) Originals(earlier []*Entry) map[*Entry]Original {
	id := func(e *Entry) string { return fmt.Sprintf("%q %q %x", e.section, e.Key, e.spec.digest) }
	present, lines := map[string]*Entry{}, strings.SplitAfter(string(f.text.Text), "\n")
	for _, e := range f.Entries {
		present[id(e)] = e
	}
	originals, sections := map[*Entry]Original{}, map[string]map[string]Original{}
	for _, e := range earlier {
		now, section := present[id(e)], fmt.Sprintf("%q", e.section)
		if now == nil {
			continue
		}
		if sections[section] == nil {
			sections[section] = f.originalsIn(e.section)
		}
		originals[e] = sections[section][e.Key]
		originals[e].written.Comment = f.commentAbove(lines, now.KeySpan.Line)
	}
	return originals
}

func (f *File) originalsIn(section []string) map[string]Original {
	var tables map[string]tomlfile.Table
	if doc, ok := f.editor.(*tomlfile.Document); ok {
		tables = doc.Tables(section)
	}
	originals := map[string]Original{}
	for i, member := range f.top.Find(section...).Members() {
		table := tables[member.Key]
		written := &writtenEntry{Section: section, Value: member.Value.Raw(), Text: table.Text, After: table.After}
		if !f.isTOML() {
			written.Text = member.Value.Written()
		}
		originals[member.Key] = Original{i, written}
	}
	return originals
}

func (f *File) commentAbove(lines []string, line int) string {
	mark, end := "//", min(line-1, len(lines))
	if f.isTOML() {
		mark = "#"
	}
	start := end
	for start > 0 && strings.HasPrefix(strings.TrimSpace(lines[start-1]), mark) {
		start--
	}
	return strings.Join(lines[start:end], "")
}

// insert returns the file with a new entry. One that has an original goes back to that one's place, and has its text if
// it has its value.
func (f *File) insert(section []string, key string, value json.RawMessage, original *Original) (*File, error) {
	path := append(slices.Clone(section), key)
	if original != nil {
		if restored := f.restore(path, value, original); restored != nil {
			return restored.withCommentAbove(path, original.written.Comment), nil
		}
	}
	edits, err := f.editor.SetEdits(path, value)
	if err != nil {
		return nil, err
	}
	if edited := f.edited(edits, path, value); edited != nil {
		return edited, nil
	}
	return nil, fmt.Errorf("%s is laid out in a way that cannot be edited safely; add the entry by hand", f.Path)
}

// restore returns nil if the file has changed too much for that.
func (f *File) restore(path []string, value json.RawMessage, original *Original) *File {
	var edits []textfile.Edit
	written := original.written
	switch doc := f.editor.(type) {
	case *tomlfile.Document:
		edits = doc.InsertTableEdits(tomlfile.Table{Text: written.Text, After: written.After})
	case *jsonc.Document:
		// After an error there are no edits, and so no result.
		if edits, _ = doc.InsertEdits(path, original.Index, value); bytes.Equal(value, written.Value) {
			edits, _ = doc.InsertWrittenEdits(path, original.Index, written.Text)
		}
	}
	return f.edited(edits, path, value)
}

// edited returns the file after the edits, or nil unless it then has that value at path.
func (f *File) edited(edits []textfile.Edit, path []string, value json.RawMessage) *File {
	edited, err := f.Parse(f.text.Apply(textfile.Merge(edits)))
	if err != nil || !jsonc.Equal(edited.top.Find(path...).Raw(), value) {
		return nil
	}
	return edited
}

// withCommentAbove moves a comment that the file has once to right above the entry at path.
func (f *File) withCommentAbove(path []string, comment string) *File {
	text := string(f.text.Text)
	members := f.top.Find(path[:len(path)-1]...).Members()
	i := slices.IndexFunc(members, func(m jsonc.Member) bool { return m.Key == path[len(path)-1] })
	if comment == "" || strings.Count("\n"+text, "\n"+comment) != 1 {
		return f
	}
	lines := strings.SplitAfter(text, "\n")
	from, to := strings.Index("\n"+text, "\n"+comment), len(strings.Join(lines[:min(members[i].KeySpan.Line-1, len(lines))], ""))
	end := from + len(comment)
	// In TOML an empty line sets a table apart, and this one gets its own.
	if before := text[:from]; f.isTOML() && end != to && strings.HasSuffix(before, "\n"+f.text.Newline()) {
		from -= len(f.text.Newline())
	}
	moves := []textfile.Edit{{Start: from, End: end}, {Start: to, End: to, Text: comment}}
	if moved := f.edited(moves, nil, f.top.Raw()); moved != nil {
		return moved
	}
	return f
}
