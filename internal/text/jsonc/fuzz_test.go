package jsonc

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// Inside each string of a whole document, the cursor must have the path that a real parser gives that string.
func FuzzCursor(f *testing.F) {
	f.Add("{\"a\": {\"b\": [\"x\", {\"c\": \"//\"}], /* \"d\": { */ \"e\": \"\\\"\"}, // ,\n\"f\": \"\"}")
	f.Fuzz(func(t *testing.T, text string) {
		CursorAfter(text)
		doc, err := Parse("f", []byte(text))
		// The cursor has keys as they are written, so those with escapes would differ.
		if err != nil || string(doc.File.Text) != text || !utf8.ValidString(text) || strings.Contains(text, `\u`) || strings.Contains(text, `\/`) {
			return
		}
		var visit func(node *Node, path []string)
		visit = func(node *Node, path []string) {
			for _, member := range node.Members() {
				if !bytes.ContainsRune(Quote(member.Key), '\\') {
					visit(member.Value, append(slices.Clip(path), member.Key))
				}
			}
			for _, item := range node.Items() {
				visit(item, path)
			}
			if node.Is(String) {
				cursor, ok := CursorAfter(text[:node.value.StartOffset+1])
				if !ok || cursor.InKey || cursor.Typed != `"` || !slices.Equal(cursor.Path, path) {
					t.Errorf("at %q the cursor is %+v, %t", path, cursor, ok)
				}
			}
		}
		visit(doc.Root, nil)
	})
}
