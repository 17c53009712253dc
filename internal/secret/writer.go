package secret

import (
	"io"
	"slices"
	"sync"
)

// maxHeld bounds what a Writer holds back when overlapping values follow each other without end.
const maxHeld = 1 << 20

// Writer masks a stream, values that are split between writes included. It holds back only an end of the stream that
// is the start of a known value. It is safe for concurrent use.
type Writer struct {
	masker *Masker
	out    io.Writer

	mu   sync.Mutex
	held string
}

// Writer returns a Writer that passes masked text on to out. Call Flush at the end of the stream.
func (m *Masker) Writer(out io.Writer) *Writer { return &Writer{masker: m, out: out} }

func (w *Writer) Write(chunk []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	text := w.held + string(chunk)
	found, open := w.masker.scan(text)
	if i := slices.IndexFunc(found, func(f Found) bool { return f.End > open }); i >= 0 {
		if len(text)-found[i].Start > maxHeld {
			// Mask all of the run now, and keep only its open end.
			found, w.held = append(found[:i], Found{Start: found[i].Start, End: len(text)}), text[open:]
			return len(chunk), w.emit(Replace(text, found))
		}
		found, open = found[:i], min(open, found[i].Start)
	}
	w.held = text[open:]
	return len(chunk), w.emit(Replace(text[:open], found))
}

// Flush passes on what is held back.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	text := w.held
	w.held = ""
	return w.emit(w.masker.Mask(text))
}

func (w *Writer) emit(text string) error {
	if text == "" {
		return nil
	}
	_, err := io.WriteString(w.out, text)
	return err
}
