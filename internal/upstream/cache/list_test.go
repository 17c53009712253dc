package cache

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"mcp-companion/internal/mcpwire"
)

func TestAListExpiresWithItsEarliestPage(t *testing.T) {
	bubble(t, func(t *testing.T, c *Cache) {
		a := newClient(t, c, "a", `"ttlMs":9000`, `"ttlMs":1000`, `"ttlMs":9000`)
		a.wantList("a1 a2 a3")
		time.Sleep(time.Second - time.Nanosecond)
		a.wantList("a1 a2 a3")
		time.Sleep(time.Nanosecond)
		a.wantList("a4 a5 a6")
	})
}

func TestOnePrivatePageMakesTheListPrivate(t *testing.T) {
	bubble(t, func(t *testing.T, c *Cache) {
		newClient(t, c, "a", public, private, public).wantList("a1 a2 a3")
		newClient(t, c, "b", public).wantList("b1")
	})
}

func TestARejectedCursorRestartsTheListOnce(t *testing.T) {
	for rejections, want := range map[int]string{1: "a3 a4", 2: "error: bad cursor"} {
		a := newClient(t, New(DefaultLimit), "a", private, private)
		a.during = func(_ context.Context, fetch, page int) error {
			if page == 1 && fetch <= 2*rejections {
				return mcpwire.Errorf(mcpwire.CodeInvalidParams, "bad cursor")
			}
			return nil
		}
		if a.wantList(want); a.fetches != 4 {
			t.Errorf("%d fetches", a.fetches)
		}
	}
}

// answering returns a query whose server gives the page for each cursor.
func answering(a *client, pages map[string]string) *ListQuery {
	q := a.listQuery()
	q.Fetch = func(_ context.Context, cursor json.RawMessage) (json.RawMessage, Context, error) {
		return json.RawMessage(pages[string(cursor)]), a.context(), nil
	}
	return q
}

func TestWhereAListEnds(t *testing.T) {
	emptyCursor := map[string]string{``: `{"tools":[{"name":"x"}],"nextCursor":""}`, `""`: `{"tools":[{"name":"y"}]}`}
	for name, test := range map[string]struct {
		legacy bool
		pages  map[string]string
		want   string
	}{
		"an empty cursor":                    {false, emptyCursor, "x y"},
		"an empty cursor of an older server": {true, emptyCursor, "x"},
		"null":                               {false, map[string]string{``: `{"tools":null,"nextCursor":null}`}, ""},
		"an empty page":                      {false, map[string]string{``: `{"tools":[],"nextCursor":"c"}`, `"c"`: `{"tools":[{"name":"x"}]}`}, "x"},
		"a circle":                           {false, map[string]string{``: `{"nextCursor":"c"}`, `"c"`: `{"tools":[{"name":"x"}],"nextCursor":"c"}`}, "x"},
	} {
		a := newClient(t, New(DefaultLimit), "a")
		a.legacy = test.legacy
		if got := describe(a.cache.List(t.Context(), answering(a, test.pages))); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAnOddItemCostsOnlyItself(t *testing.T) {
	a := newClient(t, New(DefaultLimit), "a")
	const odd = `{"name":"odd","inputSchema":7,"extra":9007199254740993}`
	list, err := a.cache.List(t.Context(), answering(a, map[string]string{
		``: `{"tools":[null,{"name":5},` + odd + `,{"name":"odd"},{"name":"plain"}],"_meta":{"k":1}}`,
	}))
	if got := describe(list, err); got != "odd plain" || string(list.Items[0].Definition) != odd || string(list.Meta) != `{"k":1}` {
		t.Fatalf("got %q: %s", got, list.Items)
	}
	if want := []string{"", "", "odd"}; !slices.Equal(a.skipped, want) {
		t.Errorf("skipped %q, want %q", a.skipped, want)
	}
}

func TestBrokenJSONServesTheStaleList(t *testing.T) {
	a := newClient(t, New(DefaultLimit), "a", "")
	broken := answering(a, map[string]string{``: `{"tools":"none"}`})
	if got := describe(a.cache.List(t.Context(), broken)); !strings.Contains(got, "not a list") {
		t.Errorf("with nothing to fall back on: %q", got)
	}
	a.wantList("a1")
	if got := describe(a.cache.List(t.Context(), broken)); got != "stale a1" {
		t.Errorf("got %q", got)
	}
}

func TestThePointerChangesOnlyWithTheContent(t *testing.T) {
	a := newClient(t, New(DefaultLimit), "a")
	pages := map[string]string{}
	get := func(page string) *List {
		pages[``] = page
		list, err := a.cache.List(t.Context(), answering(a, pages))
		if err != nil {
			t.Fatal(err)
		}
		return list
	}
	first := get(`{"tools":[{"name":"x"}]}`)
	if get(`{"tools":[{"name":"x"}]}`) != first {
		t.Error("an equal list has a new pointer")
	}
	if get(`{"tools":[{"name":"x","description":"new"}]}`) == first {
		t.Error("a changed list has the old pointer")
	}
}

func BenchmarkHit(b *testing.B) {
	c, a := New(DefaultLimit), &client{pages: []string{""}, legacy: true}
	q := a.listQuery()
	b.ReportAllocs()
	for b.Loop() {
		if _, err := c.List(b.Context(), q); err != nil {
			b.Fatal(err)
		}
	}
}
