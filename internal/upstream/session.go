package upstream

import (
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"mcp-companion/internal/mcpwire"
)

// transport carries messages to the server, and hands what comes back to Session.receive.
type transport interface {
	// sendCall sends a call's message without waiting for the server. A later failure goes to Session.fail.
	sendCall(c *call, m mcpwire.Message) error
	// send sends a notification or a response, ahead of any message that is sent after it returns.
	send(ctx context.Context, m mcpwire.Message) error
	// cancel stops a call as far as the transport can, and sends notifications/cancelled if that is needed.
	cancel(c *call)
	// close frees everything, once the session has ended.
	close()
}

// Session is a connection to one server. It is safe for concurrent use.
type Session struct {
	launch  Launch
	options Options
	// name is unique to the session. It is the endpoint of cache entries that must not outlive it.
	name string

	transport transport
	// Either stdio or remote is set. streamable is set if remote uses that transport.
	stdio      *stdio
	remote     *remote
	streamable *streamable

	negotiated atomic.Pointer[handshakeResult]
	renewing   *semaphore.Weighted
	logLevel   logLevel
	warnings   atomic.Uint64
	// rootsAnswered is set once the server has been given its roots, and rootsSettled once it has had time for them.
	rootsAnswered, rootsSettled atomic.Bool

	// ctx ends with the session, and its cause says why.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// wg counts the goroutines that Close waits for.
	wg        sync.WaitGroup
	closeOnce sync.Once

	mu     sync.Mutex
	lastID uint64
	calls  map[uint64]*call
	// inFlight counts the calls that have a caller.
	inFlight  int
	abandoned []abandonedCall
	idless    idlessErrors
	// questions holds the server's own requests that await an agent's answer, by id.
	questions map[string]context.CancelFunc
	// subscriptions holds the cancel function of each subscription, by URI.
	subscriptions map[string]context.CancelFunc
}

func newSession(launch Launch, options Options) *Session {
	s := &Session{
		launch: launch, options: options, name: rand.Text(),
		renewing: semaphore.NewWeighted(1), logLevel: logLevel{setting: semaphore.NewWeighted(1)},
		calls: map[uint64]*call{}, questions: map[string]context.CancelFunc{}, subscriptions: map[string]context.CancelFunc{},
	}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	return s
}

// Info returns what the server reported in the handshake.
func (s *Session) Info() mcpwire.ServerInfo { return s.negotiated.Load().ServerInfo }

// PID returns the id of the server's process, or 0 for a remote server.
func (s *Session) PID() int {
	if s.stdio == nil {
		return 0
	}
	return s.stdio.process.PID()
}

// Done is closed when the session has ended. Close must be called all the same.
func (s *Session) Done() <-chan struct{} { return s.ctx.Done() }

// Err is nil until the session has ended, and then says why. After an exit it wraps a *proc.ExitError.
func (s *Session) Err() error { return context.Cause(s.ctx) }

// Close fails the requests in flight, stops the server, and returns when it is gone.
func (s *Session) Close() {
	s.closeOnce.Do(func() {
		s.terminate(ErrClosed)
		s.transport.close()
		s.wg.Wait()
		if s.remote != nil {
			s.remote.client.CloseIdleConnections()
		}
		s.options.Cache.Drop(s.name)
	})
}

// terminate ends the session. Only the first cause is kept.
func (s *Session) terminate(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancel(cause)
	for _, c := range s.calls {
		s.finishLocked(c, mcpwire.Result{}, s.Err())
	}
}

// spawn runs a task that Close waits for, or reports false because the session has ended.
func (s *Session) spawn(task func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.wg.Go(task)
	return true
}
