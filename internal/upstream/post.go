package upstream

import (
	"context"
	"io"
	"mime"
	"net/http"
	"net/url"

	"mcp-companion/internal/mcpwire"
)

const eventStream = "text/event-stream"

func contentType(response *http.Response) string {
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return mediaType
}

func isEventStream(response *http.Response) bool { return contentType(response) == eventStream }

func newPost(m mcpwire.Message, address *url.URL, header http.Header) httpRequest {
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, "+eventStream)
	return httpRequest{method: http.MethodPost, url: address, header: header, body: m.Append(nil)}
}

// doAndDiscard makes a request and discards the body of the response.
func (r *remote) doAndDiscard(ctx context.Context, request httpRequest) error {
	response, err := r.do(ctx, request)
	if err != nil {
		return err
	}
	if response.ContentLength > 0 {
		// net/http reuses a connection only if the body was read to its end.
		const short = 4 << 10
		_, _ = io.CopyN(io.Discard, response.Body, short)
	}
	return response.Body.Close()
}

// startHTTP runs a call's exchange in the background. An error fails the call, if it is still open.
func (s *Session) startHTTP(c *call, exchange func(context.Context) error) {
	ctx, abort := context.WithCancel(s.ctx)
	c.abort = abort
	s.spawn(func() {
		defer abort()
		if err := exchange(ctx); err != nil {
			s.fail(c, err)
		}
	})
}

// cancelHTTP closes a call's exchange, which cancels it on a modern server. A legacy server needs a notification.
func (s *Session) cancelHTTP(c *call) {
	c.abort()
	if m, allowed := c.cancellation(); allowed && !c.modern {
		s.spawn(func() { _ = s.transport.send(s.ctx, m) }) // The caller has gone, so there is nobody to report to.
	}
}
