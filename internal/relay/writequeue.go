package relay

import (
	"bytes"
	"encoding/json"
	"io"
	"sync"

	"mcp-companion/internal/mcpwire"
)

// Limits on the output that an agent has not read yet.
const (
	// Above softLimit no more requests are read, and notifications are dropped or coalesced.
	softLimit = 8 << 20
	// Above hardLimit large results are replaced by an error, and no more questions are asked.
	hardLimit   = 4 * mcpwire.MaxMessage
	largeResult = 4 << 10
)

// priority says what happens to a message while the queue is over softLimit.
type priority int

const (
	// droppable is for messages that the agent can do without, such as progress.
	droppable priority = iota
	// coalesced is for messages that need to be queued only once, such as a resource update. They are dropped above
	// hardLimit, because a server can send any number of different ones.
	coalesced
	// coalescedKept is for list_changed and cancellations, whose number is bounded, and which are never dropped.
	coalescedKept
	required
)

// RelatedMember is added to the envelope of a notification or a question, with the id of the request that caused it,
// if that id is a string that starts with RelatedPrefix. A transport with a channel for each request routes by it.
const (
	RelatedMember = "relatedTo"
	RelatedPrefix = "mcp-companion/"
)

func isRelatable(id json.RawMessage) bool { return bytes.HasPrefix(id, []byte(`"`+RelatedPrefix)) }

// writeQueue writes messages in order. Only the goroutine that is currently writing can block on the agent.
type writeQueue struct {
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

func newWriteQueue(sink io.Writer) *writeQueue {
	q := &writeQueue{sink: sink, broken: make(chan struct{}), queued: map[string]bool{}}
	q.changed.L = &q.mu
	return q
}

// respond sends a response, and writes it in this goroutine unless another is writing.
func (q *writeQueue) respond(m mcpwire.Message) {
	q.mu.Lock()
	direct, isFull := !q.writing && !q.closed, q.backlog > hardLimit
	q.writing = q.writing || direct
	q.mu.Unlock()

	if !direct {
		if m.Result == nil && m.Error == nil {
			m.Result = m.Members.Bytes()
		}
		if isFull && len(m.Result)+len(m.Error) > largeResult {
			m.Result, m.Error = nil, mcpwire.Errorf(mcpwire.CodeInternal,
				"the request was carried out, but its result was dropped: over %d MiB of earlier output had not been read", hardLimit>>20).Raw
		}
		q.enqueue(m, nil, required)
		return
	}
	q.drain(m.WriteLine(q.sink))
}

// enqueue queues a message, and never blocks. cause is the id of the request that led to it, or nil.
func (q *writeQueue) enqueue(m mcpwire.Message, cause json.RawMessage, p priority) {
	line := m.AppendLine(nil)
	if isRelatable(cause) {
		line = append(line[:len(line)-len("}\n")], `,"`+RelatedMember+`":`...)
		line = append(append(line, cause...), "}\n"...)
	}
	q.enqueueLine(line, p)
}

func (q *writeQueue) enqueueLine(line []byte, p priority) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return
	}
	if q.backlog > softLimit && p != required {
		if p == droppable || p == coalesced && q.backlog > hardLimit || q.queued[string(line)] {
			return
		}
		q.queued[string(line)] = true
	}
	q.queue, q.backlog = append(q.queue, line), q.backlog+len(line)
	if !q.writing {
		q.writing = true
		go q.drain(nil)
	}
}

// drain writes until the queue is empty. err is the result of the caller's own write.
func (q *writeQueue) drain(err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for err == nil && len(q.queue) > 0 {
		lines := q.dequeue()
		q.mu.Unlock()
		_, err = q.sink.Write(lines)
		q.mu.Lock()
		q.backlog -= len(lines)
		q.changed.Broadcast()
	}
	q.writing = false
	if err != nil {
		q.closeLocked()
	}
	q.changed.Broadcast()
}

// dequeue returns the next line, joined with those after it that fit in one write to a pipe.
func (q *writeQueue) dequeue() []byte {
	const pipeSize = 64 << 10
	count, size := 1, len(q.queue[0])
	for ; count < len(q.queue) && size+len(q.queue[count]) <= pipeSize; count++ {
		size += len(q.queue[count])
	}
	taken := q.queue[:count]
	q.queue = q.queue[count:]
	defer clear(taken)
	for _, line := range taken {
		// Looking a line up would hash all of it.
		if len(q.queued) > 0 {
			delete(q.queued, string(line))
		}
	}
	if count == 1 {
		return taken[0]
	}
	return bytes.Join(taken, nil)
}

// waitForRoom waits while the queue is over softLimit, and reports whether it is still open.
func (q *writeQueue) waitForRoom() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.backlog > softLimit && !q.closed {
		q.changed.Wait()
	}
	return !q.closed
}

func (q *writeQueue) overHardLimit() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.backlog > hardLimit
}

func (q *writeQueue) waitSent() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.writing && !q.closed {
		q.changed.Wait()
	}
}

func (q *writeQueue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closeLocked()
}

func (q *writeQueue) closeLocked() {
	if !q.closed {
		q.closed, q.queue = true, nil
		close(q.broken)
		q.changed.Broadcast()
	}
}
