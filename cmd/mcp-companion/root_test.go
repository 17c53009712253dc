package main

import (
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mcp-companion/internal/sys/buildinfo"
)

func TestAResultThatCannotBeWrittenFails(t *testing.T) {
	reader, closed := io.Pipe()
	_ = reader.Close()
	var stderr strings.Builder
	a := &app{stdout: closed, stderr: &stderr}
	if code := a.run(t.Context(), []string{"version"}); code != exitFailure || !strings.Contains(stderr.String(), "closed pipe") {
		t.Errorf("exit code %d: %s", code, &stderr)
	}
}

func TestTheVersionFlagNeedsNoFolder(t *testing.T) {
	var output strings.Builder
	a := &app{stdout: &output, stderr: &output}
	code := a.run(t.Context(), []string{"-C", filepath.Join(t.TempDir(), "gone"), "--version"})
	if want := "mcp-companion " + buildinfo.Version + "\n"; code != 0 || output.String() != want {
		t.Errorf("exit code %d: %s", code, &output)
	}
}

func TestTheVersionFlagIgnoresOtherWords(t *testing.T) {
	for line, printsVersion := range map[string]bool{
		"--version x": true, "x -v": true, "-v x y": true, "--version -- x": true, "--version status": true, "-C . --json -v list": true,
		"status --version": false, "--version=false x": false, "--json x": false, "--version=maybe": false, "-v --bogus": false,
	} {
		var output strings.Builder
		a := &app{stdout: &output, stderr: &output}
		code := a.run(t.Context(), strings.Fields(line))
		if printsVersion && (code != 0 || output.String() != "mcp-companion "+buildinfo.Version+"\n") || !printsVersion && code != exitUsage {
			t.Errorf("%s: exit code %d: %s", line, code, &output)
		}
	}
}

func TestTheVersionFlagLeavesHelpAndCompletionAlone(t *testing.T) {
	for line, want := range map[string]string{"--version --help": "Usage:", "__complete --ver": "--version", "__complete --version": "--version"} {
		var output strings.Builder
		a := &app{stdout: &output, stderr: io.Discard}
		if code := a.run(t.Context(), strings.Fields(line)); code != 0 || !strings.Contains(output.String(), want) {
			t.Errorf("%s: exit code %d: %s", line, code, &output)
		}
	}
}

func TestParseSince(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"90m":                  "2026-03-10T10:30:00+01:00",
		"7d":                   "2026-03-03T12:00:00+01:00",
		"2026-03-01":           "2026-03-01T00:00:00+01:00",
		"2026-03-01 09:30:00":  "2026-03-01T09:30:00+01:00",
		"2026-03-01T09:00:00Z": "2026-03-01T09:00:00Z",
	} {
		if got, err := parseSince(text, now); err != nil || got.Format(time.RFC3339) != want {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"7", "-1h", "-1d", "7days", "1d2h", "2026-13-01"} {
		if got, err := parseSince(text, now); err == nil {
			t.Errorf("%s was read as %v", text, got)
		}
	}
}
