package host

import (
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	tailBytes = 64 << 10
	// excerptBytes is how much of a server's stderr goes into an error.
	excerptBytes = 600
)

type tailKey struct{ root, name string }

// tail keeps the end of what the servers of one name in one project wrote to stderr, already masked.
type tail struct {
	mu   sync.Mutex
	text []byte
	// written counts every byte that ever arrived, so that it can serve as a cursor.
	written int64
	// grown is closed at the next write. It is nil while nobody waits.
	grown chan struct{}
}

func (h *Host) tailLocked(root, name string) *tail {
	key := tailKey{root, name}
	if h.tails[key] == nil {
		h.tails[key] = new(tail)
	}
	return h.tails[key]
}

func (t *tail) Write(chunk []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written += int64(len(chunk))
	t.text = append(t.text, chunk[max(0, len(chunk)-tailBytes):]...)
	if len(t.text) > 2*tailBytes {
		t.text = append(t.text[:0], t.text[len(t.text)-tailBytes:]...)
	}
	if t.grown != nil {
		close(t.grown)
		t.grown = nil
	}
	return len(chunk), nil
}

// since returns what is kept of the text after a cursor, the next cursor, and a channel that is closed when there is more.
func (t *tail) since(cursor int64) (string, int64, <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if cursor > t.written || cursor < 0 {
		// The cursor comes from an earlier host.
		cursor = 0
	}
	count := int(min(t.written-cursor, int64(len(t.text)), tailBytes))
	if t.grown == nil {
		t.grown = make(chan struct{})
	}
	return string(t.text[len(t.text)-count:]), t.written, t.grown
}

func (t *tail) end() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.written
}

// excerpt returns the last lines after a cursor, short enough for a message.
func (t *tail) excerpt(cursor int64) string {
	text, _, _ := t.since(cursor)
	text = strings.TrimSpace(text)
	if len(text) <= excerptBytes {
		return text
	}
	text = text[len(text)-excerptBytes:]
	if _, whole, ok := strings.Cut(text, "\n"); ok {
		return whole
	}
	for text != "" && !utf8.RuneStart(text[0]) {
		text = text[1:]
	}
	return "…" + text
}
