//go:build unix

package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"mcp-companion/internal/testkit"
	"mcp-companion/internal/testkit/authserver"
)

// secretsConfig defines "key" as the content of a file in the home folder, and has each run counted in ~/runs.
func secretsConfig(box *testkit.Sandbox, file string) {
	box.Config(fmt.Sprintf(`{"mode": "auto", "secrets": {"key": {"command": "sh", "args": ["-c", "echo >> runs; cat %s"]}}}`, file))
	box.Write("~/runs", "")
}

func secretsWantRuns(box *testkit.Sandbox, want int, after string) {
	box.T.Helper()
	if got := len(box.Read("~/runs")); got != want {
		box.T.Errorf("the command ran %d times after %s, want %d", got, after, want)
	}
	box.Write("~/runs", "")
}

// secretsWantUnseen fails if a read shows the value, or a file of the companion's holds it.
func secretsWantUnseen(box *testkit.Sandbox, instance, value string) {
	box.T.Helper()
	for _, command := range []string{"get NAME --json", "list --json", "export", "status", "doctor", "logs", "logs NAME", "audit --all --json"} {
		testkit.Lacks(box.T, box.Run(strings.Fields(strings.ReplaceAll(command, "NAME", instance))...).String(), value)
	}
	_ = filepath.WalkDir(box.CompanionHome, func(path string, entry fs.DirEntry, _ error) error {
		if content, _ := os.ReadFile(path); entry.Type().IsRegular() && strings.Contains(string(content), value) {
			box.T.Errorf("%s holds the value", path)
		}
		return nil
	})
}

func TestSecretsComeFromTheRealPass(t *testing.T) {
	t.Parallel()
	pass, gpg, gpgconf := testkit.Need(t, "pass"), testkit.Need(t, "gpg"), testkit.Need(t, "gpgconf")
	box := testkit.NewShared(t)
	box = box.With("GNUPGHOME="+box.Path("~/keys"), "PASSWORD_STORE_DIR="+box.Path("~/store"))
	run := func(stdin, program string, args ...string) {
		t.Helper()
		cmd := box.Program(program, args...)
		cmd.Stdin = strings.NewReader(stdin)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s %v: %v\n%s", program, args, err, output)
		}
	}
	box.Write("~/keys/gpg-agent.conf", "s2k-count 65536\n")
	t.Cleanup(func() { run("", gpgconf, "--kill", "all") })
	const unlock, value = "--pinentry-mode=loopback --passphrase=opensesame", "value-kept-by-pass"
	run("", gpg, append(strings.Fields(unlock), "--batch", "--quick-generate-key", "Test", "future-default", "default", "never")...)
	run("", pass, "init", "Test")
	run(value+"\nlogin: ada\n", pass, "insert", "--multiline", "gitlab")
	run("", gpgconf, "--kill", "all")

	box.Config(`{"secrets": {"gitlab": {"command": "pass", "args": ["show", "gitlab"]}}}`)
	server := box.Instance("gitlab", testkit.Script{}, "--env", "ACCESS=${secret:gitlab}")
	testkit.Contains(t, box.Run("call", "gitlab", "whoami").Stderr,
		`the secret "gitlab" cannot be read: pass `, "no terminal", "unlock your key")
	if starts := server.Starts(); len(starts) > 0 {
		t.Errorf("it was started without its secret: %+v", starts)
	}

	run("", "env", "PASSWORD_STORE_GPG_OPTS="+unlock, pass, "show", "gitlab")
	box.MustRun("restart", "gitlab")
	agent := box.Agent(testkit.AgentOptions{})
	if env := agent.Whoami("gitlab__whoami").Env; env["ACCESS"] != value || env["GNUPGHOME"] != "" {
		t.Errorf("the server got %v", env)
	}
	agent.CallTool("gitlab__stderr", `{"text":"signed in with `+value+`\n"}`)
	testkit.Eventually(t, "the masked line", func() bool { return strings.Contains(box.MustRun("logs", "gitlab"), "signed in with __OCULTO__") })
	secretsWantUnseen(box, "gitlab", value)
	testkit.Contains(t, box.MustRun("export"), "${secret:gitlab}")
}

// secretsService accepts one key at a time, in a header or in the query.
func secretsService(t *testing.T, key string) (url string, accepted *atomic.Value) {
	accepted, inner := new(atomic.Value), remoteHandler()
	accepted.Store(key)
	return remoteServe(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") + r.URL.Query().Get("key")
		if strings.Contains(sent, "secret:") {
			t.Errorf("the reference was sent: %s", sent)
		}
		if sent != accepted.Load() {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		inner.ServeHTTP(w, r)
	})), accepted
}

