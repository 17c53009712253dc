package host

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"mcp-companion/gate"
	"mcp-companion/registry"
	"mcp-companion/server/api"
)

// target is a server that a place is served.
type target struct {
	// name is the one that agents see, and id the server's own.
	name, id string
	// instance is nil for the engine.
	instance *registry.Instance
	launch   launchID
}

// lineup is what one place is served by one state of the registry. It never changes.
type lineup struct {
	stored *stored
	// targets is sorted by name. byName also has each under its own name, unless that is taken.
	targets []*target
	byName  map[string]*target
	// left says why each of the other instances is not served.
	left map[string]api.InstanceState
	// denied holds the stored deny rules that apply.
	denied *gate.Rules
}

func (a *attachment) lineupLocked(now *stored) *lineup {
	if a.lineup == nil || a.lineup.stored != now {
		a.lineup = newLineup(a.place, now)
	}
	return a.lineup
}

func newLineup(at place, now *stored) *lineup {
	l := &lineup{stored: now, byName: map[string]*target{}, left: map[string]api.InstanceState{}}
	leave := func(instance *registry.Instance, state api.State, detail string) {
		l.left[instance.Name] = api.InstanceState{Name: instance.Name, State: state, Detail: detail}
	}
	if at.key != "" {
		l.byName[at.key] = &target{name: at.key, id: at.key}
	}
	var candidates []*registry.Instance
	for _, instance := range now.Instances() {
		switch name := cmp.Or(instance.Alias, instance.Name); {
		case strings.EqualFold(instance.Name, at.key) || strings.EqualFold(name, at.key):
			leave(instance, api.StateShadowed, "the workspace's engine holds the key "+at.key)
		case at.fit(instance) == fitsNot:
			leave(instance, api.StateOutOfScope, "it is served only in other workspaces or projects")
		case !instance.Enabled:
			leave(instance, api.StateDisabled, "")
		default:
			candidates = append(candidates, instance)
		}
	}
	slices.SortStableFunc(candidates, func(a, b *registry.Instance) int { return at.fit(b) - at.fit(a) })
	for _, instance := range candidates {
		name := cmp.Or(instance.Alias, instance.Name)
		if winner := l.byName[name]; winner != nil {
			leave(instance, api.StateShadowed, winner.id+" is served as "+name+" here")
			continue
		}
		l.byName[name] = &target{name, instance.Name, instance, launchIDOf(at, instance)}
	}
	l.targets = slices.SortedFunc(maps.Values(l.byName), func(a, b *target) int { return strings.Compare(a.name, b.name) })
	for _, t := range l.targets {
		if l.byName[t.id] == nil {
			l.byName[t.id] = t
		}
	}
	l.denied = gate.CompileStored(now.decisionsAt(at))
	return l
}

// A fit is how an instance's scope takes in a place. Of the instances that want one name, the closest fit wins.
const (
	fitsNot = iota
	fitsEverywhere
	fitsWorkspace
	fitsProject
)

func (at place) fit(instance *registry.Instance) int {
	switch {
	case slices.Contains(instance.Projects, at.mainRoot) || slices.Contains(instance.Projects, at.root):
		return fitsProject
	case at.workspace != "" && slices.Contains(instance.Workspaces, at.workspace):
		return fitsWorkspace
	case len(instance.Projects) == 0 && len(instance.Workspaces) == 0:
		return fitsEverywhere
	default:
		return fitsNot
	}
}

// find returns the target of a name, or nil. The owned key compares without case.
func (l *lineup) find(name string) *target {
	if t := l.byName[name]; t != nil {
		return t
	}
	if t := l.byName[strings.ToLower(name)]; t != nil && t.instance == nil {
		return t
	}
	return nil
}

// served returns the targets of a lineup that the stream may see.
func (v *view) served(l *lineup) []*target {
	if v.stream.Only == "" {
		return l.targets
	}
	if t := l.find(v.stream.Only); t != nil {
		return []*target{t}
	}
	return nil
}

// notServed says why a name leads to no server.
func (l *lineup) notServed(name string) error {
	switch left := l.left[name]; left.State {
	case "":
		return notFound(name)
	case api.StateDisabled:
		return api.NotFound("MCP instance '%s' is disabled; run `mcp-companion enable %[1]s`", name)
	default:
		return api.NotFound("MCP instance '%s' is not served in this project: %s", name, left.Detail)
	}
}

func notFound(name string) error { return api.NotFound("MCP instance '%s' not found", name) }

// pruneLocked lets go of the servers that none of the view's attachments is served any more.
func (v *view) pruneLocked() {
	if len(v.using) == 0 && len(v.launches) == 0 {
		return
	}
	wanted := map[string]bool{}
	launches := make(map[launchID]*launch, len(v.launches))
	now := v.plan.Load().stored
	for a := range v.attachments {
		if a.launch != nil {
			wanted[a.launch.key] = true
		}
		for _, t := range a.lineupLocked(now).targets {
			if l := v.launches[t.launch]; l != nil && now.fateOf(l) == keep {
				launches[t.launch], wanted[l.key] = l, true
			}
		}
	}
	v.launches = launches
	for s := range v.using {
		if !wanted[s.launch.key] {
			v.releaseLocked(s, !s.launch.engine)
		}
	}
}
