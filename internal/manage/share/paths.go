package share

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/sandboxdiff"
	"mcp-companion/internal/sys/fileid"
	"mcp-companion/internal/sys/portable"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/internal/text/printable"
)

// makePortable writes references in place of the project's and the home's paths, and notes the paths that a clone lacks.
func (d *draft) makePortable(ctx context.Context) {
	d.entry.Description = d.Text(d.entry.Description)
	values, _ := d.settings()
	for name, value := range values {
		values[name] = d.TextThroughLinks(value)
	}
	if d.entry.URL != "" {
		d.entry.URL = d.Text(d.entry.URL)
		return
	}
	command := d.TextThroughLinks(d.entry.Command)
	if !strings.HasPrefix(command, portable.Project) {
		command = cmp.Or(d.nameOnPath(ctx), command)
	}
	d.entry.Command, d.entry.Cwd = command, d.TextThroughLinks(d.entry.Cwd)
	for i, arg := range d.entry.Args {
		d.entry.Args[i] = d.TextThroughLinks(arg)
	}
	paths := d.entry.Paths()
	if s := d.entry.Sandbox; s != nil {
		for _, list := range [][]string{s.Read, s.Write} {
			for i, path := range list {
				list[i] = d.TextThroughLinks(path)
			}
			paths = append(paths, list...)
		}
		if s.FilesOnly {
			d.note("Its sandbox confines only files, so it leaves the network open for each teammate too.")
		}
	}
	if loosened := sandboxdiff.Loosenings(d.old.Sandbox, d.entry.Sandbox); len(loosened) > 0 {
		d.note("Your instance loosens the entry's sandbox: %s. Each teammate is asked to accept that.", printable.Escape(strings.Join(loosened, "; ")))
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if d.isOutsideProject(path) {
			d.note("%s is outside the project, so each teammate needs it in the same place. Move it into the project, or write ${env:NAME} for it.",
				printable.Escape(path))
		}
	}
}

// nameOnPath returns the bare name of a command that is written as a path, if the PATH leads to the same program.
func (d *draft) nameOnPath(ctx context.Context) string {
	command := d.entry.Command
	if !filepath.IsAbs(command) && !strings.HasPrefix(command, "~/") {
		return ""
	}
	name := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(command), ".exe"), ".cmd")
	if found, _, err := proc.Find(ctx, name, d.Env, d.Root); err == nil && fileid.Same(found, proc.Absolute(command, d.Env, d.Root)) {
		return name
	}
	return ""
}

// isOutsideProject is false for an absolute path that does not exist, which is more likely a container's or a URL's.
func (d *draft) isOutsideProject(path string) bool {
	if filepath.IsAbs(path) && path != d.entry.Command {
		_, err := os.Stat(path)
		return err == nil
	}
	inProject := strings.Replace(path, portable.Project, ".", 1)
	return strings.HasPrefix(path, portable.Home) && path != portable.Home || strings.HasPrefix(path, "~/") || !filepath.IsLocal(inProject)
}
