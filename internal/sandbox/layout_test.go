//go:build unix

package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/internal/sys/realpath"
	"mcp-companion/server/api"
)

// machine is a home with a project in it. Its methods take paths that start at the home.
type machine struct {
	*testing.T
	home       string
	env        environ.Env
	attributes proc.Attributes
}

// newMachine takes entries: "folder/", "file", "program*" or "link -> target".
func newMachine(t *testing.T, entries ...string) *machine {
	dir, err := realpath.Resolve(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	m := &machine{T: t, home: filepath.Join(dir, "home")}
	m.env = environ.New([]string{"HOME=" + m.home, "PATH=/usr/bin:/bin"})
	for _, entry := range append(entries, ".ssh/key", ".mcp-companion/key", "code/app/.git/config") {
		name, target, isLink := strings.Cut(entry, " -> ")
		name, isProgram := strings.CutSuffix(name, "*")
		err := os.MkdirAll(m.path(filepath.Dir(name)), 0o700)
		switch {
		case err != nil:
		case isLink:
			err = os.Symlink(strings.Replace(target, "~", m.home, 1), m.path(name))
		case isProgram:
			err = os.WriteFile(m.path(name), []byte("#!/bin/sh\n"), 0o700)
		case !strings.HasSuffix(name, "/"):
			err = os.WriteFile(m.path(name), nil, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return m
}

func (m *machine) path(name string) string { return filepath.Join(m.home, name) }

func (m *machine) write(name, text string, mode os.FileMode) {
	if err := os.WriteFile(m.path(name), []byte(text), mode); err != nil {
		m.Fatal(err)
	}
}

func (m *machine) config(written api.Sandbox) *Config {
	c, err := New(&written, environ.Variables{Env: m.env, WorkspaceFolder: m.path("code/app")}, m.path(".mcp-companion"), "db")
	if err != nil {
		m.Fatal(err)
	}
	return c
}

func (m *machine) want(c *Config, wanted map[string]access) *layout {
	m.Helper()
	l, err := c.layout()
	if err != nil {
		m.Fatal(err)
	}
	for name, want := range wanted {
		got := hidden
		for _, access := range []access{read, write} {
			if l.shows(m.path(name), access) {
				got = access
			}
		}
		if got != want {
			m.Errorf("%s: access %d, want %d, in %v", name, got, want, l.Entries)
		}
	}
	return l
}

func TestGrants(t *testing.T) {
	m := newMachine(t, "data/a", "code/other/", "code/app/.mcp.json", "run/agent.sock",
		"code/app/.git/objects/", "code/app/out -> .git", ".docker/desktop/docker.sock")
	m.env = m.env.With("SSH_AUTH_SOCK=" + m.path("run/agent.sock"))
	for name, test := range map[string]struct {
		api.Sandbox
		want map[string]access
	}{
		"defaults":           {api.Sandbox{}, map[string]access{"code/app/x": read, ".ssh/key": hidden, "code/other": hidden}},
		"read and write":     {api.Sandbox{Read: []string{"~/data"}, Write: []string{"../other"}}, map[string]access{"data/a": read, "code/other/x": write}},
		"read within write":  {api.Sandbox{Read: []string{"~/data/a"}, Write: []string{"~/data"}}, map[string]access{"data/a": write}},
		"write within read":  {api.Sandbox{Read: []string{"~/data"}, Write: []string{"~/data/a"}}, map[string]access{"data/a": write, "data/b": read}},
		"a writable project": {api.Sandbox{Write: []string{"."}}, map[string]access{"code/app/x": write, "code/app/.git/config": read, "code/app/.mcp.json": read}},
		".git by name":       {api.Sandbox{Write: []string{".", ".git"}}, map[string]access{"code/app/.git/config": write}},
		"a part of .git":     {api.Sandbox{Write: []string{".", ".git/objects"}}, map[string]access{"code/app/.git/objects/x": write, "code/app/.git/config": read}},
		"a link to .git":     {api.Sandbox{Write: []string{".", "out"}}, map[string]access{"code/app/.git/config": read}},
		"Docker Desktop":     {api.Sandbox{Read: []string{"~/.docker"}}, map[string]access{".docker/config.json": read, ".docker/desktop/docker.sock": hidden}},
		"the whole home":     {api.Sandbox{Write: []string{"~"}}, map[string]access{".ssh/key": write, ".mcp-companion/key": hidden, "run/agent.sock": hidden}},
		"the companion's":    {api.Sandbox{Read: []string{"~/.mcp-companion/key"}}, map[string]access{".mcp-companion/key": hidden}},
	} {
		for _, test.FilesOnly = range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				m.T = t
				c := m.config(test.Sandbox)
				c.Protected = []string{m.path("code/app/.mcp.json"), m.path("code/app/.missing")}
				m.want(c, test.want)
			})
		}
	}
}

func TestProjectThatHoldsTheHomeIsNotGranted(t *testing.T) {
	m := newMachine(t)
	for _, root := range []string{m.home, filepath.Dir(m.home), "/"} {
		c := m.config(api.Sandbox{})
		c.Project, c.Dir = root, root
		if l := m.want(c, map[string]access{".ssh/key": hidden}); len(l.notes) != 1 {
			t.Errorf("%s: notes %q", root, l.notes)
		}
	}
}

func TestPathFromTheProjectNeverGrantsTheHome(t *testing.T) {
	m := newMachine(t)
	inHome := func(written api.Sandbox) *Config {
		c, err := New(&written, environ.Variables{Env: m.env, WorkspaceFolder: m.home}, m.path(".mcp-companion"), "db")
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	for _, path := range []string{".", "..", "${workspaceFolder}"} {
		m.want(inHome(api.Sandbox{Read: []string{path, "code"}}), map[string]access{".ssh/key": hidden, "code/app": read})
		if _, err := inHome(api.Sandbox{Write: []string{path}}).layout(); err == nil || !strings.Contains(err.Error(), "your home") {
			t.Errorf("%s: %v", path, err)
		}
	}
	m.want(inHome(api.Sandbox{Read: []string{".", "~"}}), map[string]access{".ssh/key": read})
}

func TestProjectInAHiddenFolderIsNoted(t *testing.T) {
	m := newMachine(t)
	m.env = m.env.With("XDG_RUNTIME_DIR=" + m.path("code"))
	if l := m.want(m.config(api.Sandbox{}), map[string]access{"code/app": hidden}); len(l.notes) != 1 {
		t.Errorf("notes %q", l.notes)
	}
}

func TestEmptyProjectIsGrantedAndNothingAroundIt(t *testing.T) {
	m := newMachine(t, ".mcp-companion/empty/1/")
	variables := environ.Variables{Env: m.env, WorkspaceFolder: m.path(".mcp-companion/empty/1")}
	c, err := New(&api.Sandbox{Write: []string{"out"}, Read: []string{"../.."}}, variables, m.path(".mcp-companion"), "db")
	if err != nil {
		t.Fatal(err)
	}
	c.EmptyProject = true
	m.want(c, map[string]access{".mcp-companion/empty/1": read, ".mcp-companion/empty/1/out": write, ".mcp-companion/key": hidden})
}

func TestWorktreeHasItsRepository(t *testing.T) {
	m := newMachine(t, "code/app/.git/worktrees/fix/", "code/app/.git/HEAD", "code/fix/", "code/other/")
	m.write("code/app/.git/worktrees/fix/gitdir", m.path("code/fix/.git")+"\n", 0o600)
	for project, want := range map[string]access{"code/fix": read, "code/other": hidden} {
		m.write(project+"/.git", "gitdir: ../app/.git/worktrees/fix\n", 0o600)
		c := m.config(api.Sandbox{})
		c.Project, c.Dir = m.path(project), m.path(project)
		m.want(c, map[string]access{"code/app/.git/config": want, "code/app/.env": hidden})
	}
	c := m.config(api.Sandbox{Write: []string{"~/code"}})
	c.Project = m.path("code/fix")
	m.want(c, map[string]access{"code/app/.git/config": read})
}

// On a Windows drive under WSL, every file is executable.
func TestLinkInAProjectGrantsOnlyARealProgram(t *testing.T) {
	m := newMachine(t, "node*", "drive/", "code/app/main.js -> ~/drive/key", "code/app/tool -> ~/.mcp-companion/tool", ".mcp-companion/tool*")
	m.write("drive/key", "a key", 0o700)
	m.want(m.config(api.Sandbox{}).For(m.path("code/app/tool"), []string{"main.js"}, m.env, m.path("code/app")),
		map[string]access{"drive/key": hidden, ".mcp-companion/tool": hidden})
}

func TestLinkInAProjectGrantsNothingOutside(t *testing.T) {
	m := newMachine(t, "code/app/keys -> ~/.ssh", "code/app/src/", "code/app/alias -> src", "code/app/server.js -> ~/.ssh/key",
		"code/other/package.json", "code/other/tool*", "code/app/tool -> ../other/tool", "mine -> .ssh")
	for _, written := range []api.Sandbox{{Read: []string{"keys"}}, {Write: []string{"keys"}}, {Write: []string{".", "keys/key"}}} {
		if _, err := m.config(written).layout(); err == nil || !strings.Contains(err.Error(), m.path("code/app/keys")) {
			t.Errorf("%v: %v", written, err)
		}
	}
	m.want(m.config(api.Sandbox{Read: []string{"alias", "~/mine"}}), map[string]access{"code/app/src": read, ".ssh/key": read})
	m.want(m.config(api.Sandbox{}).For(m.path("code/app/tool"), []string{"server.js"}, m.env, m.path("code/app")),
		map[string]access{".ssh/key": hidden, "code/other/tool": read, "code/other/package.json": hidden})
}

func TestRuntimes(t *testing.T) {
	for name, test := range map[string]struct {
		entries      []string
		program, arg string
		read, hidden string
	}{
		"nvm": {
			[]string{".nvm/v20/lib/node_modules/npm/npx.js*", ".nvm/v20/bin/node*", ".nvm/v20/bin/npx -> ../lib/node_modules/npm/npx.js"},
			".nvm/v20/bin/npx", "", ".nvm/v20/bin/node", ".nvm/other",
		},
		"a shim":                 {[]string{".asdf/shims/node*", ".tool-versions"}, ".asdf/shims/node", "", ".asdf/installs", ".bashrc"},
		"uvx":                    {[]string{".local/bin/uvx*", ".local/bin/uv*", ".local/lib/"}, ".local/bin/uvx", "", ".local/bin/uv", ".local/share"},
		"a venv":                 {[]string{"py/bin/python*", "py/lib/", "venv/lib/", "venv/bin/python -> ~/py/bin/python"}, "venv/bin/python", "", "venv/lib", "other"},
		"a project venv":         {[]string{"py/bin/python*", "py/lib/", "code/app/.venv/bin/python -> ~/py/bin/python"}, "code/app/.venv/bin/python", "", "py/lib", "other"},
		"a checkout":             {[]string{"node*", "src/db/package.json", "src/db/dist/main.js"}, "node", "~/src/db/dist/main.js", "src/db/node_modules", "src/other"},
		"a stray package.json":   {[]string{"node*", "code/package.json", "code/app/main.js"}, "node", "main.js", "code/app/main.js", "code/other"},
		"one above a repository": {[]string{"node*", "src/package.json", "src/db/.git/", "src/db/main.js"}, "node", "~/src/db/main.js", "src/db/main.js", "src/other"},
		"uv's Pythons":           {[]string{"bin/uvx*", ".local/share/uv/python/cpython-3.12/", ".local/share/uv/credentials/"}, "bin/uvx", "", ".local/share/uv/python/cpython-3.12", ".local/share/uv/credentials"},
		"uv's project":           {[]string{"bin/uv*", "src/db/pyproject.toml"}, "bin/uv", "--directory ~/src/db run db", "src/db/db.py", "src/other"},
		"uv in no project":       {[]string{"bin/uv*", "src/main.py"}, "bin/uv", "--directory=~/src run main.py", "src/main.py", "src/other"},
		"a Windows home":         {[]string{"node*", "c/me/package.json", "c/me/AppData/", "c/me/db/main.js"}, "node", "~/c/me/db/main.js", "c/me/db/main.js", "c/me/AppData"},
		"a lone script":          {[]string{"node*", "package.json", "Downloads/main.js"}, "node", "~/Downloads/main.js", "Downloads/main.js", "Downloads/other"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, test.entries...)
			c := m.config(api.Sandbox{}).For(m.path(test.program), strings.Fields(test.arg), m.env, m.path("code/app"))
			m.want(c, map[string]access{test.read: read, test.hidden: hidden, ".ssh/key": hidden})
		})
	}
}

