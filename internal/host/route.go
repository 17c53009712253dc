package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/upstream"
	"mcp-companion/server/api"
)

// passage is a request's hold on the attachment in which it began.
type passage struct {
	view *view
	plan *plan
	*attachment
	turn *turn
}

// enter fixes the place of a request. An agent's turn that is new is a boundary.
func (v *view) enter(id turnID) (passage, error) {
	h := v.host
	pass := passage{view: v, plan: v.current()}
	h.mu.Lock()
	defer h.mu.Unlock()
	pass.attachment = v.attached
	if id != (turnID{}) {
		pass.turn = v.turnLocked(id)
		if pass.turn == nil && id.editor != 0 {
			return pass, api.NotFound("turn %q has ended or was never begun; send turn/begin", id.id)
		}
		if pass.turn == nil {
			h.mu.Unlock()
			pass.plan = v.boundary()
			h.mu.Lock()
			pass.turn = v.beginTurnLocked(id)
		}
		var err error
		if pass.attachment, err = pass.turn.attachmentLocked(v); err != nil {
			return pass, err
		}
		pass.turn.calls++
	}
	pass.holders++
	return pass, nil
}

// enterNow is enter for what belongs to no turn, which cannot fail.
func (v *view) enterNow() passage {
	pass, _ := v.enter(turnID{})
	return pass
}

func (pass passage) currentLineup() *lineup {
	pass.view.host.mu.Lock()
	defer pass.view.host.mu.Unlock()
	return pass.lineupLocked(pass.plan.stored)
}

func (pass passage) leave() {
	pass.view.host.mu.Lock()
	defer pass.view.host.mu.Unlock()
	if pass.turn != nil {
		pass.turn.calls--
		pass.turn.usedAt = time.Now()
	}
	pass.view.dropLocked(pass.attachment)
}

// find returns the target that a request names, and the lineup that has it.
func (pass passage) find(name string) (*target, *lineup, error) {
	v := pass.view
	v.host.mu.Lock()
	defer v.host.mu.Unlock()
	l := pass.lineupLocked(pass.plan.stored)
	t := l.find(name)
	switch {
	case t != nil && (v.stream.Only == "" || t == l.find(v.stream.Only)):
		return t, l, nil
	case pass.attachment != v.attached && v.attached.lineupLocked(pass.plan.stored).find(name) != nil:
		return nil, l, fmt.Errorf("%s belongs to the workspace that the project was linked to during this turn; "+
			"it can be used from the next turn", name)
	case pass.plan.stored.broken() != nil:
		return nil, l, pass.plan.stored.broken()
	default:
		return nil, l, l.notServed(name)
	}
}

// findOwn is find for a name that may come from one of the companion's own messages: a server that is served under an
// alias goes before another that has its name as an alias.
func (pass passage) findOwn(name string) (*target, *lineup, error) {
	t, l, err := pass.find(name)
	if own := slices.IndexFunc(l.targets, func(t *target) bool { return t.id == name }); err == nil && own >= 0 {
		t = l.targets[own]
	}
	return t, l, err
}

// reach returns the server of a target, with the request counted as in flight until the server's finish.
func (pass passage) reach(ctx context.Context, t *target) (*server, error) {
	v := pass.view
	if t.instance == nil {
		return pass.reachEngine(ctx)
	}
	l, err := v.launchOf(ctx, pass.attachment, t)
	if err != nil {
		return nil, err
	}
	return v.begin(l), nil
}

func (pass passage) reachEngine(ctx context.Context) (*server, error) {
	v, a := pass.view, pass.attachment
	var s *server
	var refusal error
	err := v.await(ctx, func() bool {
		if a.launch == nil && !v.resolvedLocked(a) {
			return false
		}
		if s = v.engineLocked(a); s == nil {
			refusal = errors.New(v.host.overlayLocked(a).Message)
		} else if s.calls++; s.end == nil {
			refusal = errNotRunning
		}
		return true
	})
	if errors.Is(refusal, errNotRunning) {
		// An engine reads its account as it starts, so only that of the present binding and account may be started.
		v.reread()
		v.host.mu.Lock()
		if refusal = nil; v.attached.place != a.place {
			refusal = errTurnRetired
		}
		v.host.mu.Unlock()
		if refusal != nil {
			s.finish()
		}
	}
	return s, cmp.Or(err, refusal)
}

var errNotRunning = errors.New("the engine is not running")

// request runs send on the session of a named server. It is for all but tool calls.
func (v *view) request(ctx context.Context, id turnID, name string, send func(*server, *upstream.Session) error) error {
	pass, err := v.enter(id)
	if err != nil {
		return err
	}
	defer pass.leave()
	t, _, err := pass.find(name)
	if err != nil {
		return err
	}
	return pass.send(ctx, t, send)
}

func (pass passage) send(ctx context.Context, t *target, send func(*server, *upstream.Session) error) error {
	v := pass.view
	s, err := pass.reach(ctx, t)
	if err != nil {
		return v.host.masked(err)
	}
	defer s.finish()
	session, err := s.connect(ctx)
	if err == nil {
		err = s.explain(send(s, session))
	}
	return v.host.masked(err)
}

// masked returns an error whose text holds no secret. A server's own error is a payload, and stays as it is.
func (h *Host) masked(err error) error {
	if _, relayed := err.(*mcpwire.Error); err == nil || relayed { //nolint:errorlint // a wrapped one is part of the host's own text
		return err
	}
	if _, own := errors.AsType[*api.Error](err); own || errors.Is(err, context.Canceled) {
		return err
	}
	return errors.New(h.Mask(err.Error()))
}
