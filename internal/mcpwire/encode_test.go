package mcpwire

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"mcp-companion/internal/text/rawjson"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestWriteLineCopiesOnlySmallValuesAndThoseWithLineBreaks(t *testing.T) {
	large := rawjson.Quote(strings.Repeat("x", chunkSize))
	broken := json.RawMessage("[\r\n" + string(large) + "]")
	members := rawjson.Object{{Name: "a", Value: []byte("[\n]")}, {Name: "b", Value: large}, {Name: "c", Value: []byte("[\r]")}}
	for name, c := range map[string]struct {
		message Message
		result  string
		direct  bool
	}{
		"small":       {Message{Result: []byte("{\n}")}, "{ }", false},
		"large":       {Message{Result: large}, string(large), true},
		"line breaks": {Message{Result: broken}, "[  " + string(large) + "]", false},
		"members":     {Message{Members: members}, `{"a":[ ],"b":` + string(large) + `,"c":[ ]}`, true},
	} {
		c.message.ID = []byte("7")
		var line []byte
		direct := false
		err := c.message.WriteLine(writerFunc(func(p []byte) (int, error) {
			line, direct = append(line, p...), direct || &p[0] == &large[0]
			return len(p), nil
		}))
		want := `{"jsonrpc":"2.0","id":7,"result":` + c.result + "}\n"
		if err != nil || string(line) != want || direct != c.direct || !bytes.Equal(line, c.message.AppendLine(nil)) {
			t.Errorf("%s: wrote %.80q, without a copy: %v, error: %v", name, line, direct, err)
		}
	}
}

func TestWriteLineStopsAtTheFirstError(t *testing.T) {
	writes := 0
	err := Message{ID: []byte("7"), Result: rawjson.Quote(strings.Repeat("x", chunkSize))}.WriteLine(writerFunc(func([]byte) (int, error) {
		writes++
		return 0, io.ErrClosedPipe
	}))
	if !errors.Is(err, io.ErrClosedPipe) || writes != 1 {
		t.Errorf("%d writes, then %v", writes, err)
	}
}
