package daemon

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"mcp-companion/internal/mcpwire"
)

const capabilities = `{"capabilities":{"tools":{"listChanged":true},"prompts":{}}}`

func shakeHands(agent, host *party) {
	agent.say(`"id":0,"method":"initialize","params":{"mine":1}`)
	host.answer("initialize", capabilities)
	agent.hear(`"id":0`)
	agent.say(`"method":"notifications/initialized"`)
	host.hear("initialized")
}

func TestLinesPassUnchangedButForThoseMeantForTheUser(t *testing.T) {
	play(t, func(s *stage, agent, host *party) {
		agent.say(` "method":"tools/call", "id":9007199254740993, "x":1.0`)
		host.hear(`{"jsonrpc":"2.0", "method":"tools/call", "id":9007199254740993, "x":1.0}`)
		large := `"id":9007199254740993,"result":"` + strings.Repeat("x", 5<<20) + `"`
		host.say(`"method":"before"`, `"method":"notifications/mcpCompanion/stderr","params":{"text":"hello"}`, large, `"method":"after"`)
		agent.hear("before")
		agent.hear(large)
		agent.hear("after")
		if s.stderr.String() != "hello\n" {
			t.Errorf("stderr is %q", &s.stderr)
		}
		s.ends(host, ErrLost).hearNothing()
	})
}

func TestOnlyTheCallsInFlightFailAndNoneIsRepeated(t *testing.T) {
	play(t, func(s *stage, agent, host *party) {
		agent.say(`"id":1,"method":"tools/call"`, `"id":"\u0062","method":"tools/call"`, `"id":3,"method":"tools/call"`,
			`"method":"notifications/cancelled","params":{"requestId":"b"}`)
		fmt.Fprintln(agent.output, `[{"id":4,"method":"ping"},{"id":5,"method":"ping"}]`)
		host.say(`"id":1,"error":{"code":1}`)
		fmt.Fprintln(host.output, `[{"jsonrpc":"2.0","id":4,"result":{}},{"id":5,"result":{}}]`)
		fmt.Fprint(host.output, `{"jsonrpc":"2.0","id":3,"result":{"cut sho`)
		next := s.ends(host, ErrLost)
		agent.hear(`"id":1`)
		agent.hear(`[{`)
		agent.hear(`{"jsonrpc":"2.0","id":3,"error"`, "host died", "not repeated")
		next.hearNothing()
	})
}

func TestAnOlderSessionIsCarriedOver(t *testing.T) {
	play(t, func(s *stage, agent, host *party) {
		shakeHands(agent, host)
		for _, request := range [][2]string{
			{"logging/setLevel", `"level":"debug"`}, {"logging/setLevel", `"level":"error"`},
			{"resources/subscribe", `"uri":"kept"`}, {"resources/subscribe", `"uri":"dropped"`}, {"resources/unsubscribe", `"uri":"dropped"`},
		} {
			agent.say(fmt.Sprintf(`"id":1,"method":%q,"params":{%s}`, request[0], request[1]))
			host.answer(request[0], "{}")
			agent.hear(`"id":1`)
		}
		agent.say(`"id":2,"method":"resources/subscribe","params":{"uri":"refused"}`)
		host.hear("refused")
		host.say(`"id":2,"error":{}`)
		agent.hear(`"id":2`)

		for range 2 {
			host = s.ends(host, ErrLost)
			handshake := host.hear(`"method":"initialize","params":{"mine":1}`)
			host.hearNothing()
			host.say(fmt.Sprintf(`"id":%s,"result":%s`, handshake.ID, capabilities))
			agent.hear("notifications/tools/list_changed")
			host.hear("notifications/initialized")
			host.say(fmt.Sprintf(`"id":%s,"result":{}`, host.hear("setLevel", "error").ID))
			host.hear("resources/subscribe", "kept")
			host.hearNothing()
			agent.hearNothing()
		}
	})
}

func TestAModernSubscriptionIsCarriedOver(t *testing.T) {
	const acknowledgment = `"method":"notifications/subscriptions/acknowledged","params":` +
		`{"_meta":{"io.modelcontextprotocol/subscriptionId":"s"},"notifications":{"promptsListChanged":true}}`
	play(t, func(s *stage, agent, host *party) {
		agent.say(`"id":"s","method":"subscriptions/listen","params":{"mine":1}`)
		host.hear("listen")
		host.say(acknowledgment)
		agent.hear("acknowledged")

		host = s.ends(host, ErrLost)
		host.hear(`"id":"s","method":"subscriptions/listen","params":{"mine":1}`)
		host.say(acknowledgment)
		agent.hear("notifications/prompts/list_changed", `subscriptionId":"s"`)

		agent.say(`"method":"notifications/cancelled","params":{"requestId":"s"}`)
		host.hear("cancelled")
		s.ends(host, ErrLost).hearNothing()
	})
}

func TestAHandshakeInFlightIsRepeated(t *testing.T) {
	play(t, func(s *stage, agent, host *party) {
		agent.say(`"id":0,"method":"initialize"`)
		host.hear("initialize")
		s.ends(host, ErrStopped).answer("initialize", capabilities)
		agent.hear(`"id":0,"result"`)
	})
}

