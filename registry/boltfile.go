package registry

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// boltFile is a bbolt file that is open, and locked, for one transaction.
type boltFile struct {
	db     *bbolt.DB
	file   *os.File
	header header
}

// withFile opens the file at path, which must exist, and runs use. It waits for the lock until deadline.
//
// bbolt trusts its file: damage makes it panic or fault. Both come back from here as ErrDamaged.
func withFile(path string, writable bool, deadline time.Time, use func(*boltFile) error) (err error) {
	var f boltFile
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = damaged("a page cannot be read")
		}
		if f.db != nil {
			_ = f.db.Close()
		} else if f.file != nil {
			abandon(f.file)
		}
	}()
	if err := f.open(path, writable, deadline); err != nil {
		return err
	}
	if f.header, err = readHeader(f.file); err != nil {
		return err
	}
	return use(&f)
}

func (f *boltFile) open(path string, writable bool, deadline time.Time) (err error) {
	// bbolt would poll its lock only every 50 ms, so it gets one try at a time.
	options := &bbolt.Options{ReadOnly: !writable, Timeout: time.Nanosecond, NoStatistics: true, OpenFile: f.openExisting}
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 4*time.Millisecond) {
		if f.db, err = bbolt.Open(path, 0o600, options); err == nil {
			return nil
		}
		f.file = nil
		_, ofSystem := errors.AsType[*fs.PathError](err)
		switch {
		case !errors.Is(err, bolterrors.ErrTimeout):
			if ofSystem || errors.Is(err, ErrDamaged) {
				return err
			}
			return diagnose(path, err)
		case time.Now().After(deadline):
			return errLocked
		}
		time.Sleep(pause/2 + rand.N(pause))
	}
}

// openExisting keeps bbolt from making a new database of a file that is missing or was emptied.
func (f *boltFile) openExisting(path string, flag int, mode os.FileMode) (*os.File, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, &fs.PathError{Op: "open", Path: path, Err: errors.New("not a regular file")}
	case info.Size() == 0:
		return nil, damaged("it is empty")
	}
	f.file, err = os.OpenFile(path, flag&^os.O_CREATE, mode)
	return f.file, err
}

// diagnose tells a damaged file from a system that would not lock or map a sound one.
func diagnose(path string, openErr error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := readHeader(file); err != nil {
		return err
	}
	return openErr
}

// verify checks every page and every record.
func (f *boltFile) verify() error {
	if err := checkPages(f.file, f.header); err != nil {
		return err
	}
	return f.view(func(t *tx) error {
		for _, b := range allBuckets {
			t.verify(b)
		}
		return nil
	})
}

func (f *boltFile) view(read func(*tx) error) error {
	return f.db.View(func(bolt *bbolt.Tx) error { return (&tx{bolt: bolt}).run(read) })
}

var errNoChange = errors.New("nothing to commit")

// update commits what write changed, if anything.
func (f *boltFile) update(write func(*tx) error) error {
	err := f.db.Update(func(bolt *bbolt.Tx) error {
		t := &tx{bolt: bolt}
		if err := t.run(write); err != nil || len(t.changes) > 0 {
			return err
		}
		return errNoChange
	})
	if errors.Is(err, errNoChange) {
		return nil
	}
	return err
}

// build puts a new file at path, whole or not at all. It holds the durable records of source, which may be nil.
// The caller keeps other builders of that path away.
func build(path string, source *tx) error {
	draft := path + ".new"
	_ = os.Remove(draft)
	defer os.Remove(draft)
	db, err := bbolt.Open(draft, 0o600, &bbolt.Options{Timeout: time.Second, NoStatistics: true})
	if err != nil {
		return err
	}
	defer db.Close()
	err = db.Update(func(bolt *bbolt.Tx) error {
		t := &tx{bolt: bolt}
		for _, b := range allBuckets {
			if _, err := bolt.CreateBucket([]byte(b)); err != nil {
				return err
			}
		}
		t.put(bucketMeta, formatKey, []byte(format))
		for _, b := range durableBuckets {
			for key, value := range source.scan(b, "") {
				t.put(b, key, value)
			}
		}
		return errors.Join(t.err, source.failure())
	})
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	syncFolderOf(path)
	return nil
}
