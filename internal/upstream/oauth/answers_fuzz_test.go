package oauth

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"mcp-companion/internal/secret"
)

// inMemory answers every request itself, so nothing is dialled.
type inMemory func(*http.Request) (status int, contentType, body string)

func (answer inMemory) RoundTrip(request *http.Request) (*http.Response, error) {
	status, contentType, body := answer(request)
	return &http.Response{
		StatusCode: status, Header: http.Header{"Content-Type": {contentType}}, Body: io.NopCloser(strings.NewReader(body)), Request: request,
	}, nil
}

func (answer inMemory) authorizer() *Authorizer {
	return New(nil, &secret.Masker{}, Server{Instance: "work", URL: secret.New("https://mcp.example.com/mcp"), Client: &http.Client{Transport: answer}})
}

func wantPrintable(t *testing.T, message string) {
	t.Helper()
	if strings.ContainsFunc(message, unicode.IsControl) {
		t.Errorf("the message is %q", message)
	}
}

// Whatever a server and its issuer publish, a login goes only to public https addresses, and only with PKCE.
func FuzzMetadata(f *testing.F) {
	const resource = `{"resource":"https://mcp.example.com/","authorization_servers":["https://id.example.com"]}`
	const issuer = `{"issuer":"https://id.example.com","code_challenge_methods_supported":["S256"],"authorization_endpoint":"https://id.example.com/a",`
	f.Add(`Bearer scope="a b"`, resource, issuer+`"token_endpoint":"https://id.example.com/t","registration_endpoint":"http://localhost/r"}`)
	f.Add(`Bearer resource_metadata="http://localhost/"`, resource, issuer+`"token_endpoint":"http://id.example.com/t"}`)
	f.Add(`Basic`, `<html>`, `{"issuer":"other","authorization_endpoint":"a","token_endpoint":"t"}`)
	f.Fuzz(func(t *testing.T, challenge, resource, issuer string) {
		wantPublic := func(u *url.URL) {
			if u.Scheme != "https" || isPrivate(u) {
				t.Errorf("the login goes to %s", u)
			}
		}
		a := inMemory(func(request *http.Request) (int, string, string) {
			wantPublic(request.URL)
			if strings.Contains(request.URL.Path, "protected-resource") {
				return http.StatusOK, "application/json", resource
			}
			return http.StatusOK, "application/json", issuer
		}).authorizer()
		c := parseChallenge(http.StatusUnauthorized, http.Header{"Www-Authenticate": {challenge}})
		found, err := a.discover(t.Context(), demand{MetadataURL: c.metadataURL, Scopes: append(c.scopes, "read")}, "")
		if err != nil {
			wantPrintable(t, a.describe(err, ""))
			return
		}
		m := found.issuer
		for i, address := range []string{m.AuthorizeURL, m.TokenURL, m.RegistrationURL, m.RevocationURL} {
			if required := i < 2; required || address != "" {
				wantPublic(parseURL(address))
			}
		}
		if !m.guessed && !slices.Contains(m.PKCEMethods, "S256") || !strings.EqualFold(parseURL(found.resource).Hostname(), "mcp.example.com") {
			t.Errorf("it would log in to %q at %+v", found.resource, m)
		}
	})
}

// A token comes only from a success and can be stored, an outage never ends a login, and no error repeats a credential.
func FuzzTokenAnswer(f *testing.F) {
	const refreshToken = "the-old-refresh-token"
	f.Add(uint16(0), false, `{"access_token":"a","refresh_token":"b","expires_in":"99999999999"}`)
	f.Add(uint16(0), true, `access_token=a&expires_in=-9223372036854775807`)
	f.Add(uint16(200), false, `{"error":"`+refreshToken+`\u001b","error_description":"`+refreshToken+`"}`)
	f.Add(uint16(303), false, `{"error":"invalid_grant"}`)
	f.Fuzz(func(t *testing.T, offset uint16, form bool, body string) {
		status, contentType := http.StatusOK+int(offset%400), "application/json"
		if form {
			contentType = "application/x-www-form-urlencoded"
		}
		a := inMemory(func(*http.Request) (int, string, string) { return status, contentType, body }).authorizer()
		var old login
		old.ClientID, old.TokenURL, old.RefreshToken = "client", "https://id.example.com/t", refreshToken
		old.addToMasker(a.masker)
		next, err := a.requestToken(t.Context(), old, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {refreshToken}})
		if err == nil {
			if _, err := json.Marshal(next); err != nil || status/100 != 2 || next.AccessToken == "" || next.RefreshToken == "" {
				t.Errorf("status %d gave %+v, %v", status, next, err)
			}
			return
		}
		message := a.describe(err, "try again")
		wantPrintable(t, message)
		if strings.Contains(message, refreshToken) || status >= http.StatusInternalServerError && a.isRevoked(&old, err) {
			t.Errorf("status %d gave %q; revoked: %t", status, message, a.isRevoked(&old, err))
		}
	})
}

// A client comes only from a success that names it. A success may hold a secret, so no error quotes one.
func FuzzRegistrationAnswer(f *testing.F) {
	f.Add(uint16(1), `{"client_id":"a","client_secret":"the-secret","client_secret_expires_at":"never"}`)
	f.Add(uint16(1), `{"client_id":1,"client_secret":"the-secret"}`)
	f.Add(uint16(200), "{\"client_id\":\"a\"}\n")
	f.Fuzz(func(t *testing.T, offset uint16, body string) {
		status := http.StatusOK + int(offset%400)
		a := inMemory(func(*http.Request) (int, string, string) { return status, "application/json", body }).authorizer()
		answer, _, err := a.requestRegistration(t.Context(), "https://id.example.com/r", &oauthex.ClientRegistrationMetadata{})
		if err == nil {
			if status/100 != 2 || answer.ClientID == "" {
				t.Errorf("status %d gave %+v", status, answer)
			}
			return
		}
		wantPrintable(t, err.Error())
		if status/100 == 2 && strings.Contains(err.Error(), "the-secret") {
			t.Errorf("the error is %v", err)
		}
	})
}
