package cache

import (
	"context"
	"errors"
)

// flight is a fetch that is under way. Whoever missed first makes it, in their own goroutine.
type flight struct {
	slot slot
	done chan struct{}
	// overtaken says that the key was outdated after the fetch began.
	overtaken bool

	// The outcome, for those who waited. The entry says which context was sent, and is nil if the outcome is the
	// fetcher's own affair.
	entry *entry
	err   error
}

// maxFetches ends the chase of a server that announces a change during every fetch.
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
			return c.fly(ctx, q.Key, f, fetch)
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
		// A result that was stale at once may predate what this caller has just written, so only lists are shared so.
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

func (c *Cache) fly(ctx context.Context, key Key, f *flight, fetch func() (*entry, error)) (*entry, error) {
	for fetches := 1; ; fetches++ {
		e, err := fetch()
		e.key, e.slot.params = key, f.slot.params

		c.mu.Lock()
		if err == nil && f.overtaken && fetches < maxFetches {
			f.overtaken = false
			c.mu.Unlock()
			continue
		}
		gaveUp := err != nil && (ctx.Err() != nil || errors.Is(err, context.Canceled))
		if !gaveUp {
			f.entry, f.err = e, err
			c.settle(f)
		}
		delete(c.topics[key].flights, f)
		c.tidy(key)
		c.mu.Unlock()
		close(f.done)
		return e, err
	}
}

// settle records a flight's outcome. A refusal also takes away the fallback.
func (c *Cache) settle(f *flight) {
	switch e := f.entry; {
	case f.err == nil && !f.overtaken && e.slot.context.known:
		c.store(e)
	case f.err != nil && !IsTransient(f.err):
		if old := c.lookup(e.key, e.slot); old != nil {
			c.remove(old)
		}
	}
}
