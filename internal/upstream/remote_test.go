package upstream

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/upstream/cache"
)

// listByCredentials names its one tool after the credentials that it was sent and the number of the request.
func listByCredentials(v httpExchange) {
	name := fmt.Sprint(strings.TrimPrefix(v.request.Header.Get("Authorization"), "Bearer "), v.request.Header.Get("X-Key"), v.count)
	v.reply(`{"tools":[{"name":"` + name + `"}],"ttlMs":1e9,"cacheScope":"private"}`)
}

func withKey(launch Launch, key string) Launch {
	launch.Headers = map[string]secret.Value{"x-key": secret.New(key)}
	return launch
}

func TestEveryCredentialIsPartOfTheContext(t *testing.T) {
	t.Parallel()
	s, shared := newFakeHTTPServer(mcpwire.Modern), cache.New(cache.DefaultLimit)
	s.on("server/discover", func(v httpExchange) { v.reply(`{"ttlMs":1e9,"cacheScope":"public",` + discovered[1:]) })
	s.on("tools/list", listByCredentials)
	launch := httpLaunch(serveHTTP(t, s).URL)
	list := func(launch Launch, authorizer Authorizer) string {
		return connect(t, launch, Options{Cache: shared, Authorizer: authorizer}).names(mcpwire.Tools)
	}
	for range 2 {
		wantEqual(t, list(launch, nil), "1")
		wantEqual(t, list(withKey(launch, "a"), nil), "a2")
		wantEqual(t, list(withKey(launch, "b\n"), nil), "b3")
		wantEqual(t, list(withKey(launch, "a"), &login{tokens: []string{"token"}}), "tokena4")
	}
	wantEqual(t, list(withKey(launch, "a"), &login{tokens: []string{"token"}, expired: true}), "tokena5")
	wantEqual(t, s.count("server/discover"), 1)
}

func TestWhichFailuresServeAStaleList(t *testing.T) {
	status := func(code int) func(httpExchange) { return func(v httpExchange) { v.WriteHeader(code) } }
	for name, test := range map[string]struct {
		handler func(httpExchange)
		want    string
	}{
		"500": {status(500), "stale 1"}, "408": {status(408), "stale 1"}, "429": {status(429), "stale 1"},
		"a lost connection": {func(httpExchange) { panic(http.ErrAbortHandler) }, "stale 1"},
		"broken JSON":       {func(v httpExchange) { v.reply(`{"tools":[`) }, "stale 1"},
		"401":               {status(401), "HTTP 401"}, "403": {status(403), "HTTP 403"}, "410": {status(410), "HTTP 410"},
		"a JSON-RPC error": {func(v httpExchange) { _, _ = v.Write(mcpwire.Message{ID: v.ID, Error: []byte(unknown)}.Append(nil)) }, unknown},
	} {
		t.Run(name, func(t *testing.T) {
			h, s := connectFakeHTTP(t, mcpwire.Modern, Options{})
			s.on("tools/list", listByCredentials)
			wantEqual(t, h.names(mcpwire.Tools), "1")
			h.Expire()
			s.on("tools/list", test.handler)
			wantIn(t, h.names(mcpwire.Tools), test.want)
		})
	}
}

func TestARejectedTokenIsReplacedOnce(t *testing.T) {
	h, s := connectFakeHTTP(t, mcpwire.Modern, Options{Authorizer: &login{tokens: []string{"old", "new", "newer", "newest"}}})
	s.on("tools/list", func(v httpExchange) {
		if v.request.Header.Get("Authorization") != "Bearer new" {
			v.WriteHeader(http.StatusUnauthorized)
			return
		}
		listByCredentials(v)
	})
	wantEqual(t, h.names(mcpwire.Tools), "new2")
	wantEqual(t, h.names(mcpwire.Tools), "new2")

	s.on("tools/call", func(v httpExchange) { v.WriteHeader(http.StatusUnauthorized) })
	if _, err := h.CallTool(testContext(t), permit("t", `{}`), nil, nil, h.agent("a")); !errors.Is(err, ErrNeedsLogin) {
		t.Errorf("got %v", err)
	}
	wantEqual(t, s.count("tools/call"), 2)
}

