package egress

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"mcp-companion/internal/config"
	"mcp-companion/internal/host/approval"
	"mcp-companion/internal/host/outdial"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/tasks"
	"mcp-companion/internal/text/advice"
	"mcp-companion/internal/text/hostlist"
	"mcp-companion/server/api"
)

const (
	approvalLimit = 2 * time.Minute
	closed        = 9
)

// fixture is a guard's owner and its network. It dials nothing.
type fixture struct {
	*Guard
	t     *testing.T
	queue *approval.Queue
	end   func()

	mu                sync.Mutex
	hosts, log, dials []string
	audit             []Decision
	editors           []*approval.Approver
	storeErr, dialErr error
	// isDown closes every port.
	isDown bool
}

func (f *fixture) with(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *fixture) Hosts() (hosts []string) {
	f.with(func() { hosts = f.hosts })
	return hosts
}

func (f *fixture) Store(target hostlist.Entry) error {
	if f.storeErr == nil {
		f.with(func() { f.hosts = append(f.hosts, target.String()) })
	}
	return f.storeErr
}

func (*fixture) Remedy(target hostlist.Entry) advice.Text {
	return advice.Command("list", target.String())
}
func (*fixture) Users() []*approval.Approver { return nil }
func (*fixture) Limits() config.Limits {
	return config.Limits{Approval: approvalLimit, EditorSilence: time.Hour}
}
func (f *fixture) Audit(d Decision) { f.with(func() { f.audit = append(f.audit, d) }) }

// silent is an editor whose user answers only through the queue.
var silent = &approval.Approver{Name: "editor", Approve: func(ctx context.Context, _ approval.Question) (approval.Reply, error) {
	<-ctx.Done()
	return approval.Reply{}, ctx.Err()
}}

func run(t *testing.T, test func(t *testing.T, f *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		group := tasks.NewGroup(slog.Default())
		defer group.Close()
		f := &fixture{t: t, editors: []*approval.Approver{silent}}
		f.queue = approval.NewQueue(group, 0, func(string) (editors []*approval.Approver) {
			f.with(func() { editors = f.editors })
			return editors
		})
		f.Guard = New(Options{
			Server: "db", Root: "/project", Owner: f, Queue: f.queue, Tasks: group, Masker: new(secret.Masker),
			IsClosedPort: func(target hostlist.Entry) bool { return target.Port == closed || f.isDown },
			Log:          func(line string) { f.with(func() { f.log = append(f.log, line) }) },
			Dial: func(_ context.Context, target hostlist.Entry, _ func(hostlist.Entry) bool) (*net.TCPConn, error) {
				f.with(func() { f.dials = append(f.dials, target.String()) })
				return nil, f.dialErr
			},
		})
		f.end = f.Begin(group.Context())
		test(t, f)
	})
}

// connect begins a connection, and returns once it has ended or waits.
func (f *fixture) connect(ctx context.Context, target string) <-chan error {
	entry, _ := hostlist.Parse(target)
	ended := make(chan error, 1)
	go func() {
		_, err := f.Dial(ctx, entry)
		ended <- err
	}()
	synctest.Wait()
	return ended
}

// want checks how a connection stands: "made", "refused" or "waiting".
func (f *fixture) want(want string, ended <-chan error) {
	f.t.Helper()
	got := "waiting"
	if synctest.Wait(); len(ended) > 0 {
		if got = "made"; <-ended != nil {
			got = "refused"
		}
	}
	if got != want {
		f.t.Fatalf("the connection is %s, want %s; the log has %q", got, want, f.log)
	}
}

func (f *fixture) try(want, target string) {
	f.t.Helper()
	f.want(want, f.connect(f.t.Context(), target))
}

func (f *fixture) answer(choice string) {
	f.t.Helper()
	pending := f.queue.Pending("")
	if len(pending) != 1 {
		f.t.Fatalf("%d questions are open, want 1", len(pending))
	}
	if _, err := f.queue.Answer(pending[0].ID, approval.Responder{Name: "editor", CanShow: true}, approval.Reply{Choice: choice}); err != nil {
		f.t.Fatal(err)
	}
	synctest.Wait()
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func TestConnectionsShareAQuestionThatOutlastsThem(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		impatient, giveUp := context.WithCancel(t.Context())
		first := f.connect(impatient, "localhost:5432")
		giveUp()
		f.want("refused", first)
		second, third := f.connect(t.Context(), "localhost:5432"), f.connect(t.Context(), "127.0.0.1:5432")
		if f.dials != nil {
			t.Fatalf("before an answer it dialled %q", f.dials)
		}
		f.answer(api.AnswerAllowOnce)
		f.want("made", second)
		f.want("made", third)
		f.try("made", "localhost:5432")
		if f.hosts != nil || len(f.audit) != 1 || f.audit[0].Answer.Choice != api.AnswerAllowRun {
			t.Errorf("it stored %q and recorded %+v", f.hosts, f.audit)
		}
		f.end()
		f.Begin(t.Context())
		f.try("waiting", "localhost:5432")
	})
}

