package oauth

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"mcp-companion/internal/text/shell"
)

// advised is an error with the step that gets past it.
type advised struct {
	error
	advice string
}

func (e advised) Unwrap() error { return e.error }

// describe gives an error and its advice, or else usual, masked. It leaves out the body of an issuer's answer, which
// may repeat a credential, and a request's URL.
func (a *Authorizer) describe(err error, usual string) string {
	advice := usual
	if known, ok := errors.AsType[advised](err); ok {
		advice = known.advice
	}
	cause := withoutURL(err).Error()
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := answer.Response.StatusCode
		cause = fmt.Sprintf("the authorization server answered %d %.100q", status, cmp.Or(answer.ErrorCode, http.StatusText(status)))
	}
	return a.masker.Mask(cause + "; " + advice)
}

func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

func (a *Authorizer) command(verb string, flags ...string) string {
	return shell.Command(slices.Concat([]string{"mcp-companion", verb}, flags, []string{"--", a.server.Instance})...)
}

// explainIssuer offers oauth.issuer for a permanent failure of discovery. issuer is the likely value, or "".
func (a *Authorizer) explainIssuer(err error, issuer string) error {
	if _, transient := errors.AsType[unreachableError](err); transient {
		return err
	}
	// A template, such as that of a service with tenants, is no address to vouch for.
	if other, ok := errors.AsType[*otherIssuerError](err); ok && other.found.Issuer != "" && !strings.Contains(other.found.Issuer, "{") {
		issuer = other.found.Issuer
	}
	return advised{err, "no login was begun. " + a.adviseIssuer(issuer)}
}

func (a *Authorizer) adviseIssuer(issuer string) string {
	advice := "If you trust this issuer, set oauth.issuer"
	if issuer == "" {
		advice, issuer = "If you know the issuer, set oauth.issuer", "URL"
	}
	flags := []string{"--oauth-issuer", issuer}
	if !a.server.ClientSecret.IsZero() {
		flags = append(flags, "--oauth-client-secret", "-")
	}
	return fmt.Sprintf("%s: `%s`", advice, a.command("edit", flags...))
}

func (a *Authorizer) explainRegistration(err error, issuer *issuerMetadata) error {
	advice := fmt.Sprintf("register a client with the service, with the redirect URI %s, and set oauth.clientId: `%s`. ",
		cmp.Or(a.server.RedirectURI, usualRedirectURI), a.command("edit", "--oauth-client-id", "ID"))
	if issuer.guessed {
		advice = fmt.Sprintf("the server names no issuer, so its own origin was tried. %s. Or %s", a.adviseIssuer(""), advice)
	}
	if issuer.TakesClientURL {
		advice += "This issuer also takes a client ID metadata document, in oauth.clientMetadataUrl. "
	}
	return advised{err, advice + "A token in a header needs no client"}
}

// explainRefusal names the setting that may get past an issuer's error.
func (a *Authorizer) explainRefusal(err error) error {
	// The issuer's own words choose the advice, even where they are not shown.
	said := err.Error()
	withoutResource := "set oauth.params to leave it out: `" + a.commandWithParam("resource", "") + "`"
	switch code := errorCode(err); {
	case code == "", code == "access_denied" && !strings.Contains(said, "resource"):
		return err
	case code == "invalid_target":
		return advised{err, "it refuses the parameter resource, so " + withoutResource}
	case code == "invalid_scope":
		return advised{err, fmt.Sprintf("set oauth.scopes to those that it knows: `%s`", a.command("edit", "--oauth-scope", "SCOPE"))}
	case refusesClient(err) && a.server.ClientID != "":
		return advised{err, fmt.Sprintf("check oauth.clientId and oauth.clientSecret: `%s`", a.command("edit", "--oauth-client-secret", "-"))}
	case code == "invalid_client" && a.server.ClientMetadataURL != "":
		return advised{err, fmt.Sprintf("check that the issuer can fetch oauth.clientMetadataUrl, then try again or run `%s`", a.command("login"))}
	case strings.Contains(said, "access_type"):
		return advised{err, "set oauth.params: `" + a.commandWithParam("access_type", "offline") + "`"}
	}
	return advised{err, "if it refuses the parameter resource, " + withoutResource + ". That flag also adds a parameter that it " +
		"wants, and oauth.redirectUri sets the redirect URI"}
}

// warnOfExpiry is for a login that cannot be refreshed. It names a parameter that may help, unless all are set.
func (a *Authorizer) warnOfExpiry(l *login) string {
	warning := fmt.Sprintf("The issuer gave no refresh token, so the login to %s ends in %v", a.server.Instance, l.Expiry.Sub(l.Received).Round(time.Second))
	for _, param := range []struct{ name, value string }{{"access_type", "offline"}, {"prompt", "consent"}} {
		if _, set := a.server.Params[param.name]; !set {
			return fmt.Sprintf("%s. Some give one only if oauth.params has %s=%s: `%s`, then log in again",
				warning, param.name, param.value, a.commandWithParam(param.name, param.value))
		}
	}
	return warning
}

// commandWithParam repeats the instance's other parameters, since the flag replaces them all.
func (a *Authorizer) commandWithParam(name, value string) string {
	params := map[string]string{}
	maps.Copy(params, a.server.Params)
	params[name] = value
	var flags []string
	for _, name := range slices.Sorted(maps.Keys(params)) {
		flags = append(flags, "--oauth-param", name+"="+params[name])
	}
	return a.command("edit", flags...)
}
