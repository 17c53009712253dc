package registry

import (
	"errors"
	"time"
)

// loaded is a snapshot with what is needed to tell that it still holds.
type loaded struct {
	snapshot    *Snapshot
	stamp, file fileMark
	refs        []keyRef
	generation  uint64
	tokens      uint64
}

// Load returns the registry as it is now. While nothing in a Snapshot has changed it returns the same pointer, for the
// price of a stat of the file and one of its stamp. Pins seen for the first time, discoveries, toolsCache and tokens
// are not in a Snapshot.
func (r *Registry) Load() (*Snapshot, error) {
	state, err := r.current()
	if err != nil {
		return nil, err
	}
	return state.snapshot, nil
}

func (r *Registry) current() (*loaded, error) {
	state := r.loaded.Load()
	if state != nil && state.stamp.equal(markOf(r.stampPath)) && state.generation == r.keys.generation.Load() &&
		!r.keys.due(state.refs) && (state.file.info == nil || r.verified.Load() != nil) {
		if state.file.equal(markOf(r.path)) {
			return state, nil
		}
		// No writer announced a change, so this is a cache being written, which a call need not wait for, or the
		// file was replaced or damaged from outside.
		if !r.turns.TryRLock() {
			return state, nil
		}
		fresh, err := r.reload(time.Now())
		r.turns.RUnlock()
		if errors.Is(err, errLocked) {
			return state, nil
		} else if !errors.Is(err, errNeedsKey) {
			return fresh, r.explain(err)
		}
	}
	if state != nil && r.keys.due(state.refs) {
		r.keys.fetch(state.refs, false)
	}
	for {
		deadline := r.deadline()
		r.turns.RLock()
		fresh, err := r.reload(deadline)
		r.turns.RUnlock()
		if !errors.Is(err, errNeedsKey) {
			return fresh, r.finish(err)
		}
		r.keys.fetch(fresh.refs, false)
	}
}

// reload reads what differs from the last snapshot. With errNeedsKey, the result holds only the keys to fetch.
func (r *Registry) reload(deadline time.Time) (*loaded, error) {
	r.loading.Lock()
	defer r.loading.Unlock()
	earlier := r.loaded.Load()
	if earlier == nil {
		earlier = &loaded{snapshot: &Snapshot{}}
	}
	// The marks come first: a commit after them shows as a change next time.
	state := &loaded{stamp: markOf(r.stampPath), file: markOf(r.path), generation: r.keys.generation.Load()}
	err := r.viewUntil(deadline, func(t *tx) (err error) {
		state.refs, state.tokens = keyRefsOf(t), t.fingerprint(bucketTokens)
		for _, ref := range state.refs {
			if !r.keys.tried(ref.ID) {
				return errNeedsKey
			}
		}
		state.snapshot, err = r.readSnapshot(t, earlier.snapshot, state.generation != earlier.generation)
		return err
	})
	if err == nil {
		r.loaded.Store(state)
	}
	return state, err
}
