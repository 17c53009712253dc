package upstream

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/upstream/cache"
)

func TestTheOtherTransportIsFound(t *testing.T) {
	t.Parallel()
	for transport, options := range map[string]*mcp.StreamableHTTPOptions{"http": nil, "sse": {JSONResponse: true}} {
		launch := httpLaunch(serveHTTP(t, sdkHandler(t, mcpwire.Modern, options)).URL)
		launch.Transport = transport
		h := connect(t, launch, Options{})
		wantEqual(t, h.Info().Version, mcpwire.Legacy)
		wantEqual(t, h.names(mcpwire.Tools), sdkTools)
	}
}

func TestOverHTTPAQuestionFindsItsAgentAmongMany(t *testing.T) {
	t.Parallel()
	h := connect(t, httpLaunch(serveHTTP(t, sdkHandler(t, mcpwire.Legacy, new(mcp.StreamableHTTPOptions))).URL), Options{})
	bystander := h.agent("bob")
	bystander.params = `{"_meta":{"progressToken":1}}`
	ctx, cancel := context.WithCancel(bystander.ctx)
	bystander.ctx = ctx
	bystander.start("block", `{}`)
	await(t, bystander.heard)
	a := h.agent("ann")
	wantIn(t, a.call("ask", `{}`), "ann;ann;")
	cancel()
	a.call("unblocked", `{}`)
}

func TestAnExpiredSessionIsRenewedOnce(t *testing.T) {
	forget := func(v httpExchange) { v.WriteHeader(http.StatusNotFound) }
	h, s := connectFakeHTTP(t, mcpwire.Legacy, Options{})
	s.on("resources/subscribe", func(v httpExchange) { v.reply(`{}`) })
	must(t, h.Subscribe(testContext(t), "u"))
	s.on("tools/call", func(v httpExchange) {
		if v.request.Header.Get(mcpwire.HeaderSessionID) == "session1" {
			forget(v)
			return
		}
		v.reply(fmt.Sprintf("%q", v.request.Header.Get(mcpwire.HeaderProtocolVersion)))
	})
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() { wantEqual(t, h.agent("a").call("t", `{}`), `"2025-11-25"`) })
	}
	calls.Wait()
	wantEqual(t, s.count("initialize"), 2)
	wantEqual(t, s.count("resources/subscribe"), 2)
	wantEqual(t, await(t, h.changed), mcpwire.Tools)

	s.on("prompts/get", forget)
	wantIn(t, h.agent("a").request("prompts/get", `{}`), "session has expired")
	wantEqual(t, s.count("prompts/get"), 2)
	h.Close()
	wantEqual(t, s.count(http.MethodDelete), 1)
}

