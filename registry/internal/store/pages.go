package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/fnv"
	"io"
)

// This file reads bbolt's page layout. bbolt's own check follows damaged offsets in a goroutine where a fault ends the
// process, and bbolt answers a damaged meta page by silently going back one commit.

const (
	pageHeadSize, elementSize, metaSize = 16, 16, 64
	branchPage, leafPage, freelistPage  = 0x01, 0x02, 0x10
)

func u16(b []byte) uint64 { return uint64(binary.NativeEndian.Uint16(b)) }
func u32(b []byte) uint64 { return uint64(binary.NativeEndian.Uint32(b)) }
func u64(b []byte) uint64 { return binary.NativeEndian.Uint64(b) }

// header is what the newer of a file's two meta pages says.
type header struct{ pageSize, root, freelist, pages, commit uint64 }

// readHeader checks both meta pages, and that the file is as long as they say.
func readHeader(file io.ReaderAt) (header, error) {
	var newest header
	for page := range uint64(2) {
		var meta [metaSize]byte
		if _, err := file.ReadAt(meta[:], int64(page*newest.pageSize+pageHeadSize)); err != nil {
			return header{}, readError(err)
		}
		sum := fnv.New64a()
		sum.Write(meta[:56])
		h := header{u32(meta[8:]), u64(meta[16:]), u64(meta[32:]), u64(meta[40:]), u64(meta[48:])}
		if sum.Sum64() != u64(meta[56:]) || h.pageSize < 1<<10 || h.pageSize > 1<<24 || h.pages > 1<<32 {
			return header{}, Damaged("its header is not valid")
		}
		if h.commit >= newest.commit {
			newest = h
		}
	}
	if _, err := file.ReadAt(make([]byte, 1), int64(newest.pages*newest.pageSize)-1); err != nil {
		return header{}, readError(err)
	}
	return newest, nil
}

// readError tells a truncated file from a read that failed, which says nothing about the file.
func readError(err error) error {
	if errors.Is(err, io.EOF) {
		return Damaged("it is truncated")
	}
	return err
}

type pageCheck struct {
	file io.ReaderAt
	header
	claimed []bool
	// err is set if a page could not be read.
	err error
}

// checkPages checks that no page has two uses, that every offset stays inside its page, and that keys are in order.
func checkPages(file io.ReaderAt, h header) error {
	c := newPageCheck(file, h)
	return c.result(c.freePages() && c.tree(h.root, nil, nil))
}

// checkFreeList is the part of checkPages that covers the list of free pages.
func checkFreeList(file io.ReaderAt, h header) error {
	c := newPageCheck(file, h)
	return c.result(c.freePages())
}

func newPageCheck(file io.ReaderAt, h header) *pageCheck {
	return &pageCheck{file: file, header: h, claimed: make([]bool, h.pages)}
}

func (c *pageCheck) result(consistent bool) error {
	if consistent {
		return nil
	}
	return cmp.Or(c.err, Damaged("its pages are inconsistent"))
}

func (c *pageCheck) claim(id uint64) bool {
	if id < 2 || id >= c.pages || c.claimed[id] {
		return false
	}
	c.claimed[id] = true
	return true
}

// read claims a page with those that continue it, and returns them or nil.
func (c *pageCheck) read(id uint64) []byte {
	load := func(pages uint64) []byte {
		data := make([]byte, pages*c.pageSize)
		if _, err := c.file.ReadAt(data, int64(id*c.pageSize)); err != nil {
			c.err = readError(err)
			return nil
		}
		if u64(data) != id {
			return nil
		}
		return data
	}
	if !c.claim(id) {
		return nil
	}
	page := load(1)
	if page == nil {
		return nil
	}
	overflow := u32(page[12:])
	for next := range overflow {
		if !c.claim(id + 1 + next) {
			return nil
		}
	}
	if overflow > 0 {
		return load(1 + overflow)
	}
	return page
}

func (c *pageCheck) freePages() bool {
	page := c.read(c.freelist)
	if page == nil || u16(page[8:]) != freelistPage {
		return false
	}
	count, ids := u16(page[10:]), page[pageHeadSize:]
	if count == 0xffff {
		count, ids = u64(ids), ids[8:]
	}
	for i := range count {
		if 8*i >= uint64(len(ids)) || !c.claim(u64(ids[8*i:])) {
			return false
		}
	}
	return true
}

// tree checks the pages from id down, whose keys lie from low up to high. A nil bound is open.
func (c *pageCheck) tree(id uint64, low, high []byte) bool { return c.node(c.read(id), low, high) }

func (c *pageCheck) node(page, low, high []byte) bool {
	size := uint64(len(page))
	if size < pageHeadSize {
		return false
	}
	kind, count := u16(page[8:]), u16(page[10:])
	if kind != leafPage && (kind != branchPage || count == 0) || pageHeadSize+count*elementSize > size {
		return false
	}
	// From the last element back, so that each key is the upper bound of the one before.
	for at := count * elementSize; at >= pageHeadSize; at -= elementSize {
		element := page[at:]
		start, keySize, valueSize := at+u32(element), u32(element[4:]), uint64(0)
		if kind == leafPage {
			start, keySize, valueSize = at+u32(element[4:]), u32(element[8:]), u32(element[12:])
		}
		if keySize == 0 || start+keySize+valueSize > size {
			return false
		}
		key, value := page[start:][:keySize], page[start+keySize:][:valueSize]
		if bytes.Compare(key, low) < 0 || high != nil && bytes.Compare(key, high) >= 0 ||
			kind == branchPage && !c.tree(u64(element[8:]), key, high) ||
			kind == leafPage && u32(element) != 0 && !c.bucket(value) {
			return false
		}
		high = key
	}
	return true
}

// bucket checks a bucket, which names its root page or, when it is small, holds that page itself.
func (c *pageCheck) bucket(value []byte) bool {
	const bucketHeadSize = 16
	if len(value) < bucketHeadSize {
		return false
	}
	if root := u64(value); root != 0 {
		return c.tree(root, nil, nil)
	}
	return c.node(value[bucketHeadSize:], nil, nil)
}
