// Package idefile reads and edits the files in which editors and agents keep their MCP servers. One table describes
// the formats, and one reader turns an entry of any of them into an instance, with positions.
//
// Reading runs nothing. Of all that the package returns, only Entry.Patch, Entry.Resolve, Entry.Answers,
// Change.Data and the edits of File.Connect can hold a secret.
package idefile

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/config"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/textfile"
	"mcp-companion/internal/text/tomlfile"
	"mcp-companion/server/api"
)

// exportKey marks, at its top level, a file that the companion wrote.
const exportKey = "mcpCompanion"

// File is a client's file as it was when it was read.
type File struct {
	Source
	// Entries are in the order of the file. Of a key that is written twice, the last counts.
	Entries []*Entry
	// Notes are about the file as a whole.
	Notes []Note
	// Missing is set if there is no such file yet.
	Missing bool

	data   []byte
	text   *textfile.File
	top    *jsonc.Node
	editor editor
	// inputs holds the declared inputs by id, once an entry has used one.
	inputs map[string]deferred
}

// editor is what a JSON document and a TOML document have in common.
type editor interface {
	SetEdits(path []string, value json.RawMessage) ([]textfile.Edit, error)
	DeleteEdits(parent []string, keys ...string) []textfile.Edit
}

// Note is a diagnostic at a position in a file.
type Note struct {
	api.Problem
	// Code is one of the api.Note constants.
	Code string
	// Fix is set if one edit fixes it.
	Fix *TextEdit
}

// Read reads the file from the disk. One that does not exist is empty and Missing. The error is an *api.Problem.
func (s Source) Read() (*File, error) {
	data, missing, err := textfile.ReadIfPresent(s.Path)
	if err != nil {
		return nil, config.AsProblem(err)
	}
	file, err := s.Parse(data)
	if err == nil {
		file.Missing = missing
	}
	return file, err
}

// Parse reads data as the file's content. The error is an *api.Problem.
func (s Source) Parse(data []byte) (*File, error) {
	f := &File{Source: s, data: data}
	if s.isTOML() {
		doc, err := tomlfile.Parse(s.Path, data)
		if err != nil {
			return nil, config.AsProblem(err)
		}
		f.text, f.top, f.editor = doc.File, doc.Root, doc
	} else {
		doc, err := jsonc.Parse(s.Path, data)
		if err != nil {
			return nil, config.AsProblem(err)
		}
		f.text, f.top, f.editor = doc.File, doc.Root, doc
	}
	if f.top != nil && !f.top.Is(jsonc.Object) {
		return nil, problem(f.top.Span(), "the file holds %s, not an object; put the servers under %q", f.top.Kind, s.section()[0])
	}
	if s.Client == anyClient && f.top.Get(exportKey) != nil {
		f.Client = exported
	}
	f.readSections()
	return f, nil
}

func (f *File) readSections() {
	own := f.section()
	if node := f.top.Find(own...); node != nil && !node.Is(jsonc.Object) && !node.Is(jsonc.Null) {
		f.Notes = append(f.Notes, note(api.NoteInvalid, api.SeverityError, node.Span(),
			"%q is %s; make it an object with one key for each server", strings.Join(own, "."), node.Kind))
	}
	f.readSection(own, f.top.Find(own...), f.Folder, false)
	for _, section := range knownSections {
		isOwn := f.Client == anyClient || f.Client.nested && slices.Equal(section, mcpSetting)
		if !slices.Equal(section, own) && f.readSection(section, f.top.Find(section...), f.Folder, true) && !isOwn {
			f.noteSection(section)
		}
	}
	if f.location.unwrapped && len(f.Entries) == 0 {
		f.readSection(nil, f.top, f.Folder, true)
	}
	if f.location.perProject {
		for _, project := range lastOfEach(f.top.Get("projects").Members()) {
			if filepath.IsAbs(project.Key) {
				f.readSection([]string{"projects", project.Key, own[0]}, project.Value.Get(own[0]), filepath.Clean(project.Key), false)
			}
		}
	}
}

// readSection reports whether it found an entry. In a section that is only a guess, an entry must look like one.
func (f *File) readSection(section []string, node *jsonc.Node, folder string, guess bool) bool {
	count := len(f.Entries)
	members := node.Members()
	last := lastIndex(members)
	for i, member := range members {
		switch {
		case guess && !looksLikeServer(member.Value):
		case f.Client.nested && (member.Key == "servers" || member.Key == "timeout") && !looksLikeServer(member.Value):
		case last[member.Key] != i:
			f.Notes = append(f.Notes, note(api.NoteInvalid, api.SeverityWarning, member.KeySpan,
				"%q is written again on line %d, and only that one counts; delete or rename this one",
				member.Key, members[last[member.Key]].KeySpan.Line))
		default:
			f.Entries = append(f.Entries, readEntry(f, section, member, folder))
		}
	}
	return len(f.Entries) > count
}

func looksLikeServer(node *jsonc.Node) bool {
	if nested := node.Get("transport"); nested.Is(jsonc.Object) && looksLikeServer(nested) {
		return true
	}
	return node.Get("command").Is(jsonc.Array) || node.Get("command").Is(jsonc.String) ||
		slices.ContainsFunc(spellings[fieldURL], func(key string) bool { return node.Get(key).Is(jsonc.String) })
}

// noteSection warns of servers under another client's key.
func (f *File) noteSection(section []string) {
	own := f.section()
	for _, member := range lastOfEach(f.top.Members()) {
		if member.Key != section[0] {
			continue
		}
		n := note(api.NoteSpelling, api.SeverityWarning, member.KeySpan, "%s does not read %q here; its servers go under %q",
			f.Client.Name, strings.Join(section, "."), strings.Join(own, "."))
		if len(section) == 1 && len(own) == 1 && f.top.Get(own[0]) == nil && !f.isTOML() {
			n.Fix = f.rename(member, own[0])
		}
		f.Notes = append(f.Notes, n)
	}
}

func (f *File) rename(member jsonc.Member, key string) *TextEdit {
	if !f.isTOML() {
		key = `"` + key + `"`
	}
	return &TextEdit{Span: member.KeySpan, NewText: key}
}

// Holding returns the entries that hold an owned key, which compares without case. An empty entry is a tombstone, and
// one that starts the companion goes through the gate: neither counts.
func (f *File) Holding(key string) []*Entry {
	var holding []*Entry
	for _, entry := range f.Entries {
		if strings.EqualFold(entry.Key, key) && !entry.Tombstone && !entry.Companion {
			holding = append(holding, entry)
		}
	}
	return holding
}

func lastIndex(members []jsonc.Member) map[string]int {
	last := make(map[string]int, len(members))
	for i, member := range members {
		last[member.Key] = i
	}
	return last
}

// lastOfEach drops the members whose key is written again further down.
func lastOfEach(members []jsonc.Member) []jsonc.Member {
	last, kept := lastIndex(members), members[:0]
	for i, member := range members {
		if last[member.Key] == i {
			kept = append(kept, member)
		}
	}
	return kept
}

func note(code, severity string, span api.Span, format string, args ...any) Note {
	return Note{Code: code, Problem: api.Problem{Span: span, Severity: severity, Message: fmt.Sprintf(format, args...)}}
}

func problem(span api.Span, format string, args ...any) error {
	return &api.Problem{Span: span, Severity: api.SeverityError, Message: fmt.Sprintf(format, args...)}
}
