package secretcmd

import (
	"strings"
	"testing"

	"mcp-companion/internal/config"
)

func FuzzOutput(f *testing.F) {
	f.Add("\uFEFF the-value \r\nlogin: me\n", true)
	f.Add("-----BEGIN KEY\nthe-value\n", true)
	f.Add("the-value\x00", false)
	f.Fuzz(func(t *testing.T, output string, firstLine bool) {
		value, err := Command{Secret: config.Secret{Command: "pass", FirstLine: firstLine}}.valueIn(output)
		switch {
		case err != nil:
			if strings.Contains(err.Error(), "the-value") {
				t.Errorf("the error shows the value: %v", err)
			}
		case value == "" || !strings.Contains(output, value) || strings.Contains(value, "\x00") || strings.HasSuffix(value, "\n"),
			firstLine && strings.Contains(value, "\n"):
			t.Errorf("the value is %q", value)
		}
	})
}
