package host

import (
	"context"
	"crypto/sha256"
	"fmt"

	"mcp-companion/gate"
	"mcp-companion/internal/upstream"
	"mcp-companion/registry"
	"mcp-companion/server/api"
)

// Changes returns the tools of a server whose definitions differ from the accepted ones.
func (e *Editor) Changes(ctx context.Context, params api.NameParams) (api.ChangeList, error) {
	pass := e.enterNow()
	defer pass.leave()
	_, s, set, err := pass.liveTools(ctx, params.Name)
	if err != nil {
		return api.ChangeList{}, err
	}
	return set.changeList(s.launch.name), nil
}

// Accept pins a server's tools as they are now, which restores their grants.
func (e *Editor) Accept(ctx context.Context, params api.AcceptParams) (api.ChangeList, error) {
	pass := e.enterNow()
	defer pass.leave()
	t, s, set, err := pass.liveTools(ctx, params.Name)
	if err != nil {
		return api.ChangeList{}, err
	}
	accepted := set.changeList(t.id)
	if params.Digest != "" && params.Digest != accepted.Digest {
		return api.ChangeList{}, fmt.Errorf("the tools of %s have changed again since you looked, so nothing was accepted; review them once more", t.id)
	}
	if len(set.changed) == 0 {
		return accepted, nil
	}
	pins := map[string]registry.Pin{}
	for _, changed := range set.changed {
		pins[changed.name] = registry.Pin{Digest: changed.digest, Definition: changed.definition}
	}
	err = e.host.registry.Accept(t.id, s.launch.pinScope, pins, func(grant registry.Grant) bool {
		// With no scope of its own, the pin is the one that every project goes by.
		return grant.Scope == pass.grantScope(t) && (s.launch.pinScope == "" || pass.holds(grant.Grant) || t.instance == nil && grant.Workspace == pass.workspace)
	})
	e.current()
	return accepted, err
}

func (pass passage) liveTools(ctx context.Context, name string) (t *target, s *server, set *toolSet, err error) {
	if t, err = pass.findToManage(name); err != nil {
		return nil, nil, nil, err
	}
	err = pass.send(ctx, t, func(running *server, session *upstream.Session) error {
		s = running
		set, err = s.fetchTools(ctx, session)
		return err
	})
	return t, s, set, err
}

func (set *toolSet) changeList(instance string) api.ChangeList {
	list := api.ChangeList{Instance: instance, Digest: set.changeDigest()}
	for _, t := range set.changed {
		list.Changes = append(list.Changes, api.Change{Tool: t.name, Before: gate.ShowDefinition(t.pinned), After: gate.ShowDefinition(t.definition)})
	}
	return list
}

func (set *toolSet) changeDigest() string {
	digest := sha256.New()
	for _, t := range set.changed {
		_, _ = fmt.Fprintln(digest, t.digest)
	}
	return fmt.Sprintf("%x", digest.Sum(nil)[:12])
}
