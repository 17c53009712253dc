package oauth

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// registration is a client that a login has registered.
type registration struct {
	credentials
	RedirectURI string `json:"redirectUri"`
	// Scopes are those of the login that registered it.
	Scopes []string `json:"scopes,omitempty"`
	// ExpiresAt is when its secret expires, in Unix seconds, or 0 for never.
	ExpiresAt int64 `json:"expiresAt,omitempty"`
}

// isUsableFor is false for a further scope, since many issuers allow a client only those that it has registered.
func (r registration) isUsableFor(redirectURI string, scopes []string) bool {
	expires := r.ExpiresAt != 0 && r.ExpiresAt < time.Now().Add(loginTimeout).Unix()
	lacksScope := slices.ContainsFunc(scopes, func(scope string) bool { return !slices.Contains(r.Scopes, scope) })
	return r.RedirectURI == redirectURI && !expires && !lacksScope
}

// register makes a new client at the issuer, and stores it for later logins.
func (a *Authorizer) register(ctx context.Context, issuer *issuerMetadata, redirectURI string, scopes []string) (*credentials, error) {
	request := &oauthex.ClientRegistrationMetadata{
		ClientName: "MCP Companion", RedirectURIs: []string{redirectURI}, ApplicationType: "native", TokenEndpointAuthMethod: "none",
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"}, Scope: strings.Join(scopes, " "),
	}
	if !isLoopback(parseURL(redirectURI)) {
		request.ApplicationType = "web"
	}
	for _, method := range []string{"none", "client_secret_post", "client_secret_basic"} {
		if slices.Contains(issuer.AuthMethods, method) {
			request.TokenEndpointAuthMethod = method
			break
		}
	}
	answer, transient, err := a.requestRegistration(ctx, issuer.RegistrationURL, request)
	if err != nil && !transient && request.Scope != "" {
		// Some issuers let a client register no scopes.
		request.Scope = ""
		answer, transient, err = a.requestRegistration(ctx, issuer.RegistrationURL, request)
	}
	if err != nil {
		if err = fmt.Errorf("the issuer did not register a client: %w", withoutURL(err)); transient {
			return nil, err
		}
		return nil, a.explainRegistration(err, issuer)
	}
	a.masker.Add(answer.ClientSecret)
	client := credentials{authStyle(answer.ClientSecret != "", answer.AuthMethod), answer.ClientID, answer.ClientSecret}
	expiresAt, _ := strconv.ParseFloat(string(answer.ExpiresAt), 64) // What is no number never expires.
	return &client, a.updateState(func(s *state) {
		s.Registered[issuer.Issuer] = registration{client, redirectURI, scopes, int64(expiresAt)}
	})
}

// registrationAnswer is the part of RFC 7591 that a login uses.
type registrationAnswer struct {
	ClientID     string          `json:"client_id"`
	ClientSecret string          `json:"client_secret"`
	AuthMethod   string          `json:"token_endpoint_auth_method"`
	ExpiresAt    json.RawMessage `json:"client_secret_expires_at"`
}

// requestRegistration stands in for go-sdk's, which fails for an odd field that no login needs, and then quotes the
// whole answer with its secret. transient is set for an outage.
func (a *Authorizer) requestRegistration(
	ctx context.Context, address string, client *oauthex.ClientRegistrationMetadata,
) (answer registrationAnswer, transient bool, err error) {
	body, _ := json.Marshal(client)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return answer, false, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	response, err := a.client(withinOrigin).Do(request)
	if err != nil {
		return answer, true, err
	}
	defer response.Body.Close()
	switch body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerSize)); {
	case err != nil:
		return answer, true, err
	case response.StatusCode/100 != 2:
		return answer, isTransientStatus(response.StatusCode), fmt.Errorf("HTTP %d %.300q", response.StatusCode, body)
	case json.Unmarshal(body, &answer) != nil || answer.ClientID == "":
		return answer, false, errors.New("its answer names no client")
	}
	return answer, false, nil
}
