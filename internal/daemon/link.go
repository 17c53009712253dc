package daemon

import (
	"bytes"
	"errors"
	"io"
	"time"
)

const (
	// A host that dies is replaced at once, unless maxLosses in a row died younger than settledAge.
	// The next request then starts one, as it does after a stop.
	maxLosses  = 3
	settledAge = 10 * time.Second

	readSize = 64 << 10
	// maxKeptBuffer is the largest buffer that outlives the message that needed it.
	maxKeptBuffer = 4 << 20
)

// link is a forwarder's connection to one host.
type link struct {
	conn  Conn
	since time.Time
	// ended is closed when nothing more is read, and done when the forwarder has moved on.
	ended, done chan struct{}
}

// connect reaches a host and brings it to where the last one was. The caller holds sending.
func (w *forwarding) connect() error {
	conn, err := w.Dial(w.ctx)
	if err != nil {
		return err
	}
	w.closing.Lock()
	w.conn = conn
	if w.ctx.Err() != nil {
		_ = conn.Close()
	}
	w.closing.Unlock()
	w.link = &link{conn: conn, since: time.Now(), ended: make(chan struct{}), done: make(chan struct{})}
	go w.follow(w.link)

	// If a write fails, follow finds the host gone.
	handshake, answered, rest := w.session.replay()
	if handshake != nil {
		_, _ = conn.Write(handshake.AppendLine(nil))
		select {
		case <-answered:
		case <-w.link.ended:
		}
	}
	if len(rest) > 0 {
		_, _ = conn.Write(appendLines(nil, rest))
	}
	return nil
}

// follow passes on what a host says, and then deals with its end.
func (w *forwarding) follow(l *link) {
	defer close(l.done)
	end := w.readHost(l.conn)
	close(l.ended)
	_ = l.conn.Close()

	w.sending.Lock()
	defer w.sending.Unlock()
	w.link = nil
	switch {
	case w.ctx.Err() != nil:
	case isHostGone(end):
		w.survive(end, time.Since(l.since))
	case errors.Is(end, io.EOF):
		w.failAll("the mcp-companion host ended the stream; see `mcp-companion logs`", true)
		w.finish(errFinished)
	default:
		w.failAll(end.Error(), true)
		w.finish(end)
	}
}

func (w *forwarding) survive(end error, age time.Duration) {
	w.failAll(end.Error()+" before it answered. The request was not repeated and may or may not have taken effect; "+
		"check before you send it again", false)
	if w.losses++; age > settledAge {
		w.losses = 1
	}
	_, waiting := w.session.outstanding()
	switch {
	case errors.Is(end, ErrStopped) && !waiting:
		w.losses = 0
		w.tellUser("mcp-companion: the host was stopped; the next request starts a new one")
	case w.losses > maxLosses:
		const reason = "the mcp-companion host keeps dying; see `mcp-companion logs`. The next request tries again"
		w.tellUser(reason)
		w.failAll(reason, true)
	default:
		w.tellUser(end.Error() + "; connecting to a new one")
		if err := w.connect(); err != nil {
			w.failAll("mcp-companion has no host: "+err.Error(), true)
		}
	}
}

// readHost passes on whole lines only, so that a host that dies in mid-message leaves the agent's stream intact.
func (w *forwarding) readHost(conn Conn) error {
	buffer := make([]byte, 0, readSize)
	for {
		if len(buffer) == cap(buffer) {
			buffer = append(make([]byte, 0, 4*cap(buffer)), buffer...)
		}
		n, err := conn.Read(buffer[len(buffer):cap(buffer)])
		fresh := buffer[len(buffer) : len(buffer)+n]
		buffer = buffer[:len(buffer)+n]
		// IndexByte is many times faster than LastIndexByte over the middle of a long line.
		if bytes.IndexByte(fresh, '\n') >= 0 {
			whole := bytes.LastIndexByte(buffer, '\n') + 1
			w.deliver(buffer[:whole])
			rest := buffer[whole:]
			if cap(buffer) > maxKeptBuffer {
				buffer = make([]byte, 0, max(readSize, len(rest)))
			}
			buffer = append(buffer[:0], rest...)
		}
		if err != nil {
			return err
		}
	}
}

// deliver writes lines to the agent, in one write unless the session keeps or replaces some.
func (w *forwarding) deliver(lines []byte) {
	w.writing.Lock()
	defer w.writing.Unlock()
	start, end := 0, 0
	for line := range bytes.Lines(lines) {
		m := peekHostLine(line)
		end += len(line)
		if text, ok := stderrText(m); ok {
			w.tellUser(text)
			w.writeLocked(lines[start : end-len(line)])
			start = end
		} else if instead, replaced := w.session.noteHost(m, line); replaced {
			w.writeLocked(lines[start : end-len(line)])
			w.writeLocked(appendLines(nil, instead))
			start = end
		}
	}
	w.writeLocked(lines[start:])
}
