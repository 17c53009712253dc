//go:build unix

package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// maxClimb is how many ".." an input may have, and how deep its files lie, so that no walk leaves the test's folder.
const maxClimb = 6

func deepFolder(tb testing.TB, files map[string]string) string {
	tb.Helper()
	top, err := filepath.EvalSymlinks(tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	base := top + strings.Repeat("/deep", maxClimb)
	for name, content := range files {
		path := filepath.Join(base, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			tb.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(content, "$", base)), 0o600); err != nil {
			tb.Fatal(err)
		}
	}
	return base
}

// The walk ends where the kernel's does, and names only links that are there. Each byte of an input is one name of a path.
func FuzzResolve(f *testing.F) {
	f.Add("lb^m", "a", "^f")
	f.Add("l", "/am", "^l")
	f.Add("l^f", "ab", "")
	f.Add("l^a", "f", "")
	base := deepFolder(f, map[string]string{"f": "", "a/f": "", "a/b/f": ""})
	names := map[rune]string{'a': "a", 'b': "b", 'f': "f", 'l': "l", 'm': "m", '.': ".", '^': "..", '/': ""}
	spell := func(letters string) string {
		path := "."
		if strings.HasPrefix(letters, "/") {
			path = base
		}
		for _, letter := range letters {
			if name, ok := names[letter]; ok {
				path += "/" + name
			}
		}
		return path
	}
	f.Fuzz(func(t *testing.T, letters, first, second string) {
		// Systems differ in how many links they follow, from 32 on.
		const maxLength, fewLinks = 100, 30
		if all := letters + first + second; len(all) > maxLength || strings.Count(all, "^") > maxClimb {
			t.Skip()
		}
		for name, target := range map[string]string{base + "/l": first, base + "/a/m": second} {
			_ = os.Remove(name)
			if err := os.Symlink(spell(target), name); err != nil {
				t.Fatal(err)
			}
		}
		path := spell("/" + letters)
		real, links, err := resolve(path)
		want, wantErr := os.Stat(path)
		if (err == nil) != (wantErr == nil) && len(links) < fewLinks {
			t.Fatalf("%s is %q, %v; the kernel says %v", path, real, err, wantErr)
		}
		if got, _ := os.Lstat(real); wantErr == nil && !os.SameFile(got, want) {
			t.Errorf("%s is not %s", path, real)
		}
		for _, l := range links {
			target, _ := os.Readlink(l.Path)
			if above, _ := filepath.EvalSymlinks(filepath.Dir(l.Path)); target != l.Target || above != filepath.Dir(l.Path) {
				t.Errorf("there is no link %+v", l)
			}
		}
	})
}

// Whatever a project's .git file says, it opens no repository but the one that names the project. "$" is the folder of them all.
func FuzzGitPointer(f *testing.F) {
	const genuine = "gitdir: $/own/worktrees/w\n"
	f.Add(genuine)
	f.Add("gitdir: ../own/worktrees/w\r\n")
	f.Add("gitdir: ../other/worktrees/w")
	f.Add("gitdir: $/own/worktrees/w/../../../other/worktrees/w/")
	f.Add("gitdir: ../headless/worktrees/w")
	f.Add("gitdir: ../own/modules/w")
	base := deepFolder(f, map[string]string{
		"project/.git": "", "own/HEAD": "", "own/worktrees/w/gitdir": "$/project/.git\n", "own/modules/w/gitdir": "$/project/.git\n",
		"second/.git": "", "other/HEAD": "", "other/worktrees/w/gitdir": "$/second/.git\n",
		"headless/worktrees/w/gitdir": "$/project/.git\n",
	})
	f.Fuzz(func(t *testing.T, pointer string) {
		if strings.HasPrefix(pointer, "gitdir: /") || strings.Count(pointer, "..") > maxClimb {
			t.Skip()
		}
		if err := os.WriteFile(base+"/project/.git", []byte(strings.Replace(pointer, "gitdir: $", "gitdir: "+base+"/.", 1)), 0o600); err != nil {
			t.Fatal(err)
		}
		got := repositoryOf(base + "/project")
		if opens := got == base+"/own"; !opens && (got != "" || pointer == genuine) || opens && !strings.Contains(pointer, "worktrees") {
			t.Errorf("it opens %q", got)
		}
	})
}
