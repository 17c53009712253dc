package upstream

import (
	"errors"
	"os"
	"slices"
	"sync"

	"mcp-companion/internal/mcpwire"
)

// maxBacklog is how many bytes may be queued for a process. The last message may exceed it.
const maxBacklog = mcpwire.MaxMessage

var errBacklog = errors.New("the server has stopped reading its input; reload it if that lasts")

// writeQueue writes to a process without blocking the sender. The sender itself writes what the pipe accepts at once,
// which is nearly everything. A goroutine writes the rest, and runs only while the queue is not empty.
type writeQueue struct {
	pipe *os.File
	// tryWrite writes what fits now.
	tryWrite func([]byte) int
	spawn    func(func())
	broken   func()

	mu       sync.Mutex
	buffer   []byte
	queue    []queued
	backlog  int
	flushing bool
	total    int
}

type queued struct {
	line []byte
	// call is the id of the call that may still remove the line from the queue, or 0.
	call uint64
}

// cost is what a line counts for in the backlog.
func (item queued) cost() int {
	const overhead = 64
	return cap(item.line) + overhead
}

func newWriteQueue(pipe *os.File, spawn func(func()), broken func()) *writeQueue {
	return &writeQueue{pipe: pipe, tryWrite: nonBlockingWriter(pipe), spawn: spawn, broken: broken}
}

func (q *writeQueue) send(m mcpwire.Message, call uint64) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.flushing {
		if q.backlog >= maxBacklog {
			return errBacklog
		}
		q.enqueue(queued{m.AppendLine(nil), call})
		return nil
	}

	line := m.AppendLine(q.buffer[:0])
	n := q.tryWrite(line)
	q.total += n
	if n == len(line) {
		q.buffer = line
		return nil
	}
	if n > 0 {
		call = 0
	}
	q.buffer, q.flushing = nil, true
	q.enqueue(queued{line[n:], call})
	q.spawn(q.flush)
	return nil
}

func (q *writeQueue) enqueue(item queued) {
	q.queue = append(q.queue, item)
	q.backlog += item.cost()
}

// remove takes a call's message out of the queue, and reports false if any of it has been written.
func (q *writeQueue) remove(call uint64) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.IndexFunc(q.queue, func(item queued) bool { return item.call == call })
	if i >= 0 {
		q.backlog -= q.queue[i].cost()
		q.queue = slices.Delete(q.queue, i, i+1)
	}
	return i >= 0
}

func (q *writeQueue) flush() {
	for n := 0; ; {
		line := q.next(n)
		if line == nil {
			return
		}
		var err error
		if n, err = q.pipe.Write(line); err != nil {
			q.broken()
			return
		}
	}
}

// next returns the next line to write, or nil, which ends the flush.
func (q *writeQueue) next(written int) []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.total += written
	if len(q.queue) == 0 {
		q.queue, q.flushing = nil, false
		return nil
	}
	first := q.queue[0]
	q.queue[0], q.queue = queued{}, q.queue[1:]
	q.backlog -= first.cost()
	return first.line
}

// written counts the bytes that the pipe has taken.
func (q *writeQueue) written() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.total
}
