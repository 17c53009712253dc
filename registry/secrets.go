package registry

import (
	"encoding/hex"
	"errors"
	"sync"
)

// keysKey is the record that lists the registry's keys, oldest first. There are several only after one was lost;
// what it encrypted opens again if it comes back.
const keysKey = "keys"

// errNeedsKey ends a transaction so that a key can be fetched or made, which must not happen under the file's lock.
var errNeedsKey = errors.New("the registry's encryption key has just changed; try again")

func keyRefsOf(t *tx) []keyRef { return decode[[]keyRef](t, t.get(bucketMeta, keysKey)) }

func (r *Registry) keyRefs() (refs []keyRef, err error) {
	err = r.view(func(t *tx) error {
		refs = keyRefsOf(t)
		return nil
	})
	return refs, err
}

// unseal gives ErrKeyUnavailable, errKeyLost or errNeedsKey where it has no key.
func (r *Registry) unseal(place string, s sealed) ([]byte, error) {
	key, err := r.keys.get(s.Key)
	if err != nil {
		return nil, err
	}
	plain, err := key.cipher.Open(nil, nil, s.Data, []byte(place))
	if err != nil {
		return nil, damaged("a record cannot be decrypted")
	}
	return plain, nil
}

// seal encrypts under the newest key. It is for transactions of updateSecrets.
func (r *Registry) seal(t *tx, place string, plain []byte) (sealed, error) {
	refs := keyRefsOf(t)
	if len(refs) == 0 {
		return sealed{}, errNeedsKey
	}
	newest := refs[len(refs)-1]
	key, err := r.keys.get(newest.ID)
	if errors.Is(err, errKeyLost) {
		return sealed{}, errNeedsKey
	} else if err != nil {
		return sealed{}, err
	}
	// If the file went while this process held the key, what is sealed now would be lost at its exit.
	return key.seal(place, plain), r.keys.keepFile(newest, key)
}

// updateSecrets is update for a write that seals or unseals, and may run more than once. A key is made only when
// write has got as far as needing one.
func (r *Registry) updateSecrets(write func(*tx) error) error {
	if !exists(r.path) {
		// A write that would be refused creates nothing.
		if err := write(nil); !errors.Is(err, errNeedsKey) {
			return err
		}
	}
	refs, err := r.keyRefs()
	if err != nil {
		return err
	}
	r.keys.fetch(refs, true)
	if err := r.update(write); !errors.Is(err, errNeedsKey) {
		return err
	}
	if err := r.alone(r.ensureKey); err != nil {
		return err
	}
	return r.update(write)
}

func (r *Registry) ensureKey() error {
	refs, err := r.keyRefs()
	if err != nil {
		return err
	}
	r.keys.fetch(refs, false)
	var lost *keyRef
	if len(refs) > 0 {
		lost = &refs[len(refs)-1]
		if _, err := r.keys.get(lost.ID); !errors.Is(err, errKeyLost) {
			return err
		}
	}
	ref, err := r.keys.create(lost)
	if err != nil {
		return r.explain(err)
	}
	return r.amend(func(t *tx) error {
		t.put(bucketMeta, keysKey, encode(append(keyRefsOf(t), ref)))
		return nil
	})
}

var processKey = sync.OnceValue(randomKey)

// Hash returns a keyed hash of parts, such as those of a launch, from which no secret among them can be guessed.
// It is the same in every process that has the registry's key. While there is no key, or it is out of reach, the
// hash holds only for this process; so it suits caches, and no grant or pin should depend on it.
func (r *Registry) Hash(parts ...string) string {
	key := processKey()
	if state, err := r.current(); err == nil && len(state.refs) > 0 {
		if newest, err := r.keys.get(state.refs[len(state.refs)-1].ID); err == nil {
			key = newest
		}
	}
	return hex.EncodeToString(mac(key.hashing, parts...)[:16])
}
