package relay

import (
	"bytes"
	"encoding/json"
	"io"
	"sync"

	"mcp-companion/internal/mcpwire"
)

// Sizes of the backlog of an agent that does not keep up.
const (
	// At crowded no more requests are read, and notifications are thinned out.
	crowded = 8 << 20
	// At full large results are replaced by an error.
	full        = 4 * mcpwire.MaxMessage
	largeResult = 4 << 10
)

// urgency says what becomes of a message while the outbox is crowded.
type urgency int

const (
	// dropped is for what the agent can do without, such as progress.
	dropped urgency = iota
	// once is for what need not wait twice, such as list_changed.
	once
	always
)

// RelatedMember is added to the envelope of a notification or a question, with the id of the request that caused it,
// if that id is a string that starts with RelatedPrefix. A transport with a channel for each request routes by it.
const (
	RelatedMember = "relatedTo"
	RelatedPrefix = "mcp-companion/"
)

func isRelatable(id json.RawMessage) bool { return bytes.HasPrefix(id, []byte(`"`+RelatedPrefix)) }

var lineBuffers = sync.Pool{New: func() any { return new([]byte) }}

// outbox writes messages in order. Only the goroutine that happens to be writing ever waits for the agent.
type outbox struct {
	sink io.Writer
	// broken is closed when nothing more can be written.
	broken chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	closed  bool
	writing bool
	queue   [][]byte
	backlog int
	queued  map[string]bool
}

func newOutbox(sink io.Writer) *outbox {
	o := &outbox{sink: sink, broken: make(chan struct{}), queued: map[string]bool{}}
	o.changed.L = &o.mu
	return o
}

// respond sends a response, and writes it in this goroutine unless another is writing.
func (o *outbox) respond(m mcpwire.Message) {
	o.mu.Lock()
	direct, isFull := !o.writing && !o.closed, o.backlog > full
	o.writing = o.writing || direct
	o.mu.Unlock()

	if !direct {
		if isFull && len(m.Result)+len(m.Error) > largeResult {
			m.Result, m.Error = nil, mcpwire.Errorf(mcpwire.CodeInternal,
				"the request was carried out, but its result was dropped: over %d MiB of earlier output had not been read", full>>20).Raw
		}
		o.post(m, nil, always)
		return
	}
	buffer := lineBuffers.Get().(*[]byte)
	*buffer = m.AppendLine((*buffer)[:0])
	_, err := o.sink.Write(*buffer)
	lineBuffers.Put(buffer)
	o.drain(err)
}

// post queues a message, which the request of that id may have caused. It never blocks.
func (o *outbox) post(m mcpwire.Message, cause json.RawMessage, u urgency) {
	line := m.AppendLine(nil)
	if isRelatable(cause) {
		line = append(line[:len(line)-len("}\n")], `,"`+RelatedMember+`":`...)
		line = append(append(line, cause...), "}\n"...)
	}
	o.postLine(line, u)
}

func (o *outbox) postLine(line []byte, u urgency) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return
	}
	if o.backlog > crowded && u != always {
		if u == dropped || o.backlog > full && len(line) > largeResult || o.queued[string(line)] {
			return
		}
		o.queued[string(line)] = true
	}
	o.queue, o.backlog = append(o.queue, line), o.backlog+len(line)
	if !o.writing {
		o.writing = true
		go o.drain(nil)
	}
}

// drain goes on from a write that ended with err, until the queue is empty.
func (o *outbox) drain(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for err == nil && len(o.queue) > 0 {
		lines := o.dequeue()
		o.mu.Unlock()
		_, err = o.sink.Write(lines)
		o.mu.Lock()
		o.backlog -= len(lines)
		o.changed.Broadcast()
	}
	o.writing = false
	if err != nil {
		o.closeLocked()
	}
	o.changed.Broadcast()
}

// dequeue returns the next line, joined with those after it that fit in one write to a pipe.
func (o *outbox) dequeue() []byte {
	const pipeSize = 64 << 10
	count, size := 1, len(o.queue[0])
	for ; count < len(o.queue) && size+len(o.queue[count]) <= pipeSize; count++ {
		size += len(o.queue[count])
	}
	taken := o.queue[:count]
	o.queue = o.queue[count:]
	defer clear(taken)
	for _, line := range taken {
		// Looking a line up would hash all of it.
		if len(o.queued) > 0 {
			delete(o.queued, string(line))
		}
	}
	if count == 1 {
		return taken[0]
	}
	return bytes.Join(taken, nil)
}

// waitForRoom waits while the outbox is crowded, and reports whether it is still open.
func (o *outbox) waitForRoom() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.backlog > crowded && !o.closed {
		o.changed.Wait()
	}
	return !o.closed
}

func (o *outbox) waitSent() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.writing && !o.closed {
		o.changed.Wait()
	}
}

func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closeLocked()
}

func (o *outbox) closeLocked() {
	if !o.closed {
		o.closed, o.queue = true, nil
		close(o.broken)
		o.changed.Broadcast()
	}
}
