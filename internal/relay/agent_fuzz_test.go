package relay

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"mcp-companion/internal/host"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/internal/toolsearch"
	"mcp-companion/server/api"
)

// answering is an agent that has one answer to every question.
type answering struct {
	mcpwire.Caller
	answer string
}

func (a answering) Ask(context.Context, string, json.RawMessage) (json.RawMessage, error) {
	return json.RawMessage(a.answer), nil
}

// Every root is a clean path from the top, and a bad one costs only itself.
func FuzzRoots(f *testing.F) {
	f.Add(`{"uri":"https://example.com/a"}`, "my project/a%41#?")
	f.Add(`{"uri":"file:../a/./b","name":1}`, "café")
	f.Add(`null,{"name":"a"},{"uri":"src"},{"uri":"file:"}`, "")
	base := f.TempDir()
	f.Fuzz(func(t *testing.T, other, name string) {
		want := filepath.Join(base, name)
		if _, err := rawjson.ParseArray([]byte("[" + other + ",1]")); err != nil || !utf8.ValidString(name) || !strings.HasPrefix(want, base) {
			t.Skip()
		}
		s := connectLegacy(t, serving(echoParams)).stream
		for _, machine := range []string{"", "localhost"} {
			location := url.URL{Scheme: "file", Host: machine, Path: "/" + strings.TrimPrefix(filepath.ToSlash(want), "/")}
			answer := fmt.Sprintf(`{"roots":[%s,{"uri":%s}]}`, other, rawjson.Quote(location.String()))
			folders := s.askForRoots(t.Context(), &request{}, answering{answer: answer})
			if len(folders) == 0 || folders[len(folders)-1] != want {
				t.Fatalf("%s gave %q, want %q last", answer, folders, want)
			}
			// A slash may also be written as an escape.
			if len(folders) > 1 && !strings.ContainsAny(other, `/\`) {
				t.Errorf("%s names no path, and gave %q", other, folders)
			}
			for _, folder := range folders {
				if fromTop := filepath.IsAbs(folder) || strings.HasPrefix(folder, string(filepath.Separator)); !fromTop || folder != filepath.Clean(folder) {
					t.Errorf("%s gave %q", answer, folder)
				}
			}
		}
	})
}

// Any object of arguments gets a result that the model can read. A server is called only by the two tools that call, with
// the tool and the arguments that they were given.
func FuzzSearchArguments(f *testing.F) {
	tools := []string{toolsearch.SearchTools, toolsearch.DescribeTools, toolsearch.CallReadTool, toolsearch.CallTool}
	f.Add(uint8(0), `{"query":"a tool","server":"db","limit":"-1"}`)
	f.Add(uint8(0), `{"server":"db","limit":1}`)
	f.Add(uint8(1), `{"names":["db__a","db__c",null]}`)
	f.Add(uint8(2), `{"name":"db__a","arguments":" {\"n\": 1.50}"}`)
	f.Add(uint8(3), `{"name":"db__b","arguments":{"n":12345678901234567890}}`)
	f.Add(uint8(3), `{"name":"db__b","table":"users"}`)
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		given, err := rawjson.ParseObject([]byte(text))
		if err != nil || !utf8.ValidString(text) || strings.ContainsAny(text, "\r\n") {
			t.Skip()
		}
		sent := make(chan host.Request, 2)
		w := connectWith(t, serving(func(_ context.Context, request host.Request) (json.RawMessage, error) {
			sent <- request
			return mcpwire.ToolText("done"), nil
		}), "", api.ToolsSearch)
		w.ask("initialize", `{"protocolVersion":"2025-11-25"}`)
		tool := int(which) % len(tools)
		response := w.call(tools[tool], text)
		if !json.Valid([]byte(response)) || resultOf(response).Get("content") == nil {
			t.Fatalf("the response is %s", response)
		}
		if len(sent) == 0 {
			return
		}
		request := <-sent
		stray := slices.ContainsFunc(given, func(m rawjson.Member) bool { return m.Name != "name" && m.Name != "arguments" })
		if name := request.Server + "__" + request.Params.Text("name"); tool < 2 || stray || len(sent) > 0 || name != given.Text("name") {
			t.Errorf("%s called %s", tools[tool], name)
		}
		arguments := given.Get("arguments")
		if inner, isText := rawjson.Unquote(arguments); isText {
			arguments = []byte(inner)
		}
		var got, want bytes.Buffer
		_, _ = json.Compact(&got, request.Params.Get("arguments")), json.Compact(&want, arguments)
		if none := arguments == nil || want.String() == "null"; none && got.String() != "{}" || !none && got.String() != want.String() {
			t.Errorf("the server got the arguments %s", &got)
		}
	})
}
