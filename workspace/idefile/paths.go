package idefile

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/internal/text/cmdline"
	"mcp-companion/internal/text/jsonc"
)

// maxSpacesInPath bounds the search for a program whose path has spaces and no quotes.
const maxSpacesInPath = 8

// split splits a line into a program and its arguments, unless the whole of it names a program.
func (r *reader) split(line string, node *jsonc.Node) []string {
	// The companion's entry must be recognized even if the program was deleted.
	if r.exists(line) || filepath.IsAbs(line) && cmdline.ProgramName(line) == "mcp-companion" {
		return []string{line}
	}
	for end, tries := 0, 0; tries < maxSpacesInPath; tries++ {
		space := strings.IndexByte(line[end:], ' ')
		if space < 0 {
			break
		}
		if end += space + 1; tries > 0 && r.exists(line[:end-1]) {
			return append([]string{line[:end-1]}, r.splitLine(line[end:], node)...)
		}
	}
	return r.splitLine(line, node)
}

func (r *reader) exists(program string) bool {
	dirs := []string{r.base()}
	if !strings.ContainsAny(program, `/\`) {
		dirs = filepath.SplitList(r.file.env.Get("PATH"))
	}
	suffixes := []string{""}
	if runtime.GOOS == "windows" {
		suffixes = append(suffixes, ".exe", ".cmd", ".bat")
	}
	program, err := environ.Expand(program, environ.Variables{Env: r.file.env, WorkspaceFolder: r.base()})
	if err != nil {
		return false
	}
	for _, dir := range dirs {
		for _, suffix := range suffixes {
			if info, err := os.Stat(proc.Absolute(program+suffix, r.file.env, dir)); err == nil && !info.IsDir() {
				return true
			}
		}
	}
	return false
}

func (r *reader) splitLine(line string, node *jsonc.Node) []string {
	words, err := proc.Split(line)
	if err != nil {
		r.invalid(node, "%v", err)
	}
	return words
}

// base is the folder that the client starts relative paths from.
func (r *reader) base() string { return cmp.Or(r.folder, r.file.root) }

// subfolder is the path from the project's root to the entry's folder, where that lies below it.
func (r *reader) subfolder() string {
	if relative, err := filepath.Rel(r.Project, r.folder); err == nil && relative != "." && filepath.IsLocal(relative) {
		return filepath.ToSlash(relative)
	}
	return ""
}

// workspaceFolder names the entry's folder, given that ${workspaceFolder} is the project's root.
func (r *reader) workspaceFolder() string {
	return strings.TrimSuffix("${workspaceFolder}/"+r.subfolder(), "/")
}

// fromRoot rewrites a relative path in a file below the project's root, so that it names the same file from the root.
func (r *reader) fromRoot(path string) string {
	if r.subfolder() == "" || path == "" || filepath.IsAbs(path) || path[0] == '~' || strings.HasPrefix(path, "${") {
		return path
	}
	return r.workspaceFolder() + "/" + path
}

// path resolves the name of a file that the entry reads, starting from dir.
func (r *reader) path(name, dir string) string {
	name = strings.NewReplacer("${userHome}", r.file.env.Home(), r.workspaceFolder(), r.base()).Replace(name)
	if strings.HasPrefix(name, "${") {
		return name
	}
	return proc.Absolute(name, r.file.env, dir)
}
