//go:build stress && linux

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"mcp-companion/internal/testkit"
	"mcp-companion/server/api"
)

const (
	hostStressProjects = 5 // each with one editor
	hostStressAgents   = 50
	hostStressRounds   = 4
	hostStressSeed     = 1
	// hostStressFaultInterval is the number of calls between two faults.
	hostStressFaultInterval = 400
	hostStressTurn          = 8 // calls
)

// hostUsage is what a host holds.
type hostUsage struct{ goroutines, heap, descriptors int }

func hostMeasure(box *testkit.Sandbox, pid int) (usage hostUsage) {
	box.T.Helper()
	log := filepath.Join(box.CompanionHome, "logs", "host.log")
	lastReport := func() (report string) {
		// The log may have been rotated just now.
		older, _ := os.ReadFile(log + ".1")
		newer, _ := os.ReadFile(log)
		for line := range strings.Lines(string(older) + string(newer)) {
			if strings.Contains(line, " goroutines=") {
				report = line
			}
		}
		return report
	}
	before := lastReport()
	_ = syscall.Kill(pid, syscall.SIGUSR1)
	testkit.Eventually(box.T, "the host's usage", func() bool {
		report := lastReport()
		_, figures, _ := strings.Cut(report, " goroutines=")
		_, err := fmt.Sscanf(figures, "%d heapBytes=%d\n", &usage.goroutines, &usage.heap)
		return err == nil && report != before
	})
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	usage.descriptors = len(descriptors)
	return usage
}

// hostStressProject is linked to the workspaces 1, 2, 3 and so on.
type hostStressProject struct {
	box    *testkit.Sandbox
	editor *testkit.Editor
	// linking is the workspace of the latest link that has begun, and linked of the latest that has ended.
	linking, linked atomic.Int64
}

// hostStressCall is what a caller knows of one call.
type hostStressCall struct {
	project *hostStressProject
	turn    string
	// The call must land in a workspace from earliest to latest.
	earliest, latest int64
	succeeded        bool
}

type hostStress struct {
	t        *testing.T
	projects []*hostStressProject
	random   *rand.Rand
	made     atomic.Int64

	mu    sync.Mutex
	calls map[string]hostStressCall // by the token in their arguments
}

func TestStressHostAnswersEachCallOnceAndInTheRightPlace(t *testing.T) {
	total := 200_000
	if testing.Short() {
		total = 8_000
	}
	box := testkit.NewShared(t)
	engine, db := box.Server("eng", testkit.Script{}), box.Instance("db", testkit.Script{})
	box.Config(`{"mode":"auto","engines":{"eng":{"command":"eng","args":["${workspaceId}"]}}}`)
	s := &hostStress{t: t, random: rand.New(rand.NewPCG(hostStressSeed, 0)), calls: map[string]hostStressCall{}}
	for i := range hostStressProjects {
		project := box.Project(fmt.Sprint("project", i))
		s.projects = append(s.projects, &hostStressProject{box: project, editor: project.Editor(testkit.EditorOptions{})})
		s.projects[i].flip()
	}
	var agents []*hostThinAgent
	for i := range hostStressAgents {
		agents = append(agents, hostStartThinAgent(s.projects[i%hostStressProjects].box))
	}

	host := sharingHostPID(box)
	var usages []hostUsage
	for round := range hostStressRounds {
		callsEach := total / hostStressRounds / hostStressAgents
		s.round(agents, round*callsEach+1, callsEach)
		// A new turn releases the engine that the last one held, so each round ends with the same servers.
		for i, agent := range agents {
			s.runAgent(agent, i, total+2*round, 2, func() {})
		}
		usages = append(usages, hostMeasure(box, host))
	}
	for i, agent := range agents {
		_ = agent.input.Close()
		if line, err := agent.answer(); err == nil {
			t.Errorf("agent %d got one answer too many: %s", i, line)
		}
	}
	s.check(engine, db)

	t.Logf("the host after each round: %+v", usages)
	// The slack covers servers that wait to restart, each agent's few idle workers, and the bounded record of past turns.
	testkit.Eventually(t, "the host's usage to level off", func() bool {
		first, last := usages[1], hostMeasure(box, host)
		return last.goroutines <= first.goroutines+3*hostStressAgents && last.descriptors <= first.descriptors+16 && last.heap <= first.heap+2<<20
	})
}

func (s *hostStress) round(agents []*hostThinAgent, firstID, callsEach int) {
	faults := make(chan struct{}, 1)
	count := func() {
		if s.made.Add(1)%hostStressFaultInterval == 0 {
			faults <- struct{}{}
		}
	}
	var calling sync.WaitGroup
	for i, agent := range agents {
		calling.Go(func() { s.runAgent(agent, i, firstID, callsEach, count) })
	}
	go func() {
		calling.Wait()
		close(faults)
	}()
	for {
		select {
		case _, more := <-faults:
			if !more {
				return
			}
			s.causeFault()
		case <-time.After(testkit.Timeout):
			for _, agent := range agents {
				_ = agent.cmd.Process.Kill()
			}
			calling.Wait()
			s.t.Fatal("a call got no answer")
		}
	}
}

