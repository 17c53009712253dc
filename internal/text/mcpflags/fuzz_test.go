package mcpflags

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// What counts as harmless must be harmless as the command itself reads it.
func FuzzHarmless(f *testing.F) {
	f.Add("mcp --client=codex --tools auto --approvals companion")
	f.Add("mcp --approvals agent --client")
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		if !Harmless(args, "codex") {
			return
		}
		flags := new(cobra.Command).Flags()
		approvals, client, tools := flags.String("approvals", "companion", ""), flags.String("client", "codex", ""), flags.String("tools", "", "")
		if err := flags.Parse(args[1:]); err != nil || flags.NArg() > 0 || *approvals != "companion" || *client != "codex" || *tools != Value(args, Tools) {
			t.Errorf("it reads as --approvals %q --client %q --tools %q %q: %v", *approvals, *client, *tools, flags.Args(), err)
		}
	})
}
