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

func postOf(m mcpwire.Message, address *url.URL, header http.Header) httpRequest {
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, "+eventStream)
	return httpRequest{method: http.MethodPost, url: address, header: header, body: m.Append(nil)}
}

// deliver makes a request whose answer says nothing but its status.
func (r *remote) deliver(ctx context.Context, request httpRequest) error {
	response, err := r.do(ctx, request)
	if err != nil {
		return err
	}
	if response.ContentLength > 0 {
		// Only a connection that has been read to its end is used again.
		const short = 4 << 10
		_, _ = io.CopyN(io.Discard, response.Body, short)
	}
	return response.Body.Close()
}

// launchHTTP runs a call's exchange in the background. An error fails the call, if it is still open.
func (s *Session) launchHTTP(c *call, exchange func(context.Context) error) {
	ctx, abort := context.WithCancel(s.life)
	c.abort = abort
	s.spawn(func() {
		defer abort()
		if err := exchange(ctx); err != nil {
			s.finish(c, nil, err)
		}
	})
}

// abandonHTTP closes a call's exchange, which cancels it on a modern server. An older one must be told.
func (s *Session) abandonHTTP(c *call) {
	c.abort()
	if m, allowed := c.cancellation(); allowed && !c.modern {
		s.spawn(func() { _ = s.transport.tell(s.life, m) }) // Nobody is left to hear of a failure.
	}
}
