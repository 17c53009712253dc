package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"mcp-companion/internal/secret"
	"mcp-companion/registry"
)

// revokeTimeout is how long a logout waits for the issuer.
const revokeTimeout = 10 * time.Second

// Logout deletes every login of an instance, with the scopes that its server has asked for, and reports whether there
// was one. It returns those that can be decrypted, for Revoke.
func Logout(ctx context.Context, store *registry.Registry, instance string) (logins []secret.Value, existed bool, err error) {
	unlock, err := store.LockTokens(ctx, instance) // or a refresh in flight would bring it back
	if err != nil {
		return nil, false, err
	}
	defer unlock()
	// What cannot be decrypted for now must still be deleted.
	logins, _ = store.Tokens(instance)
	_ = New(store, nil, Server{Instance: instance}).updateState(func(s *state) {
		for resource, d := range s.Demands {
			s.Demands[resource] = demand{MetadataURL: d.MetadataURL}
		}
		for _, stored := range logins {
			if l := parseLogin(stored); l != nil && s.Registered[l.Issuer].ClientID != l.ClientID {
				s.bind(l, l.ClientID)
			}
		}
	})
	existed, err = store.DeleteTokens(instance)
	return logins, existed, err
}

var errUnreadable = errors.New("its tokens could not be decrypted")

// Revoke asks the issuers of logins to end them (RFC 7009). Its error says why one may still be valid.
func (a *Authorizer) Revoke(ctx context.Context, logins []secret.Value) error {
	ctx, cancel := context.WithTimeout(ctx, revokeTimeout)
	defer cancel()
	var failure error
	if len(logins) == 0 {
		failure = errUnreadable
	}
	for _, stored := range logins {
		failure = cmp.Or(failure, a.revoke(ctx, parseLogin(stored)))
	}
	if failure != nil {
		return errors.New(a.describe(failure, "to end it before it expires, remove the application in your account at the service"))
	}
	return nil
}

func (a *Authorizer) revoke(ctx context.Context, l *login) error {
	if l == nil {
		return errUnreadable
	}
	l.addToMasker(a.masker)
	if l.RevocationURL == "" {
		// Version 0.1.0 did not store it.
		policy := addressPolicy{server: parseURL(l.Resource), vouched: parseURL(l.Issuer)}
		m, err := a.fetchIssuer(ctx, policy, l.Issuer, issuerAddresses(l.Issuer))
		if _, transient := errors.AsType[unreachableError](err); transient {
			return err
		}
		if err != nil || policy.check(m.RevocationURL) != nil {
			return errors.New("the issuer offers no revocation")
		}
		l.RevocationURL = m.RevocationURL
	}
	if l.RefreshToken == "" {
		return a.revokeToken(ctx, l, "access_token", l.AccessToken)
	}
	err := a.revokeToken(ctx, l, "refresh_token", l.RefreshToken)
	// The access token may have ended with it, or be of a kind that only expires.
	_ = a.revokeToken(ctx, l, "access_token", l.AccessToken)
	return err
}

func (a *Authorizer) revokeToken(ctx context.Context, l *login, kind, token string) error {
	err := tryAuthStyles(l.AuthStyle, func(style oauth2.AuthStyle) error {
		form := url.Values{"token": {token}, "token_type_hint": {kind}}
		if style == oauth2.AuthStyleInParams {
			form.Set("client_id", l.ClientID)
			setParam(form, "client_secret", a.clientSecret(l))
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.RevocationURL, strings.NewReader(form.Encode()))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		if style == oauth2.AuthStyleInHeader {
			request.SetBasicAuth(url.QueryEscape(l.ClientID), url.QueryEscape(a.clientSecret(l)))
		}
		response, err := a.client(withinOrigin).Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode/100 == 2 {
			return nil
		}
		var answer struct{ Error string }
		_ = json.NewDecoder(io.LimitReader(response.Body, maxAnswerSize)).Decode(&answer) // The status is enough without it.
		return &oauth2.RetrieveError{Response: response, ErrorCode: answer.Error}
	})
	if refusesClient(err) {
		_ = a.updateState(func(s *state) { s.forgetClient(l.Issuer, l.ClientID) })
	}
	return err
}
