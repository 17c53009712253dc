package cmdline

import (
	"strings"
	"testing"
)

// No wrapper, folder or further argument hides the companion, and a command that never names it is not taken for it.
func FuzzStartsCompanion(f *testing.F) {
	f.Add("npx -y", "/opt/my tools", "--only db")
	f.Add("cmd /c", `"C:\Users\a@b`, `"`)
	f.Add("sh -c", "mcp", "serve")
	f.Fuzz(func(t *testing.T, wrapper, folder, rest string) {
		words, program := strings.Split(wrapper, " "), folder+"/mcp-companion"
		if !StartsCompanion(program, []string{rest}) {
			t.Errorf("%q is missed", program)
		}
		for _, args := range [][]string{{program, "mcp", rest}, {"'" + program + "' serve; " + rest}} {
			if !StartsCompanion(words[0], append(words[1:], args...)) {
				t.Errorf("%q is missed after %q", args, words)
			}
		}
		if !strings.Contains(strings.ToLower(wrapper+" "+folder+" "+rest), "mcp-companion") {
			if StartsCompanion(wrapper, []string{folder, rest}) || StartsCompanion("node", []string{program + "/index.js", "mcp", rest}) {
				t.Error("another program is taken for the companion")
			}
		}
	})
}
