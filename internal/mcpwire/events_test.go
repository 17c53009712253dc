package mcpwire

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"
)

// readEvents returns each event as "name|data", or "large|id".
func readEvents(t *testing.T, r *EventReader) []string {
	t.Helper()
	var events []string
	for {
		event, err := r.Read()
		if tooLarge, ok := errors.AsType[*TooLargeError](err); ok {
			event = Event{"large", tooLarge.ID}
		} else if errors.Is(err, io.EOF) {
			return events
		} else if err != nil {
			t.Fatal(err)
		}
		events = append(events, event.Name+"|"+string(event.Data))
	}
}

const sampleStream = "\uFEFF: a comment\n\nid: 1\ndata:\nretry: 1500\n\nevent: endpoint\ndata: /post\n\n" +
	"data:{\ndata:  }\nunknown: field\nid: 2\nretry: soon\n\nid: 3\ndata: cut short\n"

func TestEvents(t *testing.T) {
	r := NewEventReader(strings.NewReader(sampleStream))
	if got, want := readEvents(t, r), []string{"endpoint|/post", "message|{\n }"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if r.LastID != "2" || r.Retry != 1500*time.Millisecond {
		t.Errorf("LastID %q, Retry %s", r.LastID, r.Retry)
	}
}

func TestATooLargeEventCostsOnlyItself(t *testing.T) {
	oneLine := `data: {"result":"` + strings.Repeat("x", 200) + `","id":1}` + "\n\n"
	manyLines := "data: {\"result\":[\n" + strings.Repeat("data: 1234567890,\n", 20) + "data: 0],\"id\":2}\n\n"
	r := NewEventReader(strings.NewReader(oneLine + manyLines + "data: small\n\n"))
	r.lines.limit = 100
	if got, want := readEvents(t, r), []string{"large|1", "large|2", "message|small"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// FuzzEvents checks that neither the kind of line end nor the size of reads matters.
func FuzzEvents(f *testing.F) {
	f.Add(sampleStream, uint8(0))
	f.Fuzz(func(t *testing.T, stream string, most uint8) {
		stream = strings.ReplaceAll(stream, "\r", "")
		want := readEvents(t, NewEventReader(strings.NewReader(stream)))
		for _, end := range []string{"\r\n", "\r"} {
			r := NewEventReader(drip{strings.NewReader(strings.ReplaceAll(stream, "\n", end)), int(most) + 1})
			if got := readEvents(t, r); !slices.Equal(got, want) {
				t.Fatalf("with %q: got %q, want %q", end, got, want)
			}
		}
	})
}
