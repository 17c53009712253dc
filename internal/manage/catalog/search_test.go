package catalog

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"mcp-companion/internal/manage/managetest"
	"mcp-companion/internal/testkit"
	"mcp-companion/internal/testkit/catalogserver"
	"mcp-companion/server/api"
)

// withServers has three pages.
func withServers(t *testing.T) *fixture {
	f := newFixture(t)
	f.publish("backup", "1.0.0", "Backs up files and a database", "")
	f.publish("mail", "1.0.0", "Sends mail", "")
	f.publish("pg", "1.0.0", "Queries Postgres databases", "")
	f.publish("tickets", "1.0.0", "Tracks issues", "")
	f.publish("weather", "1.0.0", "Forecasts", "")
	f.service.Age()
	return f
}

func (f *fixture) search(query string) (found []string, results api.CatalogResults) {
	f.t.Helper()
	results, err := f.catalog.Search(f.t.Context(), api.CatalogSearchParams{Query: query})
	f.Must(err)
	for _, server := range results.Servers {
		found = append(found, strings.TrimPrefix(server.Name, "com.example/")+"@"+server.Version)
	}
	return found, results
}

func TestSearchRanksLocallyAndFetchesOnlyWhatChanged(t *testing.T) {
	f := withServers(t)
	found, results := f.search("query a postgres database")
	want(t, found, "[pg@1.0.0 backup@1.0.0]")
	testkit.Contains(t, results.Summary, "servers: 5", "just now")
	requests := f.service.TakeRequests()
	want(t, len(requests), "3")
	testkit.Lacks(t, strings.Join(requests, " "), "postgres")

	f.search("mail")
	want(t, f.service.TakeRequests(), "[]")

	f.catalog.Limits.Fresh = 0
	f.publish("pg", "2.0.0", "Queries Postgres databases", "")
	f.service.SetStatus("com.example/backup", "1.0.0", statusDeleted)
	found, results = f.search("database")
	want(t, found, "[pg@2.0.0]")
	want(t, results.Total, "4")
	want(t, len(f.service.TakeRequests()), "1")
}

func TestSearchResumesWhereItStopped(t *testing.T) {
	f := withServers(t)
	f.catalog.Limits.Update = 0
	found, results := f.search("weather")
	want(t, found, "[weather@1.0.0]")
	testkit.Contains(t, results.Summary+results.Warning, "so far", "slow")
	f.service.TakeRequests()

	ctx, interrupt := context.WithCancel(t.Context())
	f.catalog.Limits = DefaultLimits
	f.service.Fault(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.FormValue("cursor") == "4" {
			interrupt()
			<-r.Context().Done()
		}
		return false
	})
	_, err := f.catalog.Search(ctx, api.CatalogSearchParams{Query: "x"})
	managetest.WantError(t, err, "canceled")
	want(t, len(f.service.TakeRequests()), "2")

	f.service.Fault(nil)
	_, results = f.search("x")
	want(t, []string{fmt.Sprint(results.Total, len(f.service.TakeRequests())), results.Warning}, "[5 1 ]")
}

func TestAnExpiredCursorOrADamagedCacheStartsAgain(t *testing.T) {
	f := withServers(t)
	f.service.Fault(func(w http.ResponseWriter, r *http.Request) bool {
		if r.FormValue("cursor") != "expired" {
			return false
		}
		w.WriteHeader(http.StatusGone)
		return true
	})
	f.Must(writeCache(f.catalog, indexFile, &index{Pass: &pass{Cursor: "expired"}}))
	_, results := f.search("x")
	want(t, []int{results.Total, len(f.service.TakeRequests())}, "[5 4]")

	f.Must(os.Truncate(f.catalog.cachePath(indexFile)+checkedSuffix, 500))
	_, results = f.search("x")
	want(t, []int{results.Total, len(f.service.TakeRequests())}, "[5 3]")
}

func TestRefreshDropsWhatTheServiceNoLongerHas(t *testing.T) {
	f := withServers(t)
	f.Must(writeCache(f.catalog, indexFile, &index{Updated: time.Now(), Entries: map[string]entry{"com.example/gone": {Name: "com.example/gone"}}}))
	results, err := f.catalog.Search(t.Context(), api.CatalogSearchParams{Query: "gone", Refresh: true})
	f.Must(err)
	want(t, []int{len(results.Servers), results.Total}, "[0 5]")
}

func TestTheCacheServesWhenTheServiceIsDownAndSaysItsAge(t *testing.T) {
	f := withServers(t)
	f.search("mail")
	x := f.catalog.readIndex()
	x.Updated = x.Updated.Add(-72 * time.Hour)
	f.Must(writeCache(f.catalog, indexFile, &x))
	f.service.Fault(catalogserver.Down)
	found, results := f.search("mail")
	want(t, found, "[mail@1.0.0]")
	testkit.Contains(t, results.Summary+results.Warning, "3 days ago", "503")
	testkit.Contains(t, f.add("com.example/mail", nil).Cached, "503", "from the cache")

	f.service.TakeRequests()
	f.catalog.Offline = true
	found, _ = f.search("mail")
	_, err := f.plan(api.CatalogAddParams{From: "com.example/mail@0.1.0", Replace: true})
	managetest.WantError(t, err, "the cache does not have com.example/mail@0.1.0")
	want(t, append(found, f.service.TakeRequests()...), "[mail@1.0.0]")
}

func TestABadServiceIsBounded(t *testing.T) {
	for reason, answer := range map[string]http.HandlerFunc{
		"took more than": func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, `{"servers": [`)
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		},
		"larger than": func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				fmt.Fprint(w, strings.Repeat(" ", 4096))
			}
		},
		"not a list of servers": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in</html>") },
		"in a circle": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"servers": [], "metadata": {"nextCursor": "a"}}`)
		},
	} {
		t.Run(reason, func(t *testing.T) {
			f := newFixture(t)
			f.catalog.Limits.Response = 8 << 10
			if reason == "took more than" {
				f.catalog.Limits.Request = 50 * time.Millisecond
			}
			f.service.Fault(func(w http.ResponseWriter, r *http.Request) bool { answer(w, r); return true })
			_, err := f.catalog.Search(t.Context(), api.CatalogSearchParams{Query: "x"})
			managetest.WantError(t, err, reason, f.service.URL, "config.json")
		})
	}
}

func TestTheCacheIsBoundedAndABadEntryCostsOnlyItself(t *testing.T) {
	f := withServers(t)
	f.service.Publish("a.example/mail", "1.0.0", `"description": "mail\u001b[2J"`)
	f.service.Publish("--flag", "1.0.0", `"description": "mail"`)
	f.catalog.Limits.Cache = 400
	_, results := f.search("mail")
	testkit.Contains(t, results.Warning, "lists more than")
	want(t, len(results.Servers), "2")
	testkit.Contains(t, testkit.JSON(results), "terminal escape")
	testkit.Lacks(t, testkit.JSON(results), "u001b")
}
