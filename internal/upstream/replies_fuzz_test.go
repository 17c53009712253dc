package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
)

// No state of a task makes its polls spin or stop, reaches the agent as broken JSON, or passes for a result that it is not.
func FuzzTaskState(f *testing.F) {
	f.Add(true, `{"status":"completed","pollIntervalMs":1e300,"result":{"n":1.50}}`)
	f.Add(true, `{"status":"failed","pollIntervalMs":"NaN","result":{},"error":{"code":1,"message":"no"}}`)
	f.Add(true, `{"status":"completed","result":null}`)
	f.Add(false, `{"status":"working","pollInterval":-1e300,"statusMessage":"half \ud800"}`)
	f.Add(false, `{"status":"cancelled","pollInterval":0.001}`)
	f.Fuzz(func(t *testing.T, modern bool, reply string) {
		state, err := rawjson.ParseObject([]byte(reply))
		if err != nil {
			t.Skip()
		}
		a := &agent{heard: make(chan string, 2)}
		running := &task{Caller: a, state: state, standIn: &call{request: request{modern: modern}, progressToken: []byte("1")}}
		if interval := running.pollInterval(); interval < shortestPoll || interval > longestPoll {
			t.Errorf("it polls every %s", interval)
		}
		running.report()
		if heard := len(a.heard); running.isOver() && heard != 1 || !running.isOver() && heard != 2 {
			t.Errorf("the agent heard %d notifications", heard)
		}
		for len(a.heard) > 0 {
			if _, params, _ := strings.Cut(<-a.heard, " "); !json.Valid([]byte(params)) {
				t.Errorf("the agent heard %s", params)
			}
		}
		// A legacy task's result is not in its state.
		cancelled := state.Text("status") == mcpwire.TaskCancelled
		if !running.isOver() || !modern && !cancelled {
			return
		}
		result, err := running.outcome(t.Context())
		succeeded := state.Text("status") == mcpwire.TaskCompleted && strings.HasPrefix(string(state.Get("result")), "{")
		if succeeded != (err == nil) || succeeded && string(result) != string(state.Get("result")) || cancelled != errors.Is(err, context.Canceled) {
			t.Errorf("it ended with %s, %v", result, err)
		}
	})
}

// Each URL that a legacy server wants opened becomes one question of a round, and no form gets in among them.
func FuzzURLElicitations(f *testing.F) {
	f.Add(`[{"mode":"url","url":"https://example.com/a","elicitationId":"1","message":"Log in"},{"mode":"url","url":"https://example.com/b"}]`)
	f.Add(`[null,{"mode":"form","url":"a"},{"mode":"url","url":1},{"mode":"url","url":"a","elicitationId":1,"elicitationId":2}]`)
	f.Fuzz(func(t *testing.T, list string) {
		// A second parser says what the list holds.
		var items []json.RawMessage
		if _, err := rawjson.ParseArray([]byte(list)); err != nil || json.Unmarshal(mcpwire.ValidUTF8([]byte(list)), &items) != nil {
			t.Skip()
		}
		wanted := map[string]int{}
		for _, item := range items {
			var params map[string]json.RawMessage
			var mode, address string
			if json.Unmarshal(item, &params) == nil && json.Unmarshal(params["mode"], &mode) == nil && json.Unmarshal(params["url"], &address) == nil &&
				mode == "url" && address != "" {
				wanted[string(params["url"])]++
			}
		}
		raw := asRound(mcpwire.RequiredElicitations(mcpwire.ParseError([]byte(`{"code":-32042,"data":{"elicitations":` + list + `}}`))))
		var round struct {
			InputRequests map[string]struct {
				Method string
				Params map[string]json.RawMessage
			}
		}
		must(t, json.Unmarshal(raw, &round))
		for _, question := range round.InputRequests {
			wanted[string(question.Params["url"])]--
			if question.Method != mcpwire.MethodElicit || question.Params["elicitationId"] != nil {
				t.Errorf("the round is %s", raw)
			}
		}
		for address, missing := range wanted {
			if missing != 0 {
				t.Errorf("%s is asked %d times too few in %s", address, missing, raw)
			}
		}
	})
}
