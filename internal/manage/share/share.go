// Package share turns an instance into an entry of a project's binding: portable, and with only the names of its secrets.
// It works from the masked instance, so it never holds a secret that the registry knows to be one.
package share

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/portable"
	"mcp-companion/internal/text/advice"
	"mcp-companion/registry"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
)

// Project is where an instance is shared.
type Project struct {
	portable.Folders
	Env    environ.Env
	Stored *registry.Snapshot
}

// draft is an entry while it is made.
type draft struct {
	Project
	instance *registry.Instance
	key      string
	entry    workspace.Declaration
	// old is the entry that the binding has under the key, or empty.
	old   workspace.Declaration
	notes []api.ShareNote
}

// Share writes the entry, unless dryRun is set, and also returns its hash.
func (p Project) Share(ctx context.Context, instance *registry.Instance, dryRun bool) (shared api.Shared, hash string, err error) {
	// Without its key, an instance reads as placeholders.
	if err := instance.Err(); err != nil {
		return api.Shared{}, "", err
	}
	d := &draft{Project: p, instance: instance, key: instance.ServedName()}
	shared = api.Shared{File: filepath.Join(p.Root, workspace.BindingFile), Key: d.key, Result: api.ImportAdded}
	if old := workspace.ReadBinding(shared.File).Entry(d.key); old != nil {
		d.old, shared.Result = old.Declaration, api.ImportReplaced
	}
	d.copyLaunch()
	if err := d.nameSecrets(); err != nil {
		return api.Shared{}, "", err
	}
	d.makePortable(ctx)
	if err := d.check(); err != nil {
		return api.Shared{}, "", err
	}
	if hash = d.entry.Hash(); hash == d.old.Hash() {
		shared.Result = api.ImportSame
	}
	shared.Entry, shared.Secrets, shared.Notes = string(d.entry.JSON()), d.entry.Secrets, d.notes
	if !dryRun {
		err = workspace.Declare(p.Root, d.key, d.entry)
	}
	return shared, hash, err
}

func (d *draft) note(format string, args ...any) {
	text := advice.Sprintf(format, args...)
	d.notes = append(d.notes, api.ShareNote{Message: text.Words, Commands: text.Commands})
}

func (d *draft) refuse(format string, args ...any) error {
	return advice.With(api.Invalid("%s was not shared: %s", d.instance.Name, fmt.Sprintf(format, args...)), args...)
}

func (d *draft) editCommand(flags ...string) advice.Text {
	return advice.Command(append([]string{"edit", d.instance.Name}, flags...)...)
}

// copyLaunch leaves out what is each user's own choice, such as where the instance is served.
func (d *draft) copyLaunch() {
	in := d.instance.Masked()
	d.entry = workspace.Declaration{
		Description: in.Description, Roots: in.Roots, AgentRoots: in.AgentRoots, StartTimeout: in.StartTimeout, Required: in.Required,
	}
	if !in.Share {
		d.entry.Share = new(false)
	}
	if in.Transport == api.TransportStdio {
		d.entry.Command, d.entry.Args, d.entry.Cwd, d.entry.Env, d.entry.InheritEnv = in.Command, in.Args, in.Cwd, in.Env, in.InheritEnv
		d.entry.Sandbox = in.Sandbox
		return
	}
	d.entry.Type, d.entry.URL, d.entry.Headers = in.Transport, in.URL, in.Headers
	if o := in.OAuth; o != nil {
		d.entry.OAuth = workspace.DeclaredOAuth{
			ClientID: o.ClientID, ClientSecret: o.ClientSecret, Scopes: o.Scopes, RedirectURI: o.RedirectURI, ClientMetadataURL: o.ClientMetadataURL,
		}
		if o.Issuer != "" || len(o.Params) > 0 {
			d.note("A repository cannot set the OAuth issuer or its parameters, so they are left out. Each teammate sets them with %s.",
				advice.Command("edit", d.key))
		}
	}
}

// settings returns the entry's variables or headers, and the flag of `edit` that sets one.
func (d *draft) settings() (values map[string]string, flag string) {
	if d.entry.URL != "" {
		return d.entry.Headers, "header"
	}
	return d.entry.Env, "env"
}

// check reads the entry as a teammate would, and refuses it if anything in it looks like a secret.
func (d *draft) check() error {
	read := d.entry.Check(d.key)
	if len(read.Problems) > 0 {
		return d.refuse("its entry would have an error: %s", read.Problems[0].Message)
	}
	d.entry = read.Declaration
	// Not the host's masker, which still knows a value that has been made visible since.
	var known secret.Masker
	for _, instance := range d.Stored.Instances() {
		instance.Conceal(&known)
	}
	leaks := secret.Leaks(d.entry.JSON(), &known)
	for _, warning := range read.Warnings {
		if warning.Code == api.NoteSecret {
			leaks = append(leaks, secret.Leak{Path: warning.Field, What: "what looks like a secret"})
		} else {
			d.note("In %s, %s.", warning.Field, warning.Message)
		}
	}
	if len(leaks) == 0 {
		return nil
	}
	if leaks[0].Path == "description" {
		return d.refuse("description holds %s. Take it out with %s", leaks[0].What, d.editCommand("--description", "TEXT"))
	}
	values, flag := d.settings()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if path := leaks[0].Path; path == "env."+name || path == "headers."+name {
			return d.refuse("%s holds %s. Store it as one with %s, and only its name is shared", path, leaks[0].What, d.editCommand("--"+flag, name))
		}
	}
	return d.refuse("%s holds %s. Take it out with %s, or write ${env:NAME} in its place", leaks[0].Path, leaks[0].What, d.editCommand())
}
