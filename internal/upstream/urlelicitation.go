package upstream

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
)

// forwardLegacy sends a request to a legacy server. Error -32042 says that it was not run, and may be sent again once
// the user has opened some URLs. A legacy agent sees to that itself; a modern one is asked in a round.
func (s *Session) forwardLegacy(ctx context.Context, r request) (mcpwire.Result, error) {
	for round := 1; ; round++ {
		result, _, refusal := s.exchange(ctx, r)
		elicitations := mcpwire.RequiredElicitations(refusal)
		if len(elicitations) == 0 || round == MaxRounds {
			return result, refusal
		}
		if client := r.caller.Client(); !client.Modern || !mcpwire.ParseCapabilities(client.Capabilities).CanElicit("url") {
			return mcpwire.Result{}, refusal
		}
		raw, err := r.caller.Input(ctx, asRound(elicitations))
		if err != nil {
			return mcpwire.Result{}, err
		}
		responses, _ := rawjson.ParseObject(raw)
		if slices.ContainsFunc(responses, func(answer rawjson.Member) bool { return responses.Object(answer.Name).Text("action") != "accept" }) {
			return mcpwire.Result{}, refusal
		}
	}
}

func asRound(elicitations []rawjson.Object) json.RawMessage {
	var requests rawjson.Object
	for i, params := range elicitations {
		request := rawjson.Object{
			{Name: "method", Value: rawjson.Quote(mcpwire.MethodElicit)},
			{Name: "params", Value: params.Without("elicitationId").Bytes()},
		}
		requests = append(requests, rawjson.Member{Name: "url-" + strconv.Itoa(i+1), Value: request.Bytes()})
	}
	return inputRequired(requests)
}

func inputRequired(requests rawjson.Object) json.RawMessage {
	return rawjson.Object{{Name: "resultType", Value: []byte(`"input_required"`)}, {Name: "inputRequests", Value: requests.Bytes()}}.Bytes()
}