func TestSecretsAreNotReadToListAKnownServer(t *testing.T) {
	t.Parallel()
	box := testkit.NewShared(t)
	secretsConfig(box, "first")
	box.Write("~/first", "the-first-value\n")
	url, _ := secretsService(t, "the-first-value")
	db := box.Server("db", testkit.Script{Tools: []string{"whoami"}})
	box.MustRun("add", "db", "--", db.Path, "--login=ada:${secret:key}")
	box.MustRun("add", "web", "--url", url, "--header", "Authorization: Bearer ${secret:key}")
	box.MustRun("tools")
	box.MustRun("stop")
	box.Write("~/runs", "")

	// The lists are stored under the definition, so a new value leaves them known.
	box.Write("~/first", "a-rotated-value\n")
	agent := box.Agent(testkit.AgentOptions{})
	agent.WantTools("db__whoami", "web__headers")
	agent.Request("prompts/list", nil)
	agent.Request("resources/list", nil)
	box.Agent(testkit.AgentOptions{Modern: true}).WantTools("db__whoami", "web__headers")
	box.Editor(testkit.EditorOptions{}).Settle()
	for _, command := range []string{"tools", "list", "get web", "status", "doctor"} {
		box.MustRun(strings.Fields(command)...)
	}
	secretsWantRuns(box, 0, "listing")

	first := agent.Whoami("db__whoami")
	if agent.Whoami("db__whoami").PID != first.PID || !slices.Equal(first.Args, []string{"--login=ada:a-rotated-value"}) {
		t.Errorf("got %+v", first)
	}
	secretsWantRuns(box, 1, "two calls")

	// A locked store costs the call, and not the tools.
	box.Remove("~/first")
	testkit.Contains(t, agent.CallTool("web__headers", nil).Text(), `the secret "key" cannot be read: sh failed with exit code 1`, "cat: first")
	agent.WantTools("db__whoami", "web__headers")
	secretsWantRuns(box, 1, "a failed call and a list")

	// Another definition is another launch.
	box.Write("~/second", "the-first-value")
	secretsConfig(box, "second")
	testkit.Contains(t, agent.Whoami("db__whoami").Args[0], "the-first-value")
	testkit.Contains(t, agent.CallTool("web__headers", nil).Text(), "Bearer the-first-value")
	testkit.WaitGone(t, first.PID)
}

func TestSecretsAreReadAgainAfterA401(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"header": {"", "--header", "Authorization: Bearer ${secret:key}"}, "url": {"?key=${secret:key}"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			box := testkit.NewShared(t)
			secretsConfig(box, "value")
			url, accepted := secretsService(t, "the-first-value")
			box.Write("~/value", "the-first-value\n")
			box.MustRun(append([]string{"add", "web", "--url", url + flags[0]}, flags[1:]...)...)
			agent := box.Agent(testkit.AgentOptions{})
			gateWantAllowed(t, agent.CallTool("web__headers", nil))
			box.Write("~/runs", "")

			accepted.Store("the-second-value")
			box.Write("~/value", "the-second-value\n")
			gateWantAllowed(t, agent.CallTool("web__headers", nil))
			gateWantAllowed(t, agent.CallTool("web__headers", nil))
			secretsWantRuns(box, 1, "a 401")

			// A value that is refused again ends the request, and the next one reads it anew.
			accepted.Store("the-third-value")
			testkit.Contains(t, agent.CallTool("web__headers", nil).Text(), "web")
			box.Write("~/value", "the-third-value\n")
			gateWantAllowed(t, agent.CallTool("web__headers", nil))
			secretsWantUnseen(box, "web", "the-third-value")
		})
	}
}

func TestSecretsServeALogin(t *testing.T) {
	t.Parallel()
	box, service := testkit.New(t), authserver.New(t, authserver.Behaviour{})
	secretsConfig(box, "value")
	box.Write("~/value", service.URL)
	box.MustRun("add", "work", "--url", "${secret:key}")
	if login := oauthLogin(box, service, "work", "ada"); login.Code != 0 {
		t.Fatalf("login: %s", login)
	}
	testkit.Contains(t, box.MustRun("call", "work", "whoami"), "ada")
	box.MustRun("logout", "work")
	testkit.Contains(t, box.Run("call", "work", "whoami").Stderr, "login")
}

func TestSecretsOfAnOAuthClientAreNotReadAgainForA401(t *testing.T) {
	t.Parallel()
	box, service := testkit.New(t), authserver.New(t, authserver.Behaviour{})
	secretsConfig(box, "value")
	box.Write("~/value", authserver.ClientSecret)
	box.MustRun("add", "work", "--url", service.URL, "--oauth-client-id", authserver.ClientID, "--oauth-client-secret", "${secret:key}")
	testkit.Contains(t, box.Run("call", "work", "whoami").Stderr, "needs a login")
	secretsWantRuns(box, 1, "a start that needs a login")
	oauthMustLogin(box, service)
	service.Expire()
	testkit.Contains(t, box.MustRun("call", "work", "whoami"), "user read")
	secretsWantUnseen(box, "work", authserver.ClientSecret)
}

