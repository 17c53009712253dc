package pool

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"mcp-companion/internal/sys/notify"
	"mcp-companion/internal/text/lazyregexp"
)

const (
	// TailBytes is how much of a server's stderr is kept.
	TailBytes = 64 << 10
	// excerptBytes is how much of it goes into an error.
	excerptBytes = 600
	// maxUnusedTails bounds the tails that are kept after their servers have gone.
	maxUnusedTails = 32
)

// Tail keeps the end of what the servers of one name in one project wrote to stderr, already masked.
type Tail struct {
	key   tailKey
	owner *tails
	grown notify.Broadcast
	file  tailFile

	// mu guards text and written.
	mu   sync.Mutex
	text []byte
	// written counts every byte that ever arrived, so that it can serve as a cursor.
	written int64
}

func (t *Tail) Write(chunk []byte) (int, error) {
	t.load()
	t.append(chunk)
	return len(chunk), nil
}

func (t *Tail) append(chunk []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written += int64(len(chunk))
	t.text = append(t.text, chunk[max(0, len(chunk)-TailBytes):]...)
	if len(t.text) > 2*TailBytes {
		t.text = append(t.text[:0], t.text[len(t.text)-TailBytes:]...)
	}
	t.grown.Send()
}

// note adds a line of the companion's own, since a server that fails may print nothing.
func (t *Tail) note(line string) {
	line = fmt.Sprintf("[mcp-companion %s] %s\n", time.Now().Format(time.DateTime), line)
	if last, _, _ := t.Since(t.end() - 1); last != "" && last != "\n" {
		line = "\n" + line
	}
	t.append([]byte(line))
}

// Since returns what is kept of the text after a cursor, the next cursor, and a channel that is closed when there is more.
func (t *Tail) Since(cursor int64) (string, int64, <-chan struct{}) {
	t.load()
	t.mu.Lock()
	defer t.mu.Unlock()
	if cursor > t.written || cursor < 0 {
		// The cursor comes from an earlier host.
		cursor = 0
	}
	count := int(min(t.written-cursor, int64(len(t.text)), TailBytes))
	return string(t.text[len(t.text)-count:]), t.written, t.grown.Next()
}

func (t *Tail) end() int64 {
	t.load()
	return t.size()
}

// size is end, but does no I/O.
func (t *Tail) size() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.written
}

// stackFrames matches a trace of Node, Java or .NET, which comes after its error and would push it out of an excerpt.
var stackFrames = lazyregexp.New(`(?m)^([ \t]+at ).*(?:\n[ \t]+at .*)+`)

// notes matches the lines of note, which the message around an excerpt has in its own words.
var notes = lazyregexp.New(`(?m)^\[mcp-companion [-\d :]+\] .*\n`)

// excerpt returns the last lines after a cursor, short enough for a message.
func (t *Tail) excerpt(cursor int64) string {
	text, _, _ := t.Since(cursor)
	text = strings.TrimSpace(stackFrames().ReplaceAllString(notes().ReplaceAllString(text, ""), "${1}…"))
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

type tailKey struct{ root, name string }

// tails has the tails that are in use, and the latest few others.
type tails struct {
	mu    sync.Mutex
	byKey map[tailKey]*Tail
	users map[*Tail]int
	// unused is in the order in which they were released.
	unused []*Tail
}

// Tail returns the stderr of the servers of one name in the project at root. Release it after use.
func (p *Pool) Tail(root, name string) *Tail {
	ts, key := &p.tails, tailKey{root, name}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.byKey == nil {
		ts.byKey, ts.users = map[tailKey]*Tail{}, map[*Tail]int{}
	}
	t := ts.byKey[key]
	if t == nil {
		t = &Tail{key: key, owner: ts}
		t.file.path = p.tailPath(key)
		ts.byKey[key] = t
	}
	ts.users[t]++
	ts.unused = slices.DeleteFunc(ts.unused, func(other *Tail) bool { return other == t })
	return t
}

// Release ends one use of the tail.
func (t *Tail) Release() {
	ts := t.owner
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.users[t]--
	if ts.users[t] > 0 {
		return
	}
	delete(ts.users, t)
	ts.unused = append(ts.unused, t)
	if len(ts.unused) > maxUnusedTails {
		// Servers that never ran or printed must not push out the stderr of one that failed.
		oldest := max(0, slices.IndexFunc(ts.unused, func(other *Tail) bool { return other.size() == 0 }))
		delete(ts.byKey, ts.unused[oldest].key)
		ts.unused = slices.Delete(ts.unused, oldest, oldest+1)
	}
}

// ForgetTails drops the stderr of a deleted instance in every project.
func (p *Pool) ForgetTails(name string) {
	p.tails.clear(name)
	p.removeTailFiles(name)
}

func (ts *tails) clear(name string) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for key, t := range ts.byKey {
		if key.name == name {
			t.clear()
		}
	}
}

func (t *Tail) clear() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text, t.written = nil, 0
}
