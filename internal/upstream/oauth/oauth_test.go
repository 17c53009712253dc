package oauth

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"mcp-companion/internal/secret"
	"mcp-companion/internal/testkit"
	"mcp-companion/internal/testkit/authserver"
	"mcp-companion/registry"
	"mcp-companion/server/api"
)

func TestLoginAndLogoutReachOtherProcesses(t *testing.T) {
	f := setUp(t, authserver.Behaviour{})
	a := f.process()
	if a.Rejected(t.Context(), f.wantToken(a, "")) {
		t.Error("a retry with no login")
	}
	f.login("first")
	token := f.wantToken(a, "first read")
	if peeked, known := a.Peek(); !known || peeked.Reveal() != token.Reveal() || a.masker.Mask(token.Reveal()) != api.Masked {
		t.Error("Peek or the masker does not know the token")
	}
	f.login("second")
	f.wantToken(a, "second read")
	for _, want := range []bool{true, false} {
		if _, existed, err := Logout(t.Context(), f.process().store, "work"); existed != want || err != nil {
			t.Errorf("Logout gave %v, %v", existed, err)
		}
	}
	f.wantToken(a, "")
	f.wantRefreshes(0)
}

func TestOneRefreshForAllWaiters(t *testing.T) {
	f := setUp(t, authserver.Behaviour{})
	f.login("user")
	processes := []*Authorizer{f.process(), f.process(), f.process()}
	forAll := func(do func(*Authorizer)) {
		var waiters sync.WaitGroup
		for i := range 30 {
			waiters.Go(func() { do(processes[i%len(processes)]) })
		}
		waiters.Wait()
	}

	f.age(time.Hour)
	if _, known := processes[0].Peek(); known {
		t.Error("Peek knows a token that has yet to be fetched")
	}
	f.wantRefreshes(0)
	f.service.Expire()
	forAll(func(a *Authorizer) { f.wantToken(a, "user read") })
	f.wantRefreshes(1)

	refused := f.wantToken(processes[0], "user read")
	f.service.Expire()
	forAll(func(a *Authorizer) {
		if !a.Rejected(t.Context(), refused) {
			t.Error("no retry after a 401")
		}
		f.wantToken(a, "user read")
	})
	f.wantRefreshes(2)
}

