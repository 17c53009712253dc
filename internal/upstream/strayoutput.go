package upstream

import (
	"bytes"
	"encoding/json"
	"time"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/internal/text/printable"
)

// A server that prints to stdout without a line end puts that text on the line of its next message. A server that logs
// its traffic to stdout prints lines that look the same, but hold only a copy of a message.

// logLabel matches the end of text that may introduce such a copy, as "sending " and "recv: " do.
var logLabel = lazyregexp.New(`(?:[:=>'"(] *|[\pL\]-] +)$`)

// copyWait is how long the real message gets to follow what may be its copy.
const copyWait = 500 * time.Millisecond

// receiveAmidText handles the messages on a line that also has other text, and reports whether it found any.
func (s *Session) receiveAmidText(line []byte) bool {
	found := findMessages(line)
	for _, part := range found {
		m, err := mcpwire.Parse(part.message)
		method := mcpwire.LookupMethod(m.Method)
		switch label := part.before[max(0, len(part.before)-64):]; {
		case method.Handshake || method.Capability != "":
			// Only a client sends it.
			s.stdio.logsTraffic = true
		case !logLabel().MatchString(printable.Strip(string(label))):
			s.handleParsed(part.message, m, err, nil)
		case !s.stdio.logsTraffic && (m.Result != nil || m.Error != nil) && s.callOf(m.ID) != nil:
			s.spawn(func() {
				if sleep(s.ctx, copyWait) {
					s.handleParsed(part.message, m, err, nil)
				}
			})
		}
	}
	return len(found) > 0
}

// embeddedMessage is a message and the text in front of it.
type embeddedMessage struct{ before, message []byte }

// findMessages returns the outermost JSON-RPC messages in a line. The last may be one that does not parse.
func findMessages(line []byte) (found []embeddedMessage) {
	// Each false start may read to the end of the line.
	const maxFalseStarts = 16
	for at, falseStarts := 0, 0; falseStarts < maxFalseStarts; {
		offset := bytes.IndexByte(line[at:], '{')
		if offset < 0 {
			break
		}
		at += offset
		var object json.RawMessage
		if json.NewDecoder(bytes.NewReader(line[at:])).Decode(&object) != nil {
			if id, _ := mcpwire.Identify(line[at:]); id != nil && bytes.Contains(line[at:], []byte(`"jsonrpc"`)) {
				return append(found, embeddedMessage{line[:at], line[at:]})
			}
			at, falseStarts = at+1, falseStarts+1
			continue
		}
		if bytes.Contains(object, []byte(`"jsonrpc"`)) {
			found = append(found, embeddedMessage{line[:at], object})
		}
		line, at = line[at+len(object):], 0
	}
	return found
}
