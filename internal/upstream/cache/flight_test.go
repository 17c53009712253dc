package cache

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func slowly(err error) func(context.Context, int, int) error {
	return func(ctx context.Context, _, _ int) error {
		select {
		case <-time.After(time.Minute):
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// together starts each request once the one before is waiting, and returns what they got.
func together(ctx context.Context, requests ...func(context.Context) string) []string {
	var running sync.WaitGroup
	got := make([]string, len(requests))
	for i, request := range requests {
		running.Go(func() { got[i] = request(ctx) })
		synctest.Wait()
	}
	running.Wait()
	return got
}

func wantAll(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestConcurrentMissesAreOneFetchForEachContext(t *testing.T) {
	bubble(t, func(t *testing.T, c *Cache) {
		a, b := newClient(t, c, "a", private), newClient(t, c, "b", `"ttlMs":0`)
		a.during, b.during = slowly(nil), slowly(nil)
		wantAll(t, together(t.Context(), a.list, b.list, a.list, b.list, a.read, a.read), "a1", "b1", "a1", "b1", "a2", "a2")
	})
}

func TestAReadThatMayNotBeReusedIsNotShared(t *testing.T) {
	bubble(t, func(t *testing.T, c *Cache) {
		a := newClient(t, c, "a", `"ttlMs":0`)
		a.during = slowly(nil)
		wantAll(t, together(t.Context(), a.read, a.read), "a1", "a2")
	})
}

func TestAFailureIsShared(t *testing.T) {
	bubble(t, func(t *testing.T, c *Cache) {
		a := newClient(t, c, "a", private)
		a.during = slowly(errRefused)
		wantAll(t, together(t.Context(), a.list, a.list), "error: HTTP 403", "error: HTTP 403")
		if a.fetches != 1 {
			t.Errorf("%d fetches", a.fetches)
		}
	})
}

func TestTwoUnknownContextsAreNotOne(t *testing.T) {
	bubble(t, func(t *testing.T, c *Cache) {
		a, b := newClient(t, c, "a", private), newClient(t, c, "b", private)
		a.expired, b.expired, a.during = true, true, slowly(nil)
		wantAll(t, together(t.Context(), a.list, b.list), "a1", "b1")
	})
}

func TestCancellationAffectsNoOtherWaiter(t *testing.T) {
	bubble(t, func(t *testing.T, c *Cache) {
		a := newClient(t, c, "a", private)
		a.during = slowly(nil)
		impatient := func(ctx context.Context) string {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			return a.list(ctx)
		}
		const late = "error: context deadline exceeded"
		wantAll(t, together(t.Context(), impatient, a.list), late, "a2")
		c.Invalidate(listKey)
		wantAll(t, together(t.Context(), a.list, impatient), "a3", late)
	})
}

func TestAPanicAffectsNoOtherWaiter(t *testing.T) {
	bubble(t, func(t *testing.T, c *Cache) {
		a := newClient(t, c, "a", private)
		a.during = func(_ context.Context, fetch, _ int) error {
			if time.Sleep(time.Minute); fetch == 1 {
				panic("a bug")
			}
			return nil
		}
		list := func(ctx context.Context) (got string) {
			defer func() {
				if recover() != nil {
					got = "panic"
				}
			}()
			ctx, cancel := context.WithTimeout(ctx, time.Hour)
			defer cancel()
			return a.list(ctx)
		}
		wantAll(t, together(t.Context(), list, list), "panic", "a2")
	})
}
