package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/internal/sys/realpath"
)

var (
	scriptExtensions = []string{".js", ".mjs", ".cjs", ".ts", ".mts", ".py", ".rb", ".php", ".sh", ".jar", ".dll"}
	// versionFiles are where, in the home, version managers keep the user's choice of versions.
	versionFiles = []string{".tool-versions", ".asdfrc", ".config/mise/config.toml", ".python-version", ".node-version", ".ruby-version"}
)

// addRuntime lets the server read its program, its script, and what those were installed with.
func (l *layout) addRuntime(c *Config) {
	for _, program := range c.Programs {
		l.addProgram(program)
		switch {
		case filepath.Base(program) == "uvx":
			l.addProgram(filepath.Join(filepath.Dir(program), "uv"))
			fallthrough
		case filepath.Base(program) == "uv":
			l.addPythonsOfUV(c)
		case proc.IsShim(program):
			l.addVersionManager(c, filepath.Dir(filepath.Dir(program)))
		}
	}
	for _, name := range environ.Certificates {
		l.addTrusted(c.Env.Get(name))
	}
	// A repository can declare the entry, so what that names must be what it seems to be.
	for _, path := range c.Certificates {
		if holdsOnlyCertificates(path) {
			l.addTrusted(path)
		}
	}
	if c.Source != "" && exists(filepath.Join(c.Source, "pyproject.toml")) {
		l.addTrusted(c.Source)
		l.untrusted = append(l.untrusted, realPaths([]string{c.Source})...)
		l.addProgram(filepath.Join(c.Source, ".venv/bin/python"))
	}
}

func holdsOnlyCertificates(path string) bool {
	const maxSize = 4 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxSize {
		return false
	}
	text, _ := os.ReadFile(path)
	blocks := bytes.Count(text, []byte("-----BEGIN "))
	return blocks > 0 && blocks == bytes.Count(text, []byte("-----BEGIN CERTIFICATE-----"))
}

// addPythonsOfUV grants each by itself, so that uv can install another beside them in the private home.
func (l *layout) addPythonsOfUV(c *Config) {
	if c.FilesOnly {
		return // There they would be links, which uv neither uses nor can replace.
	}
	folder := filepath.Join(cmp.Or(c.Env.Get("XDG_DATA_HOME"), filepath.Join(l.Home, ".local/share")), "uv/python")
	pythons, _ := os.ReadDir(folder)
	for _, python := range pythons {
		if !strings.HasPrefix(python.Name(), ".") {
			l.addTrusted(filepath.Join(folder, python.Name()))
		}
	}
}

func isScript(path string) bool { return slices.Contains(scriptExtensions, filepath.Ext(path)) }

func (l *layout) addVersionManager(c *Config, root string) {
	l.addTrusted(root)
	for _, file := range versionFiles {
		l.addTrusted(filepath.Join(l.UserHome, file))
	}
	// A shim runs its manager, which has the folder's name.
	if manager, _, err := proc.Find(context.Background(), strings.TrimPrefix(filepath.Base(root), "."), c.Env.Only("PATH"), "/"); err == nil {
		l.addProgram(manager)
	}
}

// addTrusted grants a path if it exists, and is neither too broad nor behind a link that others can change.
func (l *layout) addTrusted(path string) {
	real, links, err := resolve(path)
	if err == nil && filepath.IsAbs(path) && l.untrustedLink(links) == nil && !l.isShared(real) && !l.isSecret(real) {
		l.add(grant{real: real, links: links, access: read}, true)
	}
}

func (l *layout) addProgram(path string) {
	real, links, err := resolve(path)
	if err != nil {
		return
	}
	info, err := os.Stat(real)
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	executable, trusted := info.Mode()&0o111 != 0, l.untrustedLink(links) == nil
	switch {
	case trusted && executable: // The companion's own copy lies in its home.
	case l.isSecret(real):
		return
	case trusted && isScript(real), executable && startsAsProgram(real):
	default:
		return
	}
	// A virtual environment's python is a link, and both ends have an installation around them.
	for _, link := range links {
		if prefix := installPrefix(link.Path); prefix != "" {
			l.addTrusted(prefix)
		}
	}
	if folder := l.installation(real, trusted); folder != "" {
		l.addTrusted(folder)
	}
	l.add(grant{real: real, links: links, access: read}, true)
}

// startsAsProgram tells a program from a file that only has its mode, as all have on a Windows drive.
func startsAsProgram(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, 4)
	_, _ = file.Read(start)
	return string(start) == "\x7fELF" || string(start[:2]) == "#!"
}

// installation returns the folder that a program was installed or built in, or "". A link that is not trusted may lead
// to a runtime, but not to another of the user's projects.
func (l *layout) installation(program string, trusted bool) string {
	if realpath.Contains(l.project, program) {
		return ""
	}
	if prefix := installPrefix(program); prefix != "" && !l.isShared(prefix) {
		return prefix
	}
	if !trusted {
		return ""
	}
	if before, _, found := strings.Cut(program, "/node_modules/"); found {
		return before + "/node_modules"
	}
	for dir := filepath.Dir(program); !l.isShared(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "package.json")) || exists(filepath.Join(dir, "pyproject.toml")) {
			return dir
		}
		if exists(filepath.Join(dir, ".git")) {
			break // A manifest further up is a stray one, in a folder of other projects.
		}
	}
	return ""
}

// installPrefix returns the folder above a program's "bin" if that looks like an installation, or else "".
func installPrefix(program string) string {
	bin := filepath.Dir(program)
	prefix := filepath.Dir(bin)
	isInstallation := exists(filepath.Join(prefix, "lib")) && !exists(filepath.Join(prefix, ".git")) || filepath.Base(prefix) == ".volta"
	if filepath.Base(bin) == "bin" && isInstallation {
		return prefix
	}
	return ""
}

// isShared reports whether a folder holds the data of many programs, as the Windows home does under WSL.
func (l *layout) isShared(folder string) bool {
	holdsOfHome := func(name string) bool { return realpath.Contains(folder, filepath.Join(l.UserHome, name)) }
	return slices.Contains([]string{"/tmp", "/var", "/var/tmp"}, folder) || realpath.Contains("/proc", folder) ||
		slices.ContainsFunc([]string{".local/share", ".config", ".cache"}, holdsOfHome) || exists(filepath.Join(folder, "AppData"))
}
