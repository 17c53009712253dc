package dispatch

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"mcp-companion/internal/host/pins"
	"mcp-companion/internal/host/pool/pooltest"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/server/api"
)

func TestAgentThatAsksAnswersOnlyTheModesQuestion(t *testing.T) {
	for config, want := range map[string]string{
		`"mode":"ask-writes"`: pooltest.Result, `"mode":"ask"`: pooltest.Result,
		`"mode":"read-only"`: "denied", `"mode":"deny"`: "denied", denyWrite: "denied", askWrite: "nobody to ask",
	} {
		withFixture(t, func(f *fixture) {
			f.agentAsks, f.editor = true, nil
			f.save(configPath, config)
			if got := f.call("write").String(); !strings.Contains(got, want) {
				f.Errorf("with %s: got %s, want %s", config, got, want)
			}
			if entry := f.takeEntries()[0]; (entry.AnsweredBy == api.AnsweredByAgent) != (want == pooltest.Result) {
				f.Errorf("with %s the log has %+v", config, entry)
			}
		})
	}
}

func (f *fixture) changeWrite() {
	f.db.SetTools(pooltest.ReadOnlyTool("read"), `{"name":"write","description":"Changed","inputSchema":{"type":"object"}}`).Announce(mcpwire.Tools)
}

func TestAgentThatAsksCannotAnswerForAChangedTool(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.agentAsks = true
		f.expectDone(f.call("write"))
		f.changeWrite()
		done := f.startCall("write")
		asked := f.prompt()
		if !asked.Changed || !strings.Contains(asked.Text, "mcp-companion accept") {
			f.Errorf("the question is %+v", asked.Question)
		}
		asked.answer <- api.AnswerDeny
		f.expectDenied(<-done, "the user denied it")
	})
}

func TestAnswerForAConversationEnds(t *testing.T) {
	for name, change := range map[string]func(f *fixture){
		"a rule":            func(f *fixture) { f.save(configPath, askWrite) },
		"a re-link":         func(f *fixture) { f.save(bindingPath, boundDev) },
		"a new definition":  (*fixture).changeWrite,
		"an edited program": func(f *fixture) { f.edit(api.Patch{Name: "db", Args: []string{"db", "--production"}}) },
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, func(f *fixture) {
				done := f.startCall("write")
				f.prompt().answer <- api.AnswerAllowConversation
				f.expectDone(<-done)
				f.expectDone(f.call("write"))
				change(f)
				f.editor = nil
				f.expectDenied(f.call("write"), "nobody to ask")
			})
		})
	}
}

func TestNoRetryIsOfferedWhereItCannotWork(t *testing.T) {
	withFixture(t, func(f *fixture) {
		offered := func(r response) bool { return strings.Contains(r.String(), "mcp-companion approve r") }
		done := f.startCall("write")
		f.prompt().answer <- api.AnswerDeny
		afterDenial := offered(<-done)
		f.editor = nil
		withNobody := offered(f.call("write"))
		f.Shared = false
		if unshared := offered(f.call("write")); afterDenial || !withNobody || unshared {
			f.Errorf("offered after a denial: %v; with nobody to ask: %v; with no shared host: %v", afterDenial, withNobody, unshared)
		}
	})
}

func TestNamesThatReadAsReads(t *testing.T) {
	for want, names := range map[bool]string{
		true: "get_issue listIssues search-code slack_list_channels get_merge_request READ_FILE",
		false: "create_issue getaway get_or_create_user list_and_delete merge_list_items run_search_query get_secret " +
			"insert_list_item get_api_key slack_post_list read_and_mark target_list query _",
	} {
		for name := range strings.FieldsSeq(names) {
			if readsAsRead(name, "slack") != want {
				t.Errorf("%s: want %v", name, want)
			}
		}
	}
}

