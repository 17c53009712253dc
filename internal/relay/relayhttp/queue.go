package relayhttp

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/sys/notify"
)

const (
	// maxBacklog bounds the notifications that wait for one client, counting each as its params and an overhead.
	maxBacklog      = 4 << 20
	messageOverhead = 256
	// keepAlive is well under the time after which clients give up on a silent response.
	keepAlive = 15 * time.Second
)

// responseQueue holds the messages for one HTTP response, so that a slow client blocks no other.
type responseQueue struct {
	// streams is set if the client accepts an event stream, and so notifications and requests too.
	streams bool
	ready   notify.Signal

	mu       sync.Mutex
	messages []mcpwire.Message
	backlog  int
	// open counts the responses still to come.
	open int
}

func newResponseQueue(streams bool) *responseQueue {
	return &responseQueue{streams: streams, ready: notify.NewSignal()}
}

func responseQueueFor(r *http.Request) *responseQueue {
	accept := strings.Join(r.Header.Values("Accept"), ",")
	return newResponseQueue(accept == "" || strings.Contains(accept, "text/event-stream") || strings.Contains(accept, "*/*"))
}

func (q *responseQueue) expect() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.open++
}

// complete balances one call of expect.
func (q *responseQueue) complete(response *mcpwire.Message) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open--; response != nil {
		q.messages = append(q.messages, *response)
	}
	q.ready.Send()
}

// put adds a notification or a question, unless too much is waiting.
func (q *responseQueue) put(m mcpwire.Message) {
	q.mu.Lock()
	defer q.mu.Unlock()
	same := func(waiting mcpwire.Message) bool { return waiting.Method == m.Method }
	if q.backlog > maxBacklog && m.ID == nil && slices.ContainsFunc(q.messages, same) {
		return
	}
	q.messages, q.backlog = append(q.messages, m), q.backlog+len(m.Params)+messageOverhead
	q.ready.Send()
}

func (q *responseQueue) take() (messages []mcpwire.Message, done bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	messages, q.messages, q.backlog = q.messages, nil, 0
	return messages, q.open == 0
}

// collect waits for all responses and reports true. It reports false early if an event stream is needed or ctx ends.
func (q *responseQueue) collect(ctx context.Context) (messages []mcpwire.Message, complete bool) {
	var timeout <-chan time.Time
	if q.streams {
		timeout = time.After(keepAlive)
	}
	for {
		more, done := q.take()
		messages = append(messages, more...)
		if slices.ContainsFunc(more, func(m mcpwire.Message) bool { return !m.IsResponse() }) {
			return messages, false
		}
		if done {
			return messages, len(messages) > 0 || !q.streams
		}
		select {
		case <-q.ready:
		case <-timeout:
			return messages, false
		case <-ctx.Done():
			return messages, false
		}
	}
}

// stream sends first and all that follows as events, until ctx ends or, unless endless, the last response is out.
func (q *responseQueue) stream(ctx context.Context, w http.ResponseWriter, first []mcpwire.Message, endless bool) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no")
	for ctx.Err() == nil {
		more, done := q.take()
		for _, m := range append(first, more...) {
			if mcpwire.WriteEvent(w, m) != nil {
				return
			}
		}
		if first = nil; http.NewResponseController(w).Flush() != nil || done && !endless {
			return
		}
		select {
		case <-q.ready:
		case <-ctx.Done():
		case <-time.After(keepAlive):
			// A failure shows in the flush.
			_, _ = io.WriteString(w, ":\n\n")
		}
	}
}
