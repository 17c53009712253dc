package egress

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"mcp-companion/internal/host/approval"
	"mcp-companion/internal/mcpwire"
)

// Requester is a client with a request under way, which can therefore be asked about the server's connections.
type Requester struct {
	// Editor is set for an editor or a terminal that can ask its user. Terminal marks one that exits with its request.
	Editor   *approval.Approver
	Terminal bool
	// Agent and QueuesPrompts are an approval.Request's Caller and CallerQueuesPrompts.
	Agent         mcpwire.Caller
	QueuesPrompts bool
}

// ClientRequest is one request of a Requester. A nil one does nothing.
type ClientRequest struct {
	Requester
	guard  *Guard
	began  time.Time
	ctx    context.Context
	cancel context.CancelFunc
}

// Track begins a request, which must End. A question that got no answer may then be asked again.
func (g *Guard) Track(ctx context.Context, requester Requester) *ClientRequest {
	if g == nil {
		return nil
	}
	r := &ClientRequest{Requester: requester, guard: g, began: time.Now()}
	r.ctx, r.cancel = context.WithCancel(ctx)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.requests = append(g.requests, r)
	for _, p := range g.problems {
		p.quietUntil = time.Time{}
	}
	return r
}

// End ends the request, and withdraws its agent's forms.
func (r *ClientRequest) End() {
	if r == nil {
		return
	}
	r.cancel()
	r.guard.mu.Lock()
	defer r.guard.mu.Unlock()
	r.guard.requests = slices.DeleteFunc(r.guard.requests, func(other *ClientRequest) bool { return other == r })
}

// addRequesters sends a question to the requesting editors too, and offers it the form of the latest agent that has one.
func (g *Guard) addRequesters(request *approval.Request, q *question) {
	for _, r := range g.openRequests() {
		if r.Editor != nil {
			request.Also = append(request.Also, r.Editor)
		}
		if approval.HasForms(r.Agent) {
			request.Caller, request.CallerQueuesPrompts = requestingAgent{r.Agent, r, q}, r.QueuesPrompts
		}
	}
}

func (g *Guard) openRequests() []*ClientRequest {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.requests)
}

// requestingAgent can be asked only while its request lasts.
type requestingAgent struct {
	mcpwire.Caller
	tracked  *ClientRequest
	question *question
}

func (a requestingAgent) Ask(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	if err := a.tracked.ctx.Err(); err != nil {
		return nil, err
	}
	a.question.formOf.Store(a.tracked)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.tracked.ctx, cancel)()
	return a.Caller.Ask(ctx, method, params)
}

// Finish is for when the server has answered the request, and returns what may have made it fail. It waits for the
// questions that the requester shows, which would vanish with the request: a client library gives up sooner than a person.
func (r *ClientRequest) Finish() Report {
	if r == nil {
		return nil
	}
	open := r.guard.questions()
	for _, q := range open {
		if q.formOf.Load() == r || r.Terminal && !q.opened.Before(r.began) {
			select {
			case <-q.done:
			case <-r.ctx.Done():
			}
		}
	}
	return r.guard.reportSince(r.began, open)
}
