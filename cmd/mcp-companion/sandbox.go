package main

import (
	"cmp"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcp-companion/internal/sandboxdiff"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/portable"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/internal/sys/realpath"
	"mcp-companion/internal/text/shell"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
)

// sandboxFlags are the flags of add and edit that confine a server.
type sandboxFlags struct {
	on, off, filesOnly       bool
	read, write, hosts       []string
	removePaths, removeHosts []string
}

func (f *sandboxFlags) declare(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.on, "sandbox", false, "confine it: it reads the system and the project, and asks before it connects to a host")
	flags.StringArrayVar(&f.read, "sandbox-read", nil, "confine it, and let it read `PATH` too")
	flags.StringArrayVar(&f.write, "sandbox-write", nil, "confine it, and let it read and write `PATH`")
	flags.StringArrayVar(&f.hosts, "sandbox-host", nil, "confine it, and let it connect to `HOST[:PORT]` without asking")
	flags.BoolVar(&f.filesOnly, "sandbox-files-only", false, "confine only its files and leave its network open, where the whole sandbox does not work")
	flags.BoolVar(&f.off, "no-sandbox", false, "remove its sandbox, so that it runs unconfined")
}

func (f *sandboxFlags) declareRemovals(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.removePaths, "sandbox-remove-path", nil, "take `PATH` out of its sandbox")
	cmd.Flags().StringArrayVar(&f.removeHosts, "sandbox-remove-host", nil, "take `HOST[:PORT]` out of its sandbox")
}

// apply puts the flags into a write: as changes to current or, if that is nil, as a whole sandbox.
func (f *sandboxFlags) apply(cmd *cobra.Command, a *app, current *api.Instance, patch *api.Patch) error {
	if slices.Contains(slices.Concat(f.read, f.write, f.hosts, f.removePaths, f.removeHosts), "") {
		return usagef("a path or host of the sandbox is empty; edit takes one out with --sandbox-remove-path or --sandbox-remove-host")
	}
	change := api.SandboxPatch{
		Create:   f.on || f.filesOnly || len(f.read)+len(f.write)+len(f.hosts) > 0,
		AddHosts: f.hosts, RemoveHosts: f.removeHosts, FilesOnly: ifChanged(cmd, "sandbox-files-only", f.filesOnly),
	}
	for _, path := range f.read {
		change.AddRead = append(change.AddRead, a.sandboxPath(path))
	}
	for _, path := range f.write {
		change.AddWrite = append(change.AddWrite, a.sandboxPath(path))
	}
	for _, path := range f.removePaths {
		change.RemovePaths = append(change.RemovePaths, a.listedPath(current.Sandbox, path))
	}
	patch.UnsetSandbox = f.off || cmd.Flags().Changed("sandbox") && !f.on
	switch {
	case reflect.ValueOf(change).IsZero():
	case patch.UnsetSandbox:
		return usagef("--no-sandbox removes the whole sandbox; leave out either that or the other --sandbox flags")
	case current != nil:
		patch.SetSandbox = &change
	case change.Create:
		patch.Sandbox = &api.Sandbox{Read: change.AddRead, Write: change.AddWrite, Hosts: f.hosts, FilesOnly: f.filesOnly}
	}
	return nil
}

func isRelative(path string) bool {
	return !filepath.IsAbs(path) && path != "~" && !strings.HasPrefix(path, "~/") && !strings.HasPrefix(path, "${")
}

// sandboxPath starts a relative path at the working folder. Stored as it is, it would be granted in every project.
func (a *app) sandboxPath(path string) string {
	if isRelative(path) {
		return filepath.Join(a.dir, path)
	}
	return path
}

// listedPath returns the way in which a sandbox spells a path, which the shell may have expanded.
func (a *app) listedPath(sandbox *api.Sandbox, path string) string {
	sandbox = cmp.Or(sandbox, &api.Sandbox{})
	listed, env := slices.Concat(sandbox.Read, sandbox.Write), environ.New(os.Environ())
	if slices.Contains(listed, path) {
		return path
	}
	root, _ := workspace.Root(a.dir)
	resolve := func(path string) string {
		if expanded, err := environ.Expand(path, environ.Variables{Env: env, WorkspaceFolder: root}); err == nil {
			return filepath.Clean(proc.Absolute(expanded, env, root))
		}
		return path
	}
	if i := slices.IndexFunc(listed, func(other string) bool { return resolve(other) == resolve(a.sandboxPath(path)) }); i >= 0 {
		return listed[i]
	}
	return path
}

// noteProjectPaths follows a save. It tells how a relative path was taken, where it could have meant each project's own.
func (f *sandboxFlags) noteProjectPaths(a *app) {
	root, _ := workspace.Root(a.dir)
	dir, _ := realpath.Resolve(a.dir)
	for _, path := range slices.Concat(f.read, f.write) {
		if inProject, err := filepath.Rel(root, filepath.Join(dir, path)); isRelative(path) && err == nil && filepath.IsLocal(inProject) {
			a.warnf("note: %s is saved as %s; for that place in whichever project it serves, write %s",
				path, a.sandboxPath(path), shell.Command(filepath.ToSlash(filepath.Join(portable.Project, inProject))))
		}
	}
}

// sandboxFields are the rows of get.
func sandboxFields(instance api.Instance) []string {
	written, confinement := instance.Sandbox, instance.Confinement
	if written == nil {
		return nil
	}
	if confinement == nil {
		confinement = &api.Confinement{Summary: "Confined" + when(written.FilesOnly, " to its paths; its network is open")}
	}
	fields := []string{"Sandbox", confinement.Summary}
	rows := func(label string, values []string) {
		for _, value := range values {
			fields = append(fields, label, value)
		}
	}
	if confinement.Level == api.ConfinedFully || confinement.Level == api.ConfinedFilesOnly {
		rows("May read", append([]string{"the system's folders"}, confinement.Read...))
		rows("May write", confinement.Write)
		fields = append(fields, "Own home in", confinement.Private)
	}
	// What is written is what edit removes, and may stand for other paths in another project.
	for _, path := range sandboxdiff.Added(confinement.Read, written.Read) {
		fields = append(fields, "As written", "read "+path)
	}
	for _, path := range sandboxdiff.Added(confinement.Write, written.Write) {
		fields = append(fields, "As written", "write "+path)
	}
	if hosts := slices.Compact(slices.Sorted(slices.Values(slices.Concat(written.Hosts, confinement.Hosts)))); !written.FilesOnly {
		fields = append(fields, "May connect to", cmp.Or(strings.Join(hosts, ", "), "no host")+" without asking")
	}
	rows("Sandbox note", confinement.Notes)
	return fields
}

// sandboxCell is the cell of list.
func sandboxCell(instance api.Instance) string {
	switch {
	case instance.Sandbox == nil:
		return ""
	case instance.Confinement != nil && instance.Confinement.Level == api.ConfinedNotAtAll:
		return "unavailable"
	case instance.Sandbox.FilesOnly:
		return "files only"
	}
	return "yes"
}
