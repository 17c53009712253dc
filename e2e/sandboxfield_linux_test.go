package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"mcp-companion/internal/sandbox"
	"mcp-companion/internal/testkit"
	"mcp-companion/server/api"
)

func TestSandboxFlags(t *testing.T) {
	t.Parallel()
	box := testkit.New(t)
	box.Write("sub/out/.keep", "")
	want := func(sandbox string) {
		t.Helper()
		if got := testkit.JSON(testkit.Decode[api.Instance](t, box.MustRun("get", "db", "--json")).Sandbox); got != sandbox {
			t.Errorf("the sandbox is %s, want %s", got, sandbox)
		}
	}
	box.MustRun("add", "db", "--sandbox", "--", "true")
	want(`{}`)

	edited := box.In("sub").Run("edit", "db", "--sandbox-write", "out", "--sandbox-read", "~/data", "--sandbox-host", "a.test")
	testkit.Contains(t, edited.String(), "'${workspaceFolder}/sub/out'")
	box.MustRun("edit", "db", "--sandbox-host", "b.test:443")
	want(`{"read":["~/data"],"write":["` + box.Path("sub/out") + `"],"hosts":["a.test","b.test:443"]}`)
	testkit.Contains(t, box.MustRun("get", "db"), "Sandbox:", box.Path("sub/out"), "a.test, b.test:443")
	testkit.Contains(t, box.MustRun("list"), "SANDBOX")

	box.MustRun("edit", "db", "--sandbox-remove-path", box.Path("~/data"), "--sandbox-remove-path", "sub/out", "--sandbox-remove-host", "a.test")
	testkit.Contains(t, box.Run("add", "db", "--replace", "--", "false").String(), "keeps its sandbox")
	for _, flags := range []string{"--url=https://a.test", "--no-sandbox --sandbox-host=c.test", "--sandbox-host=", "--sandbox-files-only"} {
		if result := box.Run(append([]string{"edit", "db"}, strings.Fields(flags)...)...); result.Code == 0 {
			t.Errorf("%s: %s", flags, result)
		}
	}
	want(`{"hosts":["b.test:443"]}`)
	box.MustRun("edit", "db", "--no-sandbox")
	want(`null`)

	private := sandbox.PrivateDir(box.CompanionHome, "db")
	cache := filepath.Dir(box.Write(filepath.Join(private, "home/cache/file"), ""))
	if os.Symlink(box.Path("sub"), filepath.Join(cache, "link")) != nil || os.Chmod(cache, 0o500) != nil {
		t.Fatal("cannot prepare the private folder")
	}
	box.MustRun("remove", "db")
	if box.Exists(private) || !box.Exists("sub/out/.keep") {
		t.Error("remove must delete the private folder, and nothing that it links to")
	}
}

func TestAnotherServerGetsNoPrivateFolderOfTheOneItReplaces(t *testing.T) {
	t.Parallel()
	box := testkit.New(t)
	box.MustRun("add", "db", "--sandbox", "--", "true")
	private := sandbox.PrivateDir(box.CompanionHome, "db")
	login := box.Write(filepath.Join(private, "home/login"), "")
	box.MustRun("add", "db", "--replace", "--env", "TOKEN=new-token", "--", "true")
	box.MustRun("edit", "db", "--", "true", "--verbose")
	if !box.Exists(login) {
		t.Fatal("the same server, and an edited one, must keep the folder")
	}

	file := box.Write("servers.json", `{"mcpServers": {"db": {"command": "cat"}}}`)
	for i, args := range [][]string{{"add", "db", "--replace", "--", "false"}, {"import", file, "--replace"}} {
		name := "home/" + strconv.Itoa(i)
		box.Write(filepath.Join(private, name), "")
		testkit.Contains(t, box.Run(args...).String(), "gets an empty home", private+".replaced")
		if box.Exists(private) || !box.Exists(filepath.Join(private+".replaced", name)) {
			t.Errorf("%s must set the folder aside", args[0])
		}
	}
	box.MustRun("remove", "db")
	if box.Exists(private + ".replaced") {
		t.Error("remove must delete the folder that was set aside")
	}
}

