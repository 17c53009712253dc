package doctor

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"mcp-companion/internal/host/pool"
	"mcp-companion/internal/manage/managetest"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/internal/testkit"
	"mcp-companion/internal/text/shell"
	"mcp-companion/internal/upstream"
	"mcp-companion/server/api"
)

func TestEachStateOfAnInstanceHasItsFix(t *testing.T) {
	p := newProject(t)
	p.serve(`{"name": "good", "command": "x", "cwd": "${workspaceFolder}"}`, api.StateIdle, "")
	p.serve(`{"name": "web", "transport": "http", "url": "http://127.0.0.1/"}`, api.StateNeedsLogin, "")
	p.serve(`{"name": "off", "command": "x", "cwd": "~/gone"}`, api.StateDisabled, "")
	p.serve(`{"name": "hidden", "command": "x"}`, api.StateShadowed, "good is served under its name")
	p.serve(`{"name": "lost", "command": "x"}`, api.StateFailed, "lost cannot start: x is not found; install x")
	p.serve(`{"name": "crash", "command": "x"}`, api.StateFailed, "exit code 3")
	p.serve(`{"name": "nowhere", "command": "x", "cwd": "~/gone"}`, api.StateIdle, "")
	found := run(t, p.doctor())
	found.want(1, "ok instance: good has its program")
	found.want(1, "error instance: web needs a login => run `mcp-companion login web`")
	found.want(1, "ok instance: off is off")
	found.want(1, "info instance: hidden is shadowed: good is served")
	found.want(1, "error instance: lost cannot start: x is not found => install x")
	found.want(1, "error instance: exit code 3", "`mcp-companion logs crash`")
	found.want(1, "error instance: nowhere: its cwd", p.Path("~/gone"))
	found.want(7, " instance: ")
	if p.settled {
		t.Error("the engine was started without Connect")
	}
}

func TestTheFixOfAMissingProgramIsACommand(t *testing.T) {
	p := newProject(t)
	const detail = "lost cannot start: x was not found on PATH (/bin); install it or give its full path"
	p.serve(`{"name": "lost", "command": "x"}`, api.StateFailed, detail)
	p.status.Instances[0].Failure.Field = "command"
	const want = "lost cannot start: x was not found on PATH (/bin) => install it, or give its full path with `mcp-companion edit lost -- COMMAND ARG...`"
	run(t, p.doctor()).want(1, want)

	p.status.Instances[0].Failure.Field = ""
	p.startErrors = map[string]error{"lost": fmt.Errorf("lost cannot start: %w", &proc.NotFoundError{Command: "x", Path: "/bin"})}
	run(t, p.connectingDoctor()).want(1, want)
}

func TestTheFixOfARefusedStartIsALogin(t *testing.T) {
	p := newProject(t)
	p.serve(`{"name": "web", "transport": "http", "url": "http://127.0.0.1/"}`, api.StateIdle, "")
	p.startErrors = map[string]error{"web": &pool.Failure{Server: "web", Cause: upstream.ErrNeedsLogin}}
	run(t, p.connectingDoctor()).want(1, "error instance: web needs a login => run `mcp-companion login web`")
}

func (p *fakeProject) connectingDoctor() *Doctor {
	d := p.doctor()
	d.Connect, d.Progress = true, func(string) {}
	return d
}

func TestTheFixOfAFailedSecretIsNotAboutTheServer(t *testing.T) {
	p := newProject(t)
	p.serve(`{"name": "locked", "command": "x", "env": {"A": "${secret:key}"}}`, api.StateFailed,
		`locked did not start: the secret "key" cannot be read: gh failed with exit code 1; sign in`)
	p.serve(`{"name": "crash", "command": "x", "env": {"A": "${secret:key}"}}`, api.StateFailed, "exit code 3")
	found := run(t, p.doctor())
	found.want(1, "gh failed with exit code 1 => sign in")
	found.want(1, "error instance: exit code 3", "`mcp-companion logs crash`")
}

func TestStoredFieldsAreCheckedInEveryProject(t *testing.T) {
	p := newProject(t)
	p.Add(fmt.Sprintf(`{"name": "db", "command": "x", "env": {"MY KEY": "<YOUR_KEY>", "TOKEN": %q}, "projects": [%q]}`, managetest.Secret, p.Project("gone").Root))
	p.Remove("../gone")
	found := run(t, p.doctor())
	found.want(1, "placeholder", shell.Command("mcp-companion", "edit", "db", "--env", "MY KEY"))
	found.want(1, "was moved or deleted", "edit db --project DIR")
	found.want(2, " instance: ")
}

func TestConnectStartsEnabledServersAndReportsThemInOrder(t *testing.T) {
	p := newProject(t)
	var want []string
	for i := range 2 * maxParallelStarts {
		p.serve(fmt.Sprintf(`{"name": "s%d", "command": "x"}`, i), api.StateIdle, "")
		want = append(want, fmt.Sprintf("ok instance: s%d lists 2 tools => ", i))
	}
	p.serve(`{"name": "crash", "command": "x"}`, api.StateIdle, "")
	p.serve(`{"name": "off", "command": "x"}`, api.StateDisabled, "")
	p.startErrors = map[string]error{"crash": errors.New("exit code 3")}
	progress := make(chan string, len(p.status.Instances))
	d := p.doctor()
	d.Connect, d.Progress = true, func(message string) { progress <- message }

	found := run(t, d)
	found.want(1, "error instance: exit code 3")
	if first := max(slices.Index(found.lines, want[0]), 0); !slices.Equal(found.lines[first:first+len(want)], want) {
		t.Errorf("%q", found.lines)
	}
	if len(progress) != len(want)+1 || !p.settled {
		t.Errorf("%d servers were started; the engine: %v", len(progress), p.settled)
	}
}

func TestCheckInstanceWarnsOfLikelyMistakes(t *testing.T) {
	p := newProject(t)
	for i, c := range []struct{ fields, want string }{
		{`"command": "npx -y ./x"`, ""},
		{`"command": "~/bin/x"`, ""},
		{`"command": "${env:BIN}/x"`, ""},
		{fmt.Sprintf(`"command": "./x", "projects": [%q]`, p.Root), ""},
		{`"command": "./x"`, "--project DIR"},
		{`"command": "${workspaceFolder}/x"`, "--project DIR"},
		{`"command": "x", "headers": {"X-Key": "1"}`, "--unset-header X-Key"},
		{`"transport": "http", "url": "http://127.0.0.1/", "headers": {"A": "1"}, "env": {"B": "1"}`, "--unset-env B"},
	} {
		name := fmt.Sprint("s", i)
		p.Add(`{"name": "` + name + `", ` + c.fields + `}`)
		checkup, err := CheckInstance(t.Context(), p, api.NameParams{Name: name})
		p.Must(err)
		if testkit.Contains(t, testkit.JSON(checkup), c.want); len(checkup.Findings) != min(len(c.want), 1) {
			t.Errorf("%s: %+v", c.fields, checkup.Findings)
		}
	}
	_, err := CheckInstance(t.Context(), p, api.NameParams{Name: "unknown"})
	managetest.WantError(t, err, "not found")
}
