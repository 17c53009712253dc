// Command archive packs the binaries that `make dist` has built, and writes their checksums. It is written in Go so that
// a release needs no zip or sha256sum program.
//
//	go run ./scripts/archive VERSION OS/ARCH...
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: archive VERSION OS/ARCH...")
	}
	var checksums bytes.Buffer
	for _, platform := range os.Args[2:] {
		name, data, err := pack(os.Args[1], strings.ReplaceAll(platform, "/", "-"))
		if err == nil {
			err = os.WriteFile(filepath.Join("dist", name), data, 0o644)
		}
		if err != nil {
			log.Fatalf("%s: %v", platform, err)
		}
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(data), name)
	}
	if err := os.WriteFile(filepath.Join("dist", "SHA256SUMS"), checksums.Bytes(), 0o644); err != nil {
		log.Fatal(err)
	}
	fmt.Print(checksums.String())
}

// pack returns the name and the content of one platform's archive.
func pack(version, platform string) (string, []byte, error) {
	folder := "mcp-companion-" + version + "-" + platform
	files := filepath.Join("dist", "bin", platform)
	for _, document := range []string{"README.md", "LICENSE"} {
		text, err := os.ReadFile(document)
		if err == nil {
			err = os.WriteFile(filepath.Join(files, document), text, 0o644)
		}
		if err != nil {
			return "", nil, err
		}
	}
	var archive bytes.Buffer
	if strings.HasPrefix(platform, "windows") {
		packer := zip.NewWriter(&archive)
		err := errors.Join(packer.AddFS(os.DirFS(files)), packer.Close())
		return folder + ".zip", archive.Bytes(), err
	}
	err := writeTar(&archive, files)
	return folder + ".tar.gz", archive.Bytes(), err
}

func writeTar(out io.Writer, files string) error {
	compressor := gzip.NewWriter(out)
	packer := tar.NewWriter(compressor)
	return errors.Join(packer.AddFS(os.DirFS(files)), packer.Close(), compressor.Close())
}
