package e2e

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mcp-companion/internal/testkit"
	"mcp-companion/internal/testkit/catalogserver"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/server/api"
)

func TestTranscriptsOfReleasesStillMatch(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob(filepath.Join(testkit.Repository(), "testdata", "transcripts", "*.txt"))
	if len(paths) == 0 {
		t.Fatal("there are no transcripts")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			replayTranscript(t, string(text))
		})
	}
}

func replayTranscript(t *testing.T, transcript string) {
	newBox := testkit.New
	if strings.Contains(transcript, "\n& shared\n") {
		newBox = testkit.NewShared
	}
	box := newBox(t)
	box.Server("srv", testkit.Script{})
	catalog := catalogserver.New(t)
	publishWeather(catalog, "1.0.0")
	box.Config(`{"catalog": "` + catalog.URL + `"}`)
	editor := box.Editor(testkit.EditorOptions{})
	editor.OnPrompt(func(testkit.Prompt) string { return api.AnswerDeny })
	names := transcriptNames{`"$cwd"`: string(rawjson.Quote(box.Root))}
	var response string
	for line := range strings.Lines(transcript) {
		for name, value := range names {
			line = strings.ReplaceAll(line, name, value)
		}
		mark, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		method, payload, _ := strings.Cut(rest, " ")
		switch mark {
		case "->":
			response = editor.Request(method, payload).Raw
		case "~>":
			editor.Go(method, payload)
		case "@":
			editor.Shutdown()
			editor = box.Editor(testkit.EditorOptions{Init: testkit.Decode[api.InitializationOptions](t, rest)})
		case "$":
			response = strings.TrimSpace(box.Run(append(strings.Fields(rest), "--json")...).Stdout)
		case "|":
			arguments, stdin, _ := strings.Cut(rest, " < ")
			result := box.RunInput(stdin, strings.Fields(arguments)...)
			if result.Code != 0 {
				t.Fatalf("%s: %s", rest, result)
			}
			response = cmp.Or(strings.TrimSpace(result.Stdout), "null")
		case "=":
			box.Write(method, payload)
		case "<-":
			if !names.match([]byte(rest), []byte(response)) {
				t.Fatalf("want %s\n got %s", rest, response)
			}
		case "<~":
			testkit.Eventually(t, rest, func() bool {
				return slices.ContainsFunc(editor.Received(method), func(m testkit.Message) bool { return names.match([]byte(payload), m.Params) })
			})
		}
	}
}

// transcriptNames holds the encoded value of each "$name".
type transcriptNames map[string]string

var transcriptName = regexp.MustCompile(`^"\$\w+"$`)

// match reports whether got holds all that want does.
func (names transcriptNames) match(want, got json.RawMessage) bool {
	switch {
	case got == nil:
		return false
	case string(want) == `"*"`:
		return true
	case transcriptName.Match(want):
		names[string(want)] = string(got)
		return true
	case want[0] == '{':
		wanted, _ := rawjson.ParseObject(want)
		members, err := rawjson.ParseObject(got)
		return err == nil && !slices.ContainsFunc(wanted, func(m rawjson.Member) bool { return !names.match(m.Value, members.Get(m.Name)) })
	case want[0] == '[' && len(want) > len("[]"):
		var wanted, items []json.RawMessage
		return json.Unmarshal(want, &wanted) == nil && json.Unmarshal(got, &items) == nil && !slices.ContainsFunc(wanted, func(item json.RawMessage) bool {
			return !slices.ContainsFunc(items, func(candidate json.RawMessage) bool { return names.match(item, candidate) })
		})
	default:
		return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(string(want)), `\*`, ".*") + "$").Match(got)
	}
}
