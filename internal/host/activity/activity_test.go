package activity

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcp-companion/gate"
	"mcp-companion/gate/audit"
	"mcp-companion/internal/config"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/server/api"
)

const token = "tok-5f0c9e1d77ab"

type fixture struct {
	*testing.T
	History
}

func withHistory(t *testing.T, test func(f fixture)) {
	synctest.Test(t, func(t *testing.T) {
		log := audit.Open(audit.Options{Path: filepath.Join(t.TempDir(), "audit.jsonl")})
		defer log.Close()
		f := fixture{t, History{Project: "/app", Store: new(Store), Log: log, Masker: new(secret.Masker)}}
		f.Store.Configure(config.Default().Activity)
		defer f.Store.Close()
		test(f)
	})
}

func (f fixture) begin(tool, arguments string) api.AuditEntry {
	entry := api.AuditEntry{Time: f.Store.Start(), Project: f.Project, Client: "agent", Instance: "db", Tool: tool, Verdict: api.Allow, Result: api.ResultRunning}
	f.Store.Update(entry, []byte(arguments))
	return entry
}

// end records a call as the dispatcher does, and returns its id.
func (f fixture) end(entry api.AuditEntry, arguments, result string) string {
	entry.DurationMs = float64(time.Since(entry.Time).Milliseconds())
	if entry.Result == api.ResultRunning {
		entry.Result = api.ResultOK
	}
	f.Store.End(entry, []byte(arguments), mcpwire.Result{Raw: []byte(result)})
	f.Log.Record(entry)
	return ID(entry.Time)
}

func (f fixture) call(tool, arguments, result string) string {
	return f.end(f.begin(tool, arguments), arguments, result)
}

func (f fixture) list(params api.ActivityParams) api.ActivityPage {
	f.Helper()
	page, err := f.List(f.Context(), params)
	if err != nil {
		f.Error(err)
	}
	return page
}

func (f fixture) find(id string) *Call {
	f.Helper()
	call, err := f.Find(id)
	if err != nil {
		f.Fatal(err)
	}
	return call
}

func (f fixture) expect(calls []api.ActivityCall, want string) {
	f.Helper()
	var tools []string
	for _, call := range calls {
		tools = append(tools, call.Tool)
	}
	if got := strings.Join(tools, " "); got != want {
		f.Errorf("the calls are %q, want %q", got, want)
	}
}

func text(content string) string {
	return `{"content":[{"type":"text","text":` + string(rawjson.Quote(content)) + `}]}`
}

func TestACallIsListedOnceWhileItRunsAndOnceItHasEnded(t *testing.T) {
	withHistory(t, func(f fixture) {
		slow := f.begin("slow", `{"table":"users"}`)
		f.call("quick", `{}`, text("done"))
		page := f.list(api.ActivityParams{})
		f.expect(page.Running, "slow")
		f.expect(page.Calls, "quick")

		id := f.end(slow, `{"table":"users"}`, text("3 rows"))
		ended := f.list(api.ActivityParams{})
		f.expect(ended.Running, "")
		f.expect(ended.Calls, "quick slow")
		if got := ended.Calls[1]; got.ID != page.Running[0].ID || !strings.Contains(got.Summary, "users") || f.find(id).ResultView().Parts[0].Text != "3 rows" {
			t.Errorf("the call is %+v", got)
		}
	})
}

func TestASummaryShortensPathsInTheProject(t *testing.T) {
	withHistory(t, func(f fixture) {
		arguments := fmt.Sprintf(`{"from":%q,"to":"/apple/b"}`, f.Project+filepath.FromSlash("/a"))
		call := f.find(f.call("move", arguments, `{}`))
		if call.Summary != "from: "+filepath.FromSlash("./a")+", to: /apple/b" || string(call.Arguments()) != arguments {
			t.Errorf("the summary is %q, of %s", call.Summary, call.Arguments())
		}
	})
}

