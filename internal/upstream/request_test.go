package upstream

import (
	"encoding/json"
	"testing"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/upstream/cache"
)

const agentParams = `{"name":"other","Arguments":{},"task":{},"requestState":"s","inputResponses":{},"unknown":1.50,"_meta":{"own":9007199254740993,` +
	`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"old":{}}}}`

func TestParamsForALegacyServer(t *testing.T) {
	h, p := newFixture(t).open(mcpwire.Legacy, Options{})
	a := h.agent("a")
	a.params = agentParams
	a.start("t", `{"n": 9007199254740993}`)
	wantEqual(t, string(p.expect("tools/call").Params),
		`{"name":"t","arguments":{"n": 9007199254740993},"unknown":1.50,"_meta":{"own":9007199254740993}}`)
}

func TestParamsForAModernServer(t *testing.T) {
	h, p := newFixture(t).open(mcpwire.Modern, Options{})
	a := h.agent("a")
	a.params, a.client.LogLevel, a.client.Info = agentParams, "error", json.RawMessage(`{"name":"agent"}`)
	a.client.Capabilities = json.RawMessage(`{"roots":{},"tasks":{},"extensions":{"io.modelcontextprotocol/tasks":{},"ui":{}}}`)
	a.start("t", `{}`)
	wantEqual(t, string(p.expect("tools/call").Params),
		`{"name":"t","arguments":{},"requestState":"s","inputResponses":{},"unknown":1.50,"_meta":{"own":9007199254740993,`+
			`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientInfo":{"name":"agent"},`+
			`"io.modelcontextprotocol/clientCapabilities":{"roots":{},"extensions":{"ui":{}}},"io.modelcontextprotocol/logLevel":"error"}}`)
}

func TestAPermitAdmitsOneCall(t *testing.T) {
	h, p := newFixture(t).open(mcpwire.Legacy, Options{})
	a, once := h.agent("a"), permit("t", `{}`)
	call := func() string { return describe(h.CallTool(a.ctx, once, nil, nil, a)) }
	done := background(call)
	p.reply(p.expect("tools/call"), `{}`)
	await(t, done)
	wantIn(t, call(), "already used")
	wantIn(t, describe(h.CallTool(a.ctx, nil, nil, nil, a)), "no permit")
	p.sync()
}

func TestEqualProgressTokensStayApart(t *testing.T) {
	h, p := newFixture(t).open(mcpwire.Legacy, Options{})
	a, b := h.agent("a"), h.agent("b")
	tokens := map[*agent]string{}
	for _, caller := range []*agent{a, b} {
		caller.params = `{"_meta":{"progressToken":"same"}}`
		caller.start("t", `{}`)
		tokens[caller] = string(object(string(p.expect("tools/call").Params)).Object("_meta").Get("progressToken"))
	}
	for caller, token := range tokens {
		p.notify("notifications/progress", `{"progressToken":`+token+`,"message":"`+caller.client.Name+`"}`)
	}
	for caller := range tokens {
		wantEqual(t, await(t, caller.heard), `notifications/progress {"progressToken":"same","message":"`+caller.client.Name+`"}`)
	}
}

const question = `{"resultType":"input_required","inputRequests":{"q":{"method":"elicitation/create"}}`

func TestRoundsEchoOnlyTheLatestState(t *testing.T) {
	h, p := newFixture(t).open(mcpwire.Modern, Options{})
	a := h.agent("a")
	done := a.start("t", `{}`)
	round := func(want, result string) {
		t.Helper()
		m := p.expect("tools/call")
		wantEqual(t, string(object(string(m.Params)).Without("name", "arguments", "_meta").Bytes()), want)
		p.reply(m, result)
	}
	const answered = `"inputResponses":{"q":{"action":"accept","content":{"name":"a"}}}`
	round(`{}`, question+`,"requestState":"one","unknown":1}`)
	round(`{"requestState":"one",`+answered+`}`, `{"resultType":"input_required","requestState":"two"}`)
	round(`{"requestState":"two"}`, question+`}`)
	round(`{`+answered+`}`, `{"resultType":"complete","text":"input_required"}`)
	wantEqual(t, await(t, done), `{"resultType":"complete","text":"input_required"}`)
	wantEqual(t, await(t, a.heard), "input "+question+`,"requestState":"one","unknown":1}`)
}

func TestRoundsAreBounded(t *testing.T) {
	h, p := newFixture(t).open(mcpwire.Modern, Options{})
	done := h.agent("a").start("t", `{}`)
	for range MaxRounds {
		p.reply(p.expect("tools/call"), question+`}`)
	}
	wantIn(t, await(t, done), "100 times")
}

