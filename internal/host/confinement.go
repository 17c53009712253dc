package host

import (
	"slices"

	"mcp-companion/internal/host/launch"
	"mcp-companion/internal/host/project"
	"mcp-companion/internal/sandbox"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/registry"
	"mcp-companion/server/api"
)

// Confinement says what an instance's sandbox comes to here, or is nil if it has none. Call ResolveInstances first.
func (s *Scope) Confinement(instance *registry.Instance) *api.Confinement {
	if instance.Sandbox == nil {
		return nil
	}
	spec := s.client.cachedSpec(s.snapshot.Location, &project.Server{ID: instance.Name, Instance: instance}).spec
	if spec != nil && !s.client.host.isCurrent(spec) {
		spec = nil
	}
	return s.describeSandbox(instance.Name, instance.Sandbox, spec, instance.Sandbox.Hosts)
}

// EngineConfinement is Confinement for the engine. Call Engine first.
func (s *Scope) EngineConfinement() *api.Confinement {
	written := s.snapshot.Overlay.Sandbox()
	if written == nil {
		return nil
	}
	return s.describeSandbox(s.snapshot.Key, written, s.attachment.engineState().spec, s.snapshot.EngineHosts(s.snapshot.Registry))
}

// describeSandbox goes by the sandbox as it is written where there is no spec, as for an instance that is not served here.
func (s *Scope) describeSandbox(name string, written *api.Sandbox, spec *launch.Spec, hosts []string) *api.Confinement {
	h := s.client.host
	variables := environ.Variables{Env: s.client.stream.Env, WorkspaceFolder: s.snapshot.Root, WorkspaceID: s.snapshot.Workspace}
	var described api.Confinement
	if spec != nil && spec.Sandbox != nil {
		var args []string
		// The note names flags that only an instance has.
		if spec.Instance != nil {
			args = secret.RevealAll(spec.Args...)
		}
		described = spec.Sandbox.Describe(args...)
	} else if config, err := sandbox.New(written, variables, h.Home(), name); err == nil {
		described = config.Describe()
	} else {
		described = api.Confinement{Level: api.ConfinedNotAtAll, Summary: err.Error()}
	}
	if described.Level == api.ConfinedFully {
		described.Hosts = slices.Clone(hosts)
	}
	// A path may come from a variable.
	described.Summary = h.Mask(described.Summary)
	for _, texts := range [][]string{described.Read, described.Write, described.Notes} {
		for i, text := range texts {
			texts[i] = h.Mask(text)
		}
	}
	return &described
}
