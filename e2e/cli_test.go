package e2e

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"mcp-companion/internal/testkit"
)

var cliUpdate = flag.Bool("update", false, "rewrite the expected files of testdata/scenarios")

// TestCLIScenarios runs each file of testdata/scenarios in a project, $WORK, with a throwaway home and two commands:
//
//	companion [CODE] ARG...  runs the binary, which must exit with CODE, by default 0
//	server NAME [FILE]       puts a test server on PATH, or gives it another script
func TestCLIScenarios(t *testing.T) {
	t.Parallel()
	type servers struct {
		box    *testkit.Sandbox
		byName map[string]*testkit.Server
	}
	testscript.Run(t, testscript.Params{
		Dir:           filepath.Join(testkit.Repository(), "testdata", "scenarios"),
		UpdateScripts: *cliUpdate,
		Setup: func(env *testscript.Env) error {
			box := testkit.New(env.T().(testing.TB))
			env.Vars = append(env.Vars, box.Env...)
			env.Values["servers"] = servers{box, map[string]*testkit.Server{}}
			return os.Mkdir(filepath.Join(env.WorkDir, ".git"), 0o700)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"companion": cliCompanion,
			"server": func(ts *testscript.TestScript, _ bool, args []string) {
				known := ts.Value("servers").(servers)
				var script testkit.Script
				if len(args) > 1 {
					script = testkit.Decode[testkit.Script](known.box.T, ts.ReadFile(args[1]))
				}
				if server := known.byName[args[0]]; server != nil {
					server.Set(script)
					return
				}
				known.byName[args[0]] = known.box.Server(args[0], script)
			},
		},
	})
}

func cliCompanion(ts *testscript.TestScript, negated bool, args []string) {
	if negated {
		ts.Fatalf("give the exit code instead of !")
	}
	want, err := strconv.Atoi(args[0])
	if err == nil {
		args = args[1:]
	}
	code := 0
	err = ts.Exec("mcp-companion", args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if code != want {
		ts.Fatalf("exit code %d, want %d", code, want)
	}
}

func TestCLIFollowsLogs(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("an interrupt cannot be sent")
	}
	box := testkit.NewShared(t)
	const token = "stored-token-0123456789"
	box.Instance("db", testkit.Script{Stderr: "\x1b[31mready\x1b[0m\n"}, "--env", "TOKEN="+token)
	agent := box.Agent(testkit.AgentOptions{})
	agent.CallTool("db__echo", `{}`)
	follower := testkit.Start(t, box.Command("logs", "db", "-f"))
	follower.Stdout.Wait(t, "ready\n")
	agent.CallTool("db__stderr", `{"text":"using `+token+`\n"}`)
	follower.Stdout.Wait(t, "using __OCULTO__\n")
	follower.Signal(os.Interrupt)
	if result := follower.Wait(); result.Code != 0 || strings.Contains(result.Stdout, "\x1b") {
		t.Errorf("got %s", result)
	}
}

func TestCLIInterruptCancelsTheCall(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("an interrupt cannot be sent")
	}
	box := testkit.New(t)
	db := box.Instance("db", testkit.Script{})
	call := testkit.Start(t, box.Command("call", "db", "block"))
	db.WaitReceived("tools/call", 1)
	call.Signal(os.Interrupt)
	if result := call.Wait(); result.Code != 1 || !strings.Contains(result.Stderr, "interrupted") {
		t.Errorf("got %s", result)
	}
	if pid := db.Starts()[0].PID; testkit.Alive(pid) {
		t.Errorf("the server, pid %d, outlived the command", pid)
	}
}
