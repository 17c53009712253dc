//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcp-companion/internal/testkit"
)

// That release wrote the home for the user /home/me, with the project /home/me/shop. Its remote server is disabled, and
// its catalogue is read only from the cache, since nothing listens at their addresses.
func TestUpgradeOpensAHomeOfTheSecondRelease(t *testing.T) {
	t.Parallel()
	box := testkit.New(t)
	stored := filepath.Join(testkit.Repository(), "testdata", "home-v0.2.0")
	if err := os.CopyFS(box.CompanionHome, os.DirFS(filepath.Join(stored, "companion"))); err != nil {
		t.Fatal(err)
	}
	const gemini, edits = "~/.gemini/settings.json", "~/.mcp-companion/connected/gemini.edits.json"
	box.Write(gemini, box.Read(filepath.Join(stored, "gemini-settings.json")))
	box.Write(edits, strings.ReplaceAll(box.Read(edits), "/home/me", box.Home))
	db := box.Server("db-mcp", testkit.Script{Tools: []string{"whoami", "put", "drop", "insert"}})
	if err := os.Chmod(box.Write(filepath.Join(box.Bin, "vault-cli"), "#!/bin/sh\necho from-the-vault\n"), 0o700); err != nil {
		t.Fatal(err)
	}

	for command, want := range map[string][]string{
		"get db":                            {"REGION=eu", "${secret:vault}", "codex"},
		"get files --json":                  {"example.com:443", "~/bin"},
		"get weather --json":                {"com.example/weather@1.0.0"},
		"get tickets --json":                {`"declaredBy"`, "/home/me/shop"},
		"get work --json":                   {"audience"},
		"get wiki":                          {"WIKI_TOKEN"},
		"grants --all":                      {"write_note", "insert", "drop"},
		"audit --all --json":                {"insert", `"row"`, "config.json:7", "get_forecast"},
		"workspaces --engine notes":         {"Analytics"},
		"catalog search forecast --offline": {"com.example/weather"},
	} {
		testkit.Contains(t, box.MustRun(strings.Fields(command)...), want...)
	}

	// The secrets, the grant with its pin, the stored deny and the rule all hold.
	box.MustRun("call", "db", "insert")
	if env := db.WaitStart(1).Env; env["DB_KEY"] != "sample-key" || env["VAULT"] != "from-the-vault" {
		t.Errorf("db was started with %v", env)
	}
	testkit.Contains(t, box.Run("call", "db", "put", `{"force":true}`).Stderr, "Never by force")
	testkit.Contains(t, box.MustRun("explain", "db", "drop"), "deny")

	box.MustRun("link", "42", "--engine", "notes")
	testkit.Contains(t, box.MustRun("call", "notes", "read_note", `{"name":"Plan"}`), "Ship on Friday")
	box.MustRun("connect", "gemini", "--undo", "--yes")
	if got := box.Read(gemini); got != "{\n  // mine\n  \"theme\": \"dark\"\n}\n" {
		t.Errorf("undo left %q", got)
	}

	// A project's files of that release are still read.
	for _, name := range []string{"json", "lock"} {
		box.Write(".mcp-companion."+name, box.Read(filepath.Join(stored, "project."+name)))
	}
	testkit.Contains(t, box.Run("sync", "--check", "--json").Stdout, `"weather"`)
	testkit.Lacks(t, box.MustRun("status", "--json"), `"problems"`)
}