func TestRefreshTokenThatIsNotRotatedIsKept(t *testing.T) {
	f := setUp(t, authserver.Behaviour{})
	f.login("user")
	tokenURL := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"access_token":"the-next-token","expires_in":3600}`))
	})
	f.rewrite(func(l *login) { l.TokenURL, l.RefreshToken = tokenURL, "good-for-ever" })
	f.age(time.Hour)
	_, err := f.process().Token(t.Context())
	if l, fresh, _ := f.process().current(); err != nil || !fresh || l.RefreshToken != "good-for-ever" {
		t.Errorf("got %+v, %v", l, err)
	}
}

func TestRevokedTokenNeedsALogin(t *testing.T) {
	f := setUp(t, authserver.Behaviour{})
	f.login("user")
	a := f.process()
	token := f.wantToken(a, "user read")
	f.service.Revoke()
	if a.Rejected(t.Context(), token) {
		t.Error("a retry with a revoked login")
	}
	f.wantToken(a, "")
	f.wantToken(f.process(), "")
	f.wantRefreshes(1)
	f.login("user")
	f.wantToken(a, "user read")
}

func TestOutageKeepsTheLogin(t *testing.T) {
	f := setUp(t, authserver.Behaviour{})
	f.login("user")
	f.service.Set(authserver.Behaviour{Outage: http.StatusServiceUnavailable})
	a := f.process()
	f.age(time.Hour - 29*time.Second)
	f.wantToken(a, "user read")
	f.age(time.Minute)
	_, err := a.Token(t.Context())
	if err == nil {
		t.Fatal("an expired token was served")
	}
	testkit.Contains(t, err.Error(), "503", "mcp-companion login work")
	testkit.Lacks(t, err.Error(), f.service.Issued()...)
	f.service.Set(authserver.Behaviour{})
	f.wantToken(a, "user read")
}

func TestTokenThatCannotBeRefreshed(t *testing.T) {
	f := setUp(t, authserver.Behaviour{NoRefresh: true, NamedByOrigin: true})
	f.login("user")
	a := f.process()
	if a.Rejected(t.Context(), f.wantToken(a, "user read")) {
		t.Error("a retry with nothing to refresh")
	}
	f.wantToken(a, "user read") // The 401 may have been a passing fault of the server's.
	f.age(time.Hour)
	f.wantToken(f.process(), "")
	f.wantRefreshes(0)
}

func TestClientRegisteredByHand(t *testing.T) {
	f := setUp(t, authserver.Behaviour{NoRegistration: true})
	f.wantFailure("user", "oauth.clientId")
	f.server.ClientID, f.server.ClientSecret, f.server.Scopes = authserver.ClientID, secret.New("wrong-secret"), []string{"write"}
	f.wantFailure("user", "invalid_client")
	f.server.ClientSecret = secret.New(authserver.ClientSecret)
	f.login("user")
	f.wantFailure("", "access_denied")
	f.age(time.Hour)
	f.wantToken(f.process(), "user write")
	f.wantRefreshes(1)
}

func TestLoginOutlastsAStrayRequestAndCanBeCancelled(t *testing.T) {
	f := setUp(t, authserver.Behaviour{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var redirect string
	_, err := f.process().Login(ctx, func(page Page) {
		parsed, _ := url.Parse(page.URL)
		redirect = parsed.Query().Get("redirect_uri")
		testkit.Contains(t, f.service.Browse(redirect+"?code=x&state=other", ""), "not the login")
		cancel()
	})
	if !errors.Is(err, context.Canceled) || !strings.HasPrefix(redirect, "http://127.0.0.1:") {
		t.Errorf("got %v, with the redirect %s", err, redirect)
	}
}

func TestServerThatTakesNoLogin(t *testing.T) {
	f := setUp(t, authserver.Behaviour{})
	open := httptest.NewServer(http.NotFoundHandler())
	defer open.Close()
	for want, server := range map[string]Server{
		"does not ask for a login": {URL: secret.New(open.URL), Client: open.Client()},
		"Authorization header":     {URL: f.server.URL, Headers: map[string]secret.Value{"authorization": secret.New("x")}},
	} {
		f.server = server
		if _, err := f.tryLogin("user"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAuthorizationHeaderGoesBeforeAnEarlierLogin(t *testing.T) {
	f := setUp(t, authserver.Behaviour{})
	f.login("user")
	f.server.Headers = map[string]secret.Value{"authorization": secret.New("Bearer of-another-account")}
	f.wantToken(f.process(), "")
}

func TestLoginSendsHeadersAsARequestDoes(t *testing.T) {
	f := setUp(t, authserver.Behaviour{})
	f.server.Headers = map[string]secret.Value{"X-Tenant": secret.New("pasted\n")}
	f.login("user")
}

func TestLoginOfFormat1IsStillRead(t *testing.T) {
	home := t.TempDir()
	if err := os.CopyFS(home, os.DirFS(filepath.Join(testkit.Repository(), "testdata", "home-v1"))); err != nil {
		t.Fatal(err)
	}
	l, fresh, err := New(registry.New(home), nil, Server{Instance: "docs", URL: secret.New("https://docs.example.com/mcp")}).current()
	if !fresh || l.AccessToken != "sample-access-token" || l.RefreshToken != "sample-refresh-token" || l.TokenURL != "https://auth.example.com/token" {
		t.Errorf("got %+v, %v", l, err)
	}
}

func TestLoginOfTheSecondReleaseIsStillRead(t *testing.T) {
	home := t.TempDir()
	if err := os.CopyFS(home, os.DirFS(filepath.Join(testkit.Repository(), "testdata", "home-v0.2.0", "companion"))); err != nil {
		t.Fatal(err)
	}
	stored := registry.New(home)
	snapshot, err := stored.Load()
	if err != nil {
		t.Fatal(err)
	}
	l, _, err := New(stored, nil, Server{Instance: "work", URL: secret.New(snapshot.Instance("work").Reveal().URL)}).current()
	if err != nil || l.AccessToken == "" || l.RefreshToken == "" || !strings.HasSuffix(l.TokenURL, "/token") {
		t.Errorf("got %+v, %v", l, err)
	}
}
