package testkit

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

type framing struct {
	read  func(*bufio.Reader) ([]byte, error)
	frame func(message string) string
}

// Peer is the JSON-RPC side of an Editor or an Agent. It keeps all that it receives. A wait returns the oldest
// matching message that no wait has returned, so it does not matter whether that came before the wait began.
type Peer struct {
	*Process
	framing framing
	writing sync.Mutex

	mu         sync.Mutex
	lastID     int
	inbox      []Message
	taken      map[int]bool
	transcript []string
	handlers   map[string]func(Message) any
	// changed is closed and replaced at each message and at the end.
	changed chan struct{}
	ended   error
}

func startPeer(t testing.TB, cmd *exec.Cmd, framing framing) *Peer {
	t.Helper()
	output, stdout, err := os.Pipe()
	must(t, err)
	defer stdout.Close()
	cmd.Stdout = stdout
	p := &Peer{framing: framing, taken: map[int]bool{}, handlers: map[string]func(Message) any{}, changed: make(chan struct{})}
	t.Cleanup(func() {
		output.Close()
		if unparsed := p.unparsed(); unparsed != "" {
			t.Errorf("stdout held something other than the protocol: %.500s", unparsed)
		}
		if t.Failed() {
			t.Logf("transcript of %s:\n%s", cmd.Args[1:], p.excerpt())
		}
	})
	p.Process = Start(t, cmd)
	go p.read(bufio.NewReader(output))
	return p
}

func (p *Peer) read(output *bufio.Reader) {
	for {
		raw, err := p.framing.read(output)
		m, bad := parseMessage(raw)

		p.mu.Lock()
		handler := p.handlers[m.Method]
		switch {
		case err != nil:
			p.ended = err
		case bad != nil:
			p.transcript = append(p.transcript, "?? "+m.Raw)
		default:
			p.inbox, p.transcript = append(p.inbox, m), append(p.transcript, "<- "+m.Raw)
		}
		close(p.changed)
		p.changed = make(chan struct{})
		p.mu.Unlock()

		if err != nil {
			return
		}
		if handler != nil && m.ID != nil {
			go func() { p.Reply(m, handler(m)) }()
		}
	}
}

// Write sends bytes with no framing. A closed pipe shows in the wait that follows.
func (p *Peer) Write(raw string) {
	p.writing.Lock()
	defer p.writing.Unlock()
	_, _ = io.WriteString(p.Stdin, raw)
}

// Send frames and sends any text as a message.
func (p *Peer) Send(message string) {
	p.mu.Lock()
	p.transcript = append(p.transcript, "-> "+message)
	p.mu.Unlock()
	p.Write(p.framing.frame(message))
}

func paramsMember(params any) string {
	if params == nil {
		return ""
	}
	return `,"params":` + JSON(params)
}

// Notify sends a notification.
func (p *Peer) Notify(method string, params any) {
	p.Send(fmt.Sprintf(`{"jsonrpc":"2.0","method":%q%s}`, method, paramsMember(params)))
}

// Pending is a request that was sent.
type Pending struct {
	ID   int
	peer *Peer
}

// Go sends a request and does not wait.
func (p *Peer) Go(method string, params any) Pending {
	p.mu.Lock()
	p.lastID++
	id := p.lastID
	p.mu.Unlock()
	p.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q%s}`, id, method, paramsMember(params)))
	return Pending{ID: id, peer: p}
}

func (c Pending) answeredBy(m Message) bool {
	return m.Method == "" && string(m.ID) == strconv.Itoa(c.ID)
}

// Wait returns the response.
func (c Pending) Wait() Message {
	c.peer.t.Helper()
	return c.peer.WaitFor(fmt.Sprint("the response to ", c.ID), c.answeredBy)
}

// Answered reports whether the response has come.
func (c Pending) Answered() bool { return len(c.peer.matching(c.answeredBy)) > 0 }

// Request sends a request and returns its response, which may be an error.
func (p *Peer) Request(method string, params any) Message {
	p.t.Helper()
	return p.Go(method, params).Wait()
}

// Reply answers a request with a result, or with an *Error.
func (p *Peer) Reply(request Message, result any) {
	member := "result"
	if _, failed := result.(*Error); failed {
		member = "error"
	}
	p.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%q:%s}`, request.ID, member, JSON(result)))
}

// Handle answers every later request of a method with what handler returns, as Reply does. Other requests stay
// unanswered until the test replies.
func (p *Peer) Handle(method string, handler func(Message) any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.handlers[method] = handler
}

// WaitFor returns the next matching message.
func (p *Peer) WaitFor(what string, fits func(Message) bool) Message {
	p.t.Helper()
	deadline := time.After(Timeout)
	for seen := 0; ; {
		p.mu.Lock()
		inbox, changed, ended := p.inbox, p.changed, p.ended
		p.mu.Unlock()
		for ; seen < len(inbox); seen++ {
			if fits(inbox[seen]) && p.take(seen) {
				return inbox[seen]
			}
		}
		if ended != nil {
			p.t.Fatalf("the stream ended (%v) before %s", ended, what)
		}
		select {
		case <-changed:
		case <-deadline:
			p.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (p *Peer) take(index int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	free := !p.taken[index]
	p.taken[index] = true
	return free
}

// Next returns the next notification or request of a method that holds all the parts in its raw text.
func (p *Peer) Next(method string, parts ...string) Message {
	p.t.Helper()
	return p.WaitFor(fmt.Sprintf("%s %q", method, parts), func(m Message) bool {
		fits := m.Method == method
		for _, part := range parts {
			fits = fits && strings.Contains(m.Raw, part)
		}
		return fits
	})
}

// Received returns all messages of a method so far, whether or not a wait has returned them.
func (p *Peer) Received(method string) []Message {
	return p.matching(func(m Message) bool { return m.Method == method })
}

func (p *Peer) matching(fits func(Message) bool) (messages []Message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range p.inbox {
		if fits(m) {
			messages = append(messages, m)
		}
	}
	return messages
}

// Transcript returns all messages in order, those sent after "-> " and those received after "<- ".
func (p *Peer) Transcript() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.transcript[:len(p.transcript):len(p.transcript)]
}

// AllOutput returns all that the companion wrote to this peer, stderr included.
func (p *Peer) AllOutput() string {
	var heard strings.Builder
	for _, m := range p.matching(func(Message) bool { return true }) {
		heard.WriteString(m.Raw + "\n")
	}
	return heard.String() + p.Stderr.String()
}

func (p *Peer) unparsed() string {
	for _, line := range p.Transcript() {
		if strings.HasPrefix(line, "?? ") {
			return line
		}
	}
	return ""
}

func (p *Peer) excerpt() string {
	var excerpt strings.Builder
	lines := p.Transcript()
	for _, line := range lines[max(0, len(lines)-40):] {
		fmt.Fprintf(&excerpt, "%.700s\n", line)
	}
	return excerpt.String()
}

// Requester is an Editor or an Agent.
type Requester interface {
	Request(method string, params any) Message
	test() testing.TB
}

func (p *Peer) test() testing.TB { return p.t }

// Call returns the decoded result of a request that has to succeed.
func Call[Result any](peer Requester, method string, params any) Result {
	t := peer.test()
	t.Helper()
	response := peer.Request(method, params)
	if response.Error != nil {
		t.Fatalf("%s: %v", method, response.Error)
	}
	return Decode[Result](t, response.Result)
}