func TestFirstReleaseNeverRunsAConfinedServer(t *testing.T) {
	t.Parallel()
	box := testkit.NewShared(t)
	binary := testkit.BinaryAt(t, firstRelease)
	old := box.Using(binary)
	db := old.Instance("db", setsScript)
	agent := old.Agent(testkit.AgentOptions{})
	agent.Whoami("db__whoami")
	testkit.Contains(t, box.Run("edit", "db", "--sandbox").String(), "nothing was changed", "a host of version 0.1.0 is running")
	agent.Close()
	box.MustRun("stop")

	box.MustRun("edit", "db", "--sandbox")
	starts := len(db.Starts())
	testkit.Contains(t, old.With("MCP_COMPANION_SHARED=0").Run("call", "db", "whoami").String(), "newer format")
	if len(db.Starts()) != starts {
		t.Error("the first release started it")
	}

	// Its commands reach this version's host, and know nothing of the field.
	old.MustRun("add", "db", "--replace", "--", "other")
	exported := box.MustRun("export")
	testkit.Contains(t, exported, "other", `"sandbox": {}`)

	elsewhere := testkit.New(t).Using(binary)
	testkit.Contains(t, elsewhere.Run("import", elsewhere.Write("~/servers.json", exported)).String(), "1 skipped")
}

// The login shell runs outside the sandbox, to find a program that is not on PATH.
func TestAConfinedServersVariablesDoNotSteerTheLoginShell(t *testing.T) {
	t.Parallel()
	box := testkit.New(t).With("SHELL=/bin/sh")
	script := "#!/bin/sh\necho > '" + box.Path("ran") + "'\n"
	box.Write("own/.profile", script)
	if err := os.Chmod(box.Path("own/.profile"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, variable := range map[string]string{"shell": "SHELL=${workspaceFolder}/own/.profile", "home": "HOME=${workspaceFolder}/own"} {
		box.MustRun("add", name, "--sandbox", "--env", variable, "--", "not-installed")
		testkit.Contains(t, box.Run("refresh", name).String(), "not-installed")
		if os.Remove(box.Path("ran")) == nil {
			t.Errorf("with %s, the project's script ran unconfined", variable)
		}
	}
}

func TestSavingASandboxSaysWhatItGivesAndHides(t *testing.T) {
	t.Parallel()
	needConfinement(t)
	box := testkit.New(t)
	for _, file := range []string{"~/docs/a", "~/data/a", "out/a"} {
		box.Write(file, "")
	}
	added := box.Run("add", "files", "--sandbox", "--", "true", ".", "/usr", "${userHome}/docs", "--data="+box.Path("~/data"), box.Path("~/none")).Stderr
	testkit.Contains(t, added, "it can read the project", "only to a home of its own", "argument "+box.Path("~/docs")+" is outside", box.Path("~/data"))
	testkit.Lacks(t, added, "/usr", "none")

	edited := box.Run("edit", "files", "--sandbox-read", "~/docs", "--sandbox-read", "~/data", "--sandbox-write", "${workspaceFolder}/out").Stderr
	testkit.Contains(t, edited, "it can also read", "it can write")
	testkit.Lacks(t, edited, "is outside", "only to a home")
	testkit.Contains(t, box.MustRun("get", "files"), "As written:", "write ${workspaceFolder}/out")
	testkit.Lacks(t, box.Run("edit", "files", "--description", "Files").Stderr, "it can")

	// What its paths come to in a project that it does not serve says nothing of the system.
	box.Write("~/other/.git/HEAD", "")
	box.MustRun("edit", "files", "--project", box.Path("~/other"), "--sandbox-write", "${workspaceFolder}/../data/a/none")
	testkit.Lacks(t, box.MustRun("list"), "unavailable")
	testkit.Contains(t, box.In("~/other").MustRun("list"), "unavailable")
	testkit.Contains(t, box.In("~/other").Run("doctor").String(), "edit files --sandbox-remove-path")
}
