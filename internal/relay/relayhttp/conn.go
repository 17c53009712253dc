package relayhttp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/relay"
	"mcp-companion/internal/text/rawjson"
)

// relayConn is one stream to the relay. It gives every request a new id, since clients' ids may clash, and routes what
// comes back to the queue of the right HTTP response.
type relayConn struct {
	ctx   context.Context
	close context.CancelFunc
	out   *mcpwire.Writer
	// unrelated holds the messages that belong to no request, for a session's GET.
	unrelated *responseQueue

	mu     sync.Mutex
	lastID int
	calls  map[string]call
	// busy counts the open HTTP requests of a session, and lastUsed is when the latest ended.
	busy     int
	lastUsed time.Time
	// stopWatching ends the session's GET.
	stopWatching context.CancelFunc
}

type call struct {
	clientID json.RawMessage
	method   string
	queue    *responseQueue
}

func (e *endpoint) openConn() (*relayConn, error) {
	conn, err := e.options.Open(e.ctx)
	if err != nil {
		return nil, err
	}
	rc := &relayConn{out: mcpwire.NewWriter(conn), unrelated: newResponseQueue(true), calls: map[string]call{}, lastUsed: time.Now()}
	rc.ctx, rc.close = context.WithCancel(e.ctx)
	context.AfterFunc(rc.ctx, func() { conn.Close() })
	e.readers.Go(func() { rc.read(conn, e.warn) })
	return rc, nil
}

func (rc *relayConn) read(conn io.Reader, warn func(string)) {
	defer rc.end()
	for lines := mcpwire.NewReader(conn); ; {
		line, err := lines.ReadLine()
		if tooLarge, ok := errors.AsType[*mcpwire.TooLargeError](err); ok {
			if tooLarge.Method == "" {
				rc.complete(string(tooLarge.ID), &mcpwire.Message{Error: mcpwire.Errorf(mcpwire.CodeInternal, "%v", err).Raw})
			}
			continue
		}
		if err != nil {
			return
		}
		envelope, _ := rawjson.ParseObject(line)
		m := mcpwire.Message{
			ID: envelope.Get("id"), Method: envelope.Text("method"),
			Params: envelope.Get("params"), Result: envelope.Get("result"), Error: envelope.Get("error"),
		}
		switch {
		case m.Method == mcpwire.NotifyStderr:
			warn(envelope.Object("params").Text("text"))
		case m.IsResponse():
			rc.complete(string(m.ID), &m)
		default:
			rc.route(string(envelope.Get(relay.RelatedMember)), m)
		}
	}
}

// end fails the requests in flight.
func (rc *relayConn) end() {
	rc.close()
	rc.mu.Lock()
	calls := rc.calls
	rc.calls = nil
	rc.mu.Unlock()
	for _, c := range calls {
		c.queue.complete(&mcpwire.Message{ID: c.clientID, Error: errEnded.Raw})
	}
}

var errEnded = mcpwire.Errorf(mcpwire.CodeInternal, "the session or the companion's host ended during the request, which was not sent again")

// complete ends a request. The response is nil if it was cancelled.
func (rc *relayConn) complete(id string, response *mcpwire.Message) {
	rc.mu.Lock()
	c, ok := rc.calls[id]
	delete(rc.calls, id)
	rc.mu.Unlock()
	if !ok {
		return
	}
	if response != nil {
		response.ID = c.clientID
	}
	c.queue.complete(response)
}

func (rc *relayConn) route(cause string, m mcpwire.Message) {
	rc.mu.Lock()
	c, ok := rc.calls[cause]
	rc.mu.Unlock()
	if ok && c.queue.streams {
		m.Params = c.retag(m.Params)
		c.queue.put(m)
	} else {
		rc.unrelated.put(m)
	}
}

// retag names a subscription by the id that its client gave it.
func (c call) retag(payload json.RawMessage) json.RawMessage {
	if c.method != mcpwire.MethodListen {
		return payload
	}
	members, _ := rawjson.ParseObject(payload)
	return members.With("_meta", members.Object("_meta").With(mcpwire.MetaSubscriptionID, c.clientID).Bytes()).Bytes()
}

// request sends a request whose response goes to queue.
func (rc *relayConn) request(m mcpwire.Message, queue *responseQueue) {
	queue.expect()
	rc.mu.Lock()
	if rc.calls == nil {
		rc.mu.Unlock()
		queue.complete(&mcpwire.Message{ID: m.ID, Error: errEnded.Raw})
		return
	}
	rc.lastID++
	id := strconv.Quote(fmt.Sprint(relay.RelatedPrefix, rc.lastID))
	rc.calls[id] = call{clientID: m.ID, method: m.Method, queue: queue}
	rc.mu.Unlock()

	m.ID = json.RawMessage(id)
	rc.send(m)
}

func (rc *relayConn) send(m mcpwire.Message) {
	if rc.out.Write(m) != nil {
		rc.close()
	}
}

// cancel withdraws the requests in flight that match.
func (rc *relayConn) cancel(matches func(call) bool) {
	var ids []string
	rc.mu.Lock()
	for id, c := range rc.calls {
		if matches(c) {
			ids = append(ids, id)
		}
	}
	rc.mu.Unlock()
	for _, id := range ids {
		rc.send(mcpwire.Message{Method: mcpwire.NotifyCancelled, Params: []byte(`{"requestId":` + id + `}`)})
		rc.complete(id, nil)
	}
}
