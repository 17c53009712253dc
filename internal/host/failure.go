package host

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"mcp-companion/internal/host/egress"
	"mcp-companion/internal/host/pool"
	"mcp-companion/internal/sandbox"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/internal/upstream"
	"mcp-companion/registry"
	"mcp-companion/server/api"
)

// explainFailure splits the error of an instance into its reason and its remedy, for a person in an editor.
func explainFailure(instance *registry.Instance, err error, mask func(string) string) api.Failure {
	var stderr string
	if failure, ok := errors.AsType[*pool.Failure](err); ok {
		err, stderr = failure.Cause, failure.Stderr
	}
	f := explainCause(instance, err, mask)
	f.Output = pool.ErrorLine(mask(stderr))
	return f
}

// explainCause masks a text before it splits it, since part of a secret could no longer be found.
func explainCause(instance *registry.Instance, cause error, mask func(string) string) api.Failure {
	if instance.Err() != nil && !errors.Is(instance.Err(), registry.ErrKeyUnavailable) {
		missing := instance.Masked().MissingSecrets
		field, _, _ := strings.Cut(missing[0], ".")
		return api.Failure{Reason: "Secrets are missing: " + strings.Join(missing, ", ") + ".", Remedy: "Enter them again.", Field: field}
	}
	if absent, ok := errors.AsType[*proc.NotFoundError](cause); ok {
		return api.Failure{
			Reason: fmt.Sprintf("The program %s was not found.", mask(absent.Command)), Remedy: "Install it, or give its full path as the command.", Field: "command",
		}
	}
	if unavailable, ok := errors.AsType[*sandbox.UnavailableError](cause); ok {
		return api.Failure{Reason: "It cannot be confined here: " + unavailable.Cause + ".", Remedy: unavailable.Choices() + ".", Field: "sandbox"}
	}
	if noConnection, ok := errors.AsType[*egress.StartError](cause); ok {
		return api.Failure{
			Reason: "The server did not start: " + mask(noConnection.Reason) + ".", Remedy: asSentence(mask(cmp.Or(noConnection.Remedy.Words, "check that the host can be reached"))), Field: "sandbox",
		}
	}
	if exit, ok := errors.AsType[*proc.ExitError](cause); ok {
		failure := api.Failure{Reason: "The server stopped: " + mask(exit.Error()) + ".", Remedy: "Check its arguments and variables against what its log says."}
		if instance.Sandbox != nil {
			failure.Remedy += " It is confined, so add any path that it needs to its sandbox."
		}
		return failure
	}
	switch {
	case errors.Is(cause, upstream.ErrNeedsLogin):
		return api.Failure{Reason: "The server needs a login.", Remedy: "Log in, or give it a token in a header.", NeedsLogin: true}
	case errors.Is(cause, pool.ErrTimeout):
		return api.Failure{
			Reason: "The server did not answer in time.", Remedy: "Check that it is an MCP server. If it is only slow, raise its start timeout.", Field: "startTimeout",
		}
	}
	// The companion's errors have the form "cause; next step".
	reason, remedy, found := strings.Cut(mask(strings.TrimPrefix(cause.Error(), instance.Name+" cannot start: ")), "; ")
	if !found {
		remedy = "check its settings and its log"
	}
	return api.Failure{Reason: asSentence(reason), Remedy: asSentence(remedy)}
}

// firstWord matches a word of ours, and no address or path.
var firstWord = lazyregexp.New(`^[a-z]+,? `)

func asSentence(text string) string {
	if firstWord().MatchString(text) {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	return strings.TrimSuffix(text, ".") + "."
}
