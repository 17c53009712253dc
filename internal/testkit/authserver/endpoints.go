package authserver

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// refuse repeats the request, as careless servers do, so that a client which prints the answer shows its secrets.
func refuse(w http.ResponseWriter, r *http.Request, status int, code string) {
	reply(w, status, map[string]string{"error": code, "error_description": r.Form.Encode()})
}

func (s *Server) resource() string {
	if s.behaviour.NamedByOrigin {
		return strings.TrimSuffix(s.URL, "/mcp")
	}
	return s.URL
}

func (s *Server) describeResource(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, oauthex.ProtectedResourceMetadata{
		Resource: s.resource(), AuthorizationServers: []string{s.issuer}, ScopesSupported: []string{"read"},
	})
}

func (s *Server) describeIssuer(w http.ResponseWriter, _ *http.Request) {
	metadata := oauthex.AuthServerMeta{
		Issuer: s.issuer, AuthorizationEndpoint: s.issuer + "/authorize", TokenEndpoint: s.issuer + "/token",
		ResponseTypesSupported: []string{"code"}, CodeChallengeMethodsSupported: []string{"S256"},
		TokenEndpointAuthMethodsSupported: []string{"none", "client_secret_post"}, AuthorizationResponseIssParameterSupported: true,
	}
	if !s.behaviour.NoRegistration {
		metadata.RegistrationEndpoint = s.issuer + "/register"
	}
	reply(w, http.StatusOK, metadata)
}

func (s *Server) register(w http.ResponseWriter, r *http.Request) {
	var client oauthex.ClientRegistrationMetadata
	if json.NewDecoder(r.Body).Decode(&client) != nil || len(client.RedirectURIs) != 1 {
		refuse(w, r, http.StatusBadRequest, "invalid_client_metadata")
		return
	}
	id := rand.Text()
	s.redirects[id] = client.RedirectURIs[0]
	reply(w, http.StatusCreated, &oauthex.ClientRegistrationResponse{ClientRegistrationMetadata: client, ClientID: id})
}

func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	ask := r.FormValue
	g := grant{ask("client_id"), ask("account"), ask("scope"), ask("code_challenge"), ask("redirect_uri")}
	known := s.redirects[g.client] == g.redirect || g.client == ClientID
	if !known || !strings.HasPrefix(g.redirect, "http://127.0.0.1:") || ask("code_challenge_method") != "S256" || ask("resource") != s.resource() {
		refuse(w, r, http.StatusBadRequest, "invalid_request")
		return
	}
	answer := url.Values{"state": {ask("state")}, "iss": {s.issuer}}
	if g.account == "" {
		answer.Set("error", "access_denied")
	} else {
		answer.Set("code", s.issue(s.codes, g))
	}
	http.Redirect(w, r, g.redirect+"?"+answer.Encode(), http.StatusFound)
}

func (s *Server) token(w http.ResponseWriter, r *http.Request) {
	ask := r.FormValue
	from, key := s.codes, ask("code")
	refreshing := ask("grant_type") == "refresh_token"
	if refreshing {
		from, key = s.refresh, ask("refresh_token")
		s.refreshes++
	}
	switch g, valid := from[key]; {
	case s.behaviour.Outage != 0:
		refuse(w, r, s.behaviour.Outage, "server_error")
	case ask("client_id") == ClientID && ask("client_secret") != ClientSecret:
		refuse(w, r, http.StatusUnauthorized, "invalid_client")
	case ask("resource") != s.resource():
		refuse(w, r, http.StatusBadRequest, "invalid_target")
	case !valid, g.client != ask("client_id"),
		!refreshing && (g.challenge != oauth2.S256ChallengeFromVerifier(ask("code_verifier")) || g.redirect != ask("redirect_uri")):
		refuse(w, r, http.StatusBadRequest, "invalid_grant")
	default:
		delete(from, key)
		token := oauth2.Token{AccessToken: s.issue(s.access, g), TokenType: "Bearer", ExpiresIn: 3600}
		if !s.behaviour.NoRefresh {
			token.RefreshToken = s.issue(s.refresh, g)
		}
		reply(w, http.StatusOK, token)
	}
}
