package upstream

import (
	"context"
	"encoding/json"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/internal/upstream/cache"
)

// handshakeResult is what a handshake negotiated. It is replaced when a remote server's session expires.
type handshakeResult struct {
	mcpwire.ServerInfo
	modern       bool
	capabilities mcpwire.Capabilities
	// lists is nil for each list that the server does not offer.
	lists [len(mcpwire.ListKinds)]*cache.ListQuery
}

func (s *Session) newHandshakeResult(version string, info json.RawMessage, result rawjson.Object) *handshakeResult {
	negotiated := &handshakeResult{
		ServerInfo: mcpwire.ServerInfo{
			Version: version, Info: info, Capabilities: result.Get("capabilities"), Instructions: result.Text("instructions"),
		},
		modern:       mcpwire.IsModern(version),
		capabilities: mcpwire.ParseCapabilities(result.Get("capabilities")),
	}
	for _, kind := range mcpwire.ListKinds {
		if negotiated.capabilities.Has(kind.Capability()) {
			negotiated.lists[kind] = s.listQuery(kind, negotiated.modern)
		}
	}
	return negotiated
}

// finishHandshake sends notifications/initialized to a legacy server, and stores the result.
func (s *Session) finishHandshake(ctx context.Context, negotiated *handshakeResult) (err error) {
	initialized := mcpwire.Message{Method: mcpwire.NotifyInitialized}
	switch {
	case negotiated.modern:
	case s.streamable != nil:
		err = s.streamable.begin(ctx, negotiated.Version, initialized)
	default:
		err = s.transport.send(ctx, initialized)
	}
	if err == nil {
		s.negotiated.Store(negotiated)
	}
	return err
}

// renewSession opens a new HTTP session after the last one expired. Concurrent callers share one renewal. It continues
// if its caller cancels, because stopping halfway would lose subscriptions.
func (s *Session) renewSession(ctx context.Context, expired *handshakeResult) error {
	if err := s.renewing.Acquire(ctx, 1); err != nil {
		return err
	}
	renewed := make(chan error, 1)
	reopen := func() {
		defer s.renewing.Release(1)
		renewed <- s.reinitialize(expired)
	}
	if s.negotiated.Load() != expired || !s.spawn(reopen) {
		s.renewing.Release(1)
		return s.Err()
	}
	select {
	case err := <-renewed:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Session) reinitialize(expired *handshakeResult) error {
	ctx, cancel := context.WithTimeout(s.ctx, s.options.Timeout)
	defer cancel()
	s.options.Log.Info("the server's session has expired; opening a new one")
	negotiated, err := s.initialize(ctx)
	if err != nil {
		if isRejection(err) && !isUnauthorized(err) && !cache.IsTransient(err) {
			s.terminate(err) // The server may have changed era, which a new Session will detect.
		}
		return err
	}
	negotiated.SoleEra = expired.SoleEra
	if err := s.finishHandshake(ctx, negotiated); err != nil {
		return err
	}
	s.logLevel.reset()
	s.resubscribe(ctx)
	s.refreshLists()
	return nil
}
