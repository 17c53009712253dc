// Package fileuri converts between paths and file: URIs, including paths that are not UTF-8.
package fileuri

import (
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
	"unicode/utf8"

	"go.lsp.dev/uri"
)

// Path returns the path that a file: URI names. It reports false for any other text but a path that begins with "/".
func Path(location string) (string, bool) {
	if rest, ok := strings.CutPrefix(location, "file://localhost/"); ok {
		location = "file:///" + rest
	}
	parsed, err := uri.Parse(location)
	if err != nil || !parsed.IsFile() || !hasPath(location) {
		return "", false
	}
	// Like VS Code, package uri leaves escapes that are not UTF-8 undecoded. On Unix they are bytes of the name.
	if exact, err := url.Parse(location); err == nil && !utf8.ValidString(exact.Path) && runtime.GOOS != "windows" {
		return filepath.Clean(exact.Path), true
	}
	// It also lowers a drive's letter, which a real path has in upper case.
	path := filepath.Clean(parsed.FsPath())
	if drive := filepath.VolumeName(path); len(drive) == len("c:") {
		path = strings.ToUpper(drive) + path[len(drive):]
	}
	return path, true
}

// hasPath is false for "", "src" and "file://", which package uri would complete to "/", "/src" and "/".
func hasPath(location string) bool {
	scheme, rest, _ := strings.Cut(location, ":")
	if !strings.EqualFold(scheme, "file") {
		return strings.HasPrefix(location, "/")
	}
	return strings.Contains(strings.TrimPrefix(rest, "//"), "/")
}

// Escape makes an absolute path safe for JSON, which would replace bytes that are not UTF-8. It returns such a path as a
// file: URI, and any other as it is.
func Escape(path string) string {
	if utf8.ValidString(path) || !filepath.IsAbs(path) {
		return path
	}
	return string(uri.File(path))
}

// Unescape reverses Escape.
func Unescape(text string) string {
	if strings.HasPrefix(text, "file:") {
		if path, ok := Path(text); ok {
			return path
		}
	}
	return text
}
