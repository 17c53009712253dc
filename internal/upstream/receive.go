package upstream

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/internal/upstream/cache"
)

// receive handles one line, body or event. origin is the call on whose HTTP response it came, or nil.
func (s *Session) receive(data []byte, origin *call) {
	data = mcpwire.ValidUTF8(data)
	if batch, isBatch := splitBatch(data); isBatch {
		for _, message := range batch {
			s.receiveMessage(message, origin)
		}
		return
	}
	s.receiveMessage(data, origin)
}

// splitBatch reads the array of messages that 2025-03-26 allows.
func splitBatch(data []byte) ([]json.RawMessage, bool) {
	if len(data) == 0 || data[0] != '[' {
		return nil, false
	}
	batch, err := rawjson.ParseArray(data)
	return batch, err == nil
}

func (s *Session) receiveMessage(data []byte, origin *call) {
	// A line of a JSON log may also have a method, or an id and an error.
	if !bytes.Contains(data, []byte("jsonrpc")) {
		s.logNonMCP(data)
		return
	}
	m, err := mcpwire.Parse(data)
	if err != nil {
		s.logNonMCP(data)
		if s.stdio != nil && s.receiveAmidText(data) {
			return
		}
	}
	s.handleParsed(data, m, err, origin)
}

// handleParsed takes data and what mcpwire.Parse made of it.
func (s *Session) handleParsed(data []byte, m mcpwire.Message, err error, origin *call) {
	switch {
	case err != nil:
		if id, method := mcpwire.Identify(data); method == "" {
			s.handleResponse(id, origin, mcpwire.Result{}, cache.Transient(fmt.Errorf("the server's answer cannot be read: %s", err.Error())))
		}
	case m.IsRequest():
		s.handleRequest(m, cmp.Or(s.callOfTask(mcpwire.RelatedTask(m.Params)), origin))
	case !m.IsResponse():
		s.handleNotification(m, origin)
	case m.Error != nil && s.stdio != nil && !mcpwire.IsValidID(m.ID):
		s.handleIdlessError(mcpwire.ParseError(m.Error))
	case m.Error != nil:
		s.handleResponse(m.ID, origin, mcpwire.Result{}, mcpwire.ParseError(m.Error))
	default:
		s.handleResponse(m.ID, origin, mcpwire.ResultOf(m), nil)
	}
}

// receiveTooLarge fails only the exchange that the skipped message was part of.
func (s *Session) receiveTooLarge(tooLarge *mcpwire.TooLargeError, origin *call) {
	s.warn("a message of the server is skipped", "cause", tooLarge)
	switch {
	case tooLarge.Method == "":
		s.handleResponse(tooLarge.ID, origin, mcpwire.Result{}, fmt.Errorf("the server's answer is too large: %w", tooLarge))
	case tooLarge.ID != nil:
		s.reply(tooLarge.ID, nil, tooLarge)
	}
}

// handleResponse finishes the call with that id. An error with no id belongs to the call on whose HTTP response it
// came.
func (s *Session) handleResponse(rawID json.RawMessage, origin *call, result mcpwire.Result, err error) {
	id := parseID(rawID)
	if id == 0 && origin != nil && err != nil {
		id = origin.id
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.calls[id]; c != nil {
		// The task must be set up before the call's goroutine wakes, and takes the call's place once that has ended.
		standIn := c.openTask(result)
		s.finishLocked(c, result, err)
		if standIn != nil {
			s.calls[id] = standIn
			s.inFlight++
		}
		s.noteAnsweredLocked(id)
	} else {
		s.forgetAbandoned(id)
	}
}

func (s *Session) handleNotification(m mcpwire.Message, origin *call) {
	params := m.Members
	switch m.Method {
	case mcpwire.NotifyProgress:
		if c := s.callOf(params.Get(mcpwire.MetaProgressToken)); c != nil && c.caller != nil && c.progressToken != nil {
			c.caller.Notify(m.Method, params.With(mcpwire.MetaProgressToken, c.progressToken).Bytes())
		}
	case mcpwire.NotifyLog:
		s.handleLog(m, params.Text("level"), cmp.Or(s.callOfTask(mcpwire.RelatedTask(m.Params)), origin))
	case mcpwire.NotifyTaskStatus:
		if c := s.callOfTask(params.Text("taskId")); c != nil {
			c.task.pollNow.Send()
		}
	case mcpwire.NotifyCancelled:
		s.handleCancelled(params.Get("requestId"))
	case mcpwire.NotifyAcknowledged:
		c := s.callOf(params.Object("_meta").Get(mcpwire.MetaSubscriptionID))
		if c = cmp.Or(c, origin); c != nil && c.acknowledged != nil {
			c.acknowledged(params.Object("notifications"))
		}
	case mcpwire.NotifyResourceUpdated:
		s.options.Cache.Invalidate(s.readKey(params.Text("uri")))
		s.options.OnNotification(m.Method, withoutSubscriptionID(params).Bytes())
	case mcpwire.Tools.Changed(), mcpwire.Prompts.Changed(), mcpwire.Resources.Changed():
		for _, kind := range mcpwire.ListKinds {
			if kind.Changed() == m.Method {
				s.listChanged(kind)
			}
		}
	default:
		// A URL elicitation usually outlasts its call, so a call now in flight may be another agent's.
		mayBelong := func(*call) bool { return m.Method != mcpwire.NotifyElicitationComplete }
		if candidates := s.candidateCalls(origin, mayBelong); len(candidates) > 0 {
			candidates[0].caller.Notify(m.Method, m.Params)
		} else {
			s.options.OnNotification(m.Method, m.Params)
		}
	}
}

// withoutSubscriptionID removes an id that means something only between this session and its server.
func withoutSubscriptionID(params rawjson.Object) rawjson.Object {
	meta := params.Object("_meta")
	switch rest := meta.Without(mcpwire.MetaSubscriptionID); len(rest) {
	case len(meta):
		return params
	case 0:
		return params.Without("_meta")
	default:
		return params.With("_meta", rest.Bytes())
	}
}

var errStreamEnded = cache.Transient(errors.New("the server ended the stream"))

// handleCancelled cancels a question of a legacy server, or ends a subscription of a modern one.
func (s *Session) handleCancelled(id json.RawMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.questions[string(id)]; cancel != nil {
		delete(s.questions, string(id))
		cancel()
	} else if c := s.calls[parseID(id)]; c != nil && c.acknowledged != nil {
		s.finishLocked(c, mcpwire.Result{}, errStreamEnded)
	}
}

func (s *Session) logNonMCP(line []byte) {
	// A line is logged whole or not at all: a secret that is cut in two would escape the masker.
	const longest = 2 << 10
	if len(line) > longest {
		s.warn("output that is not MCP is skipped", "bytes", len(line))
	} else {
		s.warn("output that is not MCP is skipped", "line", string(line))
	}
}

// warn logs a warning. After the first hundred it logs only when the count doubles.
func (s *Session) warn(message string, attributes ...any) {
	const always = 100
	if count := s.warnings.Add(1); count <= always {
		s.options.Log.Warn(message, attributes...)
	} else if count&(count-1) == 0 {
		s.options.Log.Warn(message, append(attributes, "skipped so far", count)...)
	}
}
