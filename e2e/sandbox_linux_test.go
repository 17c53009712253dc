package e2e

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"mcp-companion/internal/sandbox"
	"mcp-companion/internal/testkit"
	"mcp-companion/internal/testkit/proctree"
	"mcp-companion/server/api"
)

func needConfinement(t *testing.T) {
	t.Helper()
	for _, filesOnly := range []bool{false, true} {
		if err := sandbox.Check(filesOnly); err != nil {
			testkit.Unavailable(t, err.Error())
		}
	}
}

// ordinaryUser runs the companion as another user than root, who could do more than users can.
type ordinaryUser struct{ *testkit.Sandbox }

const nobody = 65534

// install copies a program to where that user can run it.
func (u ordinaryUser) install(program string) string {
	content, err := os.ReadFile(program)
	if err != nil {
		u.T.Fatal(err)
	}
	// A child forked meanwhile would hold the file open, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	path := filepath.Join(u.Bin, filepath.Base(program))
	if err := os.WriteFile(path, content, 0o700); err != nil {
		u.T.Fatal(err)
	}
	return path
}

func (u ordinaryUser) command(args ...string) *exec.Cmd {
	cmd := u.Command(args...)
	if os.Getuid() == 0 {
		_ = filepath.WalkDir(u.Dir, func(path string, _ fs.DirEntry, _ error) error { _ = os.Lchown(path, nobody, nobody); return nil })
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func (u ordinaryUser) run(args ...string) string {
	u.T.Helper()
	cmd := u.command(args...)
	cmd.Stdin = strings.NewReader("")
	result := testkit.Start(u.T, cmd).Wait()
	if result.Code != 0 {
		u.T.Fatalf("%v: %s", args, result)
	}
	return result.Stdout
}

func sandboxListen(t *testing.T, network, address string) string {
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

func TestWhatAConfinedServerCanReach(t *testing.T) {
	t.Parallel()
	needConfinement(t)
	box := testkit.New(t).With("MCP_COMPANION_SHARED=1")
	user := ordinaryUser{box}
	server := user.install(testkit.Build(t, "mcp-companion/internal/testkit/reachserver"))
	user.Sandbox = box.Using(user.install(testkit.Binary(t))).With("SSH_AUTH_SOCK=" + box.Path("~/data/agent"))
	t.Cleanup(func() { user.run("stop") })
	box.Config(`{"mode": "auto"}`)
	key, config := box.Write("~/.ssh/id_test", "planted"), box.Path("~/.mcp-companion/config.json")
	for _, name := range []string{"~/data/table", "~/.bashrc", "src/main.go", ".git/config", ".vscode/mcp.json", overlayBinding} {
		box.Write(name, "{}")
	}
	listed, unlisted := sandboxListen(t, "tcp", "127.0.0.1:0"), sandboxListen(t, "tcp", "127.0.0.1:0")
	agent, abstract := sandboxListen(t, "unix", box.Path("~/data/agent")), sandboxListen(t, "unix", "@"+box.Dir)

	paths := []string{"--sandbox-read", box.Path("~/data"), "--sandbox-write", box.Root}
	user.run("add", "free", "--", server)
	user.run(slices.Concat([]string{"add", "full", "--sandbox-host", listed}, paths, []string{"--", server})...)
	user.run(slices.Concat([]string{"add", "files", "--sandbox-files-only"}, paths, []string{"--", server})...)
	user.run("add", "home", "--sandbox-read", box.Home, "--", server)
	// This keeps the host running.
	testkit.StartAgent(t, user.command("mcp"), testkit.AgentOptions{})
	host := strconv.Itoa(testkit.Decode[api.Status](t, user.run("status", "--json")).Host.PID)
	sockets, _ := filepath.Glob(box.Path("~/.mcp-companion/run/*.sock"))

	granted := []string{"read src/main.go", "write src/main.go", "write src/new.go", "read .git/config", "read " + box.Path("~/data/table"), "tcp " + listed}
	companion := []string{"read " + config, "unix " + sockets[0], "unix " + agent, "read /proc/" + host + "/environ"}
	files := append([]string{
		"read " + key, "write " + box.Path("~/data/table"), "write " + box.Path("~/data/new"), "truncate " + box.Path("~/.bashrc"), "unix " + abstract,
		"write .git/config", "write .git/new", "truncate .git/config", "write .vscode/mcp.json", "write " + overlayBinding,
	}, companion...)
	rest := []string{"tcp " + unlisted, "signal " + host}

	want := func(t *testing.T, abi, instance string, reached, refused []string) {
		t.Helper()
		as := ordinaryUser{user.With(sandbox.ABIVariable + "=" + abi)}
		answer := testkit.StartAgent(t, as.command("mcp"), testkit.AgentOptions{}).
			CallTool(instance+"__try", map[string][]string{"attempts": slices.Concat(reached, refused)})
		if !answer.OK() {
			t.Fatalf("%s: %s", instance, answer)
		}
		report := testkit.Decode[struct {
			StructuredContent struct {
				User       int
				Own, Child string
			}
		}](t, answer.Result).StructuredContent
		if report.User == 0 {
			t.Error("it ran as root")
		}
		for _, lines := range []string{report.Own, report.Child} {
			for _, attempt := range reached {
				testkit.Contains(t, lines, attempt+": ok\n")
			}
			for _, attempt := range refused {
				testkit.Contains(t, lines, attempt+": ")
				testkit.Lacks(t, lines, attempt+": ok\n")
			}
		}
	}
	// Each refusal below is the sandbox's doing.
	want(t, "", "free", slices.Concat(granted, files, rest), nil)
	want(t, "", "home", []string{"read " + key}, companion)
	for _, abi := range []string{"", "0", "1", "2", "4", "6"} {
		t.Run("ABI "+abi, func(t *testing.T) { want(t, abi, "full", granted, slices.Concat(files, rest)) })
	}
	for _, abi := range []string{"", "3", "4", "6"} {
		t.Run("files only, ABI "+abi, func(t *testing.T) { want(t, abi, "files", append(granted, "tcp "+unlisted), files) })
	}
	tooOld := ordinaryUser{user.With(sandbox.ABIVariable + "=2")}
	answer := testkit.StartAgent(t, tooOld.command("mcp"), testkit.AgentOptions{}).CallTool("files__try", `{"attempts": ["write src/ran"]}`)
	testkit.Contains(t, answer.String(), "Linux 6.2", "--no-sandbox")
	if box.Exists("src/ran") {
		t.Error("it ran on a kernel that cannot confine it")
	}
}

func TestSandboxWithoutUserNamespaces(t *testing.T) {
	t.Parallel()
	needConfinement(t)
	box := testkit.New(t)
	box.Config(`{"mode": "auto"}`)
	box.MustRun("add", "reach", "--sandbox", "--", testkit.Build(t, "mcp-companion/internal/testkit/reachserver"))
	key := box.Write("~/.ssh/id_test", "planted")
	// The limit belongs to the new namespace, and changes nothing outside it.
	restricted := func(args ...string) testkit.Result {
		cmd := box.Program("/bin/sh", append([]string{"-c", `echo 0 > /proc/sys/user/max_user_namespaces && exec mcp-companion "$@"`, "sh"}, args...)...)
		cmd.Stdin, cmd.SysProcAttr = strings.NewReader(""), &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		return testkit.Start(t, cmd).Wait()
	}
	call := []string{"call", "reach", "try", fmt.Sprintf(`{"attempts": ["read %s"]}`, key)}
	for _, command := range [][]string{call, {"get", "reach"}, {"doctor"}} {
		testkit.Contains(t, restricted(command...).String(), "user.max_user_namespaces", "--sandbox-files-only", "--no-sandbox")
	}
	box.MustRun("edit", "reach", "--sandbox-files-only")
	testkit.Contains(t, restricted(call...).Stdout, "permission denied")
	testkit.Contains(t, restricted("get", "reach").Stdout, "network is open")
}

func TestConfinedServerLogsAndEndsWithItsHost(t *testing.T) {
	t.Parallel()
	needConfinement(t)
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		box := testkit.New(t)
		box.Config(`{"mode": "auto"}`)
		server := testkit.Build(t, "mcp-companion/internal/testkit/reachserver")
		box.MustRun("add", "reach", "--sandbox-read", server, "--", "sh", "-c", `echo starting >&2; setsid sleep 600 & exec "$0"`, server)
		editor := box.Editor(testkit.EditorOptions{})
		editor.CallTool("reach", "try", `{"attempts": ["read /etc/passwd"]}`)
		testkit.Contains(t, testkit.Call[api.Logs](editor, api.MethodInstancesLogs, api.LogsParams{Name: "reach"}).Text, "starting")
		inside := proctree.Descendants(sharingState(editor, "reach").PID)
		if len(inside) != 2 {
			t.Fatalf("want the server and its child, got %v", inside)
		}
		editor.Signal(signal)
		testkit.WaitGone(t, inside...)
	}
}
