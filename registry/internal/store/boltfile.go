package store

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"mcp-companion/internal/sys/atomicfile"
)

// boltFile is a bbolt file that is open, and locked, for one transaction.
type boltFile struct {
	db     *bbolt.DB
	file   *os.File
	info   fs.FileInfo
	header header
}

// withFile opens the file at path, which must exist, and runs use. It waits for the lock until deadline.
//
// bbolt trusts its file: damage makes it panic or fault. Both come back from here as ErrDamaged.
func withFile(path string, writable bool, deadline time.Time, use func(*boltFile) error) (err error) {
	// To write, bbolt.Open reads the free list. A panic there would leave the file mapped for good, and Windows cannot
	// replace a mapped file. A damaged count could also have it ask for more memory than there is.
	if writable {
		if err := withFile(path, false, deadline, (*boltFile).checkFreeList); err != nil {
			return err
		}
	}
	var f boltFile
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = Damaged("a page cannot be read")
		}
		if f.db != nil {
			_ = f.db.Close()
		} else if f.file != nil {
			unlockAndClose(f.file)
		}
	}()
	if err := f.open(path, writable, deadline); err != nil {
		return err
	}
	if f.info, err = f.file.Stat(); err != nil {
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
		_, isIOError := errors.AsType[*fs.PathError](err)
		switch {
		case !errors.Is(err, bolterrors.ErrTimeout):
			if isIOError || errors.Is(err, ErrDamaged) {
				return err
			}
			return diagnose(path, err)
		case time.Now().After(deadline):
			return ErrLocked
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
		return nil, Damaged("it is empty")
	}
	f.file, err = os.OpenFile(path, flag&^os.O_CREATE, mode)
	return f.file, err
}

// diagnose tells a damaged file from a system that would not lock or map an intact one.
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

func (f *boltFile) checkFreeList() error { return checkFreeList(f.file, f.header) }

// verify checks every page and every record.
func (f *boltFile) verify() error {
	if err := checkPages(f.file, f.header); err != nil {
		return err
	}
	return f.view(func(t *Tx) error {
		for _, b := range allBuckets {
			t.verify(b)
		}
		return nil
	})
}

func (f *boltFile) view(read func(*Tx) error) error {
	return f.db.View(func(bolt *bbolt.Tx) error { return (&Tx{bolt: bolt}).run(read) })
}

var errNoChange = errors.New("nothing to commit")

// update commits what write changed, if anything.
func (f *boltFile) update(write func(*Tx) error) error {
	err := f.db.Update(func(bolt *bbolt.Tx) error {
		t := &Tx{bolt: bolt}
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

// build atomically creates a file at path with the durable records of source, which may be nil.
// The caller must exclude other builds of that path.
func build(path string, source *Tx) error {
	temp := path + ".new"
	_ = os.Remove(temp)
	defer os.Remove(temp)
	db, err := bbolt.Open(temp, 0o600, &bbolt.Options{Timeout: time.Second, NoStatistics: true})
	if err != nil {
		return err
	}
	defer db.Close()
	err = db.Update(func(bolt *bbolt.Tx) error {
		t := &Tx{bolt: bolt}
		for _, b := range allBuckets {
			if _, err := bolt.CreateBucket([]byte(b)); err != nil {
				return err
			}
		}
		t.SetFormat(BaseFormat)
		for _, b := range durableBuckets {
			for key, value := range source.Scan(b, "") {
				t.Put(b, key, value)
			}
		}
		return errors.Join(t.err, source.Err())
	})
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp, path); err != nil {
		return err
	}
	atomicfile.SyncParent(path)
	return nil
}