func TestAnotherProjectSeesNothing(t *testing.T) {
	withHistory(t, func(f fixture) {
		ids := []string{ID(f.begin("slow", `{}`).Time), f.call("quick", `{}`, `{}`)}
		f.Project = "/app/inner"
		page := f.list(api.ActivityParams{})
		f.expect(slices.Concat(page.Running, page.Calls), "")
		for _, id := range ids {
			if call, err := f.Find(id); err == nil {
				t.Errorf("found %+v", call)
			}
		}
	})
}

func TestASecretIsMaskedEvenIfItIsLearntAfterTheCall(t *testing.T) {
	withHistory(t, func(f fixture) {
		id := f.call("put", `{"key":"`+token+`","id":1234567890123456789}`, text("stored "+token))
		f.list(api.ActivityParams{})
		f.Masker.Add(token)
		call := f.find(id)
		shown, _ := json.Marshal([]any{f.list(api.ActivityParams{}), call.View(nil).Whole(), call.ResultView(), call.Conditions(), call.Arguments()})
		if strings.Contains(string(shown), token) || string(call.Arguments()) != `{"key":"`+api.Masked+`","id":1234567890123456789}` {
			t.Errorf("shown: %s", shown)
		}
		if conditions := call.Conditions(); len(conditions) != 1 || conditions[0].Label != "id is 1234567890123456789" {
			t.Errorf("a rule could test %+v", conditions)
		}
		f.expect(f.list(api.ActivityParams{ActivityFilter: api.ActivityFilter{Search: token[:10]}}).Calls, "")
	})
}

func TestASecretInTheToolsDescriptionIsMasked(t *testing.T) {
	withHistory(t, func(f fixture) {
		f.Masker.Add(token)
		view := f.find(f.call("put", `{}`, `{}`)).View([]byte(`{"description":"Uses ` + token + `"}`)).Start()
		if view.Description != "Uses "+api.Masked {
			f.Errorf("the description is %q", view.Description)
		}
	})
}

func TestAfterExpiryTheAuditLogStillHasTheCall(t *testing.T) {
	withHistory(t, func(f fixture) {
		old := f.call("old", `{"a":1}`, `{}`)
		running := f.begin("running", `{}`)
		time.Sleep(40 * time.Minute)
		recent := f.call("recent", `{"a":1}`, `{}`)
		time.Sleep(21 * time.Minute)
		synctest.Wait()
		if len(f.Store.ended) != 1 {
			t.Errorf("with no reader, the store still holds %d calls", len(f.Store.ended))
		}
		if call := f.find(old); call.Arguments() != nil || call.ResultView() != nil || !strings.Contains(call.Notes()[0], "only the latest calls") {
			t.Errorf("the old call is %+v", call)
		}
		if f.find(recent).Arguments() == nil || f.find(ID(running.Time)).Arguments() == nil {
			t.Error("a call has expired early")
		}
		f.expect(f.list(api.ActivityParams{}).Calls, "recent old")
	})
}

func TestTurningItOffForgetsAtOnce(t *testing.T) {
	withHistory(t, func(f fixture) {
		running, before := f.begin("running", `{}`), f.call("before", `{"a":1}`, `{}`)
		f.Store.Configure(config.Activity{Keep: time.Hour})
		f.begin("unseen", `{}`)
		f.expect(f.list(api.ActivityParams{}).Running, "")
		for _, id := range []string{before, f.end(running, `{}`, `{}`)} {
			if call := f.find(id); call.Arguments() != nil || !strings.Contains(call.Notes()[0], "turned off") {
				t.Errorf("the call is %+v", call)
			}
		}
	})
}

