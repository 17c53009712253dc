package host

import (
	"errors"
	"hash/maphash"
	"slices"

	"mcp-companion/internal/mcpwire"
)

// listings turns the parts of a list into what an agent is given, and returns a digest of that.
func (pass passage) listings(parts []part, kind mcpwire.ListKind) ([]Listing, uint64) {
	policy := pass.plan.policy(pass.currentLineup())
	var listings []Listing
	var digest maphash.Hash
	digest.SetSeed(digestSeed)
	for _, part := range parts {
		if part.list == nil {
			continue
		}
		items := part.list.items
		hidden := func(item mcpwire.Item) bool { return isHidden(&policy, part.target, item.Key) }
		if kind == mcpwire.Tools && slices.ContainsFunc(items, hidden) {
			items = slices.DeleteFunc(slices.Clone(items), hidden)
			maphash.WriteComparable(&digest, newList(items, nil).digest)
		}
		listings = append(listings, Listing{part.target.name, items, part.list.meta})
		if len(items) > 0 {
			_, _ = digest.WriteString(part.target.name)
			maphash.WriteComparable(&digest, part.list.digest)
		}
	}
	return listings, digest.Sum64()
}

// announceLists tells an agent of each list that is no longer what it was given.
func (v *view) announceLists() {
	h := v.host
	pass := v.enterNow()
	defer pass.leave()
	for _, kind := range mcpwire.ListKinds {
		h.mu.Lock()
		listed, outdated := v.listed[kind], v.outdated[kind]
		v.outdated[kind] = false
		h.mu.Unlock()

		if listed != 0 {
			// An instance that is new to the agent is started here, so that its tools follow.
			parts, err := pass.gather(v.ctx, kind, awaited)
			if err != nil {
				return
			}
			_, now := pass.listings(parts, kind)
			h.mu.Lock()
			if now != v.listed[kind] {
				v.listed[kind], outdated = now, true
			}
			v.noteFailuresLocked(parts)
			h.mu.Unlock()
		}
		if outdated {
			v.agent.ListChanged(kind)
		}
	}
}

// noteFailuresLocked warns, once, of each instance that is missing from an agent's list, unless an editor shows that.
func (v *view) noteFailuresLocked(parts []part) {
	for _, part := range parts {
		err := part.err
		if s := part.server; s != nil && s.failure != nil {
			err = s.failure
		}
		switch name := part.target.id; {
		case part.list != nil:
			delete(v.reported, name)
		case err != nil && !errors.Is(err, errSlow) && part.target.instance != nil && !v.reported[name]:
			v.reported[name] = true
			if !v.host.hasEditorLocked(v.attached.root) {
				v.warnings = append(v.warnings, err.Error())
				signal(v.poked)
			}
		}
	}
}
