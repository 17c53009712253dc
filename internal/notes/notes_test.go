package notes

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type client struct {
	*testing.T
	*mcp.ClientSession
}

func connect(t *testing.T, dir, workspace, revision string) client {
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	done := make(chan error)
	go func() {
		err := Run(t.Context(), dir, workspace, serverIn, serverOut)
		serverOut.Close()
		done <- err
	}()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(),
		&mcp.IOTransport{Reader: clientIn, Writer: clientOut}, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		session.Close()
		if err := <-done; err != nil {
			t.Errorf("Run: %v", err)
		}
	})
	return client{t, session}
}

// call returns a tool's text, after "error: " if it failed.
func (c client) call(tool string, pairs ...string) string {
	c.Helper()
	arguments := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		arguments[pairs[i]] = pairs[i+1]
	}
	result, err := c.CallTool(c.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		c.Fatal(err)
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		return "error: " + text
	}
	return text
}

func (c client) want(got, prefix string) {
	c.Helper()
	if !strings.HasPrefix(got, prefix) {
		c.Errorf("got %q, want %q…", got, prefix)
	}
}

func TestNotesStayInTheirWorkspace(t *testing.T) {
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		dir := t.TempDir()
		a, b := connect(t, dir, "team", revision), connect(t, dir, "Team", revision)
		a.want(a.InitializeResult().ProtocolVersion, revision)
		a.want(a.call("write_note", "name", "todo", "content", "old"), "Saved")
		a.want(a.call("write_note", "name", "todo", "content", "né\r\nw"), "Saved")
		a.want(a.call("list_notes"), "Notes in workspace team:\ntodo")
		a.want(connect(t, dir, "team", revision).call("read_note", "name", "todo"), "né\r\nw")
		b.want(b.call("list_notes"), "Workspace Team has no notes")
		b.want(b.call("delete_note", "name", "todo"), `error: workspace Team has no note "todo"`)
		a.want(a.call("write_note", "name", "todo"), "error: ")
		a.want(a.call("delete_note", "name", "todo"), "Deleted")
		a.want(a.call("read_note", "name", "todo"), "error: workspace team has no note")
	}
}

func TestOnlyReadersAreMarkedReadOnly(t *testing.T) {
	list, err := connect(t, t.TempDir(), "1", "").ListTools(t.Context(), nil)
	if err != nil || len(list.Tools) != 4 {
		t.Fatal(list, err)
	}
	for _, tool := range list.Tools {
		reads := tool.Name == "list_notes" || tool.Name == "read_note"
		if hints := tool.Annotations; hints.ReadOnlyHint != reads || *hints.OpenWorldHint || !reads && !*hints.DestructiveHint {
			t.Errorf("%s has %+v", tool.Name, hints)
		}
	}
}

func TestNames(t *testing.T) {
	dir := t.TempDir()
	c := connect(t, dir, "..", "")
	for _, name := range []string{"", " ", "..", "../x", `a\b`, "a\nb", strings.Repeat("n", 201)} {
		c.want(c.call("write_note", "name", name, "content", "x"), "error: ")
	}
	if err := (notebook{"1", filepath.Join(dir, "1")}).write("big", strings.Repeat("x", maxNote+1)); err == nil {
		t.Error("a note over the limit was saved")
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("refusals left %v", entries)
	}

	names := []string{".hidden", "100%", "Plan", "a: b?", "con", "plan", "plan.", "plan.md", "予定"}
	for _, name := range names {
		c.call("write_note", "name", name, "content", "of "+name)
	}
	c.want(c.call("list_notes"), "Notes in workspace ..:\n"+strings.Join(names, "\n"))
	files, _ := filepath.Glob(filepath.Join(dir, "*", "*"))
	folded := map[string]bool{}
	for i, file := range files {
		c.want(c.call("read_note", "name", names[i]), "of "+names[i])
		folded[strings.ToLower(file)] = true
	}
	if len(folded) != len(names) {
		t.Errorf("the files are %v", files)
	}
}
