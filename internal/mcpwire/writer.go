package mcpwire

import (
	"bytes"
	"io"
	"slices"
	"sync"
)

var lineBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Writer writes one message a line. It is safe for concurrent use.
type Writer struct {
	mu   sync.Mutex
	sink io.Writer
}

// NewWriter writes to sink.
func NewWriter(sink io.Writer) *Writer { return &Writer{sink: sink} }

// Write sends a message in one write.
func (w *Writer) Write(m Message) error {
	buffer := lineBuffers.Get().(*[]byte)
	defer lineBuffers.Put(buffer)
	*buffer = m.AppendLine((*buffer)[:0])

	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := w.sink.Write(*buffer)
	return err
}

// AppendLine encodes the message as exactly one line. Valid JSON has line breaks only between tokens, where a space
// does as well.
func (m Message) AppendLine(dst []byte) []byte {
	const envelope = 64
	start := len(dst)
	dst = m.Append(slices.Grow(dst, envelope+len(m.ID)+len(m.Method)+len(m.Params)+len(m.Result)+len(m.Error)))
	blank(dst[start:], '\n')
	blank(dst[start:], '\r')
	return append(dst, '\n')
}

func blank(data []byte, c byte) {
	for i := bytes.IndexByte(data, c); i >= 0; i = bytes.IndexByte(data, c) {
		data[i] = ' '
		data = data[i+1:]
	}
}
