package host

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"mcp-companion/internal/host/project"
	"mcp-companion/internal/sys/tasks"
	"mcp-companion/server/api"
)

const (
	maxSessions = 256
	// maxEnded bounds the turns that are remembered after their end, so that a late call of one can be told from a new turn.
	maxEnded = 4096
)

// unreachableError is the error of a request whose turn began at a location that the client has left.
type unreachableError struct{ location project.Location }

func (*unreachableError) Error() string {
	return "this turn or call began in a workspace whose engine has since been retired, so the call was not sent; " +
		"start a new turn to use the workspace that the project is linked to now"
}

// turnID names a turn. The zero turnID is no turn.
type turnID struct{ session, id string }

func agentTurn(session, id string) turnID {
	if id == "" {
		return turnID{}
	}
	// With no session to tie them together, a new turn says nothing of the end of another.
	return turnID{cmp.Or(session, id), id}
}

// turnKey is a turnID within one editor or, for agents, within a project: an agent may have a connection for each
// server, and its turn spans them all. One of editor, folder and dir is set.
type turnKey struct {
	editor *client
	folder project.Folder
	// dir is the folder that an agent works in. It still finds the turn after a checkout has given that folder another root.
	dir string
	turnID
}

func turnKeyOf(c *client, folder project.Folder, id turnID) turnKey {
	if c.editor != nil {
		// An editor names the session only as it begins a turn.
		return turnKey{editor: c, turnID: turnID{id: id.id}}
	}
	return turnKey{folder: folder, turnID: id}
}

// turn keeps the requests that name it in the workspace where it began, and under the rules that it began with.
type turn struct {
	key, session turnKey
	location     project.Location
	rules        project.Rules
	// noOverlay is that of the client on which the turn began.
	noOverlay bool

	// turnTable.mu guards the rest. held has the attachment of each client that the turn keeps alive.
	held map[*client]*attachment
	// callers has those of them that have made a request in the turn. The others may belong to other agents.
	callers []*client
	// dirKeys has the turn's other keys.
	dirKeys []turnKey
	// tools is the list that an editor's turn began with.
	tools     []api.Tool
	requests  int
	usedAt    time.Time
	idleTimer *time.Timer
	ended     bool
}

// isAt reports whether an attachment is in the turn's workspace. A client with no overlay owns no key there.
func (t *turn) isAt(a *attachment) bool {
	at := a.location
	if a.client.noOverlay != t.noOverlay {
		at.Key = t.location.Key
	}
	return at == t.location
}

// turnTable has the turns of all clients. Its lock is taken before a client's.
type turnTable struct {
	tasks  *tasks.Group
	loader *project.Loader

	// mu guards the rest.
	mu sync.Mutex
	// byKey has the running turns, and the ended ones of agents.
	byKey map[turnKey]*turn
	// running has the running turn of each session.
	running map[turnKey]*turn
	ended   []*turn
}

func newTurnTable(group *tasks.Group, loader *project.Loader) *turnTable {
	return &turnTable{tasks: group, loader: loader, byKey: map[turnKey]*turn{}, running: map[turnKey]*turn{}}
}

// find returns the turn that a client means, or nil.
func (tt *turnTable) find(c *client, id turnID) *turn {
	key := turnKeyOf(c, c.lastSnapshot().Folder, id)
	tt.mu.Lock()
	defer tt.mu.Unlock()
	if t := tt.byKey[turnKey{dir: c.project.Dir(), turnID: id}]; t != nil && c.editor == nil {
		return t
	}
	return tt.byKey[key]
}

// begin starts a turn on the client's present attachment, and ends its session's previous one. The turn also holds
// those of the agents among peers that are at the same location.
func (tt *turnTable) begin(c *client, id turnID, peers []*client) *turn {
	a := c.retainAttached()
	defer a.release()
	_, snapshot := a.snapshots()
	t := &turn{key: turnKeyOf(c, snapshot.Folder, id), location: a.location, rules: snapshot.Rules(), noOverlay: c.noOverlay, usedAt: time.Now()}
	t.session = t.key
	t.session.turnID = turnID{session: id.session}

	tt.mu.Lock()
	defer tt.mu.Unlock()
	if begun := tt.byKey[t.key]; begun != nil {
		return begun
	}
	t.held = map[*client]*attachment{}
	tt.holdLocked(t, a.retain())
	for _, peer := range peers {
		if peer != c && peer.editor == nil {
			tt.holdLocked(t, peer.retainAttached())
		}
	}
	if previous := tt.running[t.session]; previous != nil {
		tt.endLocked(previous)
	}
	if len(tt.running) >= maxSessions {
		tt.endLocked(slices.MinFunc(slices.Collect(maps.Values(tt.running)), func(a, b *turn) int { return a.usedAt.Compare(b.usedAt) }))
	}
	tt.byKey[t.key], tt.running[t.session] = t, t
	tt.scheduleIdleLocked(t)
	return t
}

