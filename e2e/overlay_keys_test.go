package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"mcp-companion/internal/testkit"
	"mcp-companion/server/api"
)

func TestOverlayShadowsTheKeyEvenInARefusal(t *testing.T) {
	box := overlayBox(t)
	own := box.Server("own", testkit.Script{Tools: []string{"whoami", "mine"}})
	box.MustRun("add", "datamate", "--", own.Path, "--datamate", "5")
	hosted := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the hosted entry was used") }))
	defer hosted.Close()
	box.Write(".cursor/mcp.json", `{"mcpServers": {"datamate": {"url": "`+hosted.URL+`", "headers": {"x-datamate-id": "5"}}}}`)
	editor, agent := box.Editor(testkit.EditorOptions{}), box.Agent(testkit.AgentOptions{})
	agent.WaitTool("datamate__mine", true)

	nothingFallsThrough := func(outcome api.Outcome) {
		t.Helper()
		overlayIs(t, editor.Settle(), outcome, "datamate")
		agent.WaitTool("datamate__mine", false)
		for _, answer := range []testkit.Message{agent.CallTool("datamate__whoami", nil), editor.CallTool("DataMate", "whoami", nil)} {
			if answer.OK() {
				t.Errorf("%s, yet a call was answered: %s", outcome, answer)
			}
		}
	}
	box.Write(overlayBinding, `{"workspace": 42}`)
	nothingFallsThrough(api.OutcomeUntrusted)
	box.MustRun("link", "42")
	nothingFallsThrough(api.OutcomeEngineMissing)
	engine := box.Server("datamate", testkit.Script{Version: "0.1.0"})
	nothingFallsThrough(api.OutcomeEngineTooOld)
	engine.Set(testkit.Script{Exit: 1})
	engine.Reinstall()
	nothingFallsThrough(api.OutcomeConnectFailed)

	engine.Set(testkit.Script{})
	overlayIs(t, editor.Settle(), api.OutcomeAttached, "datamate")
	if pin := overlayPin(t, editor.CallTool("DATAMATE", "whoami", nil)); pin != "42" || len(own.Received("tools/call")) > 0 {
		t.Errorf("the call went to %s, and the shadowed instance got %v", pin, own.Received("tools/call"))
	}
	listed := testkit.Call[api.InstanceList](editor, api.MethodInstancesList, nil).Instances
	if len(listed) != 2 || listed[0].Source != api.SourceOverlay || listed[1].State != api.StateShadowed {
		t.Errorf("instances = %+v", listed)
	}

	box.MustRun("unlink")
	agent.WaitTool("datamate__mine", true)
	if pin := overlayPin(t, agent.CallTool("datamate__whoami", nil)); pin != "5" {
		t.Errorf("after the unlink the call went to %s", pin)
	}
}

func TestOverlayRefusesEveryWriterOfItsKey(t *testing.T) {
	box := overlayBox(t)
	box.Instance("datamate", testkit.Script{})
	box.MustRun("disable", "datamate")
	stored := box.MustRun("get", "datamate", "--json")
	editor := box.Editor(testkit.EditorOptions{})
	box.MustRun("link", "42", "--name", "Analytics")
	overlayIs(t, editor.Settle(), api.OutcomeAttached, "datamate")

	const refusal = "managed by workspace Analytics"
	for _, request := range [][2]string{
		{api.MethodInstancesUpsert, `{"name": "datamate", "command": "x"}`},
		{api.MethodInstancesUpsert, `{"name": "DataMate", "enabled": false}`},
		{api.MethodInstancesUpsert, `{"name": "other", "command": "x", "alias": "datamate"}`},
		{api.MethodInstancesDelete, `{"name": "datamate"}`},
		{api.MethodInstancesReload, `{"name": "datamate"}`},
	} {
		if answer := editor.Request(request[0], request[1]); answer.Code() != api.CodeManaged || !strings.Contains(answer.Text(), refusal) {
			t.Errorf("%v: %s", request, answer)
		}
	}
	for _, command := range []string{"add datamate --replace -- x", "edit datamate --description x", "remove datamate", "enable datamate", "disable datamate"} {
		if result := box.Run(strings.Fields(command)...); result.Code != 1 || !strings.Contains(result.Stderr, refusal) {
			t.Errorf("%s: %s", command, result)
		}
	}
	imported := box.Run("import", box.Write("~/servers.json", `{"mcpServers": {"datamate": {"command": "x"}}}`), "--yes")
	testkit.Contains(t, imported.Stdout+imported.Stderr, refusal)

	box.MustRun("add", "datamate-foo", "--", "x")
	box.MustRun("unlink")
	if now := box.MustRun("get", "datamate", "--json"); now != stored {
		t.Errorf("the user's instance changed from %s to %s", stored, now)
	}
}

func TestOverlayFlagsItsKeyInIDEFiles(t *testing.T) {
	box := overlayBox(t)
	box.Server("datamate", testkit.Script{})
	editor := box.Editor(testkit.EditorOptions{})
	editor.Link("42", "")
	for file, c := range map[string]struct{ text, pin string }{
		".vscode/mcp.json": {`{"servers": {"datamate": {"command": "datamate", "args": ["--datamate", "5", "--datamate=71"]}}}`, "71"},
		".cursor/mcp.json": {`{"mcpServers": {"DataMate": {"command": ["datamate", "--datamate", "72"]}}}`, "72"},
		".mcp.json":        {`{"mcpServers": {"datamate": {"command": "code", "args": ["start-stdio"]}, "datamate-foo": {"command": "sh"}}}`, "42"},
	} {
		box.Write(file, c.text)
		editor.WaitDiagnostics(file, c.pin)
		if pin := overlayPin(t, editor.CallTool("datamate", "whoami", nil)); pin != "42" || box.Read(file) != c.text {
			t.Errorf("%s: the call went to %s, and the file is %s", file, pin, box.Read(file))
		}
	}
	box.Write(".cursor/mcp.json", `{"mcpServers": {"datamate": {}}}`)
	editor.WaitDiagnostics(".cursor/mcp.json", "")

	// Unsaved text counts, and its columns are UTF-16 units.
	editor.Open(".vscode/mcp.json", `{"servers": {/*😀*/"datamate": {"command": "sh", "args": ["--datamate=73"]}}}`)
	flagged := editor.WaitDiagnostics(".vscode/mcp.json", "73")[0].Range
	if flagged.Start.Line != 0 || flagged.Start.Character != 19 {
		t.Errorf("the diagnostic is at %+v", flagged)
	}
	actions := editor.Request("textDocument/codeAction", `{"textDocument": {"uri": "`+box.URI(".vscode/mcp.json")+
		`"}, "range": {"start": {"line": 0, "character": 20}, "end": {"line": 0, "character": 20}}, "context": {"diagnostics": []}}`)
	testkit.Contains(t, actions.Result, `"quickfix"`, `"newText":""`, `"character":19`, `"character":75`)
}
