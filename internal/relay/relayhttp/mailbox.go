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
)

const (
	// maxBacklog bounds the notifications that wait for one client, counting each as its params and an overhead.
	maxBacklog      = 4 << 20
	messageOverhead = 256
	// keepAlive is well under the time after which clients give up on a silent response.
	keepAlive = 15 * time.Second
)

// mailbox holds the messages for one HTTP response, so that a slow client holds up no other.
type mailbox struct {
	// streams says that the client takes an event stream, and so more than responses.
	streams bool
	ready   chan struct{}

	mu       sync.Mutex
	messages []mcpwire.Message
	backlog  int
	// open counts the responses still to come.
	open int
}

func newMailbox(streams bool) *mailbox {
	return &mailbox{streams: streams, ready: make(chan struct{}, 1)}
}

func mailboxFor(r *http.Request) *mailbox {
	accept := strings.Join(r.Header.Values("Accept"), ",")
	return newMailbox(accept == "" || strings.Contains(accept, "text/event-stream") || strings.Contains(accept, "*/*"))
}

func (b *mailbox) expect() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.open++
}

// settle takes back one expect.
func (b *mailbox) settle(response *mcpwire.Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open--; response != nil {
		b.messages = append(b.messages, *response)
	}
	b.signal()
}

// put adds a notification or a question, unless too much is waiting.
func (b *mailbox) put(m mcpwire.Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	same := func(waiting mcpwire.Message) bool { return waiting.Method == m.Method }
	if b.backlog > maxBacklog && m.ID == nil && slices.ContainsFunc(b.messages, same) {
		return
	}
	b.messages, b.backlog = append(b.messages, m), b.backlog+len(m.Params)+messageOverhead
	b.signal()
}

func (b *mailbox) signal() {
	select {
	case b.ready <- struct{}{}:
	default:
	}
}

func (b *mailbox) take() (messages []mcpwire.Message, done bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	messages, b.messages, b.backlog = b.messages, nil, 0
	return messages, b.open == 0
}

// collect waits until all responses are there, and reports true, or until a stream is called for or ctx ends.
func (b *mailbox) collect(ctx context.Context) (messages []mcpwire.Message, complete bool) {
	var impatience <-chan time.Time
	if b.streams {
		impatience = time.After(keepAlive)
	}
	for {
		more, done := b.take()
		messages = append(messages, more...)
		if slices.ContainsFunc(more, func(m mcpwire.Message) bool { return !m.IsResponse() }) {
			return messages, false
		}
		if done {
			return messages, len(messages) > 0 || !b.streams
		}
		select {
		case <-b.ready:
		case <-impatience:
			return messages, false
		case <-ctx.Done():
			return messages, false
		}
	}
}

// stream sends first and all that follows as events, until ctx ends or, unless endless, the last response is out.
func (b *mailbox) stream(ctx context.Context, w http.ResponseWriter, first []mcpwire.Message, endless bool) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no")
	for ctx.Err() == nil {
		more, done := b.take()
		for _, m := range append(first, more...) {
			if mcpwire.WriteEvent(w, m) != nil {
				return
			}
		}
		if first = nil; http.NewResponseController(w).Flush() != nil || done && !endless {
			return
		}
		select {
		case <-b.ready:
		case <-ctx.Done():
		case <-time.After(keepAlive):
			// A failure shows in the flush.
			_, _ = io.WriteString(w, ":\n\n")
		}
	}
}