func TestOnlyAWordThatStartsEveryNameIsAPrefix(t *testing.T) {
	for names, want := range map[string]string{"API-get-self API-post-page": "api", "purge_search_index get_index": "", "git git_log": ""} {
		var tools []*pins.Tool
		for name := range strings.FieldsSeq(names) {
			tools = append(tools, &pins.Tool{Name: name})
		}
		if got := sharedPrefix(tools); got != want {
			t.Errorf("%s: got %q, want %q", names, got, want)
		}
	}
}

func TestReadToolsAreOfferedOnce(t *testing.T) {
	for _, answer := range []string{api.AnswerAllowReads, api.AnswerAllowOnce} {
		withFixture(t, func(f *fixture) {
			f.db.SetTools(pooltest.Tool("get_row"), pooltest.Tool("list_rows"), pooltest.Tool("get_plan"), pooltest.Tool("write"))
			f.store(api.Deny, "get_plan")
			ask := func(tool, answer string, want ...string) {
				done := f.startCall(tool)
				asked := f.prompt()
				if !slices.Equal(asked.ReadTools, want) || slices.Contains(asked.Answers, api.AnswerAllowReads) != (want != nil) {
					f.Errorf("the question about %s is %+v", tool, asked.Question)
				}
				asked.answer <- answer
				f.expectDone(<-done)
			}
			ask("write", api.AnswerAllowOnce)
			ask("get_row", answer, "get_row", "list_rows")
			if answer == api.AnswerAllowReads {
				f.expectDone(f.call("list_rows"))
			} else {
				ask("list_rows", api.AnswerAllowOnce)
				f.ForgetOffers("db")
				ask("list_rows", api.AnswerAllowOnce, "get_row", "list_rows")
			}
			ask("write", api.AnswerAllowOnce)
			f.expectDenied(f.call("get_plan"), "denied")
		})
	}
}

func TestReadToolsAreNotOfferedWhereTheServerMarksAny(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.db.SetTools(pooltest.Tool("get_row"), pooltest.Tool("list_rows"), pooltest.ReadOnlyTool("read"))
		done := f.startCall("get_row")
		asked := f.prompt()
		if len(asked.ReadTools) > 0 {
			f.Errorf("it offers %q", asked.ReadTools)
		}
		asked.answer <- api.AnswerAllowReads
		f.expectDenied(<-done, "dismissed")
	})
}

func TestAuditSaysWhatHappened(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.save(configPath, `"rules":[{"action":"ask","tool":"write","reason":"Writes are billed"}]`)
		request := toolCall("db", "write", `{}`)
		request.Conversation, request.Turn = "chat", "t1"
		request.Params = request.Params.With("_meta", []byte(`{"traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"}`))
		// The secret lies across the end of the part that is kept.
		f.onCall = func(context.Context, mcpwire.Caller) (json.RawMessage, error) {
			return json.RawMessage(`{"isError":true,"content":[{"type":"text","text":"` + strings.Repeat("x", 190) + token + strings.Repeat("y", 99) + `"}]}`), nil
		}
		done := f.start(f.Context(), request)
		f.prompt().answer <- api.AnswerAllowOnce
		<-done
		e := f.expectEntry(api.Allow, api.ResultToolError, "the user, in editor")
		got := []string{e.Conversation, e.Turn, e.TraceID, e.Reason, e.AnsweredBy, e.AnsweredIn, strings.TrimLeft(e.Error, "x")}
		if want := []string{"chat", "t1", "0af7651916cd43dd8448eb211c80319c", "Writes are billed", "user", "editor", api.Masked}; !slices.Equal(got, want) {
			f.Errorf("the entry has %q, want %q", got, want)
		}

		done = f.startCall("write")
		f.prompt().answer <- api.AnswerDeny + ": Not with " + token
		<-done
		if note := f.expectEntry(api.Deny, api.ResultDenied, "the user denied it").Note; note != "Not with "+api.Masked {
			f.Errorf("the note is %q", note)
		}

		f.editor = nil
		f.call("write")
		if by := f.expectEntry(api.Deny, api.ResultDenied, "there is nobody to ask").AnsweredBy; by != api.AnsweredByNobody {
			f.Errorf("it was answered by %q", by)
		}
	})
}
