package host

import (
	"cmp"
	"context"
	"slices"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/server/api"
)

// resolveLaunches works out the launch of every instance that is served, so that states can name one that has none.
func (pass passage) resolveLaunches(ctx context.Context) {
	for _, t := range pass.currentLineup().targets {
		if t.instance != nil {
			_, _ = pass.view.launchOf(ctx, pass.attachment, t)
		}
	}
}

// states returns the state of every instance of the registry, in its order.
func (v *view) states(p *plan, a *attachment) []api.InstanceState {
	h := v.host
	h.mu.Lock()
	defer h.mu.Unlock()
	l := a.lineupLocked(p.stored)
	// An instance may run for an agent under another launch than this view's: with another token, or unshared.
	liveliest := map[string]*server{}
	for _, s := range h.servers {
		if known := liveliest[s.launch.name]; !s.launch.engine && s.launch.root == a.root && (known == nil || s.liveliness() > known.liveliness()) {
			liveliest[s.launch.name] = s
		}
	}
	byID := make(map[string]api.InstanceState, len(l.targets))
	for _, t := range l.targets {
		if t.instance == nil {
			continue
		}
		s := liveliest[t.id]
		if own := v.launches[t.launch]; own != nil && h.servers[own.key] != nil && h.servers[own.key].liveliness() > 0 {
			s = h.servers[own.key]
		}
		state := s.stateLocked()
		if err := cmp.Or(t.instance.Err(), v.unusable[t.launch]); err != nil && state.State != api.StateRunning {
			state.State, state.Detail = api.StateFailed, err.Error()
		}
		state.Name, state.Detail = t.id, h.Mask(state.Detail)
		byID[t.id] = state
	}
	states := make([]api.InstanceState, 0, len(p.stored.Instances()))
	for _, instance := range p.stored.Instances() {
		states = append(states, cmp.Or(l.left[instance.Name], byID[instance.Name]))
	}
	return states
}

func (s *server) liveliness() int {
	return slices.Index([]api.State{api.StateIdle, api.StateFailed, api.StateNeedsLogin, api.StateStarting, api.StateRunning}, s.state)
}

// stateLocked describes a server, which is nil if it was never used.
func (s *server) stateLocked() api.InstanceState {
	if s == nil {
		return api.InstanceState{State: api.StateIdle}
	}
	state := api.InstanceState{State: s.state}
	switch {
	case s.session != nil:
		state.PID = s.session.PID()
		if slices.ContainsFunc(mcpwire.ListKinds[:], func(kind mcpwire.ListKind) bool { return s.catalog.lists[kind].isStale() }) {
			state.Detail = "its list is stale: the server could not be reached, so the last one is served"
		}
	case s.failure != nil && s.end == nil:
		state.Detail = s.failure.Error()
	}
	return state
}
