package idefile

import (
	"slices"
	"testing"
)

// An entry that a move took out of a file must be there again, as it was, after an eject has put it back.
func FuzzPutBack(f *testing.F) {
	f.Add(false, "{\"mcpServers\": {\n// c\n\"a\": {\"command\": \"s\" /* d */, \"x\": [1,]}, \"b\": {\"command\": \"t\"}}}")
	f.Add(true, "x = 1\n# c\n[mcp_servers.a]\ncommand = 's'\n[y]\n[mcp_servers.a.env]\nA = 'b'\n[mcp_servers.b]\ncommand = 't'\n")
	w := newWorld(f)
	sources := map[bool]Source{false: w.source(gemini), true: w.source(codex)}
	f.Fuzz(func(t *testing.T, isTOML bool, text string) {
		source := sources[isTOML]
		file, err := source.Parse([]byte(text))
		if err != nil || len(file.Entries) == 0 {
			return
		}
		entry := file.Entries[0]
		original := file.Originals(file.Entries)[entry]
		without, err := source.Parse(file.Remove(entry).Data())
		if err != nil {
			t.Fatalf("after removing: %v", err)
		}
		slot := Slot{Key: entry.Key, Original: DecodeOriginal(original.Encode(), original.Index)}
		added, err := without.Add(slot, entry.Masked(), func(*Entry) bool { return true })
		if err != nil {
			return
		}
		back, err := source.Parse(added.Data)
		if err != nil || len(back.Entries) != len(file.Entries) || !slices.ContainsFunc(back.Entries, func(e *Entry) bool {
			return e.Key == entry.Key && e.Masked().Command == entry.Masked().Command && e.Masked().URL == entry.Masked().URL
		}) {
			t.Errorf("the file became %q: %v", added.Data, err)
		}
	})
}