func TestAPinnedServerNeverGetsRoots(t *testing.T) {
	s := newFixture(t)
	s.launch.Pinned = true
	h, p := s.open(mcpwire.Modern, Options{})
	a := h.agent("a")
	a.client.Capabilities = json.RawMessage(`{"roots":{},"sampling":{}}`)
	done := a.start("t", `{}`)
	m := p.expect("tools/call")
	wantIn(t, string(m.Params), `clientCapabilities":{"sampling":{}}`)
	p.reply(m, `{"resultType":"input_required","inputRequests":{"r":{"method":"roots/list"}}}`)
	wantEqual(t, await(t, done), "error: "+errPinned.Error())
}

func TestReadsAreCachedUntilUpdated(t *testing.T) {
	h, p := newFixture(t).open(mcpwire.Modern, Options{})
	a := h.agent("a")
	fetched := func(params string, results ...string) {
		t.Helper()
		done := background(func() string { return a.request("resources/read", params) })
		for _, result := range results {
			p.reply(p.expect("resources/read"), result)
		}
		wantEqual(t, await(t, done), results[len(results)-1])
	}
	const first, second = `{"ttlMs":1e9,"n":1}`, `{"ttlMs":1e9,"n":2}`
	fetched(`{"uri":"u"}`, question+`}`, second) // What the user's input went into is not kept.
	fetched(`{"uri":"u"}`, first)
	wantEqual(t, a.request("resources/read", `{"uri":"u","_meta":{"progressToken":1}}`), first)
	fetched(`{"uri":"u","requestState":"s"}`, second)
	fetched(`{"uri":"u","_meta":{"language":"fr"}}`, second)
	wantEqual(t, a.request("resources/read", `{"uri":"u"}`), first)

	p.notify("notifications/resources/updated", `{"uri":"u"}`)
	await(t, h.events)
	fetched(`{"uri":"u"}`, second)
}

func TestALegacyServersListIsCachedUntilItChanges(t *testing.T) {
	h, p := newFixture(t).open(mcpwire.Legacy, Options{})
	fetched := func(name string) {
		t.Helper()
		done := background(func() string { return h.names(mcpwire.Tools) })
		p.reply(p.expect("tools/list"), `{"tools":[{"name":"`+name+`"}]}`)
		wantEqual(t, await(t, done), name)
		wantEqual(t, h.names(mcpwire.Tools), name)
	}
	fetched("first")
	p.notify("notifications/tools/list_changed", `{}`)
	wantEqual(t, await(t, h.changed), mcpwire.Tools)
	fetched("second")
	h.Expire()
	fetched("third")

	wantEqual(t, h.names(mcpwire.Prompts), "")
	done := background(func() string { return h.names(mcpwire.Templates) })
	p.replyError(p.expect("resources/templates/list"), unknown)
	wantEqual(t, await(t, done), "")
}

func TestTwoProcessesShareNothing(t *testing.T) {
	s, options := newFixture(t), Options{Cache: cache.New(cache.DefaultLimit)}
	for _, name := range []string{"first", "second"} {
		h, p := s.open(mcpwire.Modern, options)
		done := background(func() string { return h.names(mcpwire.Tools) })
		p.reply(p.expect("tools/list"), `{"tools":[{"name":"`+name+`"}],"ttlMs":1e9,"cacheScope":"public"}`)
		wantEqual(t, await(t, done), name)
	}
}

func TestAModernSubscription(t *testing.T) {
	h, p := newFixture(t).open(mcpwire.Modern, Options{})
	subscribe := func() string { return describe(mcpwire.Result{}, h.Subscribe(testContext(t), "u")) }
	acknowledge := func(filter string) mcpwire.Message {
		m := p.expect("subscriptions/listen")
		wantIn(t, string(m.Params), `"notifications":{"resourceSubscriptions":["u"]}`)
		p.notify("notifications/subscriptions/acknowledged", `{"_meta":{"`+mcpwire.MetaSubscriptionID+`":`+string(m.ID)+`},"notifications":`+filter+`}`)
		return m
	}
	done := background(subscribe)
	acknowledge(`{}`)
	wantIn(t, await(t, done), "does not offer")
	p.expect("notifications/cancelled")

	const granted = `{"resourceSubscriptions":["u"]}`
	done = background(subscribe)
	m := acknowledge(granted)
	wantEqual(t, await(t, done), "")
	p.notify("notifications/cancelled", `{"requestId":`+string(m.ID)+`}`)
	m = acknowledge(granted)
	must(t, h.Unsubscribe(testContext(t), "u"))
	wantEqual(t, string(p.expect("notifications/cancelled").Params), `{"requestId":`+string(m.ID)+`}`)
}
