package mcpwire

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// drip hands out at most so many bytes a read.
type drip struct {
	io.Reader
	most int
}

func (d drip) Read(p []byte) (int, error) { return d.Reader.Read(p[:min(len(p), d.most)]) }

const tooLargeMark = "\n(too large)"

func readLines(t *testing.T, r *Reader) []string {
	t.Helper()
	var kept [][]byte
	for {
		line, err := r.ReadLine()
		if _, tooLarge := errors.AsType[*TooLargeError](err); tooLarge {
			line = []byte(tooLargeMark)
		} else if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		kept = append(kept, line)
	}
	var lines []string
	for _, line := range kept {
		lines = append(lines, string(line))
	}
	return lines
}

func FuzzReader(f *testing.F) {
	f.Add("\uFEFF{}\r\n\n  \nlast", uint16(0), uint16(100), uint8(0))
	f.Add("short\na line over the limit\nshort\n", uint16(3), uint16(10), uint8(0))
	f.Add(strings.Repeat("x", 700), uint16(5000), uint16(60000), uint8(200))
	f.Fuzz(func(t *testing.T, text string, most, limit uint16, repeat uint8) {
		text = strings.Repeat(text, int(repeat)+1)
		r := NewReader(drip{strings.NewReader(text), int(most) + 1})
		r.limit = int(limit) * 4
		var want []string
		for line := range strings.SplitSeq(text, "\n") {
			if len(line) > r.limit {
				want = append(want, tooLargeMark)
			} else if line = strings.Trim(strings.TrimPrefix(line, "\uFEFF"), " \t\r"); line != "" {
				want = append(want, line)
			}
		}
		if got := readLines(t, r); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestLinesAroundTheBufferSizes(t *testing.T) {
	var want []string
	for i, size := range []int{4095, 4096, 4097, chunkSize - 1, chunkSize, chunkSize + 1, 1, 3 * chunkSize, 5 << 20, 2 * chunkSize} {
		want = append(want, strings.Repeat(string(rune('a'+i)), size))
	}
	for _, most := range []int{1000, 1 << 20} {
		if got := readLines(t, NewReader(drip{strings.NewReader(strings.Join(want, "\n")), most})); !slices.Equal(got, want) {
			t.Errorf("with reads of %d bytes the lines differ", most)
		}
	}
}

func TestLinesThatNearTheLimit(t *testing.T) {
	const limit = 10 * chunkSize
	var lines, want []string
	for _, size := range []int{limit / 2, limit/2 + chunkSize, limit - 1, limit, limit + 1, 2 * limit, 1} {
		line := strings.Repeat("0123456", size)[:size]
		if lines = append(lines, line); size > limit {
			line = tooLargeMark
		}
		want = append(want, line)
	}
	r := NewReader(strings.NewReader(strings.Join(lines, "\n")))
	r.limit = limit
	if !slices.Equal(readLines(t, r), want) {
		t.Error("the lines differ")
	}
}

func TestALineThatAnErrorCutsShortIsNotReturned(t *testing.T) {
	r := NewReader(io.MultiReader(strings.NewReader(`{"id":1`), iotest.ErrReader(io.ErrClosedPipe)))
	if line, err := r.ReadLine(); !errors.Is(err, io.ErrClosedPipe) {
		t.Fatalf("got %q, %v", line, err)
	}
}

func TestTooLargeNamesTheMessage(t *testing.T) {
	bulk := strings.Repeat(`\"id\":5,}]\\`, 20_000)
	for _, test := range []struct{ line, id, method string }{
		{`{"id":7,"result":{"id":1,"text":"` + bulk + `"}}`, `7`, ""},
		{`{"result":{"content":[{"id":1,"text":"` + bulk + `"}]}, "jsonrpc":"2.0", "id" : "a\"b"}`, `"a\"b"`, ""},
		{`{"params":"` + bulk + `","method":"tools/call","id":9007199254740993}`, `9007199254740993`, "tools/call"},
		{`{"method":"notifications/message","params":["` + bulk + `"]}`, ``, "notifications/message"},
		{bulk, ``, ""},
	} {
		r := NewReader(strings.NewReader(test.line + "\nnext\n"))
		r.limit = 100_000
		_, err := r.ReadLine()
		got, ok := errors.AsType[*TooLargeError](err)
		if !ok || string(got.ID) != test.id || got.Method != test.method || got.Size != len(test.line) {
			t.Errorf("%.40s: got %+v, want id %s and method %q", test.line, got, test.id, test.method)
		}
		if next, err := r.ReadLine(); string(next) != "next" {
			t.Errorf("the next line is %q, %v", next, err)
		}
	}
}

// watched is an endless line that notes the most memory in use.
type watched struct {
	reads int
	peak  uint64
}

func (w *watched) Read(p []byte) (int, error) {
	if w.reads++; w.reads%128 == 0 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		w.peak = max(w.peak, stats.HeapAlloc)
	}
	return copy(p, bytes.Repeat([]byte("x"), len(p))), nil
}

func TestAnEndlessLineIsNotKept(t *testing.T) {
	runtime.GC() // Twice, to empty the pools of earlier tests.
	runtime.GC()
	source := new(watched)
	r := NewReader(io.LimitReader(source, 32<<20))
	r.limit = 1 << 20
	if got := readLines(t, r); !slices.Equal(got, []string{tooLargeMark}) || source.peak > 12<<20 {
		t.Fatalf("got %q with %d bytes in use", got, source.peak)
	}
}

func TestIdentifyReadsPastBrokenPayloads(t *testing.T) {
	if id, method := Identify([]byte(`{"result":{"mean":NaN},"id":4}`)); string(id) != "4" || method != "" {
		t.Errorf("got %s, %q", id, method)
	}
	if id, _ := Identify([]byte(`sending {"result":{},"id":4}`)); id != nil {
		t.Errorf("a log line has the id %s", id)
	}
}
