package mcpwire

import (
	"bytes"
	"io"
	"sync"
)

// MaxMessage is the size of the largest message, in bytes.
const MaxMessage = 64 << 20

// chunkSize is what a pipe holds on Linux, so that one read empties it.
const chunkSize = 64 << 10

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// Reader splits a stream into lines. It is not safe for concurrent use.
type Reader struct {
	source io.Reader
	limit  int
	// breakAtCR makes a carriage return end a line too, as in an event stream.
	breakAtCR bool
	afterCR   bool

	buffer []byte
	// buffer[start:end] has been read and not yet returned.
	start, end int
	err        error
}

// NewReader reads lines from source.
func NewReader(source io.Reader) *Reader {
	const small = 4 << 10
	return &Reader{source: source, limit: MaxMessage, buffer: make([]byte, small)}
}

// ReadLine returns the next line that is not blank, with no line end, in bytes that the caller may keep. A last line
// needs no line end. A line over MaxMessage gives a *TooLargeError, after which reading can go on.
func (r *Reader) ReadLine() ([]byte, error) {
	for {
		line, err := r.next()
		if err != nil {
			return nil, err
		}
		// Some runtimes on Windows open their output with a byte-order mark.
		if line = bytes.Trim(bytes.TrimPrefix(line, byteOrderMark), " \t\r"); len(line) > 0 {
			return line, nil
		}
	}
}

var byteOrderMark = []byte("\uFEFF")

// next returns a copy of the next line. A long line gathers in pooled chunks, so that it is copied once.
func (r *Reader) next() ([]byte, error) {
	var long longLine
	for searched := 0; ; {
		if r.afterCR && r.start < r.end {
			if r.buffer[r.start] == '\n' {
				r.start++
			}
			r.afterCR = false
		}
		pending := r.buffer[r.start:r.end]
		if i := r.lineEnd(pending[searched:]); i >= 0 {
			i += searched
			r.start, r.afterCR = r.start+i+1, pending[i] == '\r'
			return long.finish(pending[:i], r.limit)
		}
		if r.err != nil {
			if r.err != io.EOF || len(pending)+long.size == 0 { //nolint:errorlint // a Reader returns EOF itself
				return nil, r.err
			}
			r.start = r.end
			return long.finish(pending, r.limit)
		}
		searched = len(pending)
		switch {
		case len(pending) == chunkSize:
			long.add(r.buffer, r.limit)
			r.buffer, r.end, searched = chunks.Get().(*[chunkSize]byte)[:], 0, 0
		case len(pending) == len(r.buffer):
			r.buffer = chunks.Get().(*[chunkSize]byte)[:]
			copy(r.buffer, pending)
		case r.start > 0:
			r.start, r.end = 0, copy(r.buffer, pending)
		}
		n, err := r.source.Read(r.buffer[r.end:])
		r.end, r.err = r.end+n, err
	}
}

func (r *Reader) lineEnd(data []byte) int {
	end := bytes.IndexByte(data, '\n')
	if r.breakAtCR {
		if end >= 0 {
			data = data[:end]
		}
		if cr := bytes.IndexByte(data, '\r'); cr >= 0 {
			return cr
		}
	}
	return end
}

// longLine holds the full chunks of a line, or only its envelope once it is over the limit.
type longLine struct {
	// joined has the start of a line that is over half the limit, and room for the rest. Chunks that were joined
	// only at the end would take twice the line's size.
	joined   []byte
	chunks   [][]byte
	size     int
	envelope *envelopeScanner
}

func (l *longLine) add(chunk []byte, limit int) {
	l.chunks = append(l.chunks, chunk)
	if l.size += len(chunk); l.size > limit {
		l.discard()
	} else if l.size > limit/2 {
		l.join(limit)
	}
}

func (l *longLine) join(limit int) {
	if l.joined == nil {
		l.joined = make([]byte, 0, limit)
	}
	for _, chunk := range l.chunks {
		l.joined = append(l.joined, chunk...)
	}
	l.release()
}

func (l *longLine) discard() {
	if l.envelope == nil {
		l.envelope = new(envelopeScanner)
	}
	l.envelope.add(l.joined)
	l.joined = nil
	for _, chunk := range l.chunks {
		l.envelope.add(chunk)
	}
	l.release()
}

func (l *longLine) release() {
	for _, chunk := range l.chunks {
		chunks.Put((*[chunkSize]byte)(chunk))
	}
	l.chunks = nil
}

func (l *longLine) finish(tail []byte, limit int) ([]byte, error) {
	switch {
	case l.size+len(tail) > limit:
		l.discard()
		l.envelope.add(tail)
		return nil, l.envelope.tooLarge(l.size + len(tail))
	case l.size == 0:
		return bytes.Clone(tail), nil
	case l.joined != nil:
		return append(l.joined, tail...), nil
	}
	defer l.release()
	return bytes.Join(append(l.chunks, tail), nil), nil
}

// ReadAll reads a message that fills its stream, such as an HTTP body. One over MaxMessage gives a *TooLargeError.
func ReadAll(source io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(source, MaxMessage+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxMessage {
		var envelope envelopeScanner
		envelope.add(data)
		return nil, envelope.tooLarge(len(data))
	}
	return data, nil
}
