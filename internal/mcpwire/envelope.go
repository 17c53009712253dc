package mcpwire

import (
	"bytes"
	"encoding/json"
	"fmt"

	"mcp-companion/internal/text/rawjson"
)

// TooLargeError reports a message that was skipped for its size.
type TooLargeError struct {
	// ID and Method are those of the message, where it has them and they could be found.
	ID     json.RawMessage
	Method string
	// Size counts the bytes that were read.
	Size int
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("a message of %d bytes or more is over the limit of %d MiB; ask for less data at a time", e.Size, MaxMessage>>20)
}

// envelopeScanner keeps the top level of a JSON object that is streamed through it, and empties nested values and long
// strings. The id of a response often comes last, after the large result.
type envelopeScanner struct {
	text  []byte
	depth int
	// stringStart is where the content of the current top-level string begins in text.
	stringStart                 int
	inString, escaped, emptying bool
}

const (
	maxEnvelope       = 16 << 10
	maxEnvelopeString = 1 << 10
)

func (e *envelopeScanner) add(data []byte) {
	for _, c := range data {
		if e.inString {
			e.addInString(c)
			continue
		}
		switch c {
		case '{', '[':
			if e.depth++; e.depth <= 2 {
				e.keep(c)
			}
		case '}', ']':
			if e.depth--; e.depth < 2 {
				e.keep(c)
			}
		case ' ', '\t', '\r', '\n':
		default:
			if e.depth == 1 {
				e.keep(c)
			}
			if c == '"' {
				e.inString, e.emptying, e.stringStart = true, e.depth != 1, len(e.text)
			}
		}
	}
}

func (e *envelopeScanner) addInString(c byte) {
	if c == '"' && !e.escaped {
		e.inString = false
		if e.depth == 1 {
			e.keep(c)
		}
		return
	}
	e.escaped = c == '\\' && !e.escaped
	if e.emptying {
		return
	}
	e.keep(c)
	if len(e.text)-e.stringStart > maxEnvelopeString {
		e.text, e.emptying = e.text[:e.stringStart], true
	}
}

func (e *envelopeScanner) keep(c byte) {
	if len(e.text) < maxEnvelope {
		e.text = append(e.text, c)
	}
}

func (e *envelopeScanner) identify() (id json.RawMessage, method string) {
	envelope, _ := rawjson.ParseObject(e.text)
	return envelope.Get("id"), envelope.Text("method")
}

func (e *envelopeScanner) tooLarge(size int) *TooLargeError {
	id, method := e.identify()
	return &TooLargeError{ID: id, Method: method, Size: size}
}

// Identify finds the id and the method of a message that does not parse, as long as its top level does.
func Identify(data []byte) (id json.RawMessage, method string) {
	if !bytes.HasPrefix(data, []byte("{")) {
		return nil, ""
	}
	var e envelopeScanner
	e.add(data)
	return e.identify()
}
