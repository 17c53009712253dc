package relay

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
)

// timedReader notes when input last arrived, which is no earlier than any line that has been read from it.
type timedReader struct {
	source io.Reader
	last   time.Time
}

func (r *timedReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	r.last = time.Now()
	return n, err
}

// readAndServe reads the next request and serves it, while another goroutine continues to read. It then waits for its
// next turn to read, since a new goroutine would have to grow its stack again.
func (s *stream) readAndServe() {
	for {
		r := s.nextRequest()
		if r == nil {
			close(s.inputEnded)
			return
		}
		select {
		case s.readNext <- struct{}{}:
		default:
			go s.readAndServe()
		}
		s.run(r)
		if !s.awaitTurn() {
			return
		}
	}
}

// maxSpareReaders is how many goroutines of a stream may wait for a turn to read.
const maxSpareReaders = 32

func (s *stream) awaitTurn() bool {
	defer s.spareReaders.Add(-1)
	if s.spareReaders.Add(1) > maxSpareReaders {
		return false
	}
	select {
	case <-s.readNext:
		return true
	case <-s.ctx.Done():
		return false
	}
}

// nextRequest handles responses and notifications in order until it finds a request. It returns nil at the end of
// input.
func (s *stream) nextRequest() *request {
	for s.out.waitForRoom() {
		line, err := s.in.ReadLine()
		if tooLarge, ok := errors.AsType[*mcpwire.TooLargeError](err); ok {
			s.handleUnreadable(tooLarge.ID, tooLarge.Method, mcpwire.Errorf(mcpwire.CodeInvalidRequest, "%v", err), nil)
			continue
		}
		if err != nil {
			break
		}
		if line[0] == '[' {
			s.receiveBatch(line)
		} else if r := s.receive(line, nil); r != nil {
			return r
		}
	}
	return nil
}

// handleUnreadable fails the request, or the question, that a bad message belongs to.
func (s *stream) handleUnreadable(id json.RawMessage, method string, err error, group *batch) {
	if method != "" || !s.questions.answer(mcpwire.Message{ID: id, Error: wireError(err).Raw}) {
		s.reject(id, err, group)
	}
}

// receive returns the request that line holds, if it is one that must be run.
func (s *stream) receive(line []byte, group *batch) *request {
	m, err := mcpwire.Parse(line)
	switch {
	case err != nil:
		id, method := mcpwire.Identify(line)
		s.handleUnreadable(id, method, err, group)
	case m.IsResponse():
		s.questions.answer(m)
	case m.ID == nil:
		s.handleNotification(m)
	default:
		r, err := s.accept(m, group)
		if err != nil {
			s.reject(m.ID, err, group)
		}
		return r
	}
	return nil
}

// handleNotification never forwards: a tools/call without an id could not be answered with a refusal.
func (s *stream) handleNotification(m mcpwire.Message) {
	switch {
	case m.Method == mcpwire.NotifyCancelled:
		s.cancel(m.Members.Get("requestId"))
	case m.Method == mcpwire.NotifyRootsChanged:
		s.roots.changes.Add(1)
	case !strings.HasPrefix(m.Method, "notifications/"):
		s.log.Warn("ignored an agent's request that has no id", "method", fmt.Sprintf("%.100s", m.Method))
	}
}

// reject answers a message that was not accepted with an error.
func (s *stream) reject(id json.RawMessage, err error, group *batch) {
	if !mcpwire.IsValidID(id) {
		id = json.RawMessage("null")
	}
	response := mcpwire.Message{ID: id, Error: wireError(err).Raw}
	if group != nil {
		group.expect()
		group.finish(&response)
		return
	}
	s.out.enqueue(response, nil, required)
}

func (s *stream) receiveBatch(line []byte) {
	items, err := rawjson.ParseArray(line)
	if err != nil {
		s.reject(nil, mcpwire.Errorf(mcpwire.CodeParse, "the batch is not JSON: %v", err), nil)
		return
	}
	if len(items) == 0 || len(items) > maxInFlight {
		s.reject(nil, mcpwire.Errorf(mcpwire.CodeInvalidRequest, "a batch must hold 1 to %d messages", maxInFlight), nil)
		return
	}
	group := &batch{out: s.out}
	group.expect()
	defer group.finish(nil)
	for _, item := range items {
		if r := s.receive(item, group); r != nil {
			go s.run(r)
		}
	}
}

// batch gathers the responses to an array of requests, which go back as one array.
type batch struct {
	out       *writeQueue
	mu        sync.Mutex
	open      int
	responses []json.RawMessage
}

func (b *batch) expect() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.open++
}

// finish balances one call of expect. The response is nil for a cancelled request.
func (b *batch) finish(response *mcpwire.Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if response != nil {
		line := response.AppendLine(nil)
		b.responses = append(b.responses, line[:len(line)-1])
	}
	if b.open--; b.open == 0 && len(b.responses) > 0 {
		b.out.enqueueLine(append(rawjson.Array(b.responses), '\n'), required)
	}
}
