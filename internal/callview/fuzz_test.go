package callview

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode"

	"mcp-companion/server/api"
)

// A person decides by this view, so the model's text must not drive the terminal, and paging must lose no line.
func FuzzView(f *testing.F) {
	f.Add(`{"inputSchema":{"properties":{"sql":{"title":"A\u001b[2J","description":"b"}}}}`, `{"sql":"a\nb\u202e","n":[1,{"x":null}]}`)
	f.Add(`{}`, `{"path":"a.go","edits":[{"oldText":"a\nb","newText":"a\r\nc"}]}`)
	f.Add(`{}`, `{"old_string":"a","new_string":"`+strings.Repeat(`b\n`, 30)+`"}`)
	f.Fuzz(func(t *testing.T, definition, arguments string) {
		if !json.Valid([]byte(definition)) || !json.Valid([]byte(arguments)) {
			return
		}
		view := New(Call{Tool: "edit_file", Definition: []byte(definition), Arguments: []byte(arguments)})
		summary, _ := Summary([]byte(arguments))
		isHidden := func(r rune) bool {
			return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
		}
		if shown := summary + Text(view.Whole()); strings.ContainsFunc(shown, isHidden) || strings.Contains(summary, "\n") {
			t.Errorf("it would show %q", shown)
		}
		whole := view.Whole()
		for i, field := range view.Brief().Fields {
			lines := field.Lines
			for omitted := field.Omitted; omitted != nil; {
				page, err := view.Lines(api.LineRange{Field: i, From: len(lines)})
				if err != nil || len(page.Lines) == 0 {
					t.Fatalf("field %d has no lines after %d: %v", i, len(lines), err)
				}
				lines, omitted = append(lines[:len(lines):len(lines)], page.Lines...), page.Omitted
			}
			if want := whole.Fields[i].Lines; len(lines)+len(want) > 0 && !reflect.DeepEqual(lines, want) {
				t.Errorf("the pages have %+v, and the whole has %+v", lines, want)
			}
		}
	})
}
