// Package mcpwire frames the JSON-RPC messages of MCP and leaves their payloads encoded.
//
// go-sdk's transports end the session at the first line that is not JSON or is over 16 MiB, and its types drop
// unknown fields and round large numbers, so the relay and the upstream use this package instead.
package mcpwire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"mcp-companion/internal/text/rawjson"
)

// Message is a request, a notification or a response. Its raw fields point into the bytes that it was parsed from.
type Message struct {
	// ID is nil in a notification.
	ID json.RawMessage
	// Method is empty in a response.
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  json.RawMessage
	// Members are those of Params or Result, if Parse found an object there. A response with no Result is encoded from them.
	Members rawjson.Object

	names rawjson.NameFilter
}

// IsRequest reports whether the message wants an answer.
func (m Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// IsResponse reports whether the message is an answer.
func (m Message) IsResponse() bool { return m.Method == "" }

// IsValidID reports whether id is a string or a number, as that of a request must be.
func IsValidID(id json.RawMessage) bool {
	return len(id) > 0 && (id[0] == '"' || id[0] == '-' || '0' <= id[0] && id[0] <= '9')
}

// Parse splits one message. An error is an *Error; the message then has its ID, if that could be read.
func Parse(line []byte) (Message, error) {
	parsed, err := rawjson.ParseNested(line)
	if errors.Is(err, rawjson.ErrNotObject) {
		return Message{}, Errorf(CodeInvalidRequest, "a message must be a JSON object")
	}
	if err != nil {
		return Message{}, Errorf(CodeParse, "the message is not JSON: %v", err)
	}
	envelope := parsed.Outer
	m := Message{
		ID:     envelope.Get("id"),
		Method: envelope.Text("method"),
		Params: envelope.Get("params"),
		Result: envelope.Get("result"),
		Error:  envelope.Get("error"),
		names:  parsed.Names,
	}
	for i, member := range envelope {
		if m.IsResponse() && member.Name == "result" || !m.IsResponse() && member.Name == "params" {
			m.Members = parsed.Inner[i]
		}
	}
	if string(m.Error) == "null" {
		m.Error = nil
	}
	if name, ok := envelope.Ambiguous(); ok {
		return m, Errorf(CodeInvalidRequest, "the message has the key %q twice, perhaps in another case; send it once", name)
	}
	if m.Method == "" && m.Result == nil && m.Error == nil {
		return m, Errorf(CodeInvalidRequest, "the message has no method, result or error")
	}
	return m, nil
}

// ValidUTF8 returns data with U+FFFD for each byte that is not UTF-8. A strict client would end its stream at such a
// byte, and with it every server's tools.
func ValidUTF8(data []byte) []byte {
	if utf8.Valid(data) {
		return data
	}
	return bytes.Map(func(r rune) rune { return r }, data)
}

// Error codes of JSON-RPC.
const (
	CodeParse          = -32700
	CodeInvalidRequest = -32600
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
	CodeInternal       = -32603
)

// Error is a JSON-RPC error.
type Error struct {
	Code    int
	Message string
	// Raw is the whole error object, with data and unknown fields.
	Raw json.RawMessage
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an error of the companion's own.
func Errorf(code int, format string, args ...any) *Error {
	message := fmt.Sprintf(format, args...)
	raw := rawjson.Object{
		{Name: "code", Value: strconv.AppendInt(nil, int64(code), 10)},
		{Name: "message", Value: rawjson.Quote(message)},
	}
	return &Error{Code: code, Message: message, Raw: raw.Bytes()}
}

// ParseError reads the error member of a response.
func ParseError(raw json.RawMessage) *Error {
	raw = ValidUTF8(raw)
	object, _ := rawjson.ParseObject(raw)
	code, _ := strconv.Atoi(string(object.Get("code")))
	return &Error{Code: code, Message: object.Text("message"), Raw: raw}
}
