package dialect

import (
	"os"
	"path/filepath"
	"testing"

	"mcp-companion/internal/manage/connect/journal"
)

// A move rewrites a rule at the place that is read here, so that place must really hold it.
func FuzzRead(f *testing.F) {
	f.Add(false, `{"permissions": {"allow": ["mcp__db__q", "mcp__db(x)"], "deny": ["mcp__*"], "ask": []}, "tools": {"allowed": ["mcp_db_q"], "exclude": ["db__x"]}}`)
	f.Add(false, `{"permission": {"db_*": "ask", "db_q": {"*": "deny"}}, "tools": {"db_x": false},
		"locations": {"/p": {"tool_approvals": [{"kind": "mcp", "serverName": "db", "toolName": "q"}]}}}`)
	f.Add(false, `{"servers": {"db": {"alwaysAllow": ["q"], "autoApprove": ["r"], "trust": true}}, "mcpAllowlist": ["db:*"],
		"agent": {"tool_permissions": {"tools": {"mcp:db:q": {"default": "allow"}}}}}`)
	f.Add(true, "[servers.db]\ndefault_tools_approval_mode = 'writes'\n[servers.db.tools.q]\napproval_mode = 'approve'\n"+
		"[[rule]]\nmcpName = 'db'\ntoolName = ['q']\ndecision = 'deny'\npriority = 5\n")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, isTOML bool, text string) {
		path := filepath.Join(dir, "settings.json")
		if isTOML {
			path = filepath.Join(dir, "config.toml")
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := journal.Open(path, journal.Record{})
		if err != nil {
			return
		}
		for client, d := range dialects {
			rules, err := d.Read(file, "", []string{"servers"})
			if err != nil {
				continue
			}
			d.Decide(rules, "/p", "db", "q")
			for _, rule := range rules {
				if rule.Action == "" || rule.At.Line == 0 || !file.Has(rule.Place, rule.Value) {
					t.Errorf("%s has the rule %+v, with %s", client, rule, rule.Value)
				}
			}
		}
	})
}
