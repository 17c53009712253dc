package mcpwire

import (
	"bytes"
	"io"
	"slices"

	"mcp-companion/internal/text/rawjson"
)

// Append encodes the message, with no line end.
func (m Message) Append(dst []byte) []byte {
	e := encoder{pending: dst}
	e.message(m)
	return e.pending
}

// AppendLine encodes the message as exactly one line.
func (m Message) AppendLine(dst []byte) []byte {
	const envelope = 64
	start := len(dst)
	dst = m.Append(slices.Grow(dst, envelope+len(m.ID)+len(m.Method)+len(m.Params)+len(m.Result)+len(m.Error)))
	blankLineBreaks(dst[start:])
	return append(dst, '\n')
}

// WriteLine writes what AppendLine gives, without a copy of a large value. That takes several writes, which the caller
// must keep together.
func (m Message) WriteLine(sink io.Writer) error {
	buffer := lineBuffers.Get().(*[]byte)
	defer lineBuffers.Put(buffer)
	e := encoder{pending: (*buffer)[:0], sink: sink}
	e.message(m)
	blankLineBreaks(e.pending)
	e.pending = append(e.pending, '\n')
	e.write(e.pending)
	*buffer = e.pending
	return e.err
}

// encoder gathers a message in pending. If it has a sink, a large value goes straight there.
type encoder struct {
	pending []byte
	sink    io.Writer
	err     error
}

func (e *encoder) message(m Message) {
	e.pending = append(e.pending, `{"jsonrpc":"2.0"`...)
	if m.ID != nil {
		e.value(`,"id":`, m.ID)
	}
	switch {
	case m.Method != "":
		e.pending = rawjson.AppendQuote(append(e.pending, `,"method":`...), m.Method)
		if m.Params != nil {
			e.value(`,"params":`, m.Params)
		}
	case m.Error != nil:
		e.value(`,"error":`, m.Error)
	case m.Result != nil:
		e.value(`,"result":`, m.Result)
	default:
		e.pending = append(e.pending, `,"result":{`...)
		for i, member := range m.Members {
			if i > 0 {
				e.pending = append(e.pending, ',')
			}
			e.pending = rawjson.AppendQuote(e.pending, member.Name)
			e.value(":", member.Value)
		}
		e.pending = append(e.pending, '}')
	}
	e.pending = append(e.pending, '}')
}

func (e *encoder) value(prefix string, value []byte) {
	e.pending = append(e.pending, prefix...)
	if e.sink == nil || len(value) < chunkSize || bytes.IndexByte(value, '\n') >= 0 || bytes.IndexByte(value, '\r') >= 0 {
		e.pending = append(e.pending, value...)
		return
	}
	blankLineBreaks(e.pending)
	e.write(e.pending)
	e.write(value)
	e.pending = e.pending[:0]
}

func (e *encoder) write(data []byte) {
	if e.err == nil {
		_, e.err = e.sink.Write(data)
	}
}

// blankLineBreaks is safe because valid JSON has line breaks only between tokens, where a space does as well.
func blankLineBreaks(data []byte) {
	for _, c := range []byte("\n\r") {
		rest := data
		for i := bytes.IndexByte(rest, c); i >= 0; i = bytes.IndexByte(rest, c) {
			rest[i] = ' '
			rest = rest[i+1:]
		}
	}
}
