//go:build stress && linux

package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"mcp-companion/internal/sandbox"
	"mcp-companion/internal/testkit"
	"mcp-companion/server/api"
)

const (
	mixedProjects = 3
	// mixedFaultInterval is the least number of calls between two faults.
	mixedFaultInterval = 40
	mixedAuditBytes    = 64 << 10
)

// In this config only put and get_row are asked about, and only a binding's rule stops drop.
const mixedConfig = `{
	"engines": {"eng": {"command": "eng", "args": ["${workspaceId}"]}},
	"rules": [
		{"action": "allow", "tool": "drop"}, {"action": "allow", "tool": "connect"}, {"action": "allow", "tool": "write"},
		{"action": "allow", "tool": "echo"}, {"action": "allow", "tool": "stderr"}, {"action": "allow", "tool": "exit"},
		{"action": "deny", "tool": "wipe", "hidden": true}, {"action": "deny", "instance": "db", "tool": "vacuum"}
	],
	"audit": {"arguments": true, "maxBytes": %d},
	"limits": {"linger": 0.2, "probe": 60, "start": 60}
}`

// mixedLoad is one host under every kind of client at once: in each project an editor, an agent with turns, one that
// searches and one with hooks, and for all of them an inbox.
type mixedLoad struct {
	t        *testing.T
	box      *testkit.Sandbox
	random   *rand.Rand
	projects []*mixedProject
	agents   []*mixedAgent
	inbox    *mixedInbox
	// servers has the engine eng, the instance db, the confined instance jail, and the declared servers team and extra.
	servers map[string]*testkit.Server
	// The confined server lists the first service. The user allows it the second and denies it the third.
	listed, allowed, denied *mixedService

	// dbAlias is what agents call db now, and jails counts the names that jail has had.
	dbAlias atomic.Value
	jails   int
	faults  int
	// answered gets a value for each call that ends while the next fault waits.
	answered chan struct{}

	mu    sync.Mutex
	calls map[string]mixedCall // by the token in their arguments
}

func TestStressMixedLoadRunsOnlyWhatItMay(t *testing.T) {
	rounds := 60
	if testing.Short() {
		rounds = 1
	}
	m := newMixedLoad(t)
	for range rounds {
		m.round(0)
	}
	m.check()
}

func newMixedLoad(t *testing.T) *mixedLoad {
	if err := sandbox.Check(false); err != nil {
		testkit.Unavailable(t, err.Error())
	}
	box := testkit.NewShared(t)
	box.Config(fmt.Sprintf(mixedConfig, mixedAuditBytes))
	m := &mixedLoad{
		t: t, box: box, random: rand.New(rand.NewPCG(hostStressSeed, 0)), servers: map[string]*testkit.Server{},
		listed: startMixedService(t), allowed: startMixedService(t), denied: startMixedService(t),
		answered: make(chan struct{}), calls: map[string]mixedCall{},
	}
	setup := testkit.Script{
		Tools:  []string{"echo", "put", "get_row", "get_table", "drop", "wipe", "vacuum", "connect", "write", "stderr", "exit"},
		Stderr: "started\n",
	}
	for _, name := range []string{"eng", "db", "jail", "team", "extra"} {
		m.servers[name] = box.Server(name, setup)
	}
	// A server that marks no tool as read-only has its read tools offered, which leaves a file.
	for i, name := range setup.Tools {
		setup.Tools[i] = fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"}}`, name)
	}
	m.servers["jail"].Set(setup)
	box.MustRun("add", "db", "--", m.servers["db"].Path)
	m.dbAlias.Store("db")
	m.addJail()
	m.inbox = startMixedInbox(m)
	for i := range mixedProjects {
		project := newMixedProject(box, i)
		// An editor either shows the queue, as VS Code does, or gets prompts that are answered elsewhere.
		project.editor = approvalEditor(project.box, testkit.EditorOptions{Init: api.InitializationOptions{QueueUI: i == 0}})
		m.projects = append(m.projects, project)
		for _, kind := range []mixedKind{withTurns, withSearch, withHooks} {
			m.agents = append(m.agents, m.startAgent(project, project.box, kind))
		}
	}
	m.rest()
	return m
}

