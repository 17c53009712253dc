package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"mcp-companion/gate"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/upstream"
	"mcp-companion/server/api"
)

// toolCall is a tools/call on its one path: find the server, learn the live definition, pass the gate, send, record.
type toolCall struct {
	passage
	Request
	lineup  *lineup
	target  *target
	server  *server
	tool    *tool
	judged  gate.Call
	verdict api.Verdict
	// decidedBy is who answered, where the verdict was to ask.
	decidedBy string
	permit    *gate.Permit
}

func (v *view) callTool(ctx context.Context, id turnID, request Request) (json.RawMessage, error) {
	began := time.Now()
	pass, err := v.enter(id)
	c := &toolCall{passage: pass, Request: request}
	if err != nil {
		if pass.turn != nil {
			c.attachment, c.decidedBy = &attachment{place: pass.turn.place}, "the turn's engine was retired"
			c.record(began, nil, err)
		}
		return nil, err
	}
	defer pass.leave()
	defer c.finish()
	result, err := c.run(ctx)
	c.record(began, result, err)
	return result, v.host.masked(err)
}

func (c *toolCall) finish() {
	if c.server != nil {
		c.server.finish()
	}
}

func (c *toolCall) run(ctx context.Context) (json.RawMessage, error) {
	session, err := c.prepare(ctx)
	if err != nil {
		return nil, err
	}
	policy := c.plan.policy(c.lineup)
	if c.verdict, c.permit = policy.Decide(c.judged); c.verdict.Action == api.Ask {
		refusal, err := c.approve(ctx)
		if err != nil {
			c.decidedBy = "withdrawn before an answer"
			return nil, err
		}
		if refusal != "" {
			c.decidedBy = string(refusal)
			return gate.Unapproved(c.judged, c.shownVerdict(), refusal), nil
		}
		if session, err = c.confirm(ctx); err != nil {
			return nil, err
		}
	}
	if c.permit == nil {
		return gate.Denial(c.judged, c.shownVerdict()), nil
	}
	result, err := session.CallTool(ctx, c.permit, c.tool.definition, c.Params, laterRounds{c.Caller, c})
	if errors.Is(err, errDeniedSince) {
		c.permit, c.decidedBy = nil, ""
		return gate.Denial(c.judged, c.shownVerdict()), nil
	}
	return result, c.server.explain(c.server.inFlightError(session, err))
}

// prepare finds the server and the tool's live definition. There is no session where the call is denied whatever that
// definition is: such a call starts nothing.
func (c *toolCall) prepare(ctx context.Context) (session *upstream.Session, err error) {
	if c.target, c.lineup, err = c.find(c.Server); err != nil {
		return nil, err
	}
	if c.server, err = c.reach(ctx, c.target); err != nil {
		c.server = nil
		return nil, err
	}
	name := c.Params.Text("name")
	if session = c.server.running(); session == nil {
		c.judge(&tool{name: name, annotations: readOnly})
		policy := c.plan.policy(c.lineup)
		if preview := policy.Preview(c.judged); preview.Action == api.Deny && !preview.Conditional {
			return nil, nil
		}
		if session, err = c.server.connect(ctx); err != nil {
			return nil, err
		}
		// A start can take long enough for the user to deny the call.
		if err = c.catchUp(); err != nil {
			return nil, err
		}
	}
	if c.tool, err = c.server.liveTool(ctx, session, name); err != nil {
		return nil, err
	}
	c.judge(c.tool)
	return session, nil
}

func (c *toolCall) judge(called *tool) {
	c.judged = c.describe(c.target, c.server.launch, called)
	c.judged.Arguments, c.judged.Client = c.Params.Get("arguments"), c.Caller.Client().Name
}

// readOnly is the most that a definition can do for a call.
var readOnly = json.RawMessage(`{"readOnlyHint":true}`)

// confirm judges an approved call again, since rules, instances and the definition may have changed during the wait.
func (c *toolCall) confirm(ctx context.Context) (*upstream.Session, error) {
	shown, waited := c.tool, c.server
	defer waited.finish()
	c.server, c.plan = nil, c.view.current()
	session, err := c.prepare(ctx)
	if err != nil {
		return nil, err
	}
	if c.server.launch.key != waited.launch.key || c.tool.digest != shown.digest {
		return nil, errors.New("the server or the tool changed while the call waited for approval, so it was not sent; call it again")
	}
	policy := c.plan.policy(c.lineup)
	if c.decidedBy == "" {
		// Nobody answered: a new rule, grant or mode ended the wait, and only that may admit the call.
		c.verdict, c.permit = policy.Decide(c.judged)
	} else if c.verdict, c.permit = policy.Approve(c.judged); c.permit == nil {
		c.decidedBy = ""
	}
	return session, nil
}

func (c *toolCall) shownVerdict() api.Verdict { return c.view.host.maskVerdict(c.verdict) }

// catchUp has the call go by the files as they are now. It fails if the call's name no longer leads to its server.
func (c *toolCall) catchUp() error {
	c.plan = c.view.current()
	t, l, err := c.find(c.Server)
	if c.lineup = l; err == nil && t.id != c.target.id {
		return notFound(c.Server)
	}
	return err
}

// rejudge returns what the rules and grants of this moment say of the call, or "" if its server is no longer served.
func (c *toolCall) rejudge() api.Action {
	if c.view.current() != c.plan {
		if c.catchUp() != nil {
			return ""
		}
		c.judge(c.tool)
		policy := c.plan.policy(c.lineup)
		c.verdict = policy.Explain(c.judged)
	}
	return c.verdict.Action
}

// laterRounds is the caller as the upstream sees it. A call is asked about only once, but a deny that is saved while the
// user answers a server's question still stops its next round.
type laterRounds struct {
	mcpwire.Caller
	call *toolCall
}

var errDeniedSince = errors.New("the call was denied between two rounds")

func (r laterRounds) Input(ctx context.Context, result json.RawMessage) (json.RawMessage, error) {
	responses, err := r.Caller.Input(ctx, result)
	if err != nil {
		return nil, err
	}
	switch r.call.rejudge() {
	case api.Deny:
		return nil, errDeniedSince
	case "":
		return nil, notFound(r.call.Server)
	default:
		return responses, nil
	}
}

// running returns the server's session, or nil if it has none that is open.
func (s *server) running() *upstream.Session {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	if s.session != nil && isOpen(s.session) {
		return s.session
	}
	return nil
}

// inFlightError names the server in the error of a call that was under way.
func (s *server) inFlightError(session *upstream.Session, err error) error {
	if _, relayed := errors.AsType[*mcpwire.Error](err); err == nil || relayed || isOpen(session) {
		return err
	}
	return fmt.Errorf("%s stopped during the call, which is not sent again and may or may not have taken effect: %w; "+
		"`mcp-companion logs %[1]s` shows its stderr", s.launch.name, err)
}
