package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcp-companion/internal/testkit"
)

// editorsSnippet returns the one code block of that language in docs/editors.md.
func editorsSnippet(t *testing.T, language string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(testkit.Repository(), "docs", "editors.md"))
	if err != nil {
		t.Fatal(err)
	}
	blocks := strings.Split(strings.ReplaceAll(string(page), "\r\n", "\n"), "```"+language+"\n")
	if len(blocks) != 2 {
		t.Fatalf("docs/editors.md has %d blocks of %s, want one", len(blocks)-1, language)
	}
	snippet, _, _ := strings.Cut(blocks[1], "```")
	return snippet
}

// editorsOverride is an entry that would put VS Code on another workspace's engine.
const editorsOverride = `{
  "servers": {
    "notes": { "command": "sh", "args": ["--datamate", "5"] }
  }
}
`

func TestNeovimWithTheDocumentedSetUp(t *testing.T) {
	t.Parallel()
	nvim := testkit.Need(t, "nvim")
	box := testkit.NewShared(t)
	db := box.Instance("db", testkit.Script{})
	box.Write(".vscode/mcp.json", editorsOverride)
	setUp := box.Write("~/init.lua", editorsSnippet(t, "lua"))
	story := filepath.Join(testkit.Repository(), "testdata", "editors", "neovim.lua")

	result := testkit.Start(t, box.Program(nvim, "--headless", "-i", "NONE", "-n", "-u", setUp, "-S", story)).Wait()

	if result.Code != 0 {
		t.Fatal(result)
	}
	testkit.Contains(t, result.Stdout, "the story is over")
	testkit.Lacks(t, box.Read(".vscode/mcp.json"), "notes")
	if calls := db.Received("tools/call"); len(calls) != 1 {
		t.Errorf("the server got %v, want only the call that was allowed", calls)
	}
}
