package catalog

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"mcp-companion/internal/sys/atomicfile"
)

// Each file of the cache is whole and is replaced at once, so two processes need no lock: at worst one fetches again.
// They are gob, which copies an entry's JSON without scanning it. gob misses most damage, and can take a damaged count for
// the size of a map to allocate, so a checksum follows it.

const (
	indexFile = "index.gob"
	// checkedSuffix ends the name of a file with a checksum. One without is from an older build, and is read until replaced.
	checkedSuffix = ".crc"
)

func versionFile(name, version string) string { return digest([]byte(name+"@"+version)) + ".gob" }

func (c Catalog) cachePath(file string) string {
	return filepath.Join(c.Home, "catalog", digest([]byte(c.URL)), file)
}

// readCache returns the zero T for a file that is missing or damaged, which is then fetched again.
func readCache[T any](c Catalog, file string) T {
	var value, zero T
	data, err := readChecked(c.cachePath(file))
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&value) != nil {
		return zero
	}
	return value
}

func readChecked(path string) ([]byte, error) {
	data, err := os.ReadFile(path + checkedSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return os.ReadFile(path)
	}
	end := len(data) - crc32.Size
	if err != nil || end < 0 || !bytes.Equal(data[end:], checksum(data[:end])) {
		return nil, cmp.Or(err, errors.New("wrong checksum"))
	}
	return data[:end], nil
}

func writeCache[T index | entry](c Catalog, file string, value *T) error {
	path := c.cachePath(file)
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(value)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		err = atomicfile.Write(path+checkedSuffix, append(data.Bytes(), checksum(data.Bytes())...), 0o600)
	}
	if err != nil {
		return fmt.Errorf("the catalogue's cache cannot be written (%w); check the space and permissions there", err)
	}
	_ = os.Remove(path)
	return nil
}

func checksum(data []byte) []byte {
	return binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(data))
}
