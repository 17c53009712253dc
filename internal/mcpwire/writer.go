package mcpwire

import (
	"io"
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
