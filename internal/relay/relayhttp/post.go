package relayhttp

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
)

const maxBatch = 4096

func (e *endpoint) post(w http.ResponseWriter, r *http.Request) {
	body, err := mcpwire.ReadAll(r.Body)
	if tooLarge, ok := errors.AsType[*mcpwire.TooLargeError](err); ok {
		fail(w, http.StatusRequestEntityTooLarge, tooLarge.ID, mcpwire.Errorf(mcpwire.CodeInvalidRequest, "%v", err))
		return
	}
	if err != nil {
		reject(w, http.StatusBadRequest, "the body could not be read: "+err.Error())
		return
	}
	messages, isBatch, err := parseBody(body)
	if failure, ok := errors.AsType[*mcpwire.Error](err); ok {
		fail(w, http.StatusBadRequest, messages[0].ID, failure)
		return
	}

	version := r.Header.Get(mcpwire.HeaderProtocolVersion)
	legacyHeader := version == "" || mcpwire.IsKnown(version) && !mcpwire.IsModern(version)
	switch {
	case legacyHeader && (isBatch || !claimsModern(messages[0])):
		e.postLegacy(w, r, messages, isBatch)
	case isBatch:
		reject(w, http.StatusBadRequest, "MCP "+version+" has no batches; send one message in each POST")
	default:
		e.postModern(w, r, messages[0])
	}
}

// parseBody returns one message even with an error, for its id.
func parseBody(body []byte) (messages []mcpwire.Message, isBatch bool, err error) {
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
		m, err := parseMessage(body)
		return []mcpwire.Message{m}, false, err
	}
	items, err := rawjson.ParseArray(body)
	if err != nil || len(items) == 0 || len(items) > maxBatch {
		return []mcpwire.Message{{}}, true, mcpwire.Errorf(mcpwire.CodeInvalidRequest, "a batch must be a JSON array of 1 to %d messages", maxBatch)
	}
	for _, item := range items {
		m, err := parseMessage(item)
		if err != nil {
			return []mcpwire.Message{m}, true, err
		}
		messages = append(messages, m)
	}
	return messages, true, nil
}

// parseMessage checks the id here, because the relay sees another in its place.
func parseMessage(raw []byte) (mcpwire.Message, error) {
	m, err := mcpwire.Parse(raw)
	if err != nil {
		m.ID, _ = mcpwire.Identify(raw)
	} else if m.IsRequest() && !mcpwire.IsValidID(m.ID) {
		return mcpwire.Message{}, mcpwire.Errorf(mcpwire.CodeInvalidRequest, "the id of a request must be a string or a number")
	}
	return m, err
}

func claimsModern(m mcpwire.Message) bool {
	return mcpwire.IsModern(m.Members.Object("_meta").Text(mcpwire.MetaProtocolVersion))
}

// respond sends plain JSON if there are only responses, and otherwise an event stream.
func respond(w http.ResponseWriter, r *http.Request, queue *responseQueue, isBatch bool, status func(mcpwire.Message) int) {
	messages, complete := queue.collect(r.Context())
	switch {
	case !complete:
		queue.stream(r.Context(), w, messages, false)
	case len(messages) == 0:
		w.WriteHeader(http.StatusAccepted)
	case isBatch:
		responses := make([]json.RawMessage, len(messages))
		for i, m := range messages {
			responses[i] = m.Append(nil)
		}
		writeJSON(w, http.StatusOK, rawjson.Array(responses))
	default:
		writeJSON(w, status(messages[0]), messages[0].Append(nil))
	}
}

func unavailable(w http.ResponseWriter, id json.RawMessage, err error) {
	fail(w, http.StatusServiceUnavailable, id, mcpwire.Errorf(mcpwire.CodeInternal, "%v", err))
}
