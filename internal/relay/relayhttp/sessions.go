package relayhttp

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"time"

	"mcp-companion/internal/mcpwire"
)

// maxSessions limits the legacy sessions. Many clients never end theirs, so the least recently used is evicted.
const maxSessions = 256

func (e *endpoint) postLegacy(w http.ResponseWriter, r *http.Request, messages []mcpwire.Message, isBatch bool) {
	var rc *relayConn
	if first := messages[0]; first.Method == mcpwire.MethodInitialize && first.IsRequest() {
		id, opened, err := e.openSession()
		if err != nil {
			unavailable(w, first.ID, err)
			return
		}
		w.Header().Set(mcpwire.HeaderSessionID, id)
		rc = opened
	} else if rc = e.session(w, r); rc == nil {
		return
	}
	defer rc.use()()

	queue, asked := responseQueueFor(r), false
	for _, m := range messages {
		switch {
		case m.IsRequest():
			asked = true
			rc.request(m, queue)
		case m.Method == mcpwire.NotifyCancelled:
			rc.cancel(func(c call) bool { return bytes.Equal(c.clientID, m.Members.Get("requestId")) })
		default:
			rc.send(m)
		}
	}
	if !asked {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	// In this era a lost connection is no cancellation, so the request goes on.
	respond(w, r, queue, isBatch, func(mcpwire.Message) int { return http.StatusOK })
}

func (e *endpoint) openSession() (string, *relayConn, error) {
	rc, err := e.openConn()
	if err != nil {
		return "", nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.sessions) >= maxSessions && !e.evict() {
		rc.close()
		return "", nil, fmt.Errorf("%d sessions are in use, which is the limit; end one with DELETE", maxSessions)
	}
	id := rand.Text()
	e.sessions[id] = rc
	context.AfterFunc(rc.ctx, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.sessions, id)
	})
	return id, rc, nil
}

func (e *endpoint) evict() bool {
	oldest, since := "", time.Now()
	for id, rc := range e.sessions {
		rc.mu.Lock()
		if rc.busy == 0 && !rc.lastUsed.After(since) {
			oldest, since = id, rc.lastUsed
		}
		rc.mu.Unlock()
	}
	if oldest == "" {
		return false
	}
	e.sessions[oldest].close()
	delete(e.sessions, oldest)
	return true
}

// use keeps a session from being evicted until done is called.
func (rc *relayConn) use() (done func()) {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	rc.busy++
	return func() {
		rc.mu.Lock()
		defer rc.mu.Unlock()
		rc.busy, rc.lastUsed = rc.busy-1, time.Now()
	}
}

// session returns the request's session, or answers the request.
func (e *endpoint) session(w http.ResponseWriter, r *http.Request) *relayConn {
	id := r.Header.Get(mcpwire.HeaderSessionID)
	e.mu.Lock()
	rc := e.sessions[id]
	e.mu.Unlock()
	switch {
	case id == "":
		reject(w, http.StatusBadRequest, "send initialize first, and then its "+mcpwire.HeaderSessionID+" with every request")
	case rc == nil || rc.ctx.Err() != nil:
		reject(w, http.StatusNotFound, "the session has ended; send initialize again")
	default:
		return rc
	}
	return nil
}

// watchSession streams the messages that belong to no request. A new GET replaces the previous one, whose client may
// have gone.
func (e *endpoint) watchSession(w http.ResponseWriter, r *http.Request) {
	rc := e.session(w, r)
	if rc == nil {
		return
	}
	defer rc.use()()
	ctx, cancel := context.WithCancel(rc.ctx)
	defer cancel()
	defer context.AfterFunc(r.Context(), cancel)()
	rc.mu.Lock()
	if rc.stopWatching != nil {
		rc.stopWatching()
	}
	rc.stopWatching = cancel
	rc.mu.Unlock()
	// The stream that is replaced may have taken the signal for a message that it left behind.
	defer rc.unrelated.ready.Send()
	rc.unrelated.stream(ctx, w, nil, true)
}

func (e *endpoint) endSession(w http.ResponseWriter, r *http.Request) {
	if rc := e.session(w, r); rc != nil {
		rc.cancel(func(call) bool { return true })
		rc.close()
		w.WriteHeader(http.StatusNoContent)
	}
}
