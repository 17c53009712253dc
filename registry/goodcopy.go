package registry

import (
	"errors"
	"time"
)

// fingerprints identifies the durable content of a file.
type fingerprints [len(durableBuckets)]uint64

func fingerprintsOf(t *tx) (all fingerprints) {
	for i, b := range durableBuckets {
		all[i] = t.fingerprint(b)
	}
	return all
}

var errCopyBehind = errors.New("the copy has other content")

// updateCopy repeats a commit in the last good copy, while the registry is still locked. That costs the same for a
// registry of any size; only a copy that is missing, damaged or behind is built anew. The commit stands whatever
// happens here: the next one, or Check, makes up for a failure.
func (r *Registry) updateCopy(main *boltFile, before fingerprints, changes []change) {
	if r.repeatInCopy(before, changes) == nil || main.view(func(t *tx) error { return build(r.copyPath, t) }) == nil {
		r.copyVerified = new(markOf(r.copyPath))
	}
}

func (r *Registry) repeatInCopy(before fingerprints, changes []change) error {
	if known := r.copyVerified; known == nil || !known.equal(markOf(r.copyPath)) {
		if err := withFile(r.copyPath, false, time.Now(), (*boltFile).verify); err != nil {
			return err
		}
	}
	return withFile(r.copyPath, true, time.Now(), func(f *boltFile) error {
		return f.update(func(t *tx) error {
			if fingerprintsOf(t) != before {
				return errCopyBehind
			}
			for _, c := range changes {
				t.put(c.bucket, c.key, c.value)
			}
			return nil
		})
	})
}

func (r *Registry) readCopy(read func(*tx) error) error {
	return withFile(r.copyPath, false, r.deadline(), func(f *boltFile) error {
		if err := f.verify(); err != nil {
			return err
		}
		return f.view(read)
	})
}
