package lsprpc

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"go.lsp.dev/jsonrpc2"

	"mcp-companion/internal/sys/notify"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/internal/text/rawjson"
)

const (
	maxRequestSize = 64 << 20
	// maxInFlight limits the peer's requests that have no response yet.
	maxInFlight = 4096
	// drainTimeout is how long the last requests may take after the end of input, and the last writes at Close.
	drainTimeout = 2 * time.Second
)

var (
	// The header is looked for at the end of a line, so that it is found again after a frame of the wrong length.
	lengthHeader = lazyregexp.New(`(?i)content-length:[ \t]*([0-9]{1,18})[ \t]*$`)
	otherHeader  = lazyregexp.New(`(?i)^content-type:`)
	leadingID    = lazyregexp.New(`^\s*\{(?:\s*"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"\s*,)*\s*"id"\s*:\s*(0|-?[1-9][0-9]*|"[\w.-]*")\s*[,}]`)
)

// frames is the LSP framing. jsonrpc2's own silently closes the connection at the first bad frame, and allocates
// whatever a header asks for. This one answers with an error and keeps reading.
type frames struct {
	in      *bufio.Reader
	out     *writeQueue
	maxSize int64
	// inputEnded is nil in a client, which does not wait for its handlers at the end of input.
	inputEnded func()
	close      func() error

	unanswered atomic.Int64
	// answered is signalled after each response.
	answered notify.Signal
}

func newFrames(stream io.ReadWriteCloser, maxSize int64) *frames {
	f := &frames{in: bufio.NewReader(stream), out: newWriteQueue(stream), maxSize: maxSize, answered: notify.NewSignal()}
	f.close = sync.OnceValue(func() error {
		f.out.close(drainTimeout)
		return stream.Close()
	})
	return f
}

func (f *frames) Read(ctx context.Context) (jsonrpc2.Message, int64, error) {
	for {
		f.out.waitForRoom()
		body, err := f.readBody()
		if err != nil {
			if f.inputEnded != nil {
				f.waitForResponses(ctx)
				f.inputEnded()
			}
			return nil, 0, err
		}
		if body == nil {
			continue
		}
		if message := f.decode(body); message != nil {
			return message, int64(len(body)), nil
		}
	}
}

// decode returns nil for a message that it has rejected.
func (f *frames) decode(body []byte) jsonrpc2.Message {
	message, err := jsonrpc2.DecodeMessage(body)
	if err != nil {
		code := jsonrpc2.InvalidRequest
		if !isJSON(body) {
			code = jsonrpc2.ParseError
		}
		f.reject(body, code, fmt.Sprintf(`the frame is not a JSON-RPC 2.0 message (%v); send one object with "jsonrpc": "2.0"`, err))
		return nil
	}
	if _, ok := message.(*jsonrpc2.Call); !ok {
		return message
	}
	if f.unanswered.Load() >= maxInFlight {
		envelope, _ := rawjson.ParseObject(body)
		_ = f.send(errorResponse(envelope.Get("id"), jsonrpc2.InternalError,
			fmt.Sprintf("%d requests are in flight, which is the limit; wait for some or cancel them", maxInFlight)))
		return nil
	}
	f.unanswered.Add(1)
	return message
}

// readBody returns the next frame's content, or nil for a frame that it has rejected.
func (f *frames) readBody() ([]byte, error) {
	length, err := f.readHeader()
	if err != nil {
		return nil, err
	}
	if length > f.maxSize {
		start, _ := f.in.Peek(256)
		f.reject(start, jsonrpc2.InvalidRequest, fmt.Sprintf("the frame has %d bytes and the limit is %d; send less", length, f.maxSize))
		_, err := io.CopyN(io.Discard, f.in, length)
		return nil, err
	}
	// The buffer grows with what arrives, not with what the header promised.
	body := bytes.NewBuffer(make([]byte, 0, min(length, 64<<10)+bytes.MinRead))
	if _, err := io.CopyN(body, f.in, length); err != nil {
		return nil, err
	}
	return body.Bytes(), nil
}

// readHeader returns the length of the next frame. Anything before its header is rejected, once.
func (f *frames) readHeader() (int64, error) {
	length, rejected := int64(-1), false
	for {
		line, err := f.readLineEnd()
		if err != nil {
			return 0, err
		}
		match := lengthHeader().FindSubmatch(line)
		if match != nil {
			length, _ = strconv.ParseInt(string(match[1]), 10, 64)
		}
		switch {
		case len(line) == 0 && length >= 0:
			return length, nil
		case rejected, len(line) == 0, match != nil && len(match[0]) == len(line), match == nil && otherHeader().Match(line):
		default:
			rejected = true
			f.reject(nil, jsonrpc2.ParseError, "a frame must start with a Content-Length header that gives its size in bytes; "+
				"an MCP client must start `mcp-companion mcp` instead")
		}
	}
}

// readLineEnd returns a line without its line end, or only the last part of a very long one.
func (f *frames) readLineEnd() ([]byte, error) {
	var line []byte
	for {
		part, err := f.in.ReadSlice('\n')
		line = append(line[max(0, len(line)-64):], part...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.TrimRight(line, "\r\n"), err
		}
	}
}

// reject answers a frame that cannot be handled, under its id if that can be found.
func (f *frames) reject(start []byte, code jsonrpc2.Code, message string) {
	id := []byte("null")
	if match := leadingID().FindSubmatch(start); match != nil {
		id = match[1]
	}
	_ = f.send(errorResponse(id, code, message))
}

func errorResponse(id []byte, code jsonrpc2.Code, message string) []byte {
	text, _ := Marshal(message)
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, id, code, text)
}

// Write never blocks for a response, because a blocked handler would keep its request and its result in memory.
func (f *frames) Write(_ context.Context, message jsonrpc2.Message) (int64, error) {
	body := jsonrpc2.AppendMessage(nil, message)
	// jsonrpc2 writes messages of unexported types, so only the bytes identify a response.
	envelope, _ := rawjson.ParseObject(body)
	if envelope.Get("method") != nil {
		f.out.waitForRoom()
		return int64(len(body)), f.send(body)
	}
	defer f.markAnswered()
	if len(body) > largeResponse && f.out.overHardLimit() {
		body = errorResponse(envelope.Get("id"), jsonrpc2.InternalError, fmt.Sprintf(
			"the request was carried out, but its result was dropped: over %d MiB of earlier output had not been read", hardLimit>>20))
	}
	return int64(len(body)), f.send(body)
}

func (f *frames) send(body []byte) error {
	const headerSize = 32
	return f.out.add(append(fmt.Appendf(make([]byte, 0, headerSize+len(body)), "Content-Length: %d\r\n\r\n", len(body)), body...))
}

func (f *frames) markAnswered() {
	f.unanswered.Add(-1)
	f.answered.Send()
}

// waitForResponses lets a script that has closed its output get the responses to what it sent.
func (f *frames) waitForResponses(ctx context.Context) {
	timeout := time.After(drainTimeout)
	for f.unanswered.Load() > 0 {
		select {
		case <-f.answered:
		case <-timeout:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (f *frames) Close() error { return f.close() }
