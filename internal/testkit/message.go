package testkit

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Message is a JSON-RPC message of either protocol.
type Message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  *Error          `json:"error"`
	// Raw is the message as it was sent. A batch has nothing else.
	Raw string `json:"-"`
}

// Error is the error of a response.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data"`
}

func (e *Error) Error() string { return fmt.Sprintf("%s (%d)", e.Message, e.Code) }

func parseMessage(raw []byte) (Message, error) {
	m := Message{Raw: strings.TrimSpace(string(raw))}
	if strings.HasPrefix(m.Raw, "[") && json.Valid(raw) {
		return m, nil
	}
	return m, json.Unmarshal(raw, &m)
}

func (m Message) String() string { return fmt.Sprintf("%.2000s", m.Raw) }

// Code returns the code of the error, or 0.
func (m Message) Code() int {
	if m.Error == nil {
		return 0
	}
	return m.Error.Code
}

type toolResult struct {
	IsError bool
	Content []struct{ Text string }
}

func (m Message) toolResult() (result toolResult) {
	// A result of another shape has no text, which the test then reports.
	_ = json.Unmarshal(m.Result, &result)
	return result
}

// IsError reports whether the response is a tool's result with isError, as a denial is.
func (m Message) IsError() bool { return m.toolResult().IsError }

// OK reports whether the response is neither an error nor a result with isError.
func (m Message) OK() bool { return m.Error == nil && !m.IsError() }

// Text returns the text of a tool's result, or the message of an error.
func (m Message) Text() string {
	if m.Error != nil {
		return m.Error.Message
	}
	var texts []string
	for _, item := range m.toolResult().Content {
		texts = append(texts, item.Text)
	}
	return strings.Join(texts, "\n")
}
