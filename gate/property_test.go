package gate_test

import (
	"encoding/json"
	"flag"
	"os"
	"path"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"mcp-companion/gate"
	"mcp-companion/server/api"
)

// TestMain seeds the property tests. The command line can still choose otherwise.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "300")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

var actions = []api.Action{api.Allow, api.Ask, api.Deny}

func pick[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

func drawRule(t *rapid.T) api.Rule {
	return api.Rule{
		Action:   pick(t, "action", actions...),
		Instance: pick(t, "instance", "", "*", "db", "db*", "d?", "*b", "web", "db-a"),
		Tool:     pick(t, "tool", "", "*", "get", "get*", "g*t", "[gp]*", "put", "get_all"),
		Except:   pick(t, "except", nil, nil, []string{"get"}, []string{"p*"}),
		When:     pick(t, "when", "", "", "", "", "args.n > 1", "annotations.readOnlyHint", "("),
	}
}

func drawCall(t *rapid.T) gate.Call {
	return gate.Call{
		Instance:    pick(t, "instance", "db", "db-a", "web"),
		Alias:       pick(t, "alias", "", "db"),
		Tool:        pick(t, "tool", "get", "get_all", "put"),
		Arguments:   json.RawMessage(pick(t, "arguments", ``, `{"n":1}`, `{"n":2}`, `{"n":1,"N":2}`)),
		Annotations: pick(t, "annotations", nil, readOnly),
		Changed:     pick(t, "changed", false, true),
		Grant:       pick(t, "grant", nil, &api.Grant{Action: api.Allow}),
	}
}

func anyRules(rules []api.Rule) []*gate.Rules {
	compiled, _ := gate.Compile(rules)
	return []*gate.Rules{compiled}
}

func TestAddingAProjectRuleNeverLowersAVerdict(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rules := rapid.SliceOfN(rapid.Custom(drawRule), 0, 4)
		project := rules.Draw(t, "project")
		before := gate.Policy{Mode: pick(t, "mode", "auto", "ask-writes", "ask", "read-only", "deny"), User: anyRules(rules.Draw(t, "user")), Project: anyRules(project)}
		after := before
		after.Project = anyRules(slices.Insert(project, rapid.IntRange(0, len(project)).Draw(t, "place"), drawRule(t)))
		for range 8 {
			call := drawCall(t)
			was, is := before.Explain(call), after.Explain(call)
			if slices.Index(actions, is.Action) < slices.Index(actions, was.Action) {
				t.Fatalf("%+v became %+v", was, is)
			}
		}
	})
}

func TestIndexFindsWhatAPlainScanFinds(t *testing.T) {
	matches := func(pattern, name string) bool {
		matched, _ := path.Match(pattern, name)
		return name != "" && (matched || pattern == "")
	}
	rapid.Check(t, func(t *rapid.T) {
		rules, call := rapid.SliceOfN(rapid.Custom(drawRule), 0, 20).Draw(t, "rules"), drawCall(t)
		var want *api.Rule
		for i := range rules {
			r := &rules[i]
			r.When, r.At.Line = "", i
			if (matches(r.Instance, call.Instance) || matches(r.Instance, call.Alias)) && matches(r.Tool, call.Tool) &&
				(r.Except == nil || !matches(r.Except[0], call.Tool)) &&
				(want == nil || slices.Index(actions, r.Action) > slices.Index(actions, want.Action)) {
				want = r
			}
		}
		policy := gate.Policy{User: anyRules(rules)}
		if got := policy.Explain(call).Rule; (got == nil) != (want == nil) || got != nil && got.At != want.At {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}
