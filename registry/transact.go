package registry

import (
	"errors"
	"io/fs"
	"slices"
	"time"
)

func (r *Registry) deadline() time.Time {
	if r.stuck.Load() {
		return time.Now().Add(r.lockWait / 20)
	}
	return time.Now().Add(r.lockWait)
}

func (r *Registry) finish(err error) error {
	r.stuck.Store(errors.Is(err, errLocked))
	return r.explain(err)
}

// view runs read in a transaction. Where there is no registry, read gets a nil tx.
func (r *Registry) view(read func(*tx) error) error {
	deadline := r.deadline()
	r.turns.RLock()
	defer r.turns.RUnlock()
	return r.finish(r.viewUntil(deadline, read))
}

func (r *Registry) viewUntil(deadline time.Time, read func(*tx) error) error {
	err := withFile(r.path, false, deadline, func(f *boltFile) error {
		if known := r.verified.Load(); known == nil || !known.sameFile(markOf(r.path)) {
			if err := r.verify(f); err != nil {
				return err
			}
		}
		return f.view(read)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return read(nil)
	}
	return err
}

func (r *Registry) verify(f *boltFile) error {
	mark := markOf(r.path)
	if err := f.verify(); err != nil {
		return err
	}
	r.verified.Store(&mark)
	return nil
}

// update runs write in a transaction, after creating the registry if there is none.
func (r *Registry) update(write func(*tx) error) error {
	if !exists(r.path) {
		if err := r.alone(r.create); err != nil {
			return err
		}
	}
	deadline := r.deadline()
	r.turns.Lock()
	defer r.turns.Unlock()
	// A write could bury what can still be saved from a damaged file, so any change by others is checked first.
	if known := r.verified.Load(); known == nil || !known.equal(markOf(r.path)) {
		if err := withFile(r.path, false, deadline, r.verify); err != nil {
			return r.finish(err)
		}
	}
	return r.finish(withFile(r.path, true, deadline, func(f *boltFile) error { return r.commit(f, write) }))
}

// amend is update for a write that only takes away, and so has nothing to do where there is no registry.
func (r *Registry) amend(write func(*tx) error) error {
	if !exists(r.path) {
		return nil
	}
	return r.update(write)
}

func (r *Registry) commit(f *boltFile, write func(*tx) error) error {
	var before fingerprints
	var durable []change
	err := f.update(func(t *tx) error {
		before = fingerprintsOf(t)
		if err := write(t); err != nil || t.err != nil {
			return err
		}
		durable = slices.DeleteFunc(slices.Clone(t.changes), func(c change) bool {
			return !slices.Contains(durableBuckets[:], c.bucket)
		})
		if slices.ContainsFunc(durable, func(c change) bool { return c.bucket != bucketPins }) {
			return advanceStamp(r.stampPath)
		}
		return nil
	})
	if err != nil {
		return err
	}
	mark := markOf(r.path)
	r.verified.Store(&mark)
	// Also with nothing to repeat: an earlier process may have ended between the two commits.
	if len(durable) > 0 || r.copyVerified == nil {
		r.updateCopy(f, before, durable)
	}
	return nil
}

func (r *Registry) create() error {
	if exists(r.path) {
		return nil
	}
	// The copy of a registry that was deleted, perhaps by accident, must not be overwritten by the new one's.
	if exists(r.copyPath) {
		if _, err := setAside(r.copyPath, r.path+".deleted"); err != nil {
			return r.explain(err)
		}
	}
	return r.explain(build(r.path, nil))
}
