package idefile

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"mcp-companion/internal/text/textfile"
)

// receipt is what it takes to put a file back exactly as it was before the companion was added.
type receipt struct {
	// After is the digest of the file as the change left it. Reverse holds only while that is unchanged.
	After       string          `json:"after"`
	Reverse     []textfile.Edit `json:"reverse"`
	MadeFile    bool            `json:"madeFile"`
	MadeSection bool            `json:"madeSection"`
}

func digestOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// Receipt returns what Disconnect needs to take a Connect back byte for byte. It is nil for a change that replaces
// an entry, whose text may hold a secret.
func (c *Change) Receipt() json.RawMessage {
	f := c.file
	r := receipt{After: digestOf(c.Data()), MadeFile: f.Missing, MadeSection: f.top.Find(f.section()...) == nil}
	r.Reverse = f.text.Reverse(c.edits)
	for _, edit := range r.Reverse {
		if !slices.Contains([]string{"", "null", "{}"}, edit.Text) {
			return nil
		}
	}
	data, _ := json.Marshal(r) // it has only strings, numbers and booleans
	return data
}

// Disconnect returns the change that takes the companion out of the user's section, and the entries that it removes.
// With a Receipt, which may be nil, it also removes the section or the file that Connect made.
func (f *File) Disconnect(given json.RawMessage) (*Change, []*Entry) {
	var own []*Entry
	for _, e := range f.Entries {
		if slices.Equal(e.section, f.section()) && (e.Connects() || e.Companion && e.Key == CompanionKey) {
			own = append(own, e)
		}
	}
	var r receipt
	_ = json.Unmarshal(given, &r) // without a receipt, the entries alone are removed
	section := f.section()
	outside := func(e textfile.Edit) bool { return e.Start < 0 || e.End < e.Start || e.End > len(f.text.Text) }
	switch {
	case len(own) == 0:
	case r.After == digestOf(f.data) && !slices.ContainsFunc(r.Reverse, outside):
		return &Change{file: f, edits: r.Reverse, deletes: r.MadeFile}, own
	case r.MadeSection && len(f.top.Find(section...).Members()) == len(own):
		last := len(section) - 1
		return &Change{file: f, edits: f.editor.DeleteEdits(section[:last], section[last])}, own
	}
	return f.Remove(own...), own
}
