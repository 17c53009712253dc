package daemon

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"mcp-companion/internal/mcpwire"
)

// defaultDrain ends before an agent that has closed stdin loses patience and sends signals.
const defaultDrain = 4 * time.Second

// Forwarder carries an agent's MCP stream to a host, and to the next one if that host goes.
// Calls in flight then fail, since nobody knows how far they got. None is ever sent twice.
type Forwarder struct {
	Dial   func(context.Context) (Conn, error)
	Input  io.Reader
	Output io.Writer
	// Stderr gets the lines that are meant for the user.
	Stderr io.Writer
	// Drain is how long answers are awaited once Input has ended; zero means four seconds.
	Drain time.Duration
}

// forwarding is one run of a Forwarder. One goroutine reads the agent and writes the host, another does the reverse;
// a message never changes hands.
type forwarding struct {
	Forwarder
	ctx     context.Context
	finish  context.CancelCauseFunc
	session *session

	// sending is held while a message goes to the host, and while the host is replaced.
	sending sync.Mutex
	link    *link // nil between hosts
	// losses counts the hosts in a row that died young.
	losses int

	// closing guards what Run must reach while sending is held.
	closing sync.Mutex
	conn    Conn

	writing sync.Mutex
}

// errFinished is the cause of an ordinary end.
var errFinished = errors.New("finished")

// Run forwards until the agent has gone or ctx ends.
func (f Forwarder) Run(ctx context.Context) error {
	if f.Drain == 0 {
		f.Drain = defaultDrain
	}
	running, finish := context.WithCancelCause(ctx)
	defer finish(nil)
	w := &forwarding{Forwarder: f, ctx: running, finish: finish, session: newSession()}
	w.sending.Lock()
	err := w.connect()
	w.sending.Unlock()
	if err == nil {
		go w.readAgent()
		<-running.Done()
		w.closing.Lock()
		defer w.closing.Unlock()
		_ = w.conn.Close()
		err = context.Cause(running)
	}
	if ctx.Err() != nil || errors.Is(err, errFinished) {
		return nil
	}
	return err
}

func (w *forwarding) readAgent() {
	for lines := mcpwire.NewReader(w.Input); w.ctx.Err() == nil; {
		line, err := lines.ReadLine()
		if tooLarge, ok := errors.AsType[*mcpwire.TooLargeError](err); ok {
			w.refuseTooLarge(tooLarge)
			continue
		}
		if err != nil {
			w.drain()
			return
		}
		w.send(append(line, '\n'))
	}
}

// send passes on a line of the agent's.
func (w *forwarding) send(line []byte) {
	messages := parseAgentLine(line)
	for retried := false; ; retried = true {
		failed := w.trySend(line, messages, retried)
		if failed == nil {
			return
		}
		// The host was gone before the line was whole, so the next host will be the first to see it.
		<-failed.done
	}
}

// trySend returns the link that did not take the line, if it is worth another try.
func (w *forwarding) trySend(line []byte, messages []mcpwire.Message, lastTry bool) *link {
	w.sending.Lock()
	defer w.sending.Unlock()
	if w.link == nil && !slices.ContainsFunc(messages, expectsAnswer) {
		w.session.noteAgent(messages)
		return nil
	}
	if w.link == nil {
		if err := w.connect(); err != nil {
			w.session.noteAgent(messages)
			w.failAll("mcp-companion has no host: "+err.Error(), true)
			return nil
		}
	}
	if !w.session.noteAgent(messages) {
		return nil
	}
	// A host takes a last line without its line end.
	if n, err := w.link.conn.Write(line); err == nil || lastTry || n >= len(line)-1 {
		return nil
	}
	w.session.forget(messages)
	return w.link
}

func (w *forwarding) refuseTooLarge(cause *mcpwire.TooLargeError) {
	refusal := mcpwire.Message{ID: cause.ID, Error: mcpwire.Errorf(mcpwire.CodeInvalidRequest, "%v", cause).Raw}
	switch {
	case cause.ID != nil && cause.Method == "":
		w.send(refusal.AppendLine(nil)) // It was an answer, and the host waits for one.
	case cause.ID != nil:
		w.write(refusal.AppendLine(nil))
	default:
		w.tellUser("mcp-companion: " + cause.Error())
	}
}

// drain lets requests that were already sent get their answers, as `printf … | mcp-companion mcp` expects.
func (w *forwarding) drain() {
	defer w.finish(errFinished)
	// An agent that does not read either must not keep the process alive.
	defer time.AfterFunc(w.Drain+time.Second, func() { w.finish(errFinished) }).Stop()
	limit := time.NewTimer(w.Drain)
	defer limit.Stop()
	for {
		questions, waiting := w.session.outstanding()
		for _, id := range questions {
			gone := mcpwire.Errorf(mcpwire.CodeInternal, "the agent closed its input")
			w.send(mcpwire.Message{ID: id, Error: gone.Raw}.AppendLine(nil))
		}
		if !waiting {
			// The last answer was noted under this lock, and is out once the lock is free.
			w.write(nil)
			return
		}
		select {
		case <-w.session.changed:
		case <-w.ctx.Done():
			return
		case <-limit.C:
			w.failAll("the input ended and no answer came within "+w.Drain.String()+
				"; keep stdin open until the answer arrives", false)
			return
		}
	}
}

// failAll answers every request in flight with an error, and withdraws the host's questions.
func (w *forwarding) failAll(reason string, repeatableToo bool) {
	w.writing.Lock()
	defer w.writing.Unlock()
	w.writeLocked(appendLines(nil, w.session.abandon(reason, repeatableToo)))
}

func (w *forwarding) write(lines []byte) {
	w.writing.Lock()
	defer w.writing.Unlock()
	w.writeLocked(lines)
}

func (w *forwarding) writeLocked(lines []byte) {
	if len(lines) == 0 {
		return
	}
	if _, err := w.Output.Write(lines); err != nil {
		w.finish(errFinished) // The agent has gone.
	}
}

func (w *forwarding) tellUser(text string) {
	if len(text) > 0 && text[len(text)-1] != '\n' {
		text += "\n"
	}
	_, _ = io.WriteString(w.Stderr, text)
}

func appendLines(lines []byte, messages []mcpwire.Message) []byte {
	for _, m := range messages {
		lines = m.AppendLine(lines)
	}
	return lines
}
