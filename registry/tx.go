package registry

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	"go.etcd.io/bbolt"
)

type bucket string

const (
	bucketMeta      bucket = "meta"
	bucketInstances bucket = "instances"
	bucketTrust     bucket = "trust"
	bucketGrants    bucket = "grants"
	bucketPins      bucket = "pins"
	bucketTokens    bucket = "tokens"
	bucketDiscovery bucket = "discovery"
	bucketTools     bucket = "tools"
)

var (
	// durableBuckets hold what a server cannot tell us again. Only they go to the last good copy.
	durableBuckets = [...]bucket{bucketMeta, bucketInstances, bucketTrust, bucketGrants, bucketPins, bucketTokens}
	allBuckets     = append(durableBuckets[:], bucketDiscovery, bucketTools)
)

// Every later format must keep this record as it is, so that this version can tell that it must keep away.
const formatKey, format = "format", "1"

const checksumSize = 8

// tx is a transaction over checksummed records. The first fault sticks and fails the transaction, so its users need
// not check each step. A nil tx reads as an empty registry. Values are valid until the transaction ends.
//
// A bucket's sequence number is the sum of its records' checksums. That shows a lost record, and makes one number a
// fingerprint of the bucket's content.
type tx struct {
	bolt    *bbolt.Tx
	changes []change
	err     error
}

// change is a put or, with a nil value, a removal.
type change struct {
	bucket bucket
	key    string
	value  []byte
}

// join makes a key of parts. With an empty last part it is the prefix of all keys that start with the others.
func join(parts ...string) string { return strings.Join(parts, "\x00") }

func checksum(b bucket, key string, value []byte) uint64 {
	hash := sha256.New()
	hash.Write([]byte(join(string(b), key, "")))
	hash.Write(value)
	return binary.BigEndian.Uint64(hash.Sum(nil))
}

// shortHash stands in a key for text of any length.
func shortHash(parts ...string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func (t *tx) run(work func(*tx) error) error {
	switch found := string(t.get(bucketMeta, formatKey)); {
	case t.err != nil:
		return t.err
	case found == "":
		return damaged("it has no format version")
	case found != format:
		return fmt.Errorf("%w (%s, where this version reads %s)", errNewerFormat, found, format)
	}
	err := work(t)
	return cmp.Or(t.err, err)
}

func (t *tx) fail(err error) { t.err = cmp.Or(t.err, err) }

func (t *tx) failure() error {
	if t == nil {
		return nil
	}
	return t.err
}

// open returns a bucket, or nil when there is nothing to read.
func (t *tx) open(b bucket) *bbolt.Bucket {
	if t == nil || t.err != nil {
		return nil
	}
	records := t.bolt.Bucket([]byte(b))
	if records == nil {
		t.fail(damaged("its %s are missing", b))
	}
	return records
}

func (t *tx) fingerprint(b bucket) uint64 {
	if records := t.open(b); records != nil {
		return records.Sequence()
	}
	return 0
}

func (t *tx) unwrap(b bucket, key string, stored []byte) []byte {
	if len(stored) < checksumSize || binary.BigEndian.Uint64(stored) != checksum(b, key, stored[checksumSize:]) {
		t.fail(damaged("a record of its %s fails its checksum", b))
		return nil
	}
	return stored[checksumSize:]
}

func (t *tx) get(b bucket, key string) []byte {
	if records := t.open(b); records != nil {
		if stored := records.Get([]byte(key)); stored != nil {
			return t.unwrap(b, key, stored)
		}
	}
	return nil
}

// scan yields, in order, the records whose keys start with prefix. The bucket must not change meanwhile.
func (t *tx) scan(b bucket, prefix string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		records := t.open(b)
		if records == nil {
			return
		}
		cursor, sum := records.Cursor(), uint64(0)
		for key, stored := cursor.Seek([]byte(prefix)); key != nil && bytes.HasPrefix(key, []byte(prefix)); key, stored = cursor.Next() {
			if value := t.unwrap(b, string(key), stored); value == nil || !yield(string(key), value) {
				return
			}
			sum += binary.BigEndian.Uint64(stored)
		}
		if prefix == "" && sum != records.Sequence() {
			t.fail(damaged("some of its %s are missing", b))
		}
	}
}

func (t *tx) verify(b bucket) {
	for range t.scan(b, "") {
		continue
	}
}

// put stores value, or removes the record when value is nil. It reports whether that changed anything.
func (t *tx) put(b bucket, key string, value []byte) bool {
	old := t.get(b, key)
	records := t.open(b)
	if records == nil || (old == nil) == (value == nil) && bytes.Equal(old, value) {
		return false
	}
	sum := records.Sequence()
	if old != nil {
		sum -= checksum(b, key, old)
	}
	if value == nil {
		t.fail(records.Delete([]byte(key)))
	} else {
		added := checksum(b, key, value)
		sum += added
		t.fail(records.Put([]byte(key), append(binary.BigEndian.AppendUint64(nil, added), value...)))
	}
	t.fail(records.SetSequence(sum))
	t.changes = append(t.changes, change{b, key, value})
	return true
}

func (t *tx) remove(b bucket, key string) bool { return t.put(b, key, nil) }

func (t *tx) removeAll(b bucket, prefix string) bool {
	var keys []string
	for key := range t.scan(b, prefix) {
		keys = append(keys, key)
	}
	for _, key := range keys {
		t.remove(b, key)
	}
	return len(keys) > 0
}

// decode reads a record that is JSON. A nil value gives the zero T.
func decode[T any](t *tx, value []byte) T {
	var decoded T
	if value != nil && json.Unmarshal(value, &decoded) != nil {
		t.fail(damaged("a record cannot be decoded"))
	}
	return decoded
}

// encode is for this package's own records, all of which can be marshalled.
func encode[T any](record T) []byte {
	data, _ := json.Marshal(record)
	return data
}
