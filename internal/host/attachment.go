package host

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
)

// noticeGrace is how long the notice of an attach waits for the declared tools, so that it is usually given only once.
const noticeGrace = 500 * time.Millisecond

// place is where a call lands. Two calls are in the same workspace exactly if their places are equal.
type place struct {
	root, mainRoot string
	// workspace is the id of a trusted binding, and key the one that the overlay owns.
	workspace, key string
	// account is a digest of the credential scope.
	account string
}

// attachment is a view's hold on one place and its engine. A re-link gives the view a new one, while turns and calls
// keep the old. All but place is guarded by Host.mu.
type attachment struct {
	place
	// claim is what the files say, and overlay what it came to once the engine's program was looked for.
	claim, overlay workspace.Overlay
	// launch is nil unless there is an engine to run.
	launch *launch
	// round counts the looks for the program, of which only the last counts.
	round               int
	resolved, resolving bool

	declared []string
	// declaringSince is zero unless the declared tools are being fetched.
	declaringSince time.Time

	holders int
	lineup  *lineup
}

func (a *attachment) runs(s *server) bool { return a.launch != nil && a.launch.key == s.launch.key }

// claimLocked makes claim the view's overlay, and reports whether that changed anything.
func (v *view) claimLocked(p *plan, claim workspace.Overlay, lookAgain bool) bool {
	at := place{p.root, p.mainRoot, claim.WorkspaceID(), claim.Key, fmt.Sprintf("%x", sha256.Sum256([]byte(claim.Scope.Reveal())))}
	a := v.attached
	moved := a == nil || a.place != at
	if moved {
		a = v.attachLocked(at, claim)
		if claim.Outcome != api.OutcomeDisabled {
			v.host.retireEnginesLocked(at)
		}
	}
	moved = moved || a.claim.Outcome != claim.Outcome || a.claim.Message != claim.Message
	if !moved && !lookAgain {
		return false
	}
	a.claim = claim
	switch {
	case claim.Outcome != api.OutcomePending:
		a.round++
		v.settleLocked(a, claim, nil)
	case v.files != nil && v.wantsEngine(a) || a.resolved || a.resolving:
		v.resolveLocked(a)
	}
	return moved
}

// wantsEngine is false for an agent that is served only some other server.
func (v *view) wantsEngine(a *attachment) bool {
	return v.stream.Only == "" || a.claim.Owns(v.stream.Only)
}

// attachLocked gives the view a new attachment.
func (v *view) attachLocked(at place, claim workspace.Overlay) *attachment {
	old, a := v.attached, &attachment{place: at, claim: claim, overlay: claim, holders: 1}
	v.attached, v.attachments[a] = a, struct{}{}
	if old != nil {
		v.outdated[mcpwire.Tools] = v.outdated[mcpwire.Tools] || v.wantsEngine(old) || v.wantsEngine(a)
		v.dropLocked(old)
	}
	return a
}

// dropLocked ends one hold on an attachment. After the last, the servers that only it needed are let go.
func (v *view) dropLocked(a *attachment) {
	if a.holders--; a.holders == 0 {
		delete(v.attachments, a)
		v.pruneLocked()
	}
}

// resolveLocked looks for the engine's program in the background, since a probe can take seconds.
func (v *view) resolveLocked(a *attachment) {
	h := v.host
	a.round++
	claim, round := a.claim, a.round
	a.resolving = h.goLocked(func() {
		overlay := h.engines.Resolve(v.ctx, claim)
		engine := engineLaunch(a.place, overlay)
		h.mu.Lock()
		defer h.mu.Unlock()
		if v.ctx.Err() != nil {
			// Requests that wait for the engine give up.
			h.changedLocked()
		} else if a.round == round {
			v.settleLocked(a, overlay, engine)
		}
	})
}

// settleLocked records what a claim came to. Another engine for the same place is a re-link too.
func (v *view) settleLocked(a *attachment, overlay workspace.Overlay, engine *launch) {
	defer v.host.changedLocked()
	a.resolving = false
	if a.launch != nil && (engine == nil || engine.key != a.launch.key) {
		if a != v.attached {
			return
		}
		a = v.attachLocked(a.place, a.claim)
	}
	v.outdated[mcpwire.Tools] = v.outdated[mcpwire.Tools] || a.resolved && a.launch == nil && engine != nil
	a.overlay, a.launch, a.resolved = overlay, engine, true
	v.declareLocked(a)
}

// declareLocked fetches the tools that the workspace declares. Nothing but a notice ever waits for it.
func (v *view) declareLocked(a *attachment) {
	h := v.host
	overlay, round, began := a.overlay, a.round, time.Now()
	if overlay.Key == "" {
		return
	}
	a.declaringSince = began
	h.goLocked(func() {
		for _, limit := range []time.Duration{noticeGrace, workspace.DeclaredWait} {
			defer time.AfterFunc(limit, h.wake).Stop()
		}
		declared := overlay.Declared(v.ctx)
		h.mu.Lock()
		defer h.mu.Unlock()
		if a.round == round {
			a.declared, a.declaringSince = declared, time.Time{}
			h.changedLocked()
		}
	})
}

func (a *attachment) declaringWithin(limit time.Duration) bool {
	return !a.declaringSince.IsZero() && time.Since(a.declaringSince) < limit
}

func (h *Host) wake() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.changedLocked()
}

// engineLocked returns the server of an attachment's engine, or nil if there is none to run.
func (v *view) engineLocked(a *attachment) *server {
	if a.launch == nil {
		return nil
	}
	return v.useLocked(a.launch)
}

// resolvedLocked reports whether the engine's program has been looked for, and has that done if not.
func (v *view) resolvedLocked(a *attachment) bool {
	if !a.resolved && !a.resolving {
		v.resolveLocked(a)
	}
	return !a.resolving
}

// settle waits until the view's engine is attached or refused. With retry, a refusal gets another try.
func (v *view) settle(ctx context.Context, retry bool) error {
	var started *server
	return v.await(ctx, func() bool {
		if !v.resolvedLocked(v.attached) {
			return false
		}
		s := v.engineLocked(v.attached)
		if s == nil {
			return true
		}
		if s != started && retry && s.end == nil {
			s.forgiveLocked()
		}
		if s != started || s.state == api.StateIdle {
			started = s
			s.startLocked()
		}
		return s.state != api.StateStarting
	})
}

// overlayLocked returns the attachment's overlay with the state of its engine.
func (h *Host) overlayLocked(a *attachment) workspace.Overlay {
	overlay := a.overlay
	if a.launch != nil {
		switch s := h.servers[a.launch.key]; {
		case s == nil:
		case s.session != nil:
			tools := s.catalog.lists[mcpwire.Tools]
			overlay = overlay.Attached(overlay.Inventory(tools.names(), a.declared, tools.meta))
		case s.failure != nil:
			overlay = overlay.Failed(s.failure.cause, s.failure.stderr)
		}
	}
	return overlay.Forgoing(a.declared)
}
