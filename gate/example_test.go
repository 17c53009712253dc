package gate_test

import (
	"encoding/json"
	"fmt"

	"mcp-companion/gate"
	"mcp-companion/server/api"
)

func ExamplePolicy_Decide() {
	rules, _ := gate.Compile([]api.Rule{
		{Action: api.Deny, Instance: "db*", When: "args.sql.matches('(?i)drop ')", Reason: "No DDL from agents"},
	})
	policy := gate.Policy{Mode: "auto", User: []*gate.Rules{rules}}

	verdict, permit := policy.Decide(gate.Call{Instance: "db", Tool: "query", Arguments: json.RawMessage(`{"sql": "DROP TABLE t"}`)})
	fmt.Println(verdict.Reason, permit != nil)
	// Output: A rule denies it: No DDL from agents. false
}
