package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// populated returns a store of several pages, with its bytes and header.
func populated(t *testing.T) (*Store, []byte, header) {
	s := New(t.TempDir())
	check(t, s.Update(func(t *Tx) error {
		for i := range 100 {
			t.Put(Instances, fmt.Sprint(i), make([]byte, 200))
		}
		return nil
	}))
	data, err := os.ReadFile(s.Path)
	check(t, err)
	h, err := readHeader(bytes.NewReader(data))
	check(t, err)
	return s, data, h
}

func TestDamagedFreeListLeavesTheFileUnlockedAndUnmapped(t *testing.T) {
	for name, damage := range map[string]func(page []byte){
		"another kind of page": func(page []byte) { page[8] = leafPage },
		"a huge count": func(page []byte) {
			binary.NativeEndian.PutUint16(page[10:], 0xffff)
			binary.NativeEndian.PutUint64(page[pageHeadSize:], 1<<40)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, data, h := populated(t)
			damage(data[h.freelist*h.pageSize:])
			check(t, os.WriteFile(s.Path, data, 0o600))
			for range 2 {
				if err := withFile(s.Path, true, time.Now(), func(*boltFile) error { return nil }); !errors.Is(err, ErrDamaged) {
					t.Fatalf("got %v", err)
				}
			}
			// Linux lists what is mapped, and Windows refuses to delete it.
			if mapped, _ := os.ReadFile("/proc/self/maps"); bytes.Contains(mapped, []byte(s.Path)) {
				t.Error("the file is still mapped")
			}
			check(t, os.Remove(s.Path))
		})
	}
}

// failingReader fails every read after the first few.
type failingReader struct {
	io.ReaderAt
	left int
}

func (r *failingReader) ReadAt(p []byte, offset int64) (int, error) {
	if r.left--; r.left < 0 {
		return 0, syscall.EIO
	}
	return r.ReaderAt.ReadAt(p, offset)
}

// Damage would make doctor replace the file, and the host keep using its last snapshot.
func TestFailedReadIsNotDamage(t *testing.T) {
	_, data, _ := populated(t)
	for reads := 0; ; reads++ {
		file := &failingReader{bytes.NewReader(data), reads}
		h, err := readHeader(file)
		if err == nil {
			err = checkPages(file, h)
		}
		if err == nil && file.left >= 0 {
			return
		}
		if !errors.Is(err, syscall.EIO) || errors.Is(err, ErrDamaged) {
			t.Fatalf("read %d failed, and the result is: %v", reads, err)
		}
	}
}

func TestTryViewDoesNotWaitForAWrite(t *testing.T) {
	s, _, _ := populated(t)
	check(t, s.Update(func(*Tx) error {
		for _, reader := range []*Store{s, {Path: s.Path}} {
			if err := reader.TryView(func(*Tx) error { return nil }); !errors.Is(err, ErrLocked) {
				t.Errorf("got %v", err)
			}
		}
		return nil
	}))
}