func TestAnAnswerToADeadHostNeverReachesTheNext(t *testing.T) {
	play(t, func(s *stage, agent, host *party) {
		host.say(`"id":"old","method":"elicitation/create"`)
		agent.hear("elicitation")
		host = s.ends(host, ErrLost)
		agent.hear("notifications/cancelled", `"requestId":"old"`)
		host.say(`"id":"new","method":"elicitation/create"`)
		agent.hear("elicitation")
		agent.say(`"id":"old","result":{"action":"accept"}`, `"id":"new","result":{"action":"decline"}`)
		host.hear("decline")
	})
}

func TestAfterAStopTheNextRequestStartsAHost(t *testing.T) {
	play(t, func(s *stage, agent, host *party) {
		shakeHands(agent, host)
		if s.ends(host, ErrStopped) != nil {
			t.Fatal("the stop was undone at once")
		}
		s.dialErr = errors.New("no room")
		agent.say(`"method":"notifications/roots/list_changed"`, `"id":1,"method":"ping"`)
		agent.hear(`"id":1,"error"`, "no room")

		s.dialErr = nil
		agent.say(`"id":2,"method":"tools/call"`)
		host = <-s.hosts
		host.answer("initialize", capabilities)
		host.hear("initialized")
		host.hear("tools/call")
		agent.hear("list_changed")
	})
}

func TestHostsThatKeepDyingAreNotStartedForEver(t *testing.T) {
	play(t, func(s *stage, agent, host *party) {
		for range 2 * maxLosses {
			time.Sleep(2 * settledAge)
			host = s.ends(host, ErrLost)
		}
		agent.say(`"id":0,"method":"initialize"`)
		hosts := 0
		for ; host != nil; hosts++ {
			host.hear("initialize")
			host = s.ends(host, ErrLost)
		}
		if agent.hear(`"id":0,"error"`, "keeps dying"); hosts != maxLosses {
			t.Errorf("%d hosts died young", hosts)
		}
	})
}

func TestARefusalEndsTheForwarder(t *testing.T) {
	play(t, func(s *stage, agent, host *party) {
		agent.say(`"id":0,"method":"initialize"`)
		host.hear("initialize")
		refusal := errors.New("no such project")
		s.ends(host, refusal)
		if agent.hear(`"id":0,"error"`, "no such project"); !errors.Is(<-s.ended, refusal) {
			t.Error("the refusal was not returned")
		}
	})
}

func TestRequestsAreAnsweredAfterTheInputEnds(t *testing.T) {
	play(t, func(s *stage, agent, host *party) {
		agent.say(`"id":1,"method":"tools/call"`)
		_ = agent.output.Close()
		began := time.Now()
		host.hear("tools/call")
		host.say(`"id":"q","method":"elicitation/create"`)
		agent.hear("elicitation")
		host.hear(`"id":"q","error"`, "closed its input")
		host.say(`"id":1,"result":{}`)
		if agent.hear(`"id":1,"result"`); <-s.ended != nil || time.Since(began) > 0 {
			t.Errorf("it ended after %v", time.Since(began))
		}
	})
	play(t, func(s *stage, agent, _ *party) {
		agent.say(`"id":1,"method":"tools/call"`)
		_ = agent.output.Close()
		if began := time.Now(); <-s.ended != nil || time.Since(began) != defaultDrain {
			t.Errorf("it ended after %v", time.Since(began))
		}
		agent.hear(`"id":1,"error"`, "keep stdin open")
	})
}

func TestBrokenMessagesLeaveNothingInFlight(t *testing.T) {
	play(t, func(s *stage, agent, host *party) {
		host.say(`"id":"q","method":"elicitation/create"`)
		agent.hear("elicitation")
		agent.say(`"id":"q","result":{broken}`)
		host.hear("broken")
		for line, id := range map[string]string{`"id":1,"method":"initialize","params":{broken}`: "1", `"id":2`: "2", `"id":true,"method":"x"`: "null"} {
			agent.say(line)
			host.hear(line)
			host.say(`"id":` + id + `,"error":{}`)
			agent.hear("error")
		}
		if s.ends(host, ErrStopped) != nil {
			t.Error("something was taken to be in flight")
		}
	})
}

func TestAMessageOverTheLimitFailsAlone(t *testing.T) {
	play(t, func(_ *stage, agent, host *party) {
		fmt.Fprint(agent.output, `{"id":1,"method":"tools/call","params":"`)
		for chunk, size := []byte(strings.Repeat("x", 1<<20)), 0; size < mcpwire.MaxMessage; size += len(chunk) {
			_, _ = agent.output.Write(chunk)
		}
		fmt.Fprintln(agent.output, `"}`)
		agent.hear(`"id":1,"error"`)
		agent.say(`"id":2,"method":"ping"`)
		host.hear("ping")
	})
}

func FuzzPeekHostLine(f *testing.F) {
	for _, id := range []string{`1`, `"a"`, `"a\",\"result\":"`, `-1.5`, `null`} {
		f.Add([]byte(`{"id":` + id + `,"result":{"id":2}}`))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		newSession().noteAgent(parseAgentLine(data))
		newSession().noteHost(peekHostLine(data), data)
		sent, err := mcpwire.Parse(data)
		if err != nil {
			return
		}
		line := sent.AppendLine(nil)
		want, _ := mcpwire.Parse(line)
		if got := peekHostLine(line); string(got.ID) != string(want.ID) || got.Method != want.Method {
			t.Errorf("%s was read as %s, %q", line, got.ID, got.Method)
		}
	})
}
