package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/sys/realpath"
)

type access int

const (
	hidden access = iota
	read
	write
)

// entry gives the access to a path and to all below it that has no entry of its own.
type entry struct {
	Access access
	// Source is set for a private folder, which stands in for what is at that path.
	Source string
	// listed is set for what Describe shows.
	listed bool
}

// layout is the file system as a server sees it. Its paths lead through no link.
type layout struct {
	Entries map[string]entry
	Links   []link
	// Home and Temp are what HOME and TMPDIR name, and Dir is the working folder.
	Home, Temp, Dir string

	notes []string
	// User is the user's name, and UserHome the real home.
	User, UserHome string
	// project is the project's real root, or "" if that is not granted.
	project string
	// secret has what no grant reveals, but for emptyProject, which lies in one of them.
	secret       []string
	emptyProject string
	// missing has the writable folders that are made in the project at the start.
	missing []string
	// untrusted has the folders in which a repository, or the server itself, can put a link.
	untrusted []string
}

var systemFolders = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys", "/snap", "/nix/store", "/gnu/store",
	"/run/current-system", "/home/linuxbrew/.linuxbrew", "/var/lib/ca-certificates",
}

// grant is a path that exists, with its links resolved.
type grant struct {
	real   string
	links  []link
	access access
}

func (c *Config) layout() (*layout, error) {
	l := &layout{Entries: map[string]entry{}, Home: c.Env.Home(), User: c.Env.Get("USER"), secret: realPaths(c.secretPaths())}
	var err error
	if l.UserHome, l.Links, err = resolve(l.Home); err != nil || !filepath.IsAbs(l.Home) || l.UserHome == "/" {
		return nil, errors.New("a sandbox needs HOME to name the user's home folder; set it for the agent or editor")
	}
	if project, _, _ := resolve(c.Project); realpath.Contains(project, l.UserHome) {
		l.note("The project's root %s is or holds your home, so it is not granted.", c.Project)
	} else if project != "" {
		l.project, l.untrusted = project, append(l.untrusted, project)
	}
	if c.EmptyProject {
		l.emptyProject = l.project
	}
	requested, err := l.resolveRequested(c)
	if err != nil {
		return nil, err
	}
	for _, g := range requested {
		if g.access == write {
			l.untrusted = append(l.untrusted, g.real)
		}
	}

	for _, folder := range systemFolders {
		if real, links, err := resolve(folder); err == nil {
			l.add(grant{real: real, links: links, access: read}, false)
		}
	}
	l.addPrivate(c, requested)
	if err := l.addRequested(requested); err != nil {
		return nil, err
	}
	if err := l.addFolders(c); err != nil {
		return nil, err
	}
	l.addRuntime(c)
	l.protect(c, requested)
	l.hideSecrets()
	return l, nil
}

func (l *layout) note(format string, path string) {
	l.notes = append(l.notes, fmt.Sprintf(format, path))
}

func realPaths(paths []string) (real []string) {
	for _, path := range paths {
		if resolved, _, err := resolve(path); err == nil && filepath.IsAbs(path) {
			real = append(real, resolved)
		}
	}
	return real
}

func (l *layout) resolveRequested(c *Config) (requested []grant, err error) {
	for _, p := range c.Paths {
		path, g := p.Name, grant{access: read}
		if p.Writable {
			g.access = write
		}
		g.real, g.links, err = resolve(path)
		if p.Writable && errors.Is(err, fs.ErrNotExist) {
			if g.real = l.newFolder(c, path); g.real != "" {
				l.missing, err = append(l.missing, g.real), nil
			}
		}
		switch {
		case err != nil && g.access == read:
			l.note("%s cannot be found, so it is not granted.", path)
		case errors.Is(err, fs.ErrNotExist):
			// Otherwise what the server writes there would end in its private home, unnoticed.
			return nil, fmt.Errorf("its sandbox may write to %s, which does not exist; create it, or name the folder that will hold it", path)
		case err != nil:
			return nil, fmt.Errorf("its sandbox may write to %s, which cannot be used: %w", path, err)
		case l.isSecret(g.real) || realpath.Contains("/proc", g.real):
			l.note("%s is never granted, since it leads out of the sandbox.", path)
		case p.FromProject && realpath.Contains(g.real, l.UserHome):
			if p.Writable {
				return nil, fmt.Errorf("its sandbox may write to a path from the project's root, which here is %s and so is or holds your home; "+
					"use it in a project's folder", path)
			}
			l.note("%s is or holds your home, so a path from the project's root does not grant it.", path)
		case g.real == "/":
			requested = append(requested, topFolders(g.access)...)
		default:
			requested = append(requested, g)
		}
	}
	return requested, nil
}

// newFolder returns where a missing path can be made, or "". A clone has no output folder, since git keeps no empty one.
func (l *layout) newFolder(c *Config, path string) string {
	looksLikeFile := filepath.Ext(strings.TrimPrefix(filepath.Base(path), ".")) != ""
	if l.project == "" || l.isSecret(l.project) || !realpath.Contains(c.Project, path) || looksLikeFile {
		return ""
	}
	folder := filepath.Join(l.project, strings.TrimPrefix(path, c.Project))
	parent := folder
	for !exists(parent) {
		parent = filepath.Dir(parent)
	}
	if real, _, _ := resolve(parent); real != parent {
		return ""
	}
	return folder
}

// topFolders stands for a grant of "/", less what a sandbox has of its own.
func topFolders(access access) (grants []grant) {
	children, _ := os.ReadDir("/")
	for _, child := range children {
		if child.IsDir() && !slices.Contains([]string{"proc", "dev", "run", "tmp"}, child.Name()) {
			grants = append(grants, grant{real: "/" + child.Name(), access: access})
		}
	}
	return grants
}

