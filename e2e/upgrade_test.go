package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"mcp-companion/internal/testkit"
	"mcp-companion/internal/testkit/authserver"
	"mcp-companion/server/api"
)

// firstRelease is the commit of version 0.1.0.
const firstRelease = "0fdf9c1"

func TestUpgradeOpensAHomeOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	box := testkit.New(t)
	oldBinary := testkit.BinaryAt(t, firstRelease)
	old := box.Using(oldBinary)
	testkit.Contains(t, old.MustRun("version"), "0.1.0")
	service := authserver.New(t, authserver.Behaviour{})

	old.Config(`{
		// A comment.
		"mode": "ask-writes",
		"rules": [{"action": "deny", "instance": "db", "tool": "vacuum", "reason": "Only at night"}]
	}`)
	old.MustRun("link", "42", "--name", "Analytics", "--engine", "notes")
	db := old.Server("db", testkit.Script{Tools: []string{"whoami", "insert", "update", "drop", "truncate", "vacuum"}})
	old.MustRun("add", "db", "--env", "TOKEN=secret-in-a-variable", "--description", "The warehouse", "--", db.Path, "--password", "secret-in-an-argument")
	old.Instance("wiki", pinsScript("Unchanged"), "--workspace", "42")
	changing := old.Instance("changing", pinsScript("Before"))
	old.Instance("spare", testkit.Script{}, "--enabled=false", "--alias", "other", "--share=false", "--project", old.Root)
	old.MustRun("add", "work", "--url", service.URL, "--header", "X-Key: a-header")
	if login := oauthLogin(old, service, "work", "ada"); login.Code != 0 {
		t.Fatalf("login: %s", login)
	}
	old.MustRun("allow", "db", "insert")
	old.MustRun("allow", "wiki", "put", "--everywhere")
	old.MustRun("allow", "notes", "write_note")
	old.MustRun("deny", "db", "drop")
	old.MustRun("deny", "db", "truncate", "--everywhere")
	old.MustRun("call", "notes", "write_note", `{"name":"Plan","content":"Ship on Friday"}`)
	old.MustRun("call", "wiki", "put")
	old.Run("call", "db", "drop")
	old.MustRun("tools")
	changing.Set(pinsScript("After"))

	reads := []string{"list", "get db", "get spare", "get work", "export", "grants --all", "audit --all"}
	before := map[string]string{}
	for _, command := range reads {
		// The command of the notes engine is the running binary.
		before[command] = strings.ReplaceAll(old.MustRun(strings.Fields(command+" --json")...), strconv.Quote(oldBinary), strconv.Quote(testkit.Binary(t)))
	}

	for _, command := range reads {
		after := box.MustRun(strings.Fields(command + " --json")...)
		wantSuperset(t, command, testkit.Decode[any](t, after), testkit.Decode[any](t, before[command]))
	}
	testkit.Contains(t, before["audit --all"], "write_note", "put", "drop")

	// The binding is still trusted, and the secrets and the login still work.
	agent := box.Agent(testkit.AgentOptions{})
	testkit.Contains(t, agent.CallTool("notes__read_note", `{"name":"Plan"}`).Text(), "Ship on Friday")
	if launch := agent.Whoami("db__whoami"); launch.Env["TOKEN"] != "secret-in-a-variable" || !slices.Contains(launch.Args, "secret-in-an-argument") {
		t.Errorf("db was started with %+v", launch)
	}
	service.Expire()
	testkit.Contains(t, agent.CallTool("work__whoami", nil).Text(), "ada")

	// Each grant and rule decides as it did.
	gateWantAllowed(t, agent.CallTool("db__insert", `{}`))
	gateWantAllowed(t, agent.CallTool("notes__write_note", `{"name":"Next","content":"x"}`))
	gateWantAllowed(t, agent.CallTool("wiki__put", `{}`))
	gateWantDenied(t, agent.CallTool("db__update", `{}`), "mcp-companion allow db update")
	gateWantDenied(t, agent.CallTool("db__vacuum", `{}`), "Only at night")
	box.MustRun("allow", "db", "*", "--everywhere")
	gateWantDenied(t, agent.CallTool("db__drop", `{}`))
	gateWantDenied(t, agent.CallTool("db__truncate", `{}`))
	elsewhere := box.Project("elsewhere").Agent(testkit.AgentOptions{})
	gateWantAllowed(t, elsewhere.CallTool("db__drop", `{}`))
	gateWantDenied(t, elsewhere.CallTool("db__truncate", `{}`))

	// A tool that changed since the old binary pinned it is noticed.
	gateWantDenied(t, agent.CallTool("changing__look", `{}`), "mcp-companion accept changing")
	testkit.Contains(t, box.MustRun("accept", "changing", "--dry-run"), `-  "description": "Before"`, `+  "description": "After"`)
}

