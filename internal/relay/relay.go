// Package relay serves agents: one MCP endpoint for all the servers of a project. It speaks both eras of the protocol,
// legacy (with initialize, up to 2025-11-25) and modern (from 2026-07-28).
//
// It knows the agent's era and the names that the agent sees. It never knows a server's era or why a call is allowed.
// Payloads stay encoded, because go-sdk's types drop unknown fields, round large numbers and reject unknown content,
// and because go-sdk cannot forward a legacy server's request to a modern agent.
package relay

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"mcp-companion/internal/host"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/toolsearch"
)

// maxInFlight bounds a stream's requests that are not yet answered, and the length of a batch.
const maxInFlight = 4096

// flushTimeout is how long an ended stream waits for its last writes, which block forever if the agent has stopped
// reading.
const flushTimeout = 2 * time.Second

// project is what a stream needs of a host.Agent.
type project interface {
	PreferLegacy(answersQuestions bool)
	Workspace(session, turn string) string
	CallArrived(call string) (session, turn string)
	KnowsProject() bool
	NeedsRoots(server string) (offered, used bool)
	SetRoots(folders []string)
	Servers(ctx context.Context) []host.Server
	List(ctx context.Context, kind mcpwire.ListKind) ([]host.Listing, error)
	Do(ctx context.Context, request host.Request) (*mcpwire.Result, error)
	AuditHidden(request host.Request)
	WhyNotServed(name string) error
	SyncNotice() string
	SearchSettings() toolsearch.Settings
	Subscribe(ctx context.Context, server, uri string) error
	Unsubscribe(ctx context.Context, server, uri string) error
}

var lastAgent atomic.Uint64

// stream is the connection to one agent.
type stream struct {
	ctx context.Context
	// joined is the agent's project. Only findProject changes it.
	joined  atomic.Pointer[project]
	log     *slog.Logger
	agentID uint64
	// only is the one server that is served under its own names, or "".
	only string

	input *timedReader
	in    *mcpwire.Reader
	out   *writeQueue
	// inputEnded is closed when there is no more to read.
	inputEnded chan struct{}
	wg         sync.WaitGroup
	// readNext hands the input to one of the spareReaders.
	readNext     chan struct{}
	spareReaders atomic.Int32

	// legacyClient is the agent as initialize and logging/setLevel described it, or nil.
	legacyClient atomic.Pointer[mcpwire.Client]

	mu       sync.Mutex
	inFlight map[string]*request

	tools, prompts routes
	search         toolSearch
	owners         resourceOwners
	questions      questions
	suspended      suspendedCalls
	subscriptions  subscriptions
	apps           apps
	tasks          taskTable
	roots          agentRoots
}

// Serve speaks MCP on conn until its input or ctx ends. It then cancels what is in flight and closes conn.
func Serve(ctx context.Context, h *host.Host, from host.Stream, conn io.ReadWriteCloser) error {
	defer conn.Close()
	s := newStream(conn, from.Only, h.Log())
	s.search.mode = from.Tools
	agent, err := h.OpenAgent(from, s)
	if err != nil {
		return err
	}
	defer func() {
		// This waits for a move that is under way, and rules out a later one.
		s.roots.findProject.Do(func() {})
		agent.Close()
	}()
	s.roots.open = func(dir string) (project, error) {
		from.Dir = dir
		found, err := h.OpenAgent(from, s)
		if err == nil {
			agent.Close()
			agent = found
		}
		return found, err
	}
	s.serve(ctx, agent)
	return nil
}

func newStream(conn io.ReadWriter, only string, log *slog.Logger) *stream {
	input := &timedReader{source: conn}
	return &stream{
		log: log, agentID: lastAgent.Add(1), only: only,
		input: input, in: mcpwire.NewReader(input), out: newWriteQueue(conn),
		inputEnded: make(chan struct{}), readNext: make(chan struct{}), inFlight: map[string]*request{},
		subscriptions: subscriptions{servers: map[string]string{}, changing: map[string]chan struct{}{}, listeners: map[*listener]bool{}},
	}
}

func (s *stream) project() project { return *s.joined.Load() }

func (s *stream) serve(ctx context.Context, p project) {
	ctx, cancel := context.WithCancel(ctx)
	s.ctx = ctx
	s.joined.Store(&p)
	go s.readAndServe()

	select {
	case <-s.inputEnded:
	case <-s.out.broken:
	case <-ctx.Done():
	}
	// accept holds the lock too, so no request starts after this.
	s.mu.Lock()
	cancel()
	s.mu.Unlock()

	finished := make(chan struct{})
	go func() {
		s.wg.Wait()
		s.out.waitSent()
		close(finished)
	}()
	select {
	case <-finished:
	case <-time.After(flushTimeout):
	}
	s.out.close()
	s.suspended.cancelAll()
}
