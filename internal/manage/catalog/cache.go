package catalog

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"

	"mcp-companion/internal/sys/atomicfile"
)

// Each file of the cache is whole and is replaced at once, so two processes need no lock: at worst one fetches again.
// They are gob, which copies an entry's JSON without scanning it.

const indexFile = "index.gob"

func versionFile(name, version string) string { return digest([]byte(name+"@"+version)) + ".gob" }

func (c Catalog) cachePath(file string) string {
	return filepath.Join(c.Home, "catalog", digest([]byte(c.URL)), file)
}

// readCache returns the zero T for a file that is missing or damaged, which is then fetched again.
func readCache[T any](c Catalog, file string) T {
	var value, zero T
	data, err := os.ReadFile(c.cachePath(file))
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&value) != nil {
		return zero
	}
	return value
}

func writeCache[T index | entry](c Catalog, file string, value *T) error {
	path := c.cachePath(file)
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(value)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		err = atomicfile.Write(path, data.Bytes(), 0o600)
	}
	if err != nil {
		return fmt.Errorf("the catalogue's cache cannot be written (%w); check the space and permissions there", err)
	}
	return nil
}
