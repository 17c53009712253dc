package pool

import (
	"slices"
	"strings"
	"testing"
)

// A notification shows one whole line of a server's stderr, and a stack trace never pushes its error out.
func FuzzErrorLine(f *testing.F) {
	f.Add("starting\r\nError: TOKEN is not set\r\n    at main (index.js:1)\r\n\r\nNode.js v20\r\n")
	f.Add(" \n\t")
	f.Fuzz(func(t *testing.T, stderr string) {
		line := strings.TrimSpace(ErrorLine(stderr))
		isLine := slices.ContainsFunc(strings.Split(stderr, "\n"), func(whole string) bool { return strings.TrimSpace(whole) == line })
		if !isLine || line == "" && strings.TrimSpace(stderr) != "" {
			t.Errorf("it shows %q", line)
		}
		const fault = "Error: no such table"
		trace := strings.ReplaceAll("\n"+stderr, "\n", "\n\t")
		if got := ErrorLine(stderr + "\n" + fault + trace); got != fault {
			t.Errorf("it shows %q in place of the error", got)
		}
	})
}