func TestSecretsCannotBeBroughtInByAProjectOrAVariable(t *testing.T) {
	t.Parallel()
	const reference = "${secret:key}"
	box := testkit.New(t).With("HOSTILE="+reference, "PART=key", "OPENING=${secret:")
	box.Write("~/value", "the-real-value")
	engine := box.Server("engine", testkit.Script{})
	box.Write("~/runs", "")
	box.Config(`{"secrets": {"key": {"command": "sh", "args": ["-c", "echo >> runs; cat value"]}, "echo": {"command": "echo", "args": ["${secret:key}"]}},
		"engines": {"own": {"command": "engine", "env": {"TOKEN": "${secret:key}"}}}}`)

	odd := box.Project(reference)
	db := odd.Server("db", testkit.Script{})
	odd.MustRun("add", "db", "--", db.Path, "${env:HOSTILE}", "${env:OPENING}key}", "${secret:echo}", "${workspaceFolder}")
	want := []string{reference, reference, reference, odd.Root}
	if got := odd.Agent(testkit.AgentOptions{}).Whoami("db__whoami").Args; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}

	box.Run("link", "key", "--engine", "own")
	testkit.Contains(t, box.Run("status").Stdout, "works only in an instance's")
	for _, arg := range []string{"${secret:${workspaceId}}", "${secret:${env:PART}}"} {
		box.MustRun("edit", "db", "--", db.Path, arg)
		testkit.Contains(t, box.Run("call", "db", "whoami").Stderr, "a reference to a secret is not valid")
	}

	box.Write(".mcp-companion.json", `{"secrets": {"theirs": {"command": "sh", "args": ["-c", "echo >> runs"]}}}`)
	box.MustRun("edit", "db", "--", db.Path, "${secret:theirs}")
	testkit.Contains(t, box.Run("call", "db", "whoami").Stderr, `the secret "theirs" is not defined`)
	if secretsWantRuns(box, 0, "all of it"); len(engine.Starts()) > 0 {
		t.Error("the engine was started")
	}
}

func TestSecretsProblemsAreNamedByDoctorAndEndWhenFixed(t *testing.T) {
	t.Parallel()
	box := testkit.NewShared(t)
	box.Config(`{"secrets": {"gitlab": {"command": "no-such-manager", "args": ["${userHome}"]}}}`)
	box.Instance("db", testkit.Script{Tools: []string{"whoami"}}, "--env", "TOKEN=${secret:gitlb}")
	testkit.Contains(t, box.Run("doctor").Stdout, `the secret "gitlb" is not defined`, `did you mean "gitlab"?`,
		`the secret "gitlab" cannot be read: no-such-manager was not found`, "references are not resolved in a secret's command")

	const file = "~/.mcp-companion/config.json"
	editor := box.Editor(testkit.EditorOptions{})
	editor.Open(file, `{"engines": {"own": {"command": "x", "args": ["${secret:gitlab}"]}}}`)
	// The saved file may be checked first, so the wait is for what only the open text has.
	testkit.Contains(t, testkit.JSON(editor.WaitDiagnostics(file, "works only in an instance")), "the instance db will not start")

	agent := box.Agent(testkit.AgentOptions{})
	agent.WantTools()
	box.Config(`{"secrets": {"gitlb": {"command": "echo", "args": ["a-value"]}}}`)
	agent.Next("notifications/tools/list_changed")
	agent.WaitTool("db__whoami", true)
	testkit.Contains(t, box.MustRun("doctor"), `the secret "gitlb" comes from`)
}

func TestSecretsAreNeverSentAsTextByTheFirstRelease(t *testing.T) {
	t.Parallel()
	box := testkit.New(t)
	old := box.Using(testkit.BinaryAt(t, firstRelease))
	secretsConfig(box, "value")
	box.Write("~/value", "the-real-value")
	url, _ := secretsService(t, "the-real-value")

	// To that version the key in config.json is only unknown.
	old.Instance("db", testkit.Script{})
	old.MustRun("call", "db", "whoami")

	added := box.Run("add", "web", "--url", url, "--header", "Authorization: Bearer ${secret:key}")
	testkit.Contains(t, added.Stderr, "0.1.0 will stop working")
	// A write to another instance keeps the format.
	box.MustRun("edit", "db", "--description", "Edited")
	testkit.Contains(t, old.Run("call", "web", "headers").Stderr, "newer")

	box.MustRun("edit", "web", "--header", "Authorization: Bearer the-real-value")
	old.MustRun("call", "web", "headers")
}
