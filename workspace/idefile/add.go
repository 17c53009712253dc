package idefile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcp-companion/internal/config"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/server/api"
)

// Slot is a place for an entry in a file.
type Slot struct {
	Key string
	// Project is the root of the project that the entry is for. It is empty if the entry applies everywhere.
	Project string
	// Original is the entry that was in this place, if any. Model is one from another place of the same client, which
	// lends the keys that are no part of the launch.
	Original, Model *Original
}

// Added is a file with one more entry.
type Added struct {
	// Data is its content, which may hold secrets.
	Data []byte
	// Path leads to the entry, and Folder is the one that it is for, if any.
	Path   []string
	Folder string
	// Secrets is set if the entry has what looks like a secret in plain text.
	Secrets bool
	// Confined is set if the client runs it in a sandbox.
	Confined bool
	// Notes name what the entry does otherwise than the instance.
	Notes []string
}

// UnfitError says which part of an instance a client's entry cannot have. It never quotes a value.
type UnfitError struct{ message string }

func (e *UnfitError) Error() string { return e.message }

func unfit(format string, args ...any) error { return &UnfitError{fmt.Sprintf(format, args...)} }

// ProjectTarget returns the file for a new server of one project: preferably one that only the user has.
func (c *Client) ProjectTarget(root string, env environ.Env) (Source, bool) {
	if user, ok := c.Target(root, env); ok && user.location.perProject {
		return user, true
	}
	candidates := slices.DeleteFunc(ProjectSources(root, env), func(s Source) bool { return s.Client != c || s.location.section != nil })
	return firstExisting(candidates)
}

// DenyListKey returns the key of an entry that lists the tools to leave out, or "" if the client has none.
func (c *Client) DenyListKey() string { return c.keyName(fieldDeniedTools) }

// AllowListKey returns the key of an entry that lists the only tools to offer, or "" if the client has none.
func (c *Client) AllowListKey() string { return c.keyName(fieldOnlyTools) }

// OffSwitch returns the key and the value that switch an entry off, or "" if the client has none.
func (c *Client) OffSwitch() (key string, value json.RawMessage) {
	if key := c.keyName(fieldEnabled); key != "" {
		return key, json.RawMessage("false")
	}
	return c.keyName(fieldDisabled), json.RawMessage("true")
}

func (c *Client) keyName(f field) string {
	k, _ := c.key(f)
	return k.name
}

func (f *File) sectionOf(slot Slot) []string {
	switch {
	case slot.Original != nil:
		return slot.Original.written.Section
	case f.location.perProject && slot.Project != "":
		return []string{"projects", slot.Project, f.section()[0]}
	}
	return f.section()
}

// At returns the entry in a slot, or nil if that is free.
func (f *File) At(slot Slot) *Entry {
	for _, e := range f.Entries {
		if e.Key == slot.Key && slices.Equal(e.section, f.sectionOf(slot)) && !e.Tombstone {
			return e
		}
	}
	return nil
}

// Add writes an instance, with its real values, into a free slot. The original comes back as it was written if
// launchesAlike says that it is still that server, and otherwise with only the keys changed that must be.
//
// It writes neither whether the instance is enabled nor any rule.
func (f *File) Add(slot Slot, instance api.Instance, launchesAlike func(*Entry) bool) (*Added, error) {
	w := &writer{file: f, client: f.Client, slot: slot, section: f.sectionOf(slot), folder: f.Folder, entry: objectOf(nil)}
	if len(w.section) == 3 && f.location.perProject {
		w.folder = w.section[1]
	}
	if base := cmp.Or(slot.Original, slot.Model); base != nil {
		w.entry = parseObject(base.written.Value)
	}
	if slot.Original == nil || !launchesAlike(w.read()) {
		if err := w.writeLaunch(instance); err != nil {
			return nil, err
		}
	}
	if err := w.writeSettings(instance); err != nil {
		return nil, err
	}
	edited, err := f.insert(w.section, slot.Key, w.entry.json(), slot.Original)
	if err != nil {
		return nil, config.AsProblem(err)
	}
	written := w.read()
	return &Added{
		Data: edited.data, Path: append(slices.Clone(w.section), slot.Key), Folder: w.folder, Notes: w.notes,
		Confined: written.spec.Sandbox != nil && w.client.HasSandbox(),
		Secrets:  slices.ContainsFunc(written.Notes, func(n Note) bool { return n.Code == api.NoteSecret }),
	}, nil
}

// writer builds one entry.
type writer struct {
	file    *File
	client  *Client
	slot    Slot
	section []string
	folder  string
	entry   *object
	// previous is the entry as it was before the part that is being written was taken out.
	previous *jsonc.Node
	notes    []string
}

