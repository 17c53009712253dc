package host

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"mcp-companion/server/api"
)

const (
	maxSessions = 256
	// maxEnded bounds the turns that are remembered after their end, so that a late call of one can be told from a new turn.
	maxEnded = 4096
)

var errTurnRetired = errors.New("this turn began in a workspace whose engine has since been retired, so the call was not sent; " +
	"start a new turn to use the workspace that the project is linked to now")

// turnID names a turn. The zero turnID is no turn.
type turnID struct {
	// editor is the view that began the turn by turn/begin, or 0 for one that an agent named in a call.
	editor      uint64
	session, id string
}

func agentTurn(session, id string) turnID {
	if id == "" {
		return turnID{}
	}
	// With no session to tie them together, a new turn says nothing of the end of another.
	return turnID{session: cmp.Or(session, id), id: id}
}

// turnKey is a turnID within a project. An agent may have a stream for each server, and its turn spans them all.
type turnKey struct {
	root string
	turnID
}

func (k turnKey) sessionKey() turnKey {
	k.id = ""
	return k
}

// turn keeps the calls that name it in the workspace where it began.
type turn struct {
	key turnKey
	// place is the workspace in which the turn began, on a view that had opted out of the overlay or not.
	place    place
	optedOut bool
	// held has the attachment of each view that the turn keeps alive.
	held map[*view]*attachment
	// owner is the editor that began the turn, and tools the list that it keeps. An agent's turn has neither.
	owner  *editorLink
	tools  []api.Tool
	calls  int
	usedAt time.Time
	timer  *time.Timer
	ended  bool
}

type turns struct {
	// byKey has the turns of agents, running or ended.
	byKey map[turnKey]*turn
	// latest has the running turn of each session.
	latest map[turnKey]*turn
	ended  []*turn
}

func newTurns() turns { return turns{byKey: map[turnKey]*turn{}, latest: map[turnKey]*turn{}} }

// turnLocked returns a turn that was begun on the view's project, or nil.
func (v *view) turnLocked(id turnID) *turn {
	if id.editor != 0 {
		return v.editor.turns[id.id]
	}
	return v.host.turns.byKey[turnKey{v.attached.root, id}]
}

// beginTurnLocked starts a turn on the view's current attachment, and ends its session's previous one.
func (v *view) beginTurnLocked(id turnID) *turn {
	h := v.host
	key := turnKey{v.attached.root, id}
	if t := h.turns.byKey[key]; t != nil {
		return t
	}
	t := &turn{key: key, place: v.attached.place, optedOut: v.optsOut, held: map[*view]*attachment{}, usedAt: time.Now()}
	for other := range h.views {
		if other == v || id.editor == 0 && other.agent != nil && t.isAtLocked(other) {
			t.holdLocked(other)
		}
	}
	if previous := h.turns.latest[key.sessionKey()]; previous != nil {
		h.endTurnLocked(previous)
	}
	if len(h.turns.latest) >= maxSessions {
		var oldest *turn
		for _, other := range h.turns.latest {
			if oldest == nil || other.usedAt.Before(oldest.usedAt) {
				oldest = other
			}
		}
		h.endTurnLocked(oldest)
	}
	h.turns.latest[key.sessionKey()] = t
	if id.editor != 0 {
		t.owner, v.editor.turns[id.id] = v.editor, t
	} else {
		h.turns.byKey[key] = t
	}
	h.watchTurnLocked(t)
	return t
}

// isAtLocked reports whether a view is in the turn's workspace. A stream with no overlay owns no key there.
func (t *turn) isAtLocked(v *view) bool {
	at := v.attached.place
	if v.optsOut != t.optedOut {
		at.key = t.place.key
	}
	return at == t.place
}

func (t *turn) holdLocked(v *view) *attachment {
	t.held[v] = v.attached
	v.attached.holders++
	return v.attached
}

func (t *turn) releaseLocked() {
	for v, a := range t.held {
		v.dropLocked(a)
	}
	clear(t.held)
}

// watchTurnLocked lets go of a turn's engine once the turn has been idle for long.
func (h *Host) watchTurnLocked(t *turn) {
	limit := h.settings().Limits.TurnIdle
	t.timer = time.AfterFunc(time.Until(t.usedAt.Add(limit)), func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if t.calls > 0 {
			t.usedAt = time.Now()
		}
		if !t.ended && time.Since(t.usedAt) < limit {
			h.watchTurnLocked(t)
			return
		}
		t.timer = nil
		t.releaseLocked()
	})
}

func (h *Host) endTurnLocked(t *turn) {
	t.ended, t.tools = true, nil
	if t.timer != nil {
		t.timer.Stop()
	}
	t.releaseLocked()
	delete(h.turns.latest, t.key.sessionKey())
	if t.owner != nil {
		delete(t.owner.turns, t.key.id)
		return
	}
	if len(h.turns.ended) >= maxEnded {
		delete(h.turns.byKey, h.turns.ended[0].key)
		h.turns.ended = slices.Delete(h.turns.ended, 0, 1)
	}
	h.turns.ended = append(h.turns.ended, t)
}

// attachmentLocked returns the attachment that the turn's calls on a view go to.
func (t *turn) attachmentLocked(v *view) (*attachment, error) {
	if a := t.held[v]; a != nil {
		return a, nil
	}
	switch {
	case !t.isAtLocked(v):
		return nil, errTurnRetired
	case t.ended:
		return v.attached, nil
	}
	t.usedAt = time.Now()
	if t.timer == nil {
		v.host.watchTurnLocked(t)
	}
	return t.holdLocked(v), nil
}

// leaveTurnsLocked takes a view that closes out of every turn.
func (v *view) leaveTurnsLocked() {
	for _, t := range v.host.turns.latest {
		delete(t.held, v)
		if t.key.editor == v.id {
			v.host.endTurnLocked(t)
		}
	}
}
