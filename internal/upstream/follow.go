package upstream

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	"mcp-companion/internal/upstream/cache"
)

// pause waits, and reports false if the context ended first.
func pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}

const longestBackoff = 30 * time.Second

// backoff returns the wait after so many failures in a row, with jitter.
func backoff(failures int) time.Duration {
	const shortest = 200 * time.Millisecond
	wait := min(shortest<<min(failures, 10), longestBackoff)
	return wait/2 + rand.N(wait/2)
}

// stream is a standing request on which a server announces changes.
type stream struct {
	// open returns when the stream has ended. It calls opened once changes would be heard.
	open func(ctx context.Context, opened func()) error
	// resumed is called when the stream is open after a time in which nobody was waiting for it.
	resumed func()

	// first gets nil when the stream opens, or the error if it fails before.
	first     chan error
	unawaited atomic.Bool
	// worked says that the stream has been open.
	worked atomic.Bool
}

// follow keeps a stream open until ctx ends or the server refuses it for good. It returns once the stream is open,
// has failed, or wait has ended.
func (s *Session) follow(ctx, wait context.Context, st *stream) error {
	st.first = make(chan error, 1)
	s.spawn(func() { s.keepOpen(ctx, st) })
	defer st.unawaited.Store(true)
	select {
	case err := <-st.first:
		return err
	case <-wait.Done():
		return wait.Err()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (st *stream) report(err error) {
	select {
	case st.first <- err:
	default:
	}
}

func (s *Session) keepOpen(ctx context.Context, st *stream) {
	for failures := 0; ; failures++ {
		began := time.Now()
		err := st.open(ctx, func() {
			if st.unawaited.Load() {
				st.resumed()
			}
			st.worked.Store(true)
			st.report(nil)
		})
		if ctx.Err() != nil {
			return
		}
		st.report(err)
		// A login may come back, and 409 says that the server has not yet noticed the loss of the last stream.
		mayPass := errors.Is(err, ErrNeedsLogin) || statusOf(err) == http.StatusConflict
		if !cache.IsTransient(err) && (!mayPass || !st.worked.Load()) {
			s.options.Log.Debug("the server offers no stream of changes", "cause", err)
			return
		}
		if time.Since(began) > longestBackoff/3 {
			failures = 0
		}
		s.options.Log.Debug("a stream of changes is lost and will be opened again", "cause", err)
		if !pause(ctx, backoff(failures)) {
			return
		}
	}
}