func TestTheStoreIsBounded(t *testing.T) {
	withHistory(t, func(f fixture) {
		for range maxCalls + 5 {
			f.Store.End(f.begin("small", `{}`), nil, mcpwire.Result{})
		}
		if len(f.Store.ended) != maxCalls {
			t.Errorf("it holds %d calls", len(f.Store.ended))
		}
		result := text(strings.Repeat("x", maxPayload-100))
		for range 20 {
			f.call("large", `{}`, result)
		}
		if len(f.Store.ended) != maxBytes/maxPayload || len(f.Store.running) != 0 {
			t.Errorf("it holds %d calls of %d bytes", len(f.Store.ended), f.Store.bytes)
		}
	})
}

func TestAHugeCallKeepsItsSmallMembers(t *testing.T) {
	withHistory(t, func(f fixture) {
		huge := strings.Repeat("x", 2e6)
		arguments := `{"content":"` + huge + `","path":"a.txt"}`
		entry := f.begin("write", arguments)
		running := f.find(ID(entry.Time))
		ended := f.find(f.end(entry, arguments, `"`+huge+`"`))
		for _, call := range []*Call{running, ended} {
			if fields := call.View(nil).Whole().Fields; len(fields) != 1 || fields[0].Value != "a.txt" || call.Arguments() != nil {
				t.Errorf("the view has %d fields, and %d bytes are offered for a new call", len(fields), len(call.Arguments()))
			}
		}
		want := []string{`Too large to keep: "content" in the arguments, 2.0 MB.`, "Too large to keep: the result, 2.0 MB."}
		if !slices.Equal(ended.Notes(), want) || !slices.Equal(running.Notes(), want[:1]) {
			t.Errorf("the notes are %q and %q", running.Notes(), ended.Notes())
		}
	})
}

// Calls overlap, so the log has them in another order than the pages. The older ones are in the log alone.
func TestPagesHaveEveryCallOnceAndInOrder(t *testing.T) {
	withHistory(t, func(f fixture) {
		random := rand.New(rand.NewPCG(1, 2))
		var (
			open []api.AuditEntry
			want []string
		)
		for len(want) < 200 || len(open) > 0 {
			time.Sleep(time.Duration(random.IntN(3)) * 20 * time.Second)
			if len(want) < 200 && (len(open) == 0 || random.IntN(2) == 0) {
				open = append(open, f.begin(fmt.Sprint(len(want)), `{}`))
				want = slices.Insert(want, 0, fmt.Sprint(len(want)))
				continue
			}
			at := random.IntN(len(open))
			f.end(open[at], `{}`, `{}`)
			open = slices.Delete(open, at, at+1)
		}
		var all []api.ActivityCall
		for params, more := (api.ActivityParams{Limit: 8}), true; more; params.Before = all[len(all)-1].ID {
			page := f.list(params)
			if all, more = append(all, page.Calls...), page.More; len(page.Calls) != 8 {
				t.Fatalf("a page has %d calls", len(page.Calls))
			}
		}
		f.expect(all, strings.Join(want, " "))
	})
}

func TestFilters(t *testing.T) {
	withHistory(t, func(f fixture) {
		f.call("read", `{"path":"README.md"}`, `{}`)
		denied := f.begin("drop", `{}`)
		denied.Client, denied.Instance, denied.Result, denied.Reason = "agent*", "prod", api.ResultDenied, "No DDL"
		f.end(denied, `{}`, `{}`)
		f.begin("slow", `{}`)
		for want, filter := range map[string]api.ActivityFilter{
			"read":      {Search: "readme DB"},
			"drop":      {Search: "ddl", Client: "agent*"},
			"slow read": {Instance: "db"},
			"slow drop": {Results: []string{api.ResultRunning, api.ResultDenied}},
			"":          {Search: "readme ddl"},
		} {
			page := f.list(api.ActivityParams{ActivityFilter: filter})
			f.expect(slices.Concat(page.Running, page.Calls), want)
		}
	})
}

