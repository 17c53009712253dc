package upstream

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/upstream/cache"
)

// olderSSE is the HTTP transport of 2024-11-05: every answer comes on one stream, and the session ends with it.
type olderSSE struct {
	session *Session
	// endpoint is where messages are posted.
	endpoint *url.URL
}

func (s *Session) openSSE(ctx context.Context) error {
	t := &olderSSE{session: s}
	s.transport = t
	ready := make(chan struct{})
	s.spawn(func() { s.end(t.read(ready)) })
	select {
	case <-ready:
		return nil
	case <-s.life.Done():
		return s.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// read closes ready once the endpoint is known, and returns why the stream ended.
func (t *olderSSE) read(ready chan<- struct{}) error {
	s := t.session
	response, err := s.remote.openEvents(s.life, http.Header{})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	events := mcpwire.NewEventReader(response.Body)
	for t.endpoint == nil {
		event, err := s.nextEvent(events, nil)
		if err != nil {
			return cache.Transient(fmt.Errorf("the stream of %s ended before it named an endpoint; check the instance's transport", s.remote.origin))
		}
		if event.Name != "endpoint" {
			continue
		}
		endpoint, err := response.Request.URL.Parse(strings.TrimSpace(string(event.Data)))
		if err != nil || originOf(endpoint) != originOf(response.Request.URL) {
			return fmt.Errorf("%s names an endpoint that is not on its own origin, so nothing is sent there", s.remote.origin)
		}
		t.endpoint = endpoint
	}
	close(ready)
	return s.readEvents(events, nil)
}

func (t *olderSSE) request(c *call, m mcpwire.Message) error {
	s := t.session
	s.launchHTTP(c, func(ctx context.Context) error {
		post := postOf(m, t.endpoint, http.Header{})
		post.call = c
		// Some servers accept a call only when they have finished it, so no time limit applies.
		err := s.remote.deliver(ctx, post)
		if statusOf(err) == http.StatusNotFound {
			s.end(fmt.Errorf("the server has forgotten its session: %w", err))
		}
		return err
	})
	return nil
}

func (t *olderSSE) tell(ctx context.Context, m mcpwire.Message) error {
	ctx, cancel := context.WithTimeout(ctx, t.session.options.Timeout)
	defer cancel()
	return t.session.remote.deliver(ctx, postOf(m, t.endpoint, http.Header{}))
}

func (t *olderSSE) abandon(c *call) { t.session.abandonHTTP(c) }

// close has nothing to do: the stream has ended with the session.
func (*olderSSE) close() {}