// holdLocked gives the turn a reference to an attachment, or releases it if that is at another location.
func (tt *turnTable) holdLocked(t *turn, a *attachment) {
	if !t.isAt(a) {
		a.release()
		return
	}
	t.held[a.client] = a
	key := turnKey{dir: a.client.project.Dir(), turnID: t.key.turnID}
	if a.client.editor == nil && tt.byKey[key] == nil {
		tt.byKey[key], t.dirKeys = t, append(t.dirKeys, key)
	}
}

func (t *turn) releaseAllLocked() {
	for _, a := range t.held {
		a.release()
	}
	clear(t.held)
	t.callers = nil
}

// acquire begins a request of a client in a turn, and returns the attachment that it goes to, retained.
func (tt *turnTable) acquire(t *turn, c *client) (*attachment, error) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	if t.held[c] == nil {
		tt.holdLocked(t, c.retainAttached())
	}
	a := t.held[c]
	if a == nil {
		return nil, &unreachableError{t.location}
	}
	t.requests++
	t.usedAt = time.Now()
	switch {
	case t.ended:
		// The request takes over the reference.
		delete(t.held, c)
		return a, nil
	case t.idleTimer == nil:
		tt.scheduleIdleLocked(t)
	}
	if !slices.Contains(t.callers, c) {
		t.callers = append(t.callers, c)
	}
	return a.retain(), nil
}

func (tt *turnTable) release(t *turn) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	t.requests--
	t.usedAt = time.Now()
}

// scheduleIdleLocked lets go of a turn's engine once the turn has been idle for long.
func (tt *turnTable) scheduleIdleLocked(t *turn) {
	limit := tt.loader.Config().Limits.TurnIdle
	t.idleTimer = tt.tasks.AfterFunc(time.Until(t.usedAt.Add(limit)), func() {
		tt.mu.Lock()
		defer tt.mu.Unlock()
		if t.requests > 0 {
			t.usedAt = time.Now()
		}
		if !t.ended && time.Since(t.usedAt) < limit {
			tt.scheduleIdleLocked(t)
			return
		}
		t.idleTimer = nil
		t.releaseAllLocked()
	})
}

func (tt *turnTable) end(t *turn) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	if !t.ended {
		tt.endLocked(t)
	}
}

func (tt *turnTable) endLocked(t *turn) {
	t.ended, t.tools = true, nil
	if t.idleTimer != nil {
		t.idleTimer.Stop()
	}
	t.releaseAllLocked()
	delete(tt.running, t.session)
	if t.key.editor != nil {
		delete(tt.byKey, t.key)
		return
	}
	if len(tt.ended) >= maxEnded {
		for _, key := range append(tt.ended[0].dirKeys, tt.ended[0].key) {
			delete(tt.byKey, key)
		}
		tt.ended = slices.Delete(tt.ended, 0, 1)
	}
	tt.ended = append(tt.ended, t)
}

// removeClient takes a client that closes out of every turn.
func (tt *turnTable) removeClient(c *client) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	for _, t := range tt.running {
		t.removeClientLocked(c)
		if t.key.editor == c {
			tt.endLocked(t)
		}
	}
}

func (t *turn) removeClientLocked(c *client) {
	if a := t.held[c]; a != nil {
		delete(t.held, c)
		a.release()
	}
	if i := slices.Index(t.callers, c); i >= 0 {
		t.callers = slices.Delete(t.callers, i, i+1)
		// An agent that quits does not end its turn. One with a connection for each server may close any and go on.
		if len(t.callers) == 0 && c.stream.Only == "" {
			t.releaseAllLocked()
		}
	}
}

func (tt *turnTable) setTools(t *turn, tools []api.Tool) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	t.tools = tools
}

func (tt *turnTable) toolsOf(t *turn) []api.Tool {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	return t.tools
}
