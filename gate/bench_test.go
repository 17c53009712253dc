package gate_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"mcp-companion/gate"
	"mcp-companion/server/api"
)

// manyRules names an instance and a tool, an instance alone, or the start of a tool, in turn.
func manyRules(count int) []api.Rule {
	rules := make([]api.Rule, count)
	for i := range rules {
		rules[i] = [...]api.Rule{
			{Action: api.Deny, Instance: fmt.Sprint("server", i), Tool: fmt.Sprint("tool", i*10)},
			{Action: api.Ask, Instance: fmt.Sprint("server", i)},
			{Action: api.Deny, Tool: fmt.Sprintf("tool%d_*", i)},
		}[i%3]
	}
	return rules
}

func BenchmarkDecide(b *testing.B) {
	call := gate.Call{Instance: "server2", Tool: "query", Annotations: readOnly, Arguments: json.RawMessage(`{"sql":"select name from users where id = 7"}`)}
	for _, test := range []struct {
		name  string
		rules []api.Rule
	}{
		{"no rules", nil},
		{"1000 rules", manyRules(1000)},
		{"when", []api.Rule{{Action: api.Deny, When: "args.sql.matches('(?i)drop ')"}}},
	} {
		policy := gate.Policy{User: compile(b, test.rules...)}
		b.Run(test.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, permit := policy.Decide(call); permit == nil {
					b.Fatal("the call was not allowed")
				}
			}
		})
	}
}

// BenchmarkList compiles the rules and previews ten tools for each.
func BenchmarkList(b *testing.B) {
	for _, size := range []int{100, 1000} {
		rules, calls := manyRules(size), make([]gate.Call, size*10)
		for i := range calls {
			calls[i] = gate.Call{Instance: fmt.Sprint("server", i/10), Tool: fmt.Sprint("tool", i), Annotations: readOnly}
		}
		b.Run(fmt.Sprintf("%d rules, %d tools", len(rules), len(calls)), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				policy := gate.Policy{User: compile(b, rules...)}
				for _, call := range calls {
					policy.Preview(call)
				}
			}
		})
	}
}