func TestHostsAreReadAtEachConnection(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		waiting := f.connect(t.Context(), "a.example.com:443")
		f.answer(api.AnswerAllowTool)
		f.want("made", waiting)
		f.try("made", "a.example.com:443")
		f.with(func() { f.hosts = nil })
		waiting = f.connect(t.Context(), "a.example.com:443")
		f.want("waiting", waiting)
		f.with(func() { f.hosts = []string{"*.example.com"} })
		f.queue.WakeAll()
		f.want("made", waiting)
	})
}

func TestAHostThatCannotBeStoredIsAllowedForTheRun(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.storeErr = errors.New("the disk is full")
		f.try("waiting", "example.com:443")
		f.answer(api.AnswerAllowTool)
		f.try("made", "example.com:443")
		wantText(t, strings.Join(f.log, "\n"), "only while the server runs", "the disk is full")
	})
}

func TestADenialHoldsUntilTheHostIsListed(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.try("waiting", "example.com:443")
		f.answer(api.AnswerDeny)
		time.Sleep(24 * time.Hour)
		tracked := f.Track(t.Context(), Requester{})
		for range 100 {
			f.try("refused", "example.com:443")
		}
		wantText(t, tracked.Finish().ForModel(), "example.com:443, since the user denied it. Do not try")
		if want := []string{"its sandbox refused a connection to example.com:443, since the user denied it; to allow it, run `mcp-companion list example.com:443`"}; !slices.Equal(f.log, want) || len(f.audit) != 1 {
			t.Errorf("the logs have %q and %+v", f.log, f.audit)
		}
		f.with(func() { f.hosts = []string{"example.com"} })
		f.try("made", "example.com:443")
		if report := tracked.Finish(); report != nil {
			t.Errorf("it still reports %v", report)
		}
	})
}

func TestADenialOutlastsOtherProblems(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.try("waiting", "localhost:5432")
		f.answer(api.AnswerDeny)
		f.isDown = true
		f.try("refused", "localhost:5432")
		f.isDown = false
		f.try("refused", "localhost:5432")

		f.editors = nil
		for i := range maxProblems {
			time.Sleep(time.Millisecond)
			f.try("refused", fmt.Sprintf("h%d.example.com:443", i))
		}
		f.editors = []*approval.Approver{silent}
		tracked := f.Track(t.Context(), Requester{})
		f.try("refused", "localhost:5432")
		wantText(t, tracked.Finish().ForModel(), "localhost:5432, since the user denied it")
	})
}

func TestAQuestionShowsAStoredHostButNoSecret(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.options.Masker.AddStored("PGHOST", "db1.eu2.example.com")
		f.options.Masker.AddStored("API_KEY", "q8zr2lmx0vtb")
		f.try("waiting", "db1.eu2.example.com:5432")
		f.try("waiting", "q8zr2lmx0vtb.example.com:443")
		pending := f.queue.Pending("")
		wantText(t, pending[0].Text, "to db1.eu2.example.com:5432")
		if got := pending[1].Connection; got != secret.Masked+".example.com:443" {
			t.Errorf("it shows %s", got)
		}
	})
}

func TestWithNobodyToAskItIsRefusedUntilSomebodyComes(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.editors = nil
		for range 100 {
			f.try("refused", "example.com:443")
		}
		if len(f.log) != 1 || len(f.audit) != 1 || f.audit[0].Remedy != "mcp-companion list example.com:443" {
			t.Errorf("the logs have %q and %+v", f.log, f.audit)
		}
		time.Sleep(time.Second)
		if report := f.Track(t.Context(), Requester{}).Finish(); report != nil {
			t.Errorf("a later call is told of %v", report)
		}
		f.editors = []*approval.Approver{silent}
		f.try("waiting", "example.com:443")
		if id := f.queue.Pending("")[0].ID; id != 1 {
			t.Errorf("the first question has the number %d", id)
		}
	})
}

func TestAnIgnoredQuestionComesBackWithTheNextCall(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		waiting := f.connect(t.Context(), "example.com:443")
		time.Sleep(approvalLimit)
		f.want("refused", waiting)
		f.try("refused", "example.com:443")
		tracked := f.Track(t.Context(), Requester{})
		f.try("waiting", "example.com:443")
		text := tracked.Finish().ForModel()
		if wantText(t, text, "example.com:443 waits for the user's answer"); strings.Contains(text, "approve") {
			t.Errorf("the model is told how to answer for itself: %s", text)
		}
	})
}

