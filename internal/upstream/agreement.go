package upstream

import (
	"context"
	"encoding/json"
	"errors"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/rawjson"
	"mcp-companion/internal/upstream/cache"
)

// agreement is the outcome of a handshake. A session has a new one after a remote server has forgotten the last.
type agreement struct {
	mcpwire.ServerInfo
	modern       bool
	capabilities rawjson.Object
	// lists is nil for each list that the server does not offer.
	lists [len(mcpwire.ListKinds)]*cache.ListQuery
}

func (s *Session) newAgreement(version string, info json.RawMessage, result rawjson.Object) *agreement {
	a := &agreement{
		ServerInfo: mcpwire.ServerInfo{
			Version: version, Info: info, Capabilities: result.Get("capabilities"), Instructions: result.Text("instructions"),
		},
		modern:       mcpwire.IsModern(version),
		capabilities: result.Object("capabilities"),
	}
	for _, kind := range mcpwire.ListKinds {
		if a.offers(kind.Capability()) {
			a.lists[kind] = s.listQuery(kind, a.modern)
		}
	}
	return a
}

func (a *agreement) offers(capability string) bool {
	value := a.capabilities.Get(capability)
	return value != nil && string(value) != "null" && string(value) != "false"
}

func (a *agreement) supports(capability, feature string) bool {
	return string(a.capabilities.Object(capability).Get(feature)) == "true"
}

// adopt ends a handshake.
func (s *Session) adopt(ctx context.Context, a *agreement) error {
	if !a.modern {
		if s.streamable != nil {
			s.streamable.begin(a.Version)
		}
		if err := s.transport.tell(ctx, mcpwire.Message{Method: "notifications/initialized"}); err != nil {
			return err
		}
	}
	s.agreed.Store(a)
	return nil
}

var errSessionExpired = errors.New("the server has forgotten its session")

// renew replaces an agreement whose session the server has forgotten, once for all who found out.
func (s *Session) renew(ctx context.Context, expired *agreement) error {
	if err := s.renewing.enter(ctx); err != nil {
		return err
	}
	defer s.renewing.leave()
	if s.agreed.Load() != expired {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, s.options.Timeout)
	defer cancel()

	s.options.Log.Info("the server has forgotten its session; opening a new one")
	agreed, err := s.initialize(ctx)
	if err != nil {
		if isRefusal(err) && !cache.IsTransient(err) {
			s.end(err) // It may be of another era now, which a new session will find.
		}
		return err
	}
	agreed.SoleEra = expired.SoleEra
	if err := s.adopt(ctx, agreed); err != nil {
		return err
	}
	s.logLevel.forget()
	s.resubscribe(ctx)
	s.catchUp()
	return nil
}
