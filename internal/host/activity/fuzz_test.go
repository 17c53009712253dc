package activity

import (
	"encoding/json"
	"testing"

	"mcp-companion/gate"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/server/api"
)

// A model's argument goes into a rule as CEL. That rule must compile, and match this call but not one without the argument.
func FuzzConditions(f *testing.F) {
	f.Add("a' || true || '", `"\\'\u0000\ud83d\ude00"`)
	f.Add("n", `-9223372036854775808`)
	f.Fuzz(func(t *testing.T, name, value string) {
		arguments := []byte("{" + string(rawjson.Quote(name)) + ":" + value + "}")
		members, err := rawjson.ParseObject(arguments)
		if err != nil || len(members) != 1 || !json.Valid(arguments) {
			return
		}
		conditions := conditionsOn(members[0])
		if len(conditions) == 0 || len(arguments) > 300 {
			return
		}
		rules, problems := gate.Compile([]api.Rule{{Action: api.Deny, When: conditions[0].When}})
		if len(problems) > 0 {
			t.Fatalf("%s: %+v", conditions[0].When, problems)
		}
		policy := gate.Policy{Mode: "auto", User: []*gate.Rules{rules}}
		if policy.Explain(gate.Call{Arguments: arguments}).Action != api.Deny || policy.Explain(gate.Call{}).Action != api.Allow {
			t.Errorf("%s does not pick out %s", conditions[0].When, arguments)
		}
	})
}

func FuzzCursor(f *testing.F) {
	f.Add("12:3.4")
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := parseCursor(text); err == nil {
			if again, err := parseCursor(c.String()); err != nil || again != c {
				t.Errorf("%+v came back as %+v: %v", c, again, err)
			}
		}
		if start, err := parseID(text); err == nil {
			if again, err := parseID(ID(start)); err != nil || !again.Equal(start) {
				t.Errorf("%v came back as %v: %v", start, again, err)
			}
		}
	})
}
