package sandbox

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/sys/realpath"
)

// secretPaths returns what would let a server read the user's secrets, approve its own calls, or have another process
// act for it.
func (c *Config) secretPaths() []string {
	uid := os.Getuid()
	paths := []string{
		c.CompanionHome, filepath.Join(c.Env.Home(), ".mcp-companion"),
		c.Env.Get("XDG_RUNTIME_DIR"), fmt.Sprint("/run/user/", uid), c.Env.Get("SSH_AUTH_SOCK"),
		"/run/dbus", "/run/docker.sock", "/run/WSL", "/tmp/.X11-unix", fmt.Sprint("/tmp/tmux-", uid),
		strings.TrimPrefix(c.Env.Get("DOCKER_HOST"), "unix://"),
		filepath.Join(c.Env.Home(), ".docker/desktop"), filepath.Join(c.Env.Home(), ".docker/run"),
	}
	for field := range strings.FieldsFuncSeq(c.Env.Get("DBUS_SESSION_BUS_ADDRESS"), func(r rune) bool { return strings.ContainsRune(";:,", r) }) {
		if escaped, isPath := strings.CutPrefix(field, "path="); isPath {
			path, _ := url.PathUnescape(escaped)
			paths = append(paths, path)
		}
	}
	return paths
}

func (l *layout) isSecret(path string) bool {
	return !realpath.Contains(l.emptyProject, path) && slices.ContainsFunc(l.secret, func(secret string) bool { return realpath.Contains(secret, path) })
}

func (l *layout) hideSecrets() {
	for _, path := range l.secret {
		if l.shows(path, read) {
			l.restrict(path, hidden)
		}
	}
}

// protect makes the protected paths read-only again, but for what "write" names in them.
func (l *layout) protect(c *Config, requested []grant) {
	self, _ := os.Executable()
	protected := append(slices.Clone(c.Protected), self)
	if l.project != "" {
		protected = append(protected, repositoryOf(l.project))
	}
	var named []string
	for _, g := range requested {
		if g.access != write {
			continue
		}
		protected = append(protected, filepath.Join(g.real, ".git"))
		// Otherwise a server could put a link to ".git" in place of its output folder.
		if l.untrustedLink(g.links) == nil {
			named = append(named, g.real)
		}
	}
	for _, path := range withLinks(protected) {
		if !l.shows(path, write) || slices.Contains(named, path) {
			continue
		}
		l.restrict(path, read)
		for _, inside := range named {
			if realpath.Contains(path, inside) {
				l.Entries[inside] = entry{Access: write, listed: true}
			}
		}
	}
}

// withLinks returns the real paths and the links that lead to them, each folder before what it holds.
func withLinks(paths []string) (all []string) {
	for _, path := range paths {
		if real, links, err := resolve(path); err == nil && filepath.IsAbs(path) {
			all = append(all, real)
			for _, link := range links {
				all = append(all, link.Path)
			}
		}
	}
	slices.Sort(all)
	return all
}

func (l *layout) restrict(path string, access access) {
	// A folder with an entry cannot be renamed, which would take path out from under its own.
	if folder, e := l.at(path); e.Access == write {
		for dir := filepath.Dir(path); dir != folder && realpath.Contains(folder, dir); dir = filepath.Dir(dir) {
			l.Entries[dir] = entry{Access: write}
		}
	}
	l.Entries[path] = entry{Access: access}
}