func TestAnErrorAboutAnArgumentNamedSessionLosesNoSession(t *testing.T) {
	h, s := connectFakeHTTP(t, mcpwire.Legacy, Options{})
	s.on("tools/call", func(v httpExchange) {
		http.Error(v, fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,"message":"session_name is taken"}}`, v.ID), http.StatusBadRequest)
	})
	wantIn(t, h.agent("a").call("t", `{}`), "session_name is taken")
	wantEqual(t, s.count("tools/call"), 1)
}

func TestARenewalOutlivesTheCallThatBeganIt(t *testing.T) {
	h, s := connectFakeHTTP(t, mcpwire.Legacy, Options{})
	subscribed := make(chan string, 2)
	s.on("resources/subscribe", func(v httpExchange) {
		subscribed <- v.request.Header.Get(mcpwire.HeaderSessionID)
		v.reply(`{}`)
	})
	must(t, h.Subscribe(testContext(t), "u"))
	wantEqual(t, await(t, subscribed), "session1")

	a := h.agent("a")
	ctx, cancel := context.WithCancel(a.ctx)
	a.ctx = ctx
	s.on("tools/call", func(v httpExchange) { v.WriteHeader(http.StatusNotFound) })
	s.on("notifications/initialized", func(httpExchange) { cancel() })
	wantEqual(t, a.call("t", `{}`), "error: context canceled")
	wantEqual(t, await(t, subscribed), "session2")
}

func TestABrokenAnswerIsResumedAndTheCallNotRepeated(t *testing.T) {
	h, s := connectFakeHTTP(t, mcpwire.Legacy, Options{})
	sent := make(chan mcpwire.Message, 1)
	s.on("tools/call", func(v httpExchange) {
		sent <- v.Message
		v.stream(": a comment\n\nid: one\nretry: 1\ndata:\n\nid: lost\ndata: {")
		panic(http.ErrAbortHandler)
	})
	s.on(http.MethodGet, func(v httpExchange) {
		switch v.request.Header.Get("Last-Event-Id") {
		case "one":
			v.stream("id: two\ndata:\n\n")
		case "two":
			v.stream("data: " + answerTo(<-sent, `{"resumed":true}`) + "\n\n")
		default:
			v.WriteHeader(http.StatusMethodNotAllowed)
		}
	})
	wantEqual(t, h.agent("a").call("t", `{}`), `{"resumed":true}`)
	wantEqual(t, s.count("tools/call"), 1)
}

func TestACallWithNoAnswerFailsAndIsNotRepeated(t *testing.T) {
	for name, test := range map[string]struct {
		handler func(httpExchange)
		want    string
	}{
		"a lost connection": {func(httpExchange) { panic(http.ErrAbortHandler) }, "error: the connection to http://127.0.0.1"},
		"an empty stream":   {func(v httpExchange) { v.stream(":\n\n") }, "may have been carried out"},
		"a lost stream":     {func(v httpExchange) { v.stream("id: 1\nretry: 1\ndata:\n\n") }, "may have been carried out"},
		"a web page":        {func(v httpExchange) { _, _ = io.WriteString(v, "<html>") }, `"text/html" that is not an MCP result`},
		"no body":           {func(v httpExchange) { v.WriteHeader(http.StatusAccepted) }, "HTTP 202"},
		"a server's fault":  {func(v httpExchange) { v.WriteHeader(http.StatusBadGateway) }, "HTTP 502 Bad Gateway; the fault is at the service"},
		"an error with no id": {func(v httpExchange) {
			http.Error(v, `{"jsonrpc":"2.0","id":null,"error":{"code":-32021,"message":"m","data":1.50}}`, http.StatusBadRequest)
		}, `answer: {"code":-32021,"message":"m","data":1.50}`},
	} {
		t.Run(name, func(t *testing.T) {
			h, s := connectFakeHTTP(t, mcpwire.Legacy, Options{})
			s.on("tools/call", test.handler)
			wantIn(t, h.agent("a").call("t", `{}`), test.want)
			wantEqual(t, s.count("tools/call"), 1)
			must(t, h.Err())
		})
	}
}

func TestTheTimeLimitCoversTheBody(t *testing.T) {
	h, s := connectFakeHTTP(t, mcpwire.Modern, Options{Timeout: 50 * time.Millisecond})
	s.on("tools/list", func(v httpExchange) {
		_, _ = io.WriteString(v, `{"jsonrpc":`)
		_ = http.NewResponseController(v.ResponseWriter).Flush()
		v.hang()
	})
	wantEqual(t, h.names(mcpwire.Tools), "error: the server did not answer tools/list within 50ms")
}

func TestTheStreamOfChangesIsOpenedAgain(t *testing.T) {
	t.Parallel()
	s := newFakeHTTPServer(mcpwire.Legacy)
	s.on(http.MethodGet, func(v httpExchange) {
		switch v.count {
		case 1:
			v.stream("id: seen\ndata:\n\n")
		case 2:
			wantEqual(t, v.request.Header.Get("Last-Event-Id"), "seen")
			v.WriteHeader(http.StatusNotFound)
		default:
			wantEqual(t, v.request.Header.Get(mcpwire.HeaderSessionID), "session2")
			v.stream(`data: {"jsonrpc":"2.0","method":"notifications/resources/updated","params":{"uri":"u"}}` + "\n\n")
			v.hang()
		}
	})
	h := connect(t, httpLaunch(serveHTTP(t, s).URL), Options{})
	wantIn(t, await(t, h.events), "resources/updated")
	wantEqual(t, await(t, h.changed), mcpwire.Tools)
}

func TestHeadersOfAModernRequest(t *testing.T) {
	h, s := connectFakeHTTP(t, mcpwire.Modern, Options{})
	s.on("tools/list", func(v httpExchange) {
		v.reply(`{"tools":[{"name":"invalid","inputSchema":{"x-mcp-header":"A"}},{"name":"é","inputSchema":` + mirroredSchema + `}]}`)
	})
	wantEqual(t, h.names(mcpwire.Tools), "é")

	s.on("tools/call", func(v httpExchange) {
		for name, want := range map[string]string{
			"Mcp-Protocol-Version": mcpwire.Modern, "Mcp-Method": "tools/call", "Mcp-Name": "=?base64?w6k=?=", "Mcp-Param-Region": "north",
		} {
			wantEqual(t, v.request.Header.Get(name), want)
		}
		http.Error(v, `{"jsonrpc":"2.0","error":{"code":-32020,"message":"mismatch"}}`, http.StatusBadRequest)
	})
	a := h.agent("a")
	a.definition = json.RawMessage(`{"inputSchema":` + mirroredSchema + `}`)
	wantIn(t, a.call("é", `{"region":"north"}`), "mismatch")
	wantEqual(t, await(t, h.changed), mcpwire.Tools)
}

func TestAServerThatChangesItsEraEndsTheSession(t *testing.T) {
	h, s := connectFakeHTTP(t, mcpwire.Modern, Options{})
	s.on("tools/call", func(v httpExchange) {
		http.Error(v, `{"jsonrpc":"2.0","error":{"code":-32022,"message":"no"}}`, http.StatusBadRequest)
	})
	wantIn(t, h.agent("a").call("t", `{}`), "-32022")
	await(t, h.Done())
}

func TestTheLegacySSEEndsWithItsStream(t *testing.T) {
	t.Parallel()
	server := serveHTTP(t, sdkHandler(t, mcpwire.Legacy, nil))
	launch := httpLaunch(server.URL)
	launch.Transport = "sse"
	h := connect(t, launch, Options{})
	server.CloseClientConnections()
	await(t, h.Done())
	wantEqual(t, cache.IsTransient(h.Err()), true)
	wantEqual(t, h.agent("a").call("echo", `{}`), describe(mcpwire.Result{}, h.Err()))
}