func TestMissingPaths(t *testing.T) {
	m := newMachine(t, "code/app/keys -> ~/.ssh", "code/app/dangling -> ~/none")
	if l := m.want(m.config(api.Sandbox{Read: []string{"~/none"}}), nil); len(l.notes) != 1 || !strings.Contains(l.notes[0], m.path("none")) {
		t.Errorf("notes %q", l.notes)
	}
	for _, path := range []string{"~/none", "memory.json", "keys/new", "dangling"} {
		if _, err := m.config(api.Sandbox{Write: []string{path}}).layout(); err == nil || !strings.Contains(err.Error(), "create it") {
			t.Errorf("%s: got %v", path, err)
		}
	}
	m.want(m.config(api.Sandbox{Write: []string{"out/.reports"}}), map[string]access{"code/app/out/.reports": write, "code/app/out": read})
	if exists(m.path("code/app/out")) {
		t.Error("a folder was made before the start")
	}
}

func TestEntrysOwnCertificateIsGranted(t *testing.T) {
	const certificate = "-----BEGIN CERTIFICATE-----\n"
	m := newMachine(t)
	m.write("ca.pem", certificate, 0o600)
	m.write("both.pem", certificate+"-----BEGIN PRIVATE KEY-----\n", 0o600)
	env := m.env.With("NODE_EXTRA_CA_CERTS="+m.path("ca.pem"), "SSL_CERT_FILE="+m.path("both.pem"), "SSL_CERT_DIR="+m.path(".ssh"), "CURL_CA_BUNDLE="+m.path(".ssh/key"))
	m.want(m.config(api.Sandbox{}).For("/bin/sh", nil, env, m.path("code/app")), map[string]access{"ca.pem": read, "both.pem": hidden, ".ssh/key": hidden})
}