// addPrivate gives the server its own home and temporary folder.
func (l *layout) addPrivate(c *Config, requested []grant) {
	isRequested := func(path string) bool {
		return slices.ContainsFunc(requested, func(g grant) bool { return realpath.Contains(g.real, path) })
	}
	private := filepath.Clean(c.Private)
	// It may not exist yet, and its parent neither.
	if real, _, err := resolve(c.CompanionHome); err == nil {
		relative, _ := filepath.Rel(c.CompanionHome, private)
		private = filepath.Join(real, relative)
	}
	home, temp := filepath.Join(private, "home"), filepath.Join(private, "tmp")
	switch {
	case c.FilesOnly:
		l.Temp = temp
	case isRequested("/tmp"):
		l.Temp = "/var/tmp"
	default:
		l.Temp = "/tmp"
	}
	l.Entries[l.Temp] = entry{Access: write, Source: temp}
	switch {
	case isRequested(l.UserHome):
		l.note("It has your real home %s, with any keys in it, in place of its own.", l.Home)
	case c.FilesOnly:
		l.Home, l.Entries[l.UserHome], l.Entries[home] = home, entry{Access: hidden}, entry{Access: write, Source: home}
	default:
		// At the real one's path, so that "~/.aws" finds a folder that was granted.
		l.Entries[l.UserHome] = entry{Access: write, Source: home}
	}
}

// addRequested adds first the paths that need no trust, so that a link among the others can lead into them.
func (l *layout) addRequested(requested []grant) error {
	for _, g := range requested {
		if l.untrustedLink(g.links) == nil {
			l.add(g, true)
		}
	}
	for _, g := range requested {
		if err := l.checkLinks(g); err != nil {
			return err
		}
		l.add(g, true)
	}
	return nil
}

// checkLinks keeps a link that a repository ships, or that the server made in an earlier run, from granting its target.
func (l *layout) checkLinks(g grant) error {
	via := l.untrustedLink(g.links)
	if via == nil || l.shows(g.real, g.access) || g.access == read && slices.ContainsFunc(l.untrusted, func(folder string) bool { return realpath.Contains(folder, g.real) }) {
		return nil
	}
	return fmt.Errorf("its sandbox does not follow the link %s, which the project or the server can change; if it is meant to have %s, name that path", via.Path, g.real)
}

func (l *layout) untrustedLink(links []link) *link {
	for _, link := range links {
		if slices.ContainsFunc(l.untrusted, func(folder string) bool { return realpath.Contains(folder, link.Path) && folder != link.Path }) {
			return &link
		}
	}
	return nil
}

// addFolders adds the project with its repository, the working folder and the built-in engine's data.
func (l *layout) addFolders(c *Config) error {
	for _, path := range slices.Compact([]string{c.Project, c.Dir}) {
		real, links, err := resolve(path)
		if err != nil {
			return fmt.Errorf("its working folder cannot be used: %w", err)
		}
		l.Dir = real
		switch g := (grant{real: real, links: links, access: read}); {
		case realpath.Contains(real, l.UserHome):
		case l.isSecret(real) || realpath.Contains("/proc", real) || real == l.Temp:
			l.note("%s is a folder that a sandbox hides or replaces, or lies in one, so it is not granted.", path)
		default:
			if err := l.checkLinks(g); err != nil {
				return err
			}
			l.add(g, true)
		}
	}
	if l.project != "" {
		l.addTrusted(repositoryOf(l.project))
	}
	if real, links, err := resolve(c.Data); c.Data != "" && err == nil {
		l.add(grant{real: real, links: links, access: write}, true)
	}
	return nil
}

func (l *layout) add(g grant, listed bool) {
	l.Links = append(l.Links, g.links...)
	if l.shows(g.real, g.access) {
		return
	}
	// Grants only add, so what lies below with no more access is covered from now on.
	maps.DeleteFunc(l.Entries, func(path string, e entry) bool {
		return realpath.Contains(g.real, path) && e.Source == "" && e.Access != hidden && e.Access <= g.access && !l.isCovered(g.real, path)
	})
	l.Entries[g.real] = entry{Access: g.access, listed: listed}
}

// isCovered reports whether a private or hidden folder lies between folder and path.
func (l *layout) isCovered(folder, path string) bool {
	for dir := filepath.Dir(path); dir != folder && realpath.Contains(folder, dir); dir = filepath.Dir(dir) {
		if e, found := l.Entries[dir]; found && (e.Source != "" || e.Access == hidden) || slices.Contains(l.secret, dir) {
			return true
		}
	}
	return false
}

// at returns the entry that decides about path, and its own path, which is "" if there is none.
func (l *layout) at(path string) (string, entry) {
	for ; path != "/"; path = filepath.Dir(path) {
		if e, found := l.Entries[path]; found {
			return path, e
		}
	}
	return "", entry{}
}

// shows reports whether the server gets what really is at path, with at least that access.
func (l *layout) shows(path string, access access) bool {
	folder, e := l.at(path)
	return e.Source == "" && e.Access >= access && !l.isCovered(folder, path)
}

func (l *layout) paths() []string { return slices.Sorted(maps.Keys(l.Entries)) }

func (l *layout) granted(access access) []string {
	return slices.DeleteFunc(l.paths(), func(path string) bool { return !l.Entries[path].listed || l.Entries[path].Access != access })
}

// restrictsBelow reports whether something in folder has less than that access.
func (l *layout) restrictsBelow(folder string, access access) bool {
	for path, e := range l.Entries {
		if e.Access < access && path != folder && realpath.Contains(folder, path) {
			return true
		}
	}
	return false
}
