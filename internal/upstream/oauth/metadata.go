package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"mcp-companion/internal/mcpwire"
)

// resourceMetadata is the part of RFC 9728 that a login uses.
type resourceMetadata struct {
	Resource string   `json:"resource"`
	Issuers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
}

// issuerMetadata is the part of RFC 8414 that a login uses.
type issuerMetadata struct {
	Issuer          string   `json:"issuer"`
	AuthorizeURL    string   `json:"authorization_endpoint"`
	TokenURL        string   `json:"token_endpoint"`
	RegistrationURL string   `json:"registration_endpoint"`
	RevocationURL   string   `json:"revocation_endpoint"`
	Scopes          []string `json:"scopes_supported"`
	AuthMethods     []string `json:"token_endpoint_auth_methods_supported"`
	PKCEMethods     []string `json:"code_challenge_methods_supported"`
	SendsIss        bool     `json:"authorization_response_iss_parameter_supported"`
	TakesClientURL  bool     `json:"client_id_metadata_document_supported"`
	// guessed says that the server names no issuer, and none has metadata at its origin.
	guessed bool
}

// errNoMetadata says that no address has a document, as opposed to one that cannot be reached or used.
var errNoMetadata = errors.New("it publishes no metadata")

// fetchFirst returns the first document that accept takes. It goes on past an address that fails in any way, and
// returns the first error that says more than errNoMetadata.
func fetchFirst[T any](ctx context.Context, a *Authorizer, policy addressPolicy, addresses []string, accept func(*T) error) (*T, error) {
	failure := errNoMetadata
	for _, address := range union(addresses) {
		document := new(T)
		err := a.fetchJSON(ctx, policy, address, document)
		if err == nil {
			err = accept(document)
		}
		if err == nil {
			return document, nil
		}
		if _, isMismatch := errors.AsType[*otherIssuerError](err); isMismatch || errors.Is(failure, errNoMetadata) {
			failure = err
		}
	}
	return nil, failure
}

func (a *Authorizer) fetchJSON(ctx context.Context, policy addressPolicy, address string, document any) error {
	if err := policy.check(address); err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set(mcpwire.HeaderProtocolVersion, mcpwire.Legacy)
	response, err := a.client(policy.checkRedirect).Do(request)
	if err != nil {
		return unreachableError{origin(request.URL), withoutURL(err)}
	}
	defer response.Body.Close()
	if isTransientStatus(response.StatusCode) {
		return unreachableError{origin(request.URL), fmt.Errorf("HTTP %d", response.StatusCode)}
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerSize))
	if err != nil {
		return unreachableError{origin(request.URL), err}
	}
	// Many sites answer every path with a page.
	if response.StatusCode != http.StatusOK || !json.Valid(body) {
		return errNoMetadata
	}
	if err := json.Unmarshal(body, document); err != nil {
		return fmt.Errorf("the metadata at %.200q cannot be read: %w", origin(request.URL), err)
	}
	return nil
}

// unreachableError is a transient failure.
type unreachableError struct {
	origin string
	cause  error
}

func (e unreachableError) Error() string {
	return fmt.Sprintf("the metadata at %.200q cannot be fetched: %v", e.origin, e.cause)
}

// fetchResource returns the server's own metadata. named is the address in its challenge, if any.
func (a *Authorizer) fetchResource(ctx context.Context, named string) (*resourceMetadata, error) {
	const wellKnown = "/.well-known/oauth-protected-resource"
	server := parseURL(a.resource)
	root, path := origin(server)+wellKnown, server.EscapedPath()
	addresses := []string{root + strings.TrimSuffix(path, "/"), root + path, root}
	if reference, err := server.Parse(named); named != "" && err == nil {
		addresses = slices.Insert(addresses, 0, reference.String())
	}
	return fetchFirst(ctx, a, a.addressPolicy(), addresses, func(m *resourceMetadata) error {
		switch {
		case len(m.Issuers) == 0:
			return errNoMetadata
		case !covers(parseURL(m.Resource), server):
			return fmt.Errorf("its metadata describes another server, %.200q", m.Resource)
		}
		return nil
	})
}

// covers reports whether a resource's name fits a server's URL. Servers differ on the query, the last slash, and how
// much of the path counts.
func covers(resource, server *url.URL) bool {
	return sameOrigin(resource, server) && strings.HasPrefix(server.Path+"/", strings.TrimSuffix(resource.Path, "/")+"/")
}

// issuerAddresses lists where an issuer's metadata may be, in the order of the specification.
func issuerAddresses(issuer string) []string {
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	u := parseURL(issuer)
	root, path := origin(u), strings.TrimSuffix(u.EscapedPath(), "/")
	return []string{root + oauth + path, root + openID + path, root + path + openID}
}

func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

// otherIssuerError is metadata that names another issuer than the one that was asked for.
type otherIssuerError struct{ found *issuerMetadata }

func (e *otherIssuerError) Error() string {
	return fmt.Sprintf("its metadata calls it %.200q", e.found.Issuer)
}

// fetchIssuer returns the first metadata at addresses that names issuer.
func (a *Authorizer) fetchIssuer(ctx context.Context, policy addressPolicy, issuer string, addresses []string) (*issuerMetadata, error) {
	return fetchFirst(ctx, a, policy, addresses, func(m *issuerMetadata) error {
		if m.AuthorizeURL == "" || m.TokenURL == "" {
			return errNoMetadata
		}
		if !sameIssuer(m.Issuer, issuer) {
			return &otherIssuerError{m}
		}
		return nil
	})
}