func TestEnvironment(t *testing.T) {
	m := newMachine(t)
	m.env = m.env.With("SSH_AUTH_SOCK=/s", "HTTPS_PROXY=ambient", "HTTP_PROXY=ambient", "XDG_CACHE_HOME=/cache", "TMPDIR=/scratch")
	c := m.config(api.Sandbox{})
	got := c.env(m.want(c, nil), m.env.With("HTTP_PROXY=its own", "TOKEN=t")).Pairs()
	want := []string{"HOME=" + m.home, "HTTP_PROXY=its own", "PATH=/usr/bin:/bin", "TEMP=/tmp", "TMP=/tmp", "TMPDIR=/tmp", "TOKEN=t", "npm_config_prefer_offline=true", "npm_config_update_notifier=false"}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestArgumentsThatTheServerCannotSee(t *testing.T) {
	m := newMachine(t, "data/a", "other/b", "code/app/c", "code/app/link -> ~/other")
	c := m.config(api.Sandbox{Read: []string{"~/data"}})
	seen := []string{"~/data/a", "c", ".", "/etc/passwd", "/dev/stdin", "/proc/cpuinfo", "--base=/", "--verbose", "missing"}
	unseen := []string{"--from=~/other/b", "~/other/b", "link", "/var"}
	got := c.hiddenArguments(m.want(c, nil), slices.Concat(seen, unseen))
	if want := []string{m.path("other/b"), m.path("code/app/link"), "/var"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
