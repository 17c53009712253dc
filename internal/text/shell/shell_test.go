package shell

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"mcp-companion/internal/text/printable"
)

func TestOperandsNeverPassForFlags(t *testing.T) {
	for words, want := range map[string]string{
		"x allow -C /p -- db query":    "x allow db query -C /p",
		"x allow -C /p -- db --all":    "x allow -C /p -- db --all",
		"x logs -- db":                 "x logs db",
		"x allow -- db --":             "x allow -- db --",
		"x import --only -- -- a.json": "x import --only -- -- a.json",
		"x edit db --env A":            "x edit db --env A",
	} {
		if got := Command(strings.Fields(words)...); got != want {
			t.Errorf("%s: got %s, want %s", words, got, want)
		}
	}
}

func TestShellReadsTheWordBack(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil || runtime.GOOS == "windows" {
		t.Skip("needs bash on Unix")
	}
	for _, word := range []string{
		"mcp__db__x'; touch made; echo '", "", "a b", "$(echo x)", "`echo x`", `a\'b\`, "*", "~", "#", "{a,b}", "!!", "é",
		"a\nb", "\x1b[2J'7", "caf\xe9", "\u202eabc", "-x y",
	} {
		line := Command("printf", "[%s]", word)
		cmd := exec.Command(bash, "-c", line)
		cmd.Dir = t.TempDir()
		if got, err := cmd.Output(); err != nil || string(got) != "["+word+"]" {
			t.Errorf("%s printed %q (%v), want %q", line, got, err, word)
		}
		if printable.Escape(line) != line || strings.Contains(line, "`") {
			t.Errorf("%q cannot be shown inside a message", line)
		}
	}
}

func TestQuoteWindows(t *testing.T) {
	for word, want := range map[string]string{
		"db":            `db`,
		"":              `""`,
		`C:\my project`: `"C:\my project"`,
		`C:\`:           `"C:\\"`,
		"x'; calc & '":  `"x'; calc & '"`,
		"-a.b":          `"-a.b"`,
		"$(calc)":       `'$(calc)'`,
		"$x & calc":     "\"\uFFFDx & calc\"",
		"\" & %X%\n”":   "\"\uFFFD & \uFFFDX\uFFFD\uFFFD\uFFFD\"",
	} {
		if got := quoteWindows(word); got != want {
			t.Errorf("%q: got %s, want %s", word, got, want)
		}
	}
}