// runAgent gives every agent the same ids, so that only the token reveals an answer sent to the wrong agent.
func (s *hostStress) runAgent(agent *hostThinAgent, number, firstID, count int, answered func()) {
	project := s.projects[number%hostStressProjects]
	var turn hostStressCall
	for id := firstID; id < firstID+count; id++ {
		token, tool, meta := fmt.Sprintf("[%d-%d]", number, id), "eng__echo", ""
		call := hostStressCall{project: project, earliest: project.linked.Load()}
		if id%2 == 0 {
			tool = "db__echo"
		}
		if number/hostStressProjects%2 == 0 {
			if name := fmt.Sprint(number, "/", firstID, "/", id/hostStressTurn); name != turn.turn {
				turn = hostStressCall{project: project, turn: name, earliest: call.earliest}
			}
			call, meta = turn, fmt.Sprintf(`,"_meta":{"vscode.conversationId":"%d","vscode.requestId":%q}`, number, turn.turn)
		}
		agent.call(id, fmt.Sprintf(`{"name":%q,"arguments":{"token":%q}%s}`, tool, token, meta))
		line, err := agent.answer()
		var answer testkit.Message
		if err != nil || json.Unmarshal(line, &answer) != nil || string(answer.ID) != strconv.Itoa(id) {
			s.t.Errorf("call %s got %s, %v", token, line, err)
			return
		}
		s.record(token, call, answer)
		answered()
	}
}

func (s *hostStress) record(token string, call hostStressCall, answer testkit.Message) {
	call.latest, call.succeeded = call.project.linking.Load(), answer.OK()
	if call.succeeded && !strings.Contains(answer.Text(), token) {
		s.t.Errorf("call %s got the answer %s", token, answer.Text())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls[token] = call
}

func (p *hostStressProject) flip() {
	next := p.linking.Add(1)
	p.editor.Link(fmt.Sprint(next), "eng")
	p.linked.Store(next)
}

func (s *hostStress) causeFault() {
	project := s.projects[s.random.IntN(len(s.projects))]
	switch s.random.IntN(6) {
	case 0, 1, 2:
		project.flip()
	case 3:
		testkit.Call[api.Instance](project.editor, api.MethodInstancesUpsert, fmt.Sprintf(`{"name":"db","env":{"EDIT":%d}}`, s.random.Int32()))
	default:
		if answer := project.editor.CallTool([]string{"eng", "db"}[s.random.IntN(2)], "whoami", nil); answer.OK() {
			_ = syscall.Kill(testkit.Decode[testkit.Launch](s.t, answer.Text()).PID, syscall.SIGKILL)
		}
	}
	for i, project := range s.projects {
		token := fmt.Sprintf("[editor%d-%d]", i, s.random.Int64())
		call := hostStressCall{project: project, earliest: project.linked.Load()}
		s.record(token, call, project.editor.CallTool("eng", "echo", fmt.Sprintf(`{"token":%q}`, token)))
	}
}

// check compares what the callers saw with what the servers ran.
func (s *hostStress) check(engine, db *testkit.Server) {
	ran, turns := map[string]bool{}, map[string]int64{}
	for _, server := range []*testkit.Server{engine, db} {
		launches := map[int]*testkit.Launch{}
		for _, entry := range server.Journal() {
			if entry.Start != nil {
				launches[entry.PID] = entry.Start
			}
			var message struct {
				Params struct{ Arguments struct{ Token string } }
			}
			if json.Unmarshal(entry.Message, &message) != nil || message.Params.Arguments.Token == "" {
				continue
			}
			token, launch := message.Params.Arguments.Token, launches[entry.PID]
			call := s.calls[token]
			if ran[token] || call.project == nil || launch.Cwd != call.project.box.Root {
				s.t.Fatalf("call %s ran in %s; it had run before: %v", token, launch.Cwd, ran[token])
			}
			if ran[token] = true; server != engine {
				continue
			}
			workspace, _ := strconv.ParseInt(launch.Args[len(launch.Args)-1], 10, 64)
			if _, known := turns[call.turn]; !known || call.turn == "" {
				turns[call.turn] = workspace
			}
			if workspace < call.earliest || workspace > call.latest || workspace != turns[call.turn] {
				s.t.Fatalf("call %s landed in workspace %d, its turn in %d: %+v", token, workspace, turns[call.turn], call)
			}
		}
	}
	succeeded := 0
	for token, call := range s.calls {
		if call.succeeded && !ran[token] {
			s.t.Fatalf("call %s succeeded and never ran", token)
		}
		if call.succeeded {
			succeeded++
		}
	}
	s.t.Logf("%d calls, %d succeeded, %d faults, %d server starts", len(s.calls), succeeded,
		s.made.Load()/hostStressFaultInterval, len(engine.Starts())+len(db.Starts()))
	if succeeded < len(s.calls)*3/4 {
		s.t.Error("too few calls succeeded for the run to show anything")
	}
}