func TestFirstReleasesClientsShareThisHost(t *testing.T) {
	t.Parallel()
	box := testkit.NewShared(t)
	old := box.Using(testkit.BinaryAt(t, firstRelease))
	host := approvalEditor(box, testkit.EditorOptions{}).Status().Host
	// By itself, the first release would refuse this registry.
	db := box.Instance("db", testkit.Script{Tools: []string{"echo", "put"}})
	box.MustRun("disable", "db", "--client", "codex")

	editor := approvalEditor(old, testkit.EditorOptions{})
	if got := editor.Status().Host; got != host {
		t.Errorf("the old editor is served by %+v, and the new one by %+v", got, host)
	}
	for _, agent := range []*testkit.Agent{old.Agent(testkit.AgentOptions{}), box.Agent(testkit.AgentOptions{})} {
		call := agent.GoTool("db__put", `{}`)
		prompt := editor.WaitPrompt("put")
		testkit.Contains(t, old.MustRun("pending"), "put")
		prompt.Answer(api.AnswerAllowOnce)
		gateWantAllowed(t, call.Wait())
	}
	testkit.Contains(t, old.MustRun("call", "db", "echo", `{"from":"old"}`), `"old"`)
	// The old clients share one server. They send no umask, so it is not the new agent's.
	if starts := db.Starts(); len(starts) != 2 {
		t.Errorf("the server was started %d times", len(starts))
	}
	old.MustRun("edit", "db", "--description", "Edited by the old one")
	testkit.Contains(t, box.MustRun("get", "db", "--json"), "Edited by the old one", "codex")
	testkit.Contains(t, old.MustRun("status"), fmt.Sprintf("%s, pid %d", host.Version, host.PID))
	testkit.Contains(t, old.Run("doctor").Stdout, "the background host is version "+host.Version+", and this program is 0.1.0")
	old.MustRun("stop")
	testkit.WaitGone(t, host.PID)
}

func TestClientsRunBesideTheFirstReleasesHostAndSaySo(t *testing.T) {
	t.Parallel()
	box := testkit.NewShared(t)
	old := box.Using(testkit.BinaryAt(t, firstRelease))
	old.Instance("db", testkit.Script{})
	oldEditor := approvalEditor(old, testkit.EditorOptions{})
	oldHost := oldEditor.Status().Host
	notice := fmt.Sprintf("beside a host of version 0.1.0 (pid %d)", oldHost.PID)

	// An agent with no new flag shares the old host.
	sharing := box.Agent(testkit.AgentOptions{})
	server := sharing.Whoami("db__whoami").PID
	testkit.Contains(t, old.MustRun("call", "db", "whoami"), fmt.Sprintf(`"pid":%d`, server))
	testkit.Lacks(t, sharing.Close().Stderr, "beside")

	editor := approvalEditor(box, testkit.EditorOptions{})
	editor.Stderr.Wait(t, notice)
	host := editor.Status().Host
	agent := box.Agent(testkit.AgentOptions{Args: []string{"--approvals", "agent"}})
	agent.Stderr.Wait(t, notice)
	if host.PID == oldHost.PID || agent.Whoami("db__whoami").PID == server {
		t.Errorf("the host %+v, or its server, is the old one's", host)
	}
	status := box.Run("status")
	testkit.Contains(t, status.Stderr, notice, "mcp-companion stop")
	testkit.Contains(t, status.Stdout, fmt.Sprintf("%s, pid %d", host.Version, host.PID))
	box.Instance("wiki", testkit.Script{})
	testkit.Contains(t, old.MustRun("call", "wiki", "echo", `{"from":"old"}`), `"old"`)

	// The old command ends both hosts.
	old.MustRun("stop")
	testkit.WaitGone(t, oldHost.PID, host.PID)
	testkit.Lacks(t, box.Run("status").Stderr, "beside")
}

// wantSuperset checks that decoded JSON has every value of want. Objects may have gained fields.
func wantSuperset(t *testing.T, path string, got, want any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			for key := range want {
				wantSuperset(t, path+"."+key, got[key], want[key])
			}
			return
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				wantSuperset(t, fmt.Sprintf("%s[%d]", path, i), got[i], want[i])
			}
			return
		}
	default:
		if got == want {
			return
		}
	}
	t.Errorf("%s is %v, and was %v", path, got, want)
}
