package upstream

import (
	"context"
	"encoding/json"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/internal/upstream/cache"
)

// List is all pages of one list.
type List = cache.List

var emptyList = new(List)

// List returns a whole list, which is empty if the server does not offer it. It is the same pointer for as long as
// the content is the same. A modern server with no ttlMs is asked every time.
func (s *Session) List(ctx context.Context, kind mcpwire.ListKind) (*List, error) {
	query := s.negotiated.Load().lists[kind]
	if query == nil {
		return emptyList, nil
	}
	return s.options.Cache.List(ctx, query)
}

// Expire makes the next List of each kind fetch from the server.
func (s *Session) Expire() {
	for _, query := range s.negotiated.Load().lists {
		if query != nil {
			s.options.Cache.Expire(query.Key)
		}
	}
}

func (s *Session) listQuery(kind mcpwire.ListKind, modern bool) *cache.ListQuery {
	fetch := func(ctx context.Context, cursor json.RawMessage) (json.RawMessage, cache.Context, error) {
		var params rawjson.Object
		if cursor != nil {
			params = params.With("cursor", cursor)
		}
		result, sent, err := s.internalExchange(ctx, kind.Method(), params)
		// Many servers offer resources but do not implement templates.
		if kind == mcpwire.Templates && codeOf(err) == mcpwire.CodeMethodNotFound {
			return emptyObject, sent, nil
		}
		return result, sent, err
	}
	return &cache.ListQuery{
		Query:  cache.Query{Key: cache.Key{Endpoint: s.endpoint(modern), Method: kind.Method()}, Context: s.nextContext, Fetch: fetch},
		Kind:   kind,
		Legacy: !modern,
		Check: func(item mcpwire.Item) (err error) {
			if kind == mcpwire.Tools && modern && s.streamable != nil {
				_, err = mcpwire.HeaderParams(item.Definition)
			}
			return err
		},
		Skipped: func(key string, cause error) {
			s.warn("an item of a list is left out", "list", kind.Method(), "item", key, "cause", cause)
		},
	}
}

// readCached makes the first round of resources/read on a modern server.
func (s *Session) readCached(ctx context.Context, r request) (json.RawMessage, error) {
	// The agent's capabilities and its own _meta may change the result. Its identity and tracing keys may not.
	meta := withoutEraKeys(r.params.Object("_meta")).Without(mcpwire.MetaProgressToken, "traceparent", "tracestate", "baggage")
	meta = meta.With(mcpwire.MetaClientCapabilities, s.forwardedCapabilities(r.caller.Client().Capabilities))
	return s.options.Cache.Result(ctx, &cache.Query{
		Key:     s.readKey(r.params.Text("uri")),
		Params:  string(r.params.Without("_meta").With("_meta", meta.Bytes()).Bytes()),
		Context: s.nextContext,
		Fetch: func(ctx context.Context, _ json.RawMessage) (json.RawMessage, cache.Context, error) {
			result, sent, err := s.exchange(ctx, r)
			return result.Raw, sent, err
		},
	})
}

func (s *Session) readKey(uri string) cache.Key {
	return cache.Key{Endpoint: s.endpoint(true), Method: mcpwire.MethodReadResource, URI: uri}
}

// endpoint names the server in the cache. Only a modern remote server answers every session alike. A process or a
// legacy server has its own state, so its entries are private to the session.
func (s *Session) endpoint(modern bool) string {
	if modern && s.remote != nil {
		return s.remote.identity
	}
	return s.name
}

// nextContext returns the authorization context of the next exchange. That of a process never changes.
func (s *Session) nextContext() cache.Context {
	if s.remote == nil {
		return cache.Anonymous
	}
	return s.remote.nextContext()
}

func (s *Session) sentContext(c *call) cache.Context {
	if s.remote == nil {
		return cache.Anonymous
	}
	// The end of this session says nothing about the server, so another session must not share that failure.
	if sent := c.sent.Load(); sent != nil && (c.err == nil || s.ctx.Err() == nil) {
		return *sent
	}
	return cache.Context{}
}

// listChanged invalidates a cached list and calls OnListChanged. It does nothing before the handshake has ended.
func (s *Session) listChanged(kind mcpwire.ListKind) {
	if negotiated := s.negotiated.Load(); negotiated != nil && negotiated.lists[kind] != nil {
		s.options.Cache.Invalidate(negotiated.lists[kind].Key)
		s.options.OnListChanged(kind)
	}
}

// refreshLists expires every list, for when a change notification may have been missed.
func (s *Session) refreshLists() {
	s.Expire()
	for kind, query := range s.negotiated.Load().lists {
		if query != nil {
			s.options.OnListChanged(mcpwire.ListKind(kind))
		}
	}
}
