package relay

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/server/api"
)

// noCacheHints goes on every result that the relay builds, since those depend on the binding and the user.
var noCacheHints = rawjson.Object{{Name: "ttlMs", Value: []byte("0")}, {Name: "cacheScope", Value: []byte(`"private"`)}}

// modernMembers returns the members of a result with those that 2026-07-28 requires and a legacy server leaves out. It
// returns nil if the result can go as it is.
func modernMembers(method string, given mcpwire.Result) rawjson.Object {
	result := slices.Clip(given.Fields())
	if result == nil {
		return nil
	}
	sent := len(result)
	fill := func(members ...rawjson.Member) {
		for _, member := range members {
			if result.Get(member.Name) == nil {
				result = append(result, member)
			}
		}
	}
	fill(rawjson.Member{Name: "resultType", Value: []byte(`"complete"`)})
	if method == mcpwire.MethodReadResource && result.Text("resultType") == "complete" {
		fill(noCacheHints...)
	}
	if meta := result.Object("_meta"); meta.Get(mcpwire.MetaServerInfo) == nil {
		return result.With("_meta", meta.With(mcpwire.MetaServerInfo, relayInfo).Bytes())
	} else if len(result) == sent {
		return nil
	}
	return result
}

func modernResult(method string, given mcpwire.Result) json.RawMessage {
	if members := modernMembers(method, given); members != nil {
		return members.Bytes()
	}
	return given.Raw
}

// modernError replaces the codes that 2026-07-28 has retired.
func modernError(method string, failure *mcpwire.Error) json.RawMessage {
	members, _ := rawjson.ParseObject(failure.Raw)
	var code int
	switch {
	case failure.Code == mcpwire.CodeResourceNotFound && method == mcpwire.MethodReadResource:
		code = mcpwire.CodeInvalidParams
	case failure.Code == mcpwire.CodeURLElicitation:
		// The agent could not or would not open the URLs, and the message is all that it shows.
		lines := []string{failure.Message}
		for _, elicitation := range mcpwire.RequiredElicitations(failure) {
			lines = append(lines, "The user must first open "+elicitation.Text("url"))
		}
		code, members = mcpwire.CodeInternal, members.With("message", rawjson.Quote(strings.Join(lines, "\n")))
	default:
		return failure.Raw
	}
	return members.With("code", []byte(strconv.Itoa(code))).Bytes()
}

// wireError converts an error to JSON-RPC. A server's own error is unchanged.
func wireError(err error) *mcpwire.Error {
	if failure, ok := errors.AsType[*mcpwire.Error](err); ok {
		return failure
	}
	code := mcpwire.CodeInternal
	if refusal, ok := errors.AsType[*api.Error](err); ok && (refusal.Code == api.CodeNotFound || refusal.Code == api.CodeInvalidParams) {
		code = mcpwire.CodeInvalidParams
	}
	return mcpwire.Errorf(code, "%v", err)
}

func withData(failure *mcpwire.Error, data rawjson.Object) *mcpwire.Error {
	members, _ := rawjson.ParseObject(failure.Raw)
	failure.Raw = members.With("data", data.Bytes()).Bytes()
	return failure
}
