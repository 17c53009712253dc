package connect

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"mcp-companion/internal/manage/connect/journal"
	"mcp-companion/internal/sys/realpath"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/workspace/idefile"
)

// edits holds the files that one run has opened, and the record of what earlier runs did for the same client.
type edits struct {
	path   string
	stored history
	// files are in the order in which they were opened.
	files []*journal.File
}

// history is what is kept between runs.
type history struct {
	// Projects are those whose rules were read. Every run reads them again.
	Projects []string `json:"projects,omitempty"`
	// Renamed has the servers that the client knew by another name than their instance's. Its rules keep that name.
	Renamed []renamed `json:"renamed,omitempty"`
	// CallTimeout is the longest limit for a call that an entry of the client has had.
	CallTimeout time.Duration             `json:"callTimeout,omitzero"`
	Files       map[string]journal.Record `json:"files,omitempty"`
}

type renamed struct {
	Key      string `json:"key"`
	Instance string `json:"instance"`
}

func (h *history) rememberName(key, instance string) {
	if pair := (renamed{key, instance}); key != instance && !slices.Contains(h.Renamed, pair) {
		h.Renamed = append(h.Renamed, pair)
	}
}

func (e Environment) editsPath(client *idefile.Client) string {
	return filepath.Join(e.Home, "connected", client.ID+".edits.json")
}

// HasEdited reports whether connect has changed a client's files, and no undo has followed.
func (e Environment) HasEdited(client *idefile.Client) bool { return !isMissing(e.editsPath(client)) }

func loadEdits(path string) (*edits, error) {
	e := &edits{path: path}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &e.stored)
	}
	for _, record := range e.stored.Files {
		err = errors.Join(err, record.Validate())
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s, the record of what connect has changed, cannot be read (%w); delete it, and check the client's permissions by hand", path, err)
	}
	return e, nil
}

func (e *edits) recorded() []string { return slices.Sorted(maps.Keys(e.stored.Files)) }

// open returns the same File for every path that leads to it.
func (e *edits) open(path string) (*journal.File, error) {
	real := func(path string) string {
		if target, err := realpath.Resolve(path); err == nil {
			return target
		}
		return path
	}
	for _, file := range e.files {
		if real(file.Path) == real(path) {
			return file, nil
		}
	}
	file, err := journal.Open(path, e.stored.Files[path])
	if err == nil {
		e.files = append(e.files, file)
	}
	return file, err
}

// save writes the files in order, all or none. The record goes first, so that no edit is ever without it.
func (e *edits) save(files []*journal.File, undo bool) error {
	next := e.stored
	next.Files = map[string]journal.Record{}
	maps.Copy(next.Files, e.stored.Files)
	for _, file := range files {
		if err := file.Writable(); err != nil {
			return err
		}
		next.Files[file.Path] = file.Record()
	}
	if !undo {
		if err := writePrivate(e.path, jsonc.Encode(next)); err != nil {
			return err
		}
	}
	if err := journal.SaveAll(files); err != nil {
		return errors.Join(err, writePrivate(e.path, jsonc.Encode(e.stored)))
	}
	if undo {
		_ = os.Remove(e.path) // what it records is gone, so it would undo nothing
	}
	return nil
}