func (w *writer) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(w.notes, text) {
		w.notes = append(w.notes, text)
	}
}

// read returns the entry so far, as an import would find it in the file.
func (w *writer) read() *Entry {
	return readEntry(w.file, w.section, jsonc.Member{Key: w.slot.Key, Value: parseValue(w.entry.json())}, w.folder)
}

// writeSettings writes what does not make it another server. An original keeps what the instance does not set.
func (w *writer) writeSettings(want api.Instance) error {
	has := w.read().spec.Instance
	if want.Required && !has.Required && !w.set(fieldRequired, json.RawMessage("true")) && w.slot.Original == nil {
		w.note("%s cannot be told to wait for it", w.client.Name)
	}
	if want.Description != "" && w.slot.Original == nil {
		w.set(fieldDescription, jsonc.Quote(want.Description))
	}
	if want.StartTimeout > 0 && want.StartTimeout != has.StartTimeout {
		w.writeStartTimeout(want.StartTimeout, has.StartTimeout)
	}
	if err := w.writeSandbox(want.Sandbox, has.Sandbox); err != nil || want.OAuth == nil {
		return err
	}
	return w.writeLogin(*want.OAuth, *cmp.Or(has.OAuth, &api.OAuth{}))
}

func (w *writer) writeStartTimeout(seconds, written float64) {
	k, ok := w.client.key(fieldStartTimeout)
	limitsCalls := slices.Contains(w.client.keysFor(fieldCallTimeout), k.name)
	switch {
	case w.slot.Original != nil && (!ok || limitsCalls && (written == 0 || seconds < written)):
		return // it started before, and a call that worked then must not be cut short now
	case !ok:
		w.note("%s has no limit for one server's start, so the %g s are left out", w.client.Name, seconds)
		return
	case limitsCalls:
		w.note("in %s, the %g s for its start also limit each call", w.client.Name, seconds)
	}
	w.remove(fieldStartTimeout)
	w.set(fieldStartTimeout, json.RawMessage(strconv.FormatFloat(seconds*float64(time.Second/k.unit), 'f', -1, 64)))
}

func (w *writer) writeLogin(want, has api.OAuth) error {
	if len(want.Scopes) > 0 && !slices.Equal(want.Scopes, has.Scopes) {
		scopes := jsonList(want.Scopes)
		if w.client.ID == "claude-code" || w.client.ID == "opencode" { // they take one string
			scopes = jsonc.Quote(strings.Join(want.Scopes, " "))
		}
		if !w.set(fieldScopes, scopes) {
			return unfit("%s cannot be told its OAuth scopes, and might ask for more", w.client.Name)
		}
	}
	if want.RedirectURI != "" && want.RedirectURI != has.RedirectURI && !w.set(fieldRedirectURI, jsonc.Quote(want.RedirectURI)) {
		var port int
		if _, err := fmt.Sscanf(want.RedirectURI, w.client.callback.format, &port); err != nil || port == 0 || !w.set(fieldCallbackPort, json.RawMessage(strconv.Itoa(port))) {
			w.note("%s has a redirect URI of its own, which you may have to register with the issuer", w.client.Name)
		}
	}
	for _, setting := range []struct {
		field           field
		name, want, has string
	}{
		{fieldIssuer, "issuer", want.Issuer, has.Issuer},
		{fieldClientMetadataURL, "client metadata URL", want.ClientMetadataURL, has.ClientMetadataURL},
		{fieldResource, "parameter resource", want.Params["resource"], has.Params["resource"]},
	} {
		if setting.want != "" && setting.want != setting.has && !w.set(setting.field, jsonc.Quote(setting.want)) {
			w.note("%s cannot be told its OAuth %s, so a login may fail", w.client.Name, setting.name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(want.Params)) {
		if value, written := has.Params[name]; (!written || value != want.Params[name]) && (name != "resource" || want.Params[name] == "") {
			w.note("%s cannot be told its OAuth parameter %s, so a login may fail", w.client.Name, name)
		}
	}
	return nil
}

// set writes a field under the client's key for it, and reports whether there is one.
func (w *writer) set(f field, value json.RawMessage) bool {
	k, ok := w.client.key(f)
	if ok {
		w.entry.setPath(strings.Split(k.name, "."), value)
	}
	return ok
}

// remove takes fields out, under any client's key, since the reader goes by all of them.
func (w *writer) remove(fields ...field) {
	for _, f := range fields {
		for _, name := range slices.Concat(w.client.keysFor(f), namesFor(allKeys, f)) {
			if f != fieldStartTimeout || slices.Contains(w.client.keysFor(f), name) {
				w.entry.setPath(strings.Split(name, "."), nil)
			}
		}
	}
}
