package e2e

import (
	"fmt"
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"mcp-companion/internal/testkit"
)

// terminalRun is a command on a pseudo-terminal.
type terminalRun struct {
	t        *testing.T
	keyboard *os.File
	device   *os.File
	screen   testkit.Output
	process  *testkit.Process
}

func terminalStart(t *testing.T, box *testkit.Sandbox, args ...string) *terminalRun {
	t.Helper()
	run := terminalOpen(t, box, args...)
	go func() { _, _ = io.Copy(&run.screen, run.keyboard) }()
	return run
}

// terminalOpen leaves it to the caller to read the screen, from keyboard.
func terminalOpen(t *testing.T, box *testkit.Sandbox, args ...string) *terminalRun {
	t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		testkit.Unavailable(t, err.Error())
	}
	number, _ := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	_ = unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0)
	device, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = device.Close(), keyboard.Close() })
	run := &terminalRun{t: t, keyboard: keyboard, device: device}
	cmd := box.Command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = device, device, device
	run.process = testkit.Start(t, cmd)
	return run
}

func (r *terminalRun) answer(question, line string) *terminalRun {
	r.t.Helper()
	r.screen.Wait(r.t, question)
	_, _ = r.keyboard.WriteString(line + "\n")
	return r
}

func (r *terminalRun) ends(code int, shown string) {
	r.t.Helper()
	if got := r.process.Wait().Code; got != code {
		r.t.Fatalf("exit code %d, want %d:\n%s", got, code, r.screen.String())
	}
	r.screen.Wait(r.t, shown)
}

func (r *terminalRun) echoes() bool {
	settings, err := unix.IoctlGetTermios(int(r.device.Fd()), unix.TCGETS)
	return err == nil && settings.Lflag&unix.ECHO != 0
}

func TestTerminalWithNoCommandGetsHelp(t *testing.T) {
	t.Parallel()
	terminalStart(t, testkit.New(t)).ends(0, "Usage:")
}

func TestTerminalApprovesItsOwnCall(t *testing.T) {
	s := newApprovalFixture(t, `{}`)
	call := func() *terminalRun {
		return terminalStart(t, s.Sandbox, "call", "db", "put", `{"id":9007199254740993}`)
	}
	call().answer("9007199254740993", "4").ends(1, "the user denied it")
	call().answer("4) Deny", "").ends(1, "mcp-companion allow db put")
	gateWantReached(t, s.db, 0)
	call().answer("Choose", "yes please").answer("Choose", "2").ends(0, "}\r\n")
	s.MustRun("call", "db", "put")
	gateWantReached(t, s.db, 2)
	if s.editor.Status(); len(s.editor.Received("window/showMessageRequest")) > 0 {
		t.Error("the editor was asked too")
	}

	s.Config(`{"limits": {"approval": 0.2}}`)
	terminalStart(t, s.Sandbox, "call", "db", "drop").ends(1, "nobody answered in time")
}

func TestTerminalAsksForSecretsWithoutEcho(t *testing.T) {
	t.Parallel()
	box := testkit.New(t)
	db := box.Server("db", testkit.Script{})
	add := func() *terminalRun {
		run := terminalStart(t, box, "add", "db", "--env", "TOKEN", "--", db.Path)
		testkit.Eventually(t, "the echo is off", func() bool { return !run.echoes() })
		return run
	}
	interrupted := add()
	interrupted.process.Signal(os.Interrupt)
	if interrupted.ends(1, "interrupted"); !interrupted.echoes() {
		t.Error("the echo was left off")
	}

	run := add()
	run.answer("TOKEN", "typed secret").ends(0, "Added db")
	testkit.Lacks(t, run.screen.String(), "typed secret")
	if got := box.Agent(testkit.AgentOptions{}).Whoami("db__whoami").Env["TOKEN"]; got != "typed secret" {
		t.Errorf("the server got %q", got)
	}
}

func TestTerminalLinkOffersEnginesAndWorkspaces(t *testing.T) {
	t.Parallel()
	box := testkit.New(t)
	terminalStart(t, box, "link", "demo").answer("Which engine", "").ends(1, "nothing was chosen")
	terminalStart(t, box, "link").answer("3) notes", "3").answer("Workspace id", "first").ends(0, "attached")
	// The binding has an engine now, so there is no question.
	terminalStart(t, box, "link", "second").ends(0, "attached")
	terminalStart(t, box, "link").answer("2) first", "2").ends(0, "attached")
	testkit.Contains(t, box.Read(".mcp-companion.json"), `"first"`, `"notes"`)

	other := box.Project("other")
	other.Server("datamate", testkit.Script{})
	terminalStart(t, other, "link", "42").ends(0, "attached")
}

func TestTerminalConfirmsAChangedTool(t *testing.T) {
	t.Parallel()
	box := testkit.New(t)
	db := box.Instance("db", pinsScript("Before"))
	box.MustRun("tools")
	db.Set(pinsScript("After"))
	terminalStart(t, box, "accept", "db").answer("[y/N]", "").ends(1, `+  "description": "After"`)
	terminalStart(t, box, "accept", "db").answer("[y/N]", "y").ends(0, "Accepted 2 changed tools")
}

func TestTerminalAddStartsTheServerOnce(t *testing.T) {
	box := firstTurnBox(t)
	db := box.Server("db", testkit.Script{Tools: []string{"echo"}})
	box.Server(box.Path("own"), testkit.Script{Tools: []string{"echo"}})
	terminalStart(t, box, "add", "db", "--", "db").ends(0, "1 tool of 1 server")
	wantFirstList(box.Project("other"), "db__echo").Close()
	terminalStart(t, box, "add", "own", "--", "./own").ends(0, "known in this repository only")
	terminalStart(t, box, "add", "own", "--env", "TOKEN", "--", "db").ends(1, "own already exists; pass --replace")
	terminalStart(t, box, "add", "off", "--enabled=false", "--", "db").ends(0, "Added off")
	box.MustRun("add", "scripted", "--", "db")
	wantStarts(t, db, 1)

	box.Server("dies", testkit.Script{Stderr: "the token is missing", Exit: 1})
	terminalStart(t, box, "add", "dies", "--", "dies").ends(0, "the token is missing")
	box.MustRun("get", "dies")
}
