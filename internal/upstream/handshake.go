package upstream

import (
	"context"
	"errors"
	"time"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/upstream/cache"
)

// handshake finds the server's era. It opens with the probe or with initialize, and tries the other if that is refused.
func (s *Session) handshake(ctx context.Context, probe, diedOfProbe bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	open := s.initializeFirst
	if probe {
		open = s.probeFirst
	}
	agreed, err := open(ctx)
	if err != nil {
		return err
	}
	last := s.options.Last
	if diedOfProbe || last.SoleEra && last.Version == agreed.Version {
		agreed.SoleEra = true
	}
	return s.adopt(ctx, agreed)
}

// initializeFirst never sends the probe for mere silence, since an older server might die of it.
func (s *Session) initializeFirst(ctx context.Context) (*agreement, error) {
	agreed, err := s.initialize(ctx)
	// Without a session an older server can ask nothing and announce nothing, so there the modern era is better.
	sessionless := err == nil && s.streamable != nil && s.streamable.offered.Load().id == "" && !s.options.Last.SoleEra
	if !isRefusal(err) && !sessionless {
		return agreed, err
	}
	return choose(s.discoverBriefly(ctx), outcome{agreed, err})
}

// choose takes the modern era if it works, and else the outcome of initialize. An era that a passing fault kept from
// working is not ruled out.
func choose(probe, opened outcome) (*agreement, error) {
	taken, other := probe, opened
	if probe.err != nil {
		taken, other = opened, probe
	}
	if taken.err == nil {
		taken.agreed.SoleEra = other.err != nil && !cache.IsTransient(other.err)
	}
	return taken.agreed, taken.err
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
				return choose(outcome{err: errNotModern}, opened)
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
		probe.agreed, probe.err = s.discover(ctx)
	}
	return choose(probe, outcome{agreed, err})
}

func afterIf(condition bool, wait time.Duration) <-chan time.Time {
	if !condition {
		return nil
	}
	return time.After(wait)
}

// judge picks the era of a server that has answered both openings.
func (s *Session) judge(ctx context.Context, probe, opened outcome) (*agreement, error) {
	if probe.err == nil && opened.err == nil {
		// Some servers of both eras take initialize as the client's last word.
		if probe = s.discoverBriefly(ctx); probe.err != nil {
			return opened.agreed, nil
		}
	}
	return choose(probe, opened)
}

func (s *Session) discoverBriefly(ctx context.Context) outcome {
	const wait = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	agreed, err := s.discover(ctx)
	return outcome{agreed, err}
}

// ignored is closed once the probe has gone unanswered for long enough. The time that it lies unread does not count.
func (s *Session) ignored(ctx context.Context) <-chan struct{} {
	const tick = 100 * time.Millisecond
	patience := 8 * tick
	if s.remote != nil || mcpwire.IsModern(s.options.Last.Version) {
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