func TestCredentialsStayWithTheirOrigin(t *testing.T) {
	t.Parallel()
	s := newFakeHTTPServer(mcpwire.Legacy)
	s.on("tools/list", func(v httpExchange) {
		wantEqual(t, v.request.Header.Get("Referer"), "")
		wantEqual(t, v.request.Header.Get(mcpwire.HeaderSessionID) != "", true)
		listByCredentials(v)
	})
	elsewhere := serveHTTP(t, s)
	mux := http.NewServeMux()
	mux.Handle("/mcp", s)
	mux.Handle("/moved", http.RedirectHandler("/mcp", http.StatusPermanentRedirect))
	mux.Handle("/away", http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	mux.Handle("/lossy", http.RedirectHandler("/mcp", http.StatusFound))
	home := serveHTTP(t, mux)
	options := Options{Authorizer: &login{tokens: []string{"token"}}}

	wantEqual(t, connect(t, withKey(httpLaunch(home.URL+"/moved"), "key"), options).names(mcpwire.Tools), "tokenkey1")
	h := connect(t, withKey(httpLaunch(home.URL+"/away?key=secret"), "key"), options)
	wantEqual(t, h.names(mcpwire.Tools), "2")
	wantEqual(t, h.names(mcpwire.Tools), "3")

	_, err := tryConnect(t, httpLaunch(home.URL+"/lossy"), options)
	wantIn(t, describe(mcpwire.Result{}, err), "drops the request")

	client, err := HTTPClient(environ.Env{})
	must(t, err)
	defer client.CloseIdleConnections()
	_, err = client.PostForm(home.URL+"/away", url.Values{"refresh_token": {"secret"}}) //nolint:bodyclose // closed with the error
	wantIn(t, describe(mcpwire.Result{}, err), "holds credentials")
}

func TestAnSSEEndpointOnAnotherOriginIsRefused(t *testing.T) {
	t.Parallel()
	s, other := newFakeHTTPServer(mcpwire.Legacy), newFakeHTTPServer(mcpwire.Legacy)
	elsewhere := serveHTTP(t, other)
	s.on(http.MethodGet, func(v httpExchange) { v.stream("event: endpoint\ndata: " + elsewhere.URL + "\n\n") })
	_, err := tryConnect(t, Launch{Transport: "sse", URL: secret.New(serveHTTP(t, s).URL)}, Options{})
	wantIn(t, describe(mcpwire.Result{}, err), "not on its own origin")
	wantEqual(t, other.count("initialize"), 0)
}

func TestErrorsNameTheCauseAndNoSecret(t *testing.T) {
	t.Parallel()
	answering := func(status int) string {
		return serveHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", "%zz"+r.URL.String())
			http.Error(w, "Cannot POST "+r.URL.String(), status)
		})).URL
	}
	hangingUp := serveHTTP(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	for base, want := range map[string]string{
		answering(http.StatusNotFound):          "HTTP 404 Not Found; check the instance's url",
		answering(http.StatusUnauthorized):      "log in",
		answering(http.StatusOK):                "not an MCP result",
		answering(http.StatusTemporaryRedirect): "not a URL",
		hangingUp.URL:                           "the connection to",
		"ftp://127.0.0.1":                       "must begin with http",
		"http://127.0.0.1:port":                 "not valid",
	} {
		_, err := tryConnect(t, httpLaunch(strings.Replace(base, "//", "//user:hunter2@", 1)+"/hunter2?key=hunter2"), Options{})
		got := describe(mcpwire.Result{}, err)
		if wantIn(t, got, want); strings.Contains(got, "hunter2") {
			t.Errorf("a secret shows in %s", got)
		}
	}
	_, err := tryConnect(t, withKey(httpLaunch(hangingUp.URL), "a\r\nb: hunter2"), Options{})
	wantEqual(t, describe(mcpwire.Result{}, err), `error: the header "x-key" has a character that HTTP does not allow in its name or value; enter it again`)
}

func TestTheProxyComesFromTheLaunch(t *testing.T) {
	t.Parallel()
	proxy := newFakeHTTPServer(mcpwire.Modern)
	proxy.on("tools/call", func(v httpExchange) { v.reply(fmt.Sprintf("%q", v.request.RequestURI)) })
	launch := httpLaunch("http://mcp.test/path")
	launch.Env = environ.New([]string{"http_proxy=" + serveHTTP(t, proxy).URL})
	wantEqual(t, connect(t, launch, Options{}).agent("a").call("t", `{}`), `"http://mcp.test/path"`)
}

func TestAPrivateAuthorityComesFromTheLaunch(t *testing.T) {
	t.Parallel()
	s := newFakeHTTPServer(mcpwire.Modern)
	plain := serveHTTP(t, s)
	mux := http.NewServeMux()
	mux.Handle("/", s)
	mux.Handle("/plain", http.RedirectHandler(plain.URL, http.StatusTemporaryRedirect))
	server := httptest.NewUnstartedServer(mux)
	server.EnableHTTP2, server.Config.ErrorLog = true, slog.NewLogLogger(slog.NewTextHandler(io.Discard, nil), slog.LevelError)
	server.StartTLS()
	t.Cleanup(server.Close)
	file := filepath.Join(t.TempDir(), "authority.pem")
	must(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))

	try := func(path, variable string) string {
		launch := httpLaunch(server.URL + path)
		launch.Env = environ.New([]string{variable})
		_, err := tryConnect(t, launch, Options{})
		return describe(mcpwire.Result{}, err)
	}
	wantEqual(t, try("", "NODE_EXTRA_CA_CERTS="+file), "")
	wantEqual(t, try("", "SSL_CERT_DIR="+filepath.Dir(file)), "")
	wantIn(t, try("", ""), "cannot be trusted", "SSL_CERT_FILE")
	wantIn(t, try("", "SSL_CERT_FILE="+file+".missing"), "SSL_CERT_FILE", "authority.pem.missing")
	wantIn(t, try("/plain", "SSL_CERT_FILE="+file), "plain http")
}