func TestAServerCannotFlood(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		asked := 0
		for i := range 1000 {
			f.connect(t.Context(), fmt.Sprintf("h%d.example.com:443", i))
			if pending := f.queue.Pending(""); i%100 == 99 {
				if asked += len(pending); len(pending) > maxOpen {
					t.Fatalf("%d questions are open", len(pending))
				}
				for _, p := range pending {
					_, _ = f.queue.Answer(p.ID, approval.Responder{}, approval.Reply{Choice: api.AnswerDeny})
				}
				synctest.Wait()
			}
		}
		if limit := maxLines + maxUnwanted + 1; asked != maxUnwanted || len(f.log) > limit || len(f.audit) > limit || len(f.problems) > maxProblems {
			t.Errorf("%d questions, %d lines, %d entries, %d remembered", asked, len(f.log), len(f.audit), len(f.problems))
		}
		time.Sleep(time.Minute)
		f.try("waiting", "example.com:443")
	})
}

func TestWhatIsNeverAsked(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		tracked := f.Track(t.Context(), Requester{})
		for _, host := range []string{"*.example.com", "a b", "-\x1b[2J", "fe80::1%`id`", ""} {
			if _, err := f.Dial(t.Context(), hostlist.Entry{Host: host, Port: 443}); err == nil {
				t.Errorf("%q was dialled", host)
			}
		}
		f.try("refused", "localhost:9")
		f.try("refused", "localhost:9")
		if report := tracked.Finish(); !slices.Equal(f.log, []string{"its connection to localhost:9 failed: nothing listens there"}) || f.audit != nil || report != nil {
			t.Errorf("the logs have %q and %+v, and the call %v", f.log, f.audit, report)
		}
	})
}

func TestAListedHostThatFailsSaysWhy(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.hosts = []string{"*.example.com"}
		f.dialErr = &net.DNSError{IsNotFound: true}
		f.try("refused", "gone.example.com:443")
		f.dialErr = &outdial.LocalError{Address: hostlist.Entry{Host: "127.0.0.1", Port: 443}, Kind: "on this machine"}
		f.try("refused", "local.example.com:443")
		err := f.ExplainStart(errors.New("exit status 1"))
		wantText(t, err.Error(), "exit status 1; ", "gone.example.com:443 failed: that name has no address", "stands for 127.0.0.1, which is on this machine")
		if got := advice.Commands(err); got != "mcp-companion list 127.0.0.1:443" || len(f.audit) != 1 {
			t.Errorf("it suggests %q, and recorded %+v", got, f.audit)
		}
	})
}

func TestTheLimitOnAStartStandsStillUnderAQuestion(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		began := time.Now()
		ctx, cancel := f.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		time.Sleep(4 * time.Second)
		f.try("waiting", "example.com:443")
		time.Sleep(time.Minute)
		f.answer(api.AnswerAllowRun)
		if <-ctx.Done(); time.Since(began) != 70*time.Second || !errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
			t.Errorf("it ended after %v with %v", time.Since(began), context.Cause(ctx))
		}
	})
}

func TestTheEndOfARunWithdrawsItsQuestions(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		waiting := f.connect(t.Context(), "example.com:443")
		f.end()
		f.want("refused", waiting)
		if pending := f.queue.Pending(""); pending != nil {
			t.Errorf("still open: %v", pending)
		}
		wantText(t, f.ExplainStart(errors.New("exit status 1")).Error(), "stopped before there was an answer", "`mcp-companion list example.com:443`")
	})
}

// agent accepts each form after half a minute.
type agent struct{ mcpwire.Caller }

func (agent) Client() *mcpwire.Client {
	return &mcpwire.Client{Name: "claude-code", Capabilities: json.RawMessage(`{"elicitation":{}}`)}
}

func (agent) Ask(ctx context.Context, _ string, _ json.RawMessage) (json.RawMessage, error) {
	select {
	case <-time.After(30 * time.Second):
		return json.RawMessage(`{"action":"accept"}`), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func TestACallWaitsForItsOwnForm(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.editors = nil
		tracked := f.Track(t.Context(), Requester{Agent: agent{}})
		f.try("waiting", "example.com:443")
		wantText(t, tracked.Finish().ForModel(), "who has now allowed it. Try again.")
		f.try("made", "example.com:443")

		waiting := f.connect(t.Context(), "example.com:80")
		tracked.End()
		f.want("refused", waiting)
		f.try("refused", "example.com:81")
	})
}
