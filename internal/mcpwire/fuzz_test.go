package mcpwire

import (
	"encoding/json"
	"testing"

	"mcp-companion/internal/text/rawjson"
)

// Each rewrite of a server's payload must give JSON from which the change reads back.
func FuzzRewrites(f *testing.F) {
	f.Add(`{"progress":1e3,"total":2,"content":[{"type":"text","text":"a"}],"extensions":{"a":{}}}`)
	f.Add(`{"_meta":{"io.modelcontextprotocol/related-task":{"taskId":"1"},"ui":{"resourceUri":"ui://a","visibility":["model"]}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		payload := json.RawMessage(text)
		fields, err := rawjson.ParseObject(payload)
		if err != nil || !json.Valid(payload) {
			return
		}
		for _, id := range []string{"mine", ""} {
			if related := WithRelatedTask(payload, id); !json.Valid(related) || RelatedTask(related) != id {
				t.Errorf("for the task %q it became %s", id, related)
			}
		}
		forApp := VisibleOnlyTo(VisibleToApp, fields)
		if ui := ParseToolUI(forApp); !json.Valid(forApp) || ui != (ToolUI{Page: ParseToolUI(payload).Page, ForApp: true}) {
			t.Errorf("for apps alone it became %s, which reads as %+v", forApp, ui)
		}
		if shifted := ShiftProgress(payload, 1); !json.Valid(shifted) {
			t.Errorf("as progress it became %s", shifted)
		}
		if declared := ParseCapabilities(payload).WithExtension(ExtensionApps, json.RawMessage("{}")); !declared.HasExtension(ExtensionApps) {
			t.Errorf("as capabilities it became %s", rawjson.Object(declared).Bytes())
		}
		result := &Result{Raw: payload}
		if noted := result.WithText("A note"); !json.Valid(noted.Raw) || noted.IsToolError() != result.IsToolError() {
			t.Errorf("with a note it became %s", noted.Raw)
		}
	})
}
