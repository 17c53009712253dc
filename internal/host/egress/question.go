package egress

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"mcp-companion/gate"
	"mcp-companion/internal/host/approval"
	"mcp-companion/internal/host/outdial"
	"mcp-companion/internal/text/hostlist"
	"mcp-companion/server/api"
)

const (
	maxOpen = 8
	// maxUnwanted is how many questions in a row may be denied or ignored. After those there is one a minute.
	maxUnwanted = 16
	// quietTime is how long a question that got no answer is not repeated, unless a new call comes.
	quietTime = 5 * time.Minute
)

// question is the one that all connections to a target wait for.
type question struct {
	target hostlist.Entry
	opened time.Time
	// formOf is set once an agent's form has shown it.
	formOf atomic.Pointer[ClientRequest]
	// allowed is set before done is closed.
	allowed bool
	done    chan struct{}
}

func (g *Guard) questions() []*question {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.SortedFunc(maps.Values(g.open), func(a, b *question) int { return a.opened.Compare(b.opened) })
}

// admit returns nil if the user allows a target that is not listed.
func (g *Guard) admit(ctx context.Context, target hostlist.Entry) error {
	// Servers poll for their own children in this way.
	if g.options.IsClosedPort(target) {
		g.report(problem{target: target, kind: closedPort, why: "nothing listens there"})
		return errRefused
	}
	q := &question{target: target, opened: time.Now(), done: make(chan struct{})}
	request := g.request(q)
	joined, refusal := g.join(q, request, g.options.Queue.CanAsk(request))
	if refusal != "" {
		g.report(g.refusal(target, target, refusal))
	}
	if joined != nil {
		select {
		case <-joined.done:
			if joined.allowed {
				return nil
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	// An answer may have come since the caller looked.
	if g.isAllowed(target) {
		return nil
	}
	return errRefused
}

// join returns the open question about q's target, which may be q, or why there is none. It returns neither where an
// earlier answer holds.
func (g *Guard) join(q *question, request approval.Request, canAsk bool) (_ *question, refusal string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	denial, isDenied := g.denied[q.target]
	switch last := g.problems[q.target]; {
	case g.open[q.target] != nil:
		return g.open[q.target], ""
	case g.allowed[q.target] || g.run.Err() != nil:
		return nil, ""
	case isDenied:
		g.putLocked(&denial)
		return nil, ""
	case last != nil && time.Now().Before(last.quietUntil):
		g.putLocked(last)
		return nil, ""
	case !canAsk:
		return nil, string(gate.NobodyToAsk)
	case len(g.open) >= maxOpen || g.unwanted.Tokens() < float64(len(g.open)+1):
		return nil, "too many of its questions are open or were not allowed"
	}
	run := g.run
	if !g.options.Tasks.Go(func() { g.ask(run, q, request) }) {
		return nil, ""
	}
	g.open[q.target], g.hasAsked = q, true
	g.changed.Send()
	return q, ""
}

// ask lasts as long as the run, whether or not a connection still waits.
func (g *Guard) ask(run context.Context, q *question, request approval.Request) {
	defer g.close(q)
	answer, err := g.options.Queue.Ask(run, request)
	if answer.Choice != "" {
		g.allow(q.target, answer)
	}
	if q.allowed = err == nil && answer.Refusal == ""; q.allowed {
		return
	}
	g.unwanted.Allow()
	refusal := g.refusal(q.target, q.target, string(answer.Refusal))
	refusal.answer = answer
	switch {
	case err != nil:
		refusal.why, refusal.answer = "the server stopped before there was an answer", approval.Answer{}
	case answer.Refusal != gate.NobodyToAsk:
		refusal.quietUntil = time.Now().Add(quietTime)
	}
	g.report(refusal)
}

func (g *Guard) allow(target hostlist.Entry, answer approval.Answer) {
	defer g.options.Owner.Audit(Decision{Target: target, Allowed: true, Answer: answer})
	if answer.Choice == api.AnswerAllowTool {
		err := g.options.Owner.Store(target)
		if err == nil {
			// It is not remembered here too, so that taking it off the list works at once.
			return
		}
		g.log(fmt.Sprintf("%s is allowed only while the server runs, because it could not be stored: %v", target, err))
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.allowed[target] = true
}

func (g *Guard) close(q *question) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.open, q.target)
	close(q.done)
	g.changed.Send()
}

func (g *Guard) request(q *question) approval.Request {
	o, limits := g.options, g.options.Owner.Limits()
	call := gate.Call{Client: api.ClientSandbox, Instance: o.Server, Root: o.Root, Workspace: o.Workspace}
	// A host is often a stored value, as of PGHOST, and nobody can decide about one that is hidden.
	shown := o.Masker.MaskResult(q.target.String())
	call.Tool = api.ConnectTo + shown
	request := approval.Request{
		Call: call, Also: o.Owner.Users(), Timeout: limits.Approval, EditorSilence: limits.EditorSilence,
		Question: func(id int) approval.Question { return g.newQuestion(call, q.target, shown, id) },
		// No rule, grant for a tool or mode answers it.
		Rejudge: func() api.Action {
			if g.isAllowed(q.target) {
				return api.Allow
			}
			return api.Ask
		},
		Answered: func(string, approval.Question) {},
	}
	g.addRequesters(&request, q)
	return request
}

func (g *Guard) newQuestion(call gate.Call, target hostlist.Entry, shown string, id int) approval.Question {
	why := "Its sandbox does not list that host."
	address, _ := netip.ParseAddr(target.Host)
	if outdial.IsLocalhost(target) {
		address = netip.IPv6Loopback()
	}
	if kind := outdial.LocalKind(address, nil); kind != "" {
		why = "Its sandbox does not list that host, which is " + kind + "."
	}
	why = strings.TrimSpace(why + " " + g.options.Hint)
	answers := []string{api.AnswerAllowRun, api.AnswerAllowTool, api.AnswerDeny}
	if g.options.Unsaved {
		answers = []string{api.AnswerAllowRun, api.AnswerDeny}
	}
	return approval.Question{
		ID: id, Text: gate.ConnectionPrompt(call, shown) + " " + why,
		Brief:    func() string { return gate.ConnectionBrief(call, shown) },
		Question: api.Question{Answers: answers, Why: why, Connection: shown},
	}
}