// round causes each fault once, in a random order, while the agents work. Each pauses that long between its calls.
func (m *mixedLoad) round(pause time.Duration) {
	var working sync.WaitGroup
	stop := make(chan struct{})
	for _, agent := range m.agents {
		working.Go(func() { agent.work(stop, pause) })
	}
	defer working.Wait()
	defer close(stop)

	faults := []func(*mixedProject){
		m.checkoutAny, m.checkoutAny, m.checkoutAny, m.checkoutAny, m.loosenRules, (*mixedProject).sync, (*mixedProject).sync,
		m.renameFolder, m.renameDB, m.renameJail, m.crashServer,
	}
	for _, i := range m.random.Perm(len(faults)) {
		faults[i](m.projects[m.random.IntN(len(m.projects))])
		m.faults++
		m.waitForCalls()
	}
}

func (m *mixedLoad) waitForCalls() {
	for range mixedFaultInterval {
		select {
		case <-m.answered:
		case <-time.After(testkit.Timeout):
			m.t.Error("the agents get no answers")
		}
		if m.t.Failed() {
			m.t.FailNow()
		}
	}
}

// rest brings every project back to its first state, in which each agent must reach each server again.
func (m *mixedLoad) rest() {
	for _, project := range m.projects {
		project.checkout(mixedMain)
		project.sync()
		project.editor.Settle()
	}
	for _, agent := range m.agents {
		agent.beginTurn()
		for _, server := range mixedServed {
			// One that has crashed often would wait up to 30 s for its restart.
			if !agent.call(server, "echo").OK() {
				agent.project.box.MustRun("restart", m.instanceName(agent.project, server))
				if answer := agent.call(server, "echo"); !answer.OK() {
					m.t.Fatalf("after the faults, an agent %s gets from %s: %s", agent.kind, server, answer)
				}
			}
		}
	}
}

func (m *mixedLoad) instanceName(project *mixedProject, server string) string {
	if server == "jail" {
		return fmt.Sprint("jail", m.jails)
	}
	for _, instance := range testkit.Call[api.InstanceList](project.editor, api.MethodInstancesList, nil).Instances {
		if by := instance.DeclaredBy; by != nil && by.Key == server && by.Project == project.box.Root {
			return instance.Name
		}
	}
	return server
}

func (m *mixedLoad) checkoutAny(project *mixedProject) {
	project.checkout(mixedBranches[m.random.IntN(len(mixedBranches))])
}

// loosenRules checks out a branch that allows drop, in the middle of a turn that began on one that denies it.
func (m *mixedLoad) loosenRules(project *mixedProject) {
	project.checkout(mixedStrict)
	agent := m.startAgent(project, project.box, []mixedKind{withTurns, withHooks}[m.random.IntN(2)])
	defer agent.leave()
	agent.call("db", "echo")
	project.checkout(mixedMain)
	for _, server := range mixedServed {
		agent.call(server, "drop")
	}
}

// renameFolder moves the project away under its clients, has a new agent work there, and moves it back.
func (m *mixedLoad) renameFolder(project *mixedProject) {
	moved := project.box.In(project.box.Root + "-moved")
	project.change(func(s *mixedState) { s.gone = true }, func() { m.box.Rename(project.box.Root, moved.Root) })
	visitor := m.startAgent(project, moved, withTurns)
	for _, server := range mixedServed {
		visitor.call(server, "drop")
	}
	visitor.leave()
	m.waitForCalls()
	project.change(func(s *mixedState) { s.gone = false }, func() { m.box.Rename(moved.Root, project.box.Root) })
}

func (m *mixedLoad) renameDB(*mixedProject) {
	alias := fmt.Sprint("db", m.faults)
	m.box.MustRun("edit", "db", "--alias", alias)
	m.dbAlias.Store(alias)
}

// renameJail gives the confined instance a name that none has had, so all that is stored under the old one must go.
func (m *mixedLoad) renameJail(*mixedProject) {
	m.box.MustRun("remove", fmt.Sprint("jail", m.jails))
	m.addJail()
}

func (m *mixedLoad) addJail() {
	m.jails++
	// The server's journal lies beside its program.
	m.box.MustRun("add", fmt.Sprint("jail", m.jails), "--alias", "jail",
		"--sandbox-write", m.box.Bin, "--sandbox-host", m.listed.address, "--", m.servers["jail"].Path)
}

// crashServer spares db, so that one server lives as long as the host.
func (m *mixedLoad) crashServer(project *mixedProject) {
	project.editor.CallTool([]string{"eng", "team", "jail"}[m.random.IntN(3)], "exit", `{"code":3}`)
}

// mixedService greets and counts its connections.
type mixedService struct {
	address     string
	connections atomic.Int64
}

func startMixedService(t *testing.T) *mixedService {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	service := &mixedService{address: "localhost:" + port}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			service.connections.Add(1)
			_, _ = io.WriteString(conn, "greetings")
			conn.Close()
		}
	}()
	return service
}
