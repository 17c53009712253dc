package cache

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"mcp-companion/internal/mcpwire"
)

func TestMain(m *testing.M) {
	// The command line may override these.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "400")
	_ = flag.Set("rapid.steps", "60")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// world interleaves sessions, a server and the clock, one step at a time. Everything that the server says is marked
// with the token that it was said to.
type world struct {
	cache    *Cache
	sessions [3]account
	// fetches await the server's answer.
	fetches []*pendingFetch
	// requests have not yet been checked.
	requests []*pendingRequest
	serial   int
	// mu orders the requests that one step wakes.
	mu sync.Mutex
}

type account struct {
	token string
	// expired hides the token until a fetch has refreshed it.
	expired bool
}

type pendingFetch struct {
	token  string
	answer chan func() (json.RawMessage, Context, error)
}

type pendingRequest struct {
	session int
	// held lists the tokens that the session was known to have, or sent, while the request ran.
	held   []string
	cancel context.CancelFunc
	got    chan string
}

var tokens = rapid.SampledFrom([]string{"", "a", "b", "c"})

func (w *world) start(t *rapid.T) {
	ctx, cancel := context.WithCancel(context.Background())
	r := &pendingRequest{session: rapid.IntRange(0, len(w.sessions)-1).Draw(t, "session"), cancel: cancel, got: make(chan string, 1)}
	w.requests = append(w.requests, r)
	query := Query{Key: listKey, Context: func() Context { return w.peek(r) }}
	query.Fetch = func(ctx context.Context, _ json.RawMessage) (json.RawMessage, Context, error) { return w.fetch(ctx, r) }
	isList := rapid.Bool().Draw(t, "list")
	go func() {
		if !isList {
			query.Key = readKey
			result, err := w.cache.Result(ctx, &query)
			r.got <- fmt.Sprint(string(result), err)
			return
		}
		r.got <- describe(w.cache.List(ctx, &ListQuery{
			Query: query, Check: func(mcpwire.Item) error { return nil }, Skipped: func(string, error) {},
		}))
	}()
}

func (w *world) peek(r *pendingRequest) Context {
	w.mu.Lock()
	defer w.mu.Unlock()
	session := w.sessions[r.session]
	if session.expired {
		return Context{}
	}
	r.held = append(r.held, session.token)
	return contextOf(session.token)
}

func (w *world) fetch(ctx context.Context, r *pendingRequest) (json.RawMessage, Context, error) {
	w.mu.Lock()
	session := &w.sessions[r.session]
	session.expired = false
	f := &pendingFetch{session.token, make(chan func() (json.RawMessage, Context, error), 1)}
	r.held, w.fetches = append(r.held, f.token), append(w.fetches, f)
	w.mu.Unlock()
	select {
	case answer := <-f.answer:
		return answer()
	case <-ctx.Done():
		return nil, contextOf(f.token), ctx.Err()
	}
}

func (w *world) answer(t *rapid.T) {
	if len(w.fetches) == 0 {
		t.Skip()
	}
	i := rapid.IntRange(0, len(w.fetches)-1).Draw(t, "fetch")
	f := w.fetches[i]
	w.fetches = slices.Delete(w.fetches, i, i+1)
	w.serial++

	sent, mark := contextOf(f.token), fmt.Sprintf("<%s>%d", f.token, w.serial)
	scope := rapid.SampledFrom([]string{"private", "private", "", "public"}).Draw(t, "scope")
	if scope == "public" {
		mark = fmt.Sprint("public", w.serial)
	}
	page := fmt.Sprintf(`{"tools":[{"name":%q}],"ttlMs":%d,"cacheScope":%q`, mark, rapid.SampledFrom([]int{5000, 1000, 0}).Draw(t, "ttl"), scope)
	var err error
	switch rapid.SampledFrom([]string{"ok", "ok", "ok", "more", "down", "refused", "redirected"}).Draw(t, "outcome") {
	case "more":
		page += fmt.Sprintf(`,"nextCursor":"%d"`, w.serial)
	case "down":
		err = Transient(fmt.Errorf("down for <%s>", f.token))
	case "refused":
		err = mcpwire.Errorf(mcpwire.CodeInvalidParams, "refused to <%s>", f.token)
	case "redirected":
		sent = Context{}
	}
	f.answer <- func() (json.RawMessage, Context, error) { return json.RawMessage(page + "}"), sent, err }
}

var marks = regexp.MustCompile(`<(\w?)>`)

func (w *world) check(t *rapid.T) {
	synctest.Wait()
	w.requests = slices.DeleteFunc(w.requests, func(r *pendingRequest) bool {
		if len(r.got) == 0 {
			return false
		}
		r.cancel()
		got := <-r.got
		for _, mark := range marks.FindAllStringSubmatch(got, -1) {
			if !slices.Contains(r.held, mark[1]) {
				t.Fatalf("a session with the tokens %q was served %s", r.held, got)
			}
		}
		return true
	})
	if w.cache.size > w.cache.limit {
		t.Fatalf("the cache holds %d bytes", w.cache.size)
	}
}

func TestNoPrivateEntryReachesAnotherContext(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			w := &world{cache: New(rapid.SampledFrom([]int{DefaultLimit, 2000}).Draw(t, "limit"))}
			w.sessions[1].token, w.sessions[2].token = "a", "b"
			defer func() {
				for _, r := range w.requests {
					r.cancel()
				}
			}()
			keys := rapid.SampledFrom([]Key{listKey, readKey})
			t.Repeat(map[string]func(*rapid.T){
				"": w.check, "ask": w.start, "ask again": w.start, "answer": w.answer, "answer another": w.answer,
				"change a token": func(t *rapid.T) {
					w.sessions[rapid.IntRange(0, 2).Draw(t, "session")] = account{tokens.Draw(t, "token"), rapid.Bool().Draw(t, "expired")}
				},
				"invalidate": func(t *rapid.T) { w.cache.Invalidate(keys.Draw(t, "key")) },
				"expire":     func(t *rapid.T) { w.cache.Expire(keys.Draw(t, "key")) },
				"wait":       func(*rapid.T) { time.Sleep(time.Second) },
				"cancel": func(t *rapid.T) {
					if len(w.requests) > 0 {
						rapid.SampledFrom(w.requests).Draw(t, "request").cancel()
					}
				},
			})
		})
	})
}
