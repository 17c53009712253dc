package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/rawjson"
	"mcp-companion/internal/upstream/cache"
)

// handshake finds the server's era. It opens with the probe or with initialize, and tries the other if that is refused.
func (s *Session) handshake(ctx context.Context, probe bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		agreed *agreement
		err    error
	)
	if probe {
		agreed, err = s.probeFirst(ctx)
	} else if agreed, err = s.initialize(ctx); isRefusal(err) {
		agreed = s.discoverInstead(ctx)
	}
	if agreed == nil {
		return err
	}
	return s.adopt(ctx, agreed)
}

// isRefusal reports whether the server answered, with anything but a demand for a login.
func isRefusal(err error) bool {
	_, answered := errors.AsType[*mcpwire.Error](err)
	return (answered || statusOf(err) != 0) && !errors.Is(err, ErrNeedsLogin)
}

type outcome struct {
	agreed *agreement
	err    error
}

// probeFirst sends initialize once the probe is refused or seems ignored. The probe stays open even then, because
// silence may also be a slow start.
func (s *Session) probeFirst(ctx context.Context) (*agreement, error) {
	probed, initialized := attempt(ctx, s.discover), (<-chan outcome)(nil)
	for ignored := s.ignored(ctx); ; {
		select {
		case <-ignored:
			ignored, initialized = nil, attempt(ctx, s.initialize)
		case probe := <-probed:
			return s.afterProbe(ctx, probe, initialized)
		case opened := <-initialized:
			// A server of both eras may answer the two out of order.
			const grace = 250 * time.Millisecond
			late := time.After(grace)
			if opened.err != nil {
				late = time.After(10 * grace)
			}
			select {
			case probe := <-probed:
				return s.judge(ctx, probe, opened)
			case <-late:
				return opened.agreed, opened.err
			}
		}
	}
}

func attempt(ctx context.Context, opening func(context.Context) (*agreement, error)) <-chan outcome {
	result := make(chan outcome, 1)
	go func() {
		agreed, err := opening(ctx)
		result <- outcome{agreed, err}
	}()
	return result
}

// afterProbe goes on from the probe's outcome; initialized is nil unless initialize has been sent.
func (s *Session) afterProbe(ctx context.Context, probe outcome, initialized <-chan outcome) (*agreement, error) {
	if initialized != nil {
		select {
		case opened := <-initialized:
			return s.judge(ctx, probe, opened)
		case <-afterIf(probe.err == nil, time.Second):
			return probe.agreed, nil
		}
	}
	_, incompatible := errors.AsType[incompatibleError](probe.err)
	if probe.err == nil || incompatible || errors.Is(probe.err, ErrNeedsLogin) || isUnreachable(probe.err) {
		return probe.agreed, probe.err
	}
	agreed, err := s.initialize(ctx)
	if codeOf(err) == mcpwire.CodeUnsupportedVersion {
		// It is modern after all, and the probe met a passing fault.
		return s.discover(ctx)
	}
	return agreed, err
}

func afterIf(condition bool, wait time.Duration) <-chan time.Time {
	if !condition {
		return nil
	}
	return time.After(wait)
}

// judge picks the era of a server that has answered both openings.
func (s *Session) judge(ctx context.Context, probe, opened outcome) (*agreement, error) {
	switch {
	case probe.err != nil:
		return opened.agreed, opened.err
	case opened.err != nil:
		return probe.agreed, nil
	}
	// Some servers of both eras take initialize as the client's last word.
	if agreed := s.discoverInstead(ctx); agreed != nil {
		return agreed, nil
	}
	return opened.agreed, nil
}

// discoverInstead returns nil unless the server proves modern within a moment.
func (s *Session) discoverInstead(ctx context.Context) *agreement {
	const wait = 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	agreed, _ := s.discover(ctx)
	return agreed
}

// ignored is closed once the probe has gone unanswered for long enough. The time that it lies unread does not count.
func (s *Session) ignored(ctx context.Context) <-chan struct{} {
	const tick = 100 * time.Millisecond
	patience := 8 * tick
	if s.remote != nil || mcpwire.IsModern(s.options.Version) {
		patience *= 2
	}
	ignored := make(chan struct{})
	go func() {
		for waited := time.Duration(0); waited < patience; waited += tick {
			if !pause(ctx, tick) {
				return
			}
			if s.stdio != nil && s.stdio.readNothing() {
				waited = 0
			}
		}
		close(ignored)
	}()
	return ignored
}

