package eject

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"mcp-companion/internal/manage/connect"
	"mcp-companion/internal/manage/connect/journal"
	"mcp-companion/internal/manage/importer"
	"mcp-companion/internal/manage/managetest"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/testkit"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/registry"
	"mcp-companion/server/api"
)

const (
	claudeFile     = "~/.claude.json"
	claudeSettings = "~/.claude/settings.json"
	codexFile      = "~/.codex/config.toml"
	cursorFile     = "~/.cursor/mcp.json"
	geminiFile     = "~/.gemini/settings.json"
	opencodeFile   = "~/.config/opencode/opencode.json"
	token          = managetest.Secret
)

// fixture imports into a real registry and ejects from it. No server is started.
type fixture struct {
	*managetest.Fixture
	declined []string
}

func newFixture(t *testing.T) *fixture { return &fixture{Fixture: managetest.New(t)} }

func (f *fixture) importAll(params api.ImportParams) api.ImportReport {
	f.T.Helper()
	params.Project = true
	report, err := importer.Importer{
		Environment: f.Environment(), KnownTools: f.KnownTools, SaveOrigins: f.Registry.SaveOrigins,
		Managed: func(string) error { return nil },
		Mask:    func(text string) string { return text },
		Verify:  func(context.Context, string, environ.Env) error { return nil },
		Save: func(entries []registry.Entry) error {
			_, err := f.Registry.Import(entries)
			return err
		},
	}.Import(f.T.Context(), params)
	f.Must(err)
	return report
}

// moveIn takes the README's steps, after which the clients' files must have no server left.
func (f *fixture) moveIn(clients ...string) {
	f.T.Helper()
	f.importAll(api.ImportParams{})
	for _, client := range clients {
		f.Connect(client)
	}
	for _, entry := range f.importAll(api.ImportParams{Move: true, AllTracked: true, AcceptLoss: true}).Entries {
		if !entry.Moved && entry.Key != "companion" {
			f.T.Fatalf("not moved: %s", testkit.JSON(entry))
		}
	}
}

func (f *fixture) disconnect(client string) {
	f.T.Helper()
	_, err := connect.Run(f.T.Context(), f.Environment(), api.ConnectParams{Client: client, Undo: true})
	f.Must(err)
}

func (f *fixture) ejector() Ejector {
	return Ejector{Environment: f.Environment(), Registry: f.Registry}
}

func (f *fixture) apply(params api.EjectParams) api.EjectPlan {
	f.T.Helper()
	params.Declined = f.declined
	plan, err := f.ejector().Plan(f.T.Context(), params)
	f.Must(err)
	testkit.Lacks(f.T, testkit.JSON(plan), token)
	_, err = f.ejector().Apply(f.T.Context(), consentTo(params, plan))
	f.Must(err)
	return plan
}

func consentTo(params api.EjectParams, plan api.EjectPlan) api.EjectConsent {
	consent := api.EjectConsent{EjectParams: params, Digest: plan.Digest}
	for _, file := range plan.Files {
		consent.Tracked = append(consent.Tracked, file.Path)
	}
	return consent
}

// eject writes to a client, checks the plan against want, "INSTANCE RESULT" for each entry, and returns it as JSON.
func (f *fixture) eject(client string, want ...string) string {
	f.T.Helper()
	return f.wantEntries(f.apply(api.EjectParams{Client: client}), want...)
}

func (f *fixture) wantEntries(plan api.EjectPlan, want ...string) string {
	f.T.Helper()
	var got []string
	for _, entry := range plan.Entries {
		got = append(got, entry.Instance+" "+entry.Result)
	}
	if !slices.Equal(got, want) {
		f.T.Fatalf("got %q, want %q, in %s", got, want, testkit.JSON(plan))
	}
	return testkit.JSON(plan)
}

func (f *fixture) wantText(file, want string) {
	f.T.Helper()
	if got := f.Read(file); got != want {
		f.T.Errorf("%s has\n%s\nwant\n%s", file, got, want)
	}
}

// wantValue compares what a JSON or TOML file has at path with JSON, whatever the order of keys.
func (f *fixture) wantValue(file, want string, path ...string) {
	f.T.Helper()
	if got := f.parse(file).Find(path...).Raw(); !jsonc.Equal(got, json.RawMessage(want)) {
		f.T.Errorf("%s has at %q\n%s\nwant\n%s", file, path, got, want)
	}
}

func (f *fixture) parse(file string) *jsonc.Node {
	f.T.Helper()
	opened, err := journal.Open(f.Path(file), journal.Record{})
	f.Must(err)
	return opened.Root
}

// discover makes an instance's tools known. Those whose names start with get are read-only.
func (f *fixture) discover(instance string, names ...string) {
	f.T.Helper()
	var tools []json.RawMessage
	for _, name := range names {
		tools = append(tools, fmt.Appendf(nil, `{"name": %q, "annotations": %s}`, name, annotations(name)))
	}
	f.Must(f.Registry.SaveDiscovery(registry.Launch{Instance: instance, Hash: "any"}, []byte("{}"), tools))
}

func annotations(tool string) json.RawMessage {
	return fmt.Appendf(nil, `{"readOnlyHint": %t}`, strings.HasPrefix(tool, "get"))
}

// deny stores a rule about the instance db.
func (f *fixture) deny(tool, project string) {
	f.T.Helper()
	f.Grant(api.Grant{Action: api.Deny, Instance: "db", Tool: tool, Project: project})
}
