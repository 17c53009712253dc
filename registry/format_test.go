package registry

import (
	"testing"

	"mcp-companion/server/api"
)

func TestHomeOfFormat1OpensWhole(t *testing.T) {
	r := cloneHome(t, New("../testdata/home-v1"))
	s := must(r.Load())
	for name, want := range map[string]string{
		"db": `{"transport":"stdio","command":"db-mcp","args":["--token","sample-token","postgres://app:sample-password@db.test/app"],
			"cwd":"${workspaceFolder}/db","env":{"DB_KEY":"sample-key","REGION":"${env:REGION:-eu}"},"description":"Every local field",
			"alias":"database","workspaces":["42"],"projects":["/projects/sample"],"inheritEnv":["PG\u002a"],"enabled":true,"share":false,"roots":true}`,
		"docs": `{"transport":"http","url":"https://docs.example.com/mcp?api_key=sample-api-key","headers":{"X-Team":"sample-team"},
			"share":true,"oauth":{"clientId":"sample-client","clientSecret":"sample-secret","scopes":["read"]}}`,
		"legacy":  `{"transport":"sse","headers":{"Authorization":"Bearer sample-bearer"},"enabled":false}`,
		"partial": `{"missingSecrets":["env.TOKEN"]}`,
	} {
		wantFields(t, s.Instance(name).Reveal(), want)
	}
	if !s.Instance("legacy").Legacy || !s.Trusted("/projects/sample", "notes", "42") || len(s.Grants()) != 3 {
		t.Fatalf("the legacy form, the consent or a grant is gone: %v", s.Grants())
	}
	wantFields(t, s.Workspaces("notes")[0], `{"id":"42","name":"Analytics"}`)
	wantFields(t, s.Grants()[0], `{"action":"deny","instance":"db","tool":"drop"}`)
	wantFields(t, s.Grants()[1], `{"action":"allow","tool":"query","project":"/projects/sample","workspace":"42","scope":"scope","digest":"digest"}`)
	wantFields(t, s.Grants()[2], `{"action":"deny","instance":"partial","hidden":true,"except":["read"]}`)

	const tool = `{"name":"query","inputSchema":{"type":"object"}}`
	launch := Launch{"db", r.Hash("launch")}
	wantFields(t, must(r.Pin("db", "scope", nil)), `{"query":{"digest":"digest","definition":`+tool+`}}`)
	wantFields(t, must(r.ToolsCaches("db")), `{"db":[`+tool+`]}`)
	if string(must(r.Discoveries(launch))[launch]) != "discovery" || must(r.Token("docs", "https://docs.example.com/mcp")).IsZero() {
		t.Error("the discovery or the token is gone")
	}

	if again := must(r.AddGrant(decision(api.Deny, "db", "drop"))); again.ID != s.Grants()[0].ID {
		t.Error("a grant's id is derived differently")
	}
	if health := r.Check(); health.Err != nil || health.KeyErr != nil {
		t.Errorf("%+v", health)
	}
}