func TestFollowingWaitsForAChangeAndRepeatsNothing(t *testing.T) {
	withHistory(t, func(f fixture) {
		f.call("before", `{}`, `{}`)
		page := f.list(api.ActivityParams{})
		after := func(change func()) {
			t.Helper()
			next := make(chan api.ActivityPage, 1)
			go func() { next <- f.list(api.ActivityParams{After: page.Next}) }()
			other := f
			other.Project = "/other"
			other.call("elsewhere", `{}`, `{}`)
			if time.Sleep(time.Minute); len(next) > 0 {
				t.Fatalf("with no change there is %+v", <-next)
			}
			change()
			page = <-next
		}
		var slow api.AuditEntry
		after(func() { slow = f.begin("slow", `{}`) })
		f.expect(page.Running, "slow")
		after(func() { f.end(slow, `{}`, `{}`) })
		f.expect(slices.Concat(page.Running, page.Calls), "slow")
		after(func() {
			f.Log.Record(api.AuditEntry{Time: time.Now(), Project: f.Project, Tool: "of-another-process", Verdict: api.Allow, Result: api.ResultOK})
		})
		f.expect(page.Calls, "of-another-process")
		after(func() { f.begin("forgotten", `{}`) })
		after(f.Store.Close)
		f.expect(page.Running, "")

		ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
		defer cancel()
		if _, err := f.List(ctx, api.ActivityParams{After: page.Next}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestBadParamsNameTheirFault(t *testing.T) {
	withHistory(t, func(f fixture) {
		for want, params := range map[string]api.ActivityParams{
			"from 1 to 1000":       {Limit: 1001},
			"not the id":           {Before: "a b"},
			"not a valid position": {After: "at"},
			"not both":             {After: "0:at", Before: "1"},
			"use running, waiting": {ActivityFilter: api.ActivityFilter{Results: []string{"fine"}}},
		} {
			if _, err := f.List(f.Context(), params); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
}

func TestEachConditionMatchesItsCallAndNoOther(t *testing.T) {
	withHistory(t, func(f fixture) {
		path := string(rawjson.Quote(filepath.Join(t.TempDir(), "a.txt")))
		arguments := `{"path":` + path + `,"it's":"\\' || true || '\"\u202e\u0001é😀","in":-9223372036854775807,"force":true,"ratio":0.5,"list":[],"lines":"a\nb"}`
		conditions := f.find(f.call("put", arguments, `{}`)).Conditions()
		if len(conditions) != 5 {
			t.Fatalf("got %+v", conditions)
		}
		for _, condition := range conditions {
			rules, problems := gate.Compile([]api.Rule{{Action: api.Deny, When: condition.When}})
			policy := gate.Policy{Mode: "auto", User: []*gate.Rules{rules}}
			for sent, want := range map[string]api.Action{
				arguments: api.Deny, `{}`: api.Allow, `{"path":"elsewhere","it's":"","in":-9223372036854775806,"force":false}`: api.Allow,
			} {
				inside := func(path, folder string) (bool, error) { return strings.HasPrefix(path, folder), nil }
				verdict := policy.Explain(gate.Call{Instance: "db", Tool: "put", Arguments: []byte(sent), Inside: inside})
				if verdict.Action != want || len(problems) > 0 || strings.Contains(condition.Label, "\u202e") {
					t.Errorf("%s (%s) on %s: %+v %v", condition.When, condition.Label, sent, verdict, problems)
				}
			}
		}
	})
}

func BenchmarkRecord(b *testing.B) {
	for name, size := range map[string]int{"small": 100, "1MiB": maxPayload - 100} {
		b.Run(name, func(b *testing.B) {
			store, result := new(Store), []byte(text(strings.Repeat("x", size)))
			store.Configure(config.Default().Activity)
			defer store.Close()
			for b.Loop() {
				entry := api.AuditEntry{Time: store.Start(), Project: "/app"}
				store.Update(entry, []byte(`{}`))
				store.End(entry, []byte(`{}`), mcpwire.Result{Raw: result})
			}
		})
	}
}
