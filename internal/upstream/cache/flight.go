package cache

import (
	"context"
	"errors"
)

// flight is a fetch in progress. The first caller to miss the cache runs it in its own goroutine.
type flight struct {
	slot slot
	done chan struct{}
	// invalidated is set if the key was invalidated after the fetch began.
	invalidated bool

	// The result, for the waiters. The entry says which context was sent, and is nil if the fetcher was cancelled.
	entry *entry
	err   error
}

// maxFetches limits the retries for a server that announces a change during every fetch.
const maxFetches = 4

// get returns a fresh entry, waits for the same fetch by another, or fetches. A fetch returns an entry also with an
// error, to say which context it sent.
func (c *Cache) get(ctx context.Context, q *Query, fetch func() (*entry, error)) (*entry, error) {
	for mayWait := true; ; {
		s := slot{q.Params, q.Context()}
		c.mu.Lock()
		if e := c.fresh(q.Key, s); e != nil {
			c.mu.Unlock()
			return e, nil
		}
		f := c.flightOf(q.Key, s)
		if f == nil || !mayWait {
			f = &flight{slot: s, done: make(chan struct{})}
			c.topic(q.Key).flights[f] = struct{}{}
			c.mu.Unlock()
			return c.runFlight(ctx, q.Key, f, fetch)
		}
		c.mu.Unlock()

		select {
		case <-f.done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if f.entry == nil {
			continue
		}
		// An uncacheable result may predate this caller's own write, so only lists and errors are shared with waiters.
		if (f.err != nil || f.entry.list != nil) && q.Context().matches(f.entry.slot.context) {
			return f.entry, f.err
		}
		mayWait = false
	}
}

func (c *Cache) flightOf(key Key, s slot) *flight {
	if t := c.topics[key]; t != nil {
		for f := range t.flights {
			if f.slot == s {
				return f
			}
		}
	}
	return nil
}

func (c *Cache) runFlight(ctx context.Context, key Key, f *flight, fetch func() (*entry, error)) (*entry, error) {
	// After a panic in fetch, the waiters start again, as they do after a cancellation.
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.removeFlight(key, f)
		close(f.done)
	}()
	for fetches := 1; ; fetches++ {
		e, err := fetch()
		e.key, e.slot.params = key, f.slot.params

		c.mu.Lock()
		if err == nil && f.invalidated && fetches < maxFetches {
			f.invalidated = false
			c.mu.Unlock()
			continue
		}
		cancelled := err != nil && (ctx.Err() != nil || errors.Is(err, context.Canceled))
		if !cancelled {
			f.entry, f.err = e, err
			c.storeResult(f)
		}
		c.removeFlight(key, f) // at once, so that nobody joins it after a later invalidation
		c.mu.Unlock()
		return e, err
	}
}

func (c *Cache) removeFlight(key Key, f *flight) {
	if t := c.topics[key]; t != nil {
		delete(t.flights, f)
		c.removeIfEmpty(key)
	}
}

// storeResult stores a flight's result. A permanent error also removes the stale fallback.
func (c *Cache) storeResult(f *flight) {
	switch e := f.entry; {
	case f.err == nil && !f.invalidated && e.slot.context.known:
		c.store(e)
	case f.err != nil && !IsTransient(f.err):
		if old := c.lookup(e.key, e.slot); old != nil {
			c.remove(old)
		}
	}
}
