package daemon

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"mcp-companion/internal/mcpwire"
)

// party is the agent or a host, played by the test.
type party struct {
	t      *testing.T
	output io.WriteCloser
	heard  chan string
	// end makes a host's handler return.
	end chan error
}

func newParty(t *testing.T, input io.Reader, output io.WriteCloser) *party {
	p := &party{t: t, output: output, heard: make(chan string, 100), end: make(chan error)}
	go func() {
		lines := bufio.NewScanner(input)
		for lines.Buffer(nil, 16<<20); lines.Scan(); {
			p.heard <- lines.Text()
		}
	}()
	return p
}

// say sends messages, given without their braces and version, in one write.
func (p *party) say(members ...string) {
	const opening, closing = `{"jsonrpc":"2.0",`, "}\n"
	_, _ = io.WriteString(p.output, opening+strings.Join(members, closing+opening)+closing)
}

// hear takes the next line, which must hold all the parts.
func (p *party) hear(parts ...string) mcpwire.Message {
	p.t.Helper()
	if synctest.Wait(); len(p.heard) == 0 {
		p.t.Fatalf("heard nothing, want %q", parts)
	}
	line := <-p.heard
	for _, part := range parts {
		if !strings.Contains(line, part) {
			p.t.Fatalf("heard %.300s, want %.300q", line, parts)
		}
	}
	m, _ := mcpwire.Parse([]byte(line))
	return m
}

func (p *party) hearNothing() {
	p.t.Helper()
	if synctest.Wait(); len(p.heard) > 0 {
		p.t.Fatalf("heard %.300s, want nothing", <-p.heard)
	}
}

func (p *party) answer(method, result string) {
	p.t.Helper()
	p.say(fmt.Sprintf(`"id":%s,"result":%s`, p.hear(`"`+method+`"`).ID, result))
}

// stage runs a forwarder between an agent and one host after another.
type stage struct {
	t       *testing.T
	agent   *party
	hosts   chan *party
	stderr  strings.Builder
	dialErr error
	ended   chan error
}

func play(t *testing.T, scene func(s *stage, agent, host *party)) {
	synctest.Test(t, func(t *testing.T) {
		input, toForwarder := io.Pipe()
		fromForwarder, output := io.Pipe()
		defer input.Close()
		defer output.Close()
		s := &stage{t: t, agent: newParty(t, fromForwarder, toForwarder), hosts: make(chan *party, 10), ended: make(chan error, 1)}
		go func() {
			s.ended <- Forwarder{Dial: s.dial, Input: input, Output: output, Stderr: &s.stderr}.Run(t.Context())
		}()
		scene(s, s.agent, <-s.hosts)
		s.agent.hearNothing()
	})
}

func (s *stage) dial(context.Context) (Conn, error) {
	if s.dialErr != nil {
		return nil, s.dialErr
	}
	return Local(func(ctx context.Context, _ Stream, conn io.ReadWriteCloser) error {
		host := newParty(s.t, conn, conn)
		s.hosts <- host
		select {
		case err := <-host.end:
			return err
		case <-ctx.Done():
			return nil
		}
	}, Stream{}), nil
}

// ends ends a host and returns the next, or nil if the forwarder dials none.
func (s *stage) ends(host *party, cause error) *party {
	host.end <- cause
	if synctest.Wait(); len(s.hosts) == 0 {
		return nil
	}
	return <-s.hosts
}
