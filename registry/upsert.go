package registry

import (
	"cmp"
	"errors"
	"slices"

	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/fileuri"
	"mcp-companion/internal/text/shell"
	"mcp-companion/registry/internal/store"
	"mcp-companion/server/api"
)

// Upsert saves an instance and returns it. An instance keeps its toolsCache, grants and pins.
func (r *Registry) Upsert(patch api.Patch, mode api.WriteMode) (*Instance, error) {
	if err := checkWrite(patch, mode); err != nil {
		return nil, err
	}
	return r.upsert(patch.Name, mode, func(stored *definition) (*definition, error) {
		return apply(patch, stored, mode == api.WriteReplace, false)
	})
}

// Preview returns the instance that Upsert would save, and whether the stored one's login would stay with it.
func (s *Snapshot) Preview(patch api.Patch, mode api.WriteMode) (instance *Instance, keepsLogin bool, err error) {
	var stored *definition
	if in := s.Instance(patch.Name); in != nil {
		stored = in.plain()
	}
	if err := cmp.Or(checkWrite(patch, mode), checkMode(patch.Name, mode, stored != nil)); err != nil {
		return nil, false, err
	}
	if stored != nil && errors.Is(stored.keyErr, ErrKeyUnavailable) {
		return nil, false, stored.keyErr
	}
	d, err := apply(patch, stored, mode == api.WriteReplace, false)
	if err != nil {
		return nil, false, err
	}
	return newInstance(d, ""), stored != nil && !endsLogin(stored, d), nil
}

func checkWrite(patch api.Patch, mode api.WriteMode) error {
	if !slices.Contains([]api.WriteMode{api.WriteMerge, api.WriteCreate, api.WriteUpdate, api.WriteReplace}, mode) {
		return api.Invalid("mode %q is not known; use create, update or replace, or leave it out", mode)
	}
	return checkSlug("name", patch.Name)
}

func endsLogin(stored, d *definition) bool {
	return changesOrigin(stored, d) || !stored.sameClient(d.oauthSettings)
}

// Edit saves the patch that change makes of a stored instance, in one transaction, so that it cannot undo another
// writer's change. change may be called more than once.
func (r *Registry) Edit(name string, change func(*Instance) api.Patch) (*Instance, error) {
	return r.upsert(name, api.WriteUpdate, func(stored *definition) (*definition, error) {
		patch := change(newInstance(stored, ""))
		patch.Name = name
		return apply(patch, stored, false, false)
	})
}

// upsert saves what change makes of the stored definition, which is nil for a new instance.
func (r *Registry) upsert(name string, mode api.WriteMode, change func(stored *definition) (*definition, error)) (*Instance, error) {
	var saved *Instance
	err := r.updateSecrets(func(t *store.Tx) error {
		stored, err := r.definition(t, name)
		if err = cmp.Or(err, checkMode(name, mode, stored != nil)); err != nil {
			return err
		}
		d, err := change(stored)
		if err != nil {
			return err
		}
		if saved, err = r.save(t, d, stored); err != nil {
			return err
		}
		return r.updateFormat(t, saved)
	})
	if err != nil {
		return nil, err
	}
	return saved, nil
}

func checkMode(name string, mode api.WriteMode, exists bool) error {
	switch {
	case mode == api.WriteCreate && exists:
		return api.Invalid("MCP instance '%s' already exists; pass --replace to overwrite it, or change it with `%s`",
			name, shell.Command("mcp-companion", "edit", name))
	case mode == api.WriteUpdate && !exists:
		return api.NoSuchInstance(name)
	}
	return nil
}

// definition returns nil for a name that is not stored.
func (r *Registry) definition(t *store.Tx, name string) (*definition, error) {
	if value := t.Get(store.Instances, name); value != nil {
		return r.openRecord(t, value)
	}
	return nil, nil
}

func (r *Registry) save(t *store.Tx, d, stored *definition) (*Instance, error) {
	next := decode[record](t, t.Get(store.Instances, d.Name))
	next.settings = d.withPaths(fileuri.Escape)
	// Values that have not changed stay sealed as they are, so that settings can be changed without the key.
	same := stored != nil && equalJSON(d.values, stored.values) && d.remote() == stored.remote()
	if !same || stored.legacy && stored.keyErr == nil {
		if stored != nil && errors.Is(stored.keyErr, ErrKeyUnavailable) {
			return nil, stored.keyErr
		}
		v := d.values
		if d.legacy {
			v.Env, v.Headers, v.VisibleEnv, v.VisibleHeaders = v.Headers, nil, v.VisibleHeaders, nil
		}
		var err error
		if next.Sealed, err = r.seal(t, store.Key(string(store.Instances), d.Name), encode(v)); err != nil {
			return nil, err
		}
		next.Placeholders, next.UsesSecrets = v.placeholders(), slices.ContainsFunc(v.texts(), environ.HasSecret)
	}
	if stored != nil && endsLogin(stored, d) {
		t.RemoveAll(store.Tokens, store.Key(d.Name, ""))
	}
	if stored == nil { // version 0.1.0 leaves them behind when it deletes an instance
		t.RemoveAll(store.Meta, originsPrefix(d.Name))
		forgetConsent(t, d.Name)
	}
	value := encode(next)
	t.Put(store.Instances, d.Name, value)
	saved, err := r.openRecord(t, value)
	if err != nil {
		return nil, err
	}
	return newInstance(saved, string(value)), nil
}

// Delete removes an instance with its tokens, grants, deny rules, pins, discoveries and origins, and reports whether it existed.
func (r *Registry) Delete(name string) (existed bool, err error) {
	err = r.updateIfExists(func(t *store.Tx) error {
		// Without an instance, what is under that name belongs to an engine.
		if existed = t.Remove(store.Instances, name); !existed {
			return nil
		}
		t.Remove(store.Tools, name)
		t.RemoveAll(store.Meta, originsPrefix(name))
		forgetConsent(t, name)
		for _, b := range []store.Bucket{store.Tokens, store.Grants, store.Discovery} {
			t.RemoveAll(b, store.Key(name, ""))
		}
		if t.RemoveAll(store.Pins, store.Key(name, "")) {
			bumpPinsVersion(t)
		}
		return r.updateFormat(t)
	})
	return existed && err == nil, err
}
