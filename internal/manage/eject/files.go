package eject

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"

	"mcp-companion/internal/manage/connect"
	"mcp-companion/internal/manage/connect/journal"
	"mcp-companion/internal/sys/realpath"
	"mcp-companion/server/api"
	"mcp-companion/workspace/idefile"
)

// files holds the files that a plan has opened, with its edits.
type files struct {
	declined []string
	opened   []*journal.File
	// withSecrets holds those that get a secret, each with the project's folder if it is a project's file.
	withSecrets map[*journal.File]string
}

// open returns the same File for every path that leads to it.
func (f *files) open(path string) (*journal.File, error) {
	target := realpath.ResolveExisting(path)
	for _, file := range f.opened {
		if realpath.ResolveExisting(file.Path) == target {
			return file, nil
		}
	}
	file, err := journal.Open(path, journal.Record{})
	if err == nil {
		f.opened = append(f.opened, file)
	}
	return file, err
}

// edit is open for a file that is to change.
func (f *files) edit(path string) (*journal.File, error) {
	file, err := f.open(path)
	if err != nil {
		return nil, err
	}
	if slices.Contains(f.declined, file.Path) {
		return nil, fmt.Errorf("git tracks %s, and you chose not to change it", path)
	}
	return file, file.Writable()
}

// entries returns the servers of a file, with the edits so far.
func (f *files) entries(source idefile.Source) (*idefile.File, error) {
	file, err := f.open(source.Path)
	if err != nil {
		return nil, err
	}
	return source.Parse(file.Data())
}

// attempt takes back the edits of change if it fails.
func (f *files) attempt(change func() error) error {
	var before [][]byte
	for _, file := range f.opened {
		before = append(before, file.Data())
	}
	err := change()
	if err == nil {
		return nil
	}
	f.opened = f.opened[:len(before)]
	for i, file := range f.opened {
		err = errors.Join(err, file.Replace(before[i]))
	}
	return err
}

func (f *files) changed() []*journal.File {
	return slices.DeleteFunc(slices.Clone(f.opened), func(file *journal.File) bool { return !file.Changed() })
}

// save writes the files of rules before those of the entries, so that no server is ever there without its rules.
func (f *files) save(entries []api.EjectEntry) error {
	var first, last []*journal.File
	for _, file := range f.changed() {
		if slices.ContainsFunc(entries, func(e api.EjectEntry) bool { return e.File == file.Path }) {
			last = append(last, file)
		} else {
			first = append(first, file)
		}
	}
	if err := journal.SaveAll(slices.Concat(first, last)); err != nil {
		return fmt.Errorf("nothing was written: %w", err)
	}
	return nil
}

func (p *plan) describeFiles(ctx context.Context) []api.EjectFile {
	described := []api.EjectFile{}
	for _, file := range p.files.changed() {
		folder, secrets := p.files.withSecrets[file]
		d := api.EjectFile{Path: file.Path, Tracked: connect.IsTracked(ctx, file.Path, p.Env), Secrets: secrets}
		if real := realpath.ResolveExisting(file.Path); secrets && real != file.Path {
			d.Notes = append(d.Notes, "it is a link, so the secrets go to "+real)
		}
		if secrets && folder != "" && !d.Tracked {
			d.Notes = append(d.Notes, "it lies in a project and gets secrets, so keep it out of git")
		}
		if info, err := os.Stat(file.Path); err == nil && secrets && info.Mode().Perm()&0o044 != 0 && runtime.GOOS != "windows" {
			d.Notes = append(d.Notes, fmt.Sprintf("it gets secrets, and its mode, %#o, lets other users read it", info.Mode().Perm()))
		}
		described = append(described, d)
	}
	return described
}
