package idefile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/realpath"
)

// Source is a path where a client looks for servers, as one project and one user see it. The file need not exist.
type Source struct {
	Path   string
	Client *Client
	// Folder is the folder that a project's file belongs to. It is empty for a user's file.
	Folder string

	root     string
	env      environ.Env
	location location
}

// ProjectSources returns the project's files in root, to read or to watch.
func ProjectSources(root string, env environ.Env) []Source {
	user := UserSources(root, env)
	// With the home folder as the project, ~/.cursor/mcp.json is still the user's.
	return slices.DeleteFunc(sources(root, env, true), func(s Source) bool {
		// Resolving links is slow, and a folder that does not exist has no other name.
		_, err := os.Stat(filepath.Dir(s.Path))
		return slices.ContainsFunc(user, func(u Source) bool { return u.Path == s.Path || err == nil && samePath(u.Path, s.Path) })
	})
}

// UserSources returns the user's files.
func UserSources(root string, env environ.Env) []Source { return sources(root, env, false) }

func sources(root string, env environ.Env, project bool) []Source {
	var found []Source
	for _, client := range clients {
		for _, l := range client.locations {
			if (l.in == nil) != project {
				continue
			}
			for _, path := range l.paths(root, env) {
				source := Source{Path: path, Client: client, root: root, env: env, location: l}
				if project {
					source.Folder = root
				}
				found = append(found, source)
			}
		}
	}
	return found
}

// Recognize reports whether an absolute path is a client's file: the user's, or a project's in any folder. If it is
// not, the Source reads it in any format, and its Client has no ID.
func Recognize(path, root string, env environ.Env) (Source, bool) {
	for _, source := range UserSources(root, env) {
		if samePath(source.Path, path) {
			source.Path = path
			return source, true
		}
	}
	for _, client := range clients {
		for _, l := range client.locations {
			if folder, ok := l.projectFolder(path); ok && l.in == nil {
				return Source{Path: path, Client: client, Folder: realPath(folder), root: root, env: env, location: l}, true
			}
		}
	}
	return Source{Path: path, Client: anyClient, root: root, env: env, location: location{unwrapped: true}}, false
}

// Target returns the user's file that should hold the companion: the first that exists, else the usual one.
func (c *Client) Target(root string, env environ.Env) (Source, bool) {
	candidates := slices.DeleteFunc(UserSources(root, env), func(s Source) bool { return s.Client != c || s.location.readOnly })
	return firstExisting(candidates)
}

// firstExisting returns the first of the files that exists, else the first.
func firstExisting(candidates []Source) (Source, bool) {
	if len(candidates) == 0 {
		return Source{}, false
	}
	first := slices.IndexFunc(candidates, func(s Source) bool {
		_, err := os.Stat(s.Path)
		return err == nil
	})
	return candidates[max(first, 0)], true
}

// Section returns the path of the key under which the file has its servers.
func (s Source) Section() []string { return slices.Clone(s.section()) }

func (s Source) section() []string {
	if s.location.section != nil {
		return s.location.section
	}
	return s.Client.section
}

func (s Source) isTOML() bool {
	return s.Client.toml || s.Client == anyClient && strings.EqualFold(filepath.Ext(s.Path), ".toml")
}

// samePath compares two paths after resolving links in their folders, but not in the last element.
func samePath(a, b string) bool {
	return a == b || filepath.Base(a) == filepath.Base(b) && inRealFolder(a) == inRealFolder(b)
}

func inRealFolder(path string) string {
	return filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
}

func realPath(path string) string {
	if real, err := realpath.Resolve(path); err == nil {
		return real
	}
	return path
}