var errNotModern = errors.New("the server does not speak MCP " + mcpwire.Modern)

func (s *Session) discover(ctx context.Context) (*agreement, error) {
	result, err := s.options.Cache.Result(ctx, &cache.Query{
		Key:     cache.Key{Endpoint: s.endpoint(true), Method: "server/discover"},
		Context: s.nextContext,
		Fetch: func(ctx context.Context, _ json.RawMessage) (json.RawMessage, cache.Context, error) {
			c := &call{request: request{method: "server/discover", modern: true}}
			result, err := s.roundTrip(ctx, c)
			return result, s.sentContext(c), err
		},
	})
	fields, _ := rawjson.ParseObject(result)
	versions := offeredVersions(fields.Get("supportedVersions"), err)
	switch {
	case len(versions) > 0 && !slices.ContainsFunc(versions, mcpwire.IsKnown):
		return nil, incompatibleError(versions)
	case err != nil:
		return nil, err
	case !slices.Contains(versions, mcpwire.Modern):
		return nil, errNotModern
	}
	info := fields.Object("_meta").Get(mcpwire.MetaServerInfo)
	if info == nil {
		info = fields.Get("serverInfo")
	}
	return s.newAgreement(mcpwire.Modern, info, fields), nil
}

func (s *Session) initialize(ctx context.Context) (*agreement, error) {
	result, err := s.offer(ctx, mcpwire.Legacy)
	// A server should answer with a version of its own, but some refuse and list theirs.
	if theirs := offeredVersions(nil, err); len(theirs) > 0 {
		older := mcpwire.Revisions[slices.Index(mcpwire.Revisions, mcpwire.Legacy)+1:]
		if i := slices.IndexFunc(older, func(version string) bool { return slices.Contains(theirs, version) }); i >= 0 {
			result, err = s.offer(ctx, older[i])
		}
	}
	if err != nil {
		return nil, err
	}
	fields, _ := rawjson.ParseObject(result)
	switch version := fields.Text("protocolVersion"); {
	case version == "":
		return nil, errors.New("the answer to initialize has no protocolVersion; check that this is an MCP server")
	case !mcpwire.IsKnown(version):
		return nil, incompatibleError{version}
	default:
		// Whatever it calls itself, a server that takes initialize works as an older one.
		return s.newAgreement(min(version, mcpwire.Legacy), fields.Get("serverInfo"), fields), nil
	}
}

func (s *Session) offer(ctx context.Context, version string) (json.RawMessage, error) {
	// A shared server cannot be told what each agent can do, so it is told all that can be passed on.
	capabilities := rawjson.Object{
		{Name: "sampling", Value: json.RawMessage(`{"tools":{}}`)},
		{Name: "elicitation", Value: json.RawMessage(`{"form":{},"url":{}}`)},
	}
	if s.offersRoot() {
		capabilities = capabilities.With("roots", emptyObject)
	}
	return s.roundTrip(ctx, &call{request: request{method: "initialize", params: rawjson.Object{
		{Name: "protocolVersion", Value: rawjson.Quote(version)},
		{Name: "capabilities", Value: capabilities.Bytes()},
		{Name: "clientInfo", Value: ownInfo()},
	}}})
}

// offeredVersions reads the versions that a server lists, in a result or else in an error.
func offeredVersions(list json.RawMessage, err error) []string {
	if answer, ok := errors.AsType[*mcpwire.Error](err); ok {
		fields, _ := rawjson.ParseObject(answer.Raw)
		list = fields.Object("data").Get("supported")
	}
	var versions []string
	if json.Unmarshal(list, &versions) != nil {
		return nil
	}
	return versions
}

// incompatibleError holds the revisions of a server that shares none with the companion.
type incompatibleError []string

func (e incompatibleError) Error() string {
	return fmt.Sprintf("the server speaks MCP %s, and the companion speaks %s to %s; update whichever is older",
		strings.Join(e, ", "), mcpwire.Revisions[len(mcpwire.Revisions)-1], mcpwire.Modern)
}
