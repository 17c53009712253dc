package relayhttp

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"sync"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
)

func (e *endpoint) postModern(w http.ResponseWriter, r *http.Request, m mcpwire.Message) {
	if m.IsResponse() {
		reject(w, http.StatusBadRequest, "MCP "+mcpwire.Modern+" takes answers as inputResponses, never as a response")
		return
	}
	// The modern era has no notification for a server: a request is cancelled by closing its connection.
	if !m.IsRequest() {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	params := m.Members
	failure := checkHeaders(r.Header, m.Method, params)
	if failure != nil {
		fail(w, http.StatusBadRequest, m.ID, failure)
		return
	}
	rc, err := e.modernConn()
	if err != nil {
		unavailable(w, m.ID, err)
		return
	}
	if m.Method == mcpwire.MethodCallTool {
		if failure := e.headerParams.check(r, rc, params); failure != nil {
			fail(w, http.StatusBadRequest, m.ID, failure)
			return
		}
	}

	queue := responseQueueFor(r)
	rc.request(m, queue)
	defer rc.cancel(func(c call) bool { return c.queue == queue })
	respond(w, r, queue, false, func(response mcpwire.Message) int {
		if m.Method == mcpwire.MethodListTools && response.Error == nil {
			e.headerParams.record(response.Result)
		}
		return modernStatus(response)
	})
}

func modernStatus(response mcpwire.Message) int {
	if response.Error == nil {
		return http.StatusOK
	}
	switch mcpwire.ParseError(response.Error).Code {
	case mcpwire.CodeMethodNotFound:
		return http.StatusNotFound
	case mcpwire.CodeInvalidRequest, mcpwire.CodeInvalidParams,
		mcpwire.CodeHeaderMismatch, mcpwire.CodeMissingCapability, mcpwire.CodeUnsupportedVersion:
		return http.StatusBadRequest
	}
	return http.StatusOK
}

// checkHeaders compares the standard headers with the body.
func checkHeaders(header http.Header, method string, params rawjson.Object) *mcpwire.Error {
	version, ok := rawjson.Unquote(params.Object("_meta").Get(mcpwire.MetaProtocolVersion))
	if !ok {
		return mcpwire.Errorf(mcpwire.CodeInvalidParams, "_meta needs %q: %q; an older revision goes in %s, with a session",
			mcpwire.MetaProtocolVersion, mcpwire.Modern, mcpwire.HeaderProtocolVersion)
	}
	if header.Get(mcpwire.HeaderProtocolVersion) != version {
		return mismatch(mcpwire.HeaderProtocolVersion)
	}
	if header.Get(mcpwire.HeaderMethod) != method {
		return mismatch(mcpwire.HeaderMethod)
	}
	if member := mcpwire.LookupMethod(method).NameParam; member != "" {
		if name, ok := mcpwire.DecodeHeader(header.Get(mcpwire.HeaderName)); !ok || name != params.Text(member) {
			return mismatch(mcpwire.HeaderName)
		}
	}
	return nil
}

func mismatch(header string) *mcpwire.Error {
	return mcpwire.Errorf(mcpwire.CodeHeaderMismatch, "the header %s is missing or differs from the body; send the same value in both", header)
}

// headerParams records which arguments each tool wants repeated in headers, from the latest tools/list.
type headerParams struct {
	mu    sync.Mutex
	tools map[string][]mcpwire.HeaderParam
}

func (h *headerParams) record(list json.RawMessage) {
	tools := map[string][]mcpwire.HeaderParam{}
	if rawjson.MayContain(list, "x-mcp-header") {
		result, _ := rawjson.ParseObject(list)
		definitions, _ := rawjson.ParseArray(result.Get("tools"))
		for _, raw := range definitions {
			if params, err := mcpwire.HeaderParams(raw); err == nil && len(params) > 0 {
				definition, _ := rawjson.ParseObject(raw)
				tools[definition.Text("name")] = params
			}
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.tools = tools
}

func (h *headerParams) known(ctx context.Context, rc *relayConn, meta json.RawMessage) map[string][]mcpwire.HeaderParam {
	h.mu.Lock()
	tools := h.tools
	h.mu.Unlock()
	if tools != nil {
		return tools
	}
	queue := newResponseQueue(false)
	rc.request(mcpwire.Message{ID: []byte("0"), Method: mcpwire.MethodListTools, Params: rawjson.Object{{Name: "_meta", Value: meta}}.Bytes()}, queue)
	if responses, _ := queue.collect(ctx); len(responses) == 1 && responses[0].Error == nil {
		h.record(responses[0].Result)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.tools
}

func (h *headerParams) check(r *http.Request, rc *relayConn, params rawjson.Object) *mcpwire.Error {
	for _, param := range h.known(r.Context(), rc, params.Get("_meta"))[params.Text("name")] {
		argument, wanted := param.Value(params.Get("arguments"))
		sent := len(r.Header.Values(param.Header)) > 0
		value, ok := mcpwire.DecodeHeader(r.Header.Get(param.Header))
		if sent != wanted || !ok || value != argument && !sameNumber(value, argument) {
			return mismatch(param.Header)
		}
	}
	return nil
}

func sameNumber(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && x == y
}
