package upstream

import (
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"

	"mcp-companion/internal/mcpwire"
)

// transport carries messages to the server, and hands what comes back to Session.receive.
type transport interface {
	// request sends the message of a call without waiting for the server. A later failure goes to Session.finish.
	request(c *call, m mcpwire.Message) error
	// tell sends a notification or a response, ahead of any message that is sent after it returns.
	tell(ctx context.Context, m mcpwire.Message) error
	// abandon stops a call as far as the transport can, and sends notifications/cancelled if that is needed.
	abandon(c *call)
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
	// Of these, stdio or remote is set, and with remote perhaps streamable.
	stdio      *stdio
	remote     *remote
	streamable *streamable

	agreed   atomic.Pointer[agreement]
	renewing turnstile
	logLevel logLevel
	skipped  atomic.Uint64

	// life ends with the session, and its cause says why.
	life context.Context
	kill context.CancelCauseFunc
	// work counts the goroutines that Close waits for.
	work    sync.WaitGroup
	closing sync.Once

	mu     sync.Mutex
	lastID uint64
	calls  map[uint64]*call
	// inFlight counts the calls that have a caller.
	inFlight  int
	abandoned []abandonedCall
	// questions holds the server's own requests that await an agent's answer, by id.
	questions map[string]context.CancelFunc
	// subscriptions holds what ends each one, by URI.
	subscriptions map[string]context.CancelFunc
}

func newSession(launch Launch, options Options) *Session {
	s := &Session{
		launch: launch, options: options, name: rand.Text(),
		renewing: newTurnstile(), logLevel: logLevel{setting: newTurnstile()},
		calls: map[uint64]*call{}, questions: map[string]context.CancelFunc{}, subscriptions: map[string]context.CancelFunc{},
	}
	s.life, s.kill = context.WithCancelCause(context.Background())
	return s
}

// Info returns what the server said of itself.
func (s *Session) Info() mcpwire.ServerInfo { return s.agreed.Load().ServerInfo }

// PID returns the id of the server's process, or 0 for a remote server.
func (s *Session) PID() int {
	if s.stdio == nil {
		return 0
	}
	return s.stdio.process.PID()
}

// Done is closed when the session has ended. Close must be called all the same.
func (s *Session) Done() <-chan struct{} { return s.life.Done() }

// Err is nil until the session has ended, and then says why. After an exit it wraps a *proc.ExitError.
func (s *Session) Err() error { return context.Cause(s.life) }

// Close fails the requests in flight, stops the server, and returns when it is gone.
func (s *Session) Close() {
	s.closing.Do(func() {
		s.end(ErrClosed)
		s.transport.close()
		s.work.Wait()
		if s.remote != nil {
			s.remote.client.CloseIdleConnections()
		}
		s.options.Cache.Drop(s.name)
	})
}

// end ends the session; the first cause counts.
func (s *Session) end(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kill(cause)
	for _, c := range s.calls {
		s.finishLocked(c, nil, s.Err())
	}
}

// spawn runs a task that Close waits for, or reports false because the session has ended.
func (s *Session) spawn(task func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return false
	}
	s.work.Go(task)
	return true
}
