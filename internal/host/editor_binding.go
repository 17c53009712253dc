package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"mcp-companion/gate"
	"mcp-companion/internal/config"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
)

// Link binds the project and trusts that binding. It succeeds even if the engine then refuses.
func (e *Editor) Link(ctx context.Context, params api.LinkParams) (api.Status, error) {
	p := e.reread()
	engine, directory, err := e.engineNamed(p, params.Engine)
	if err != nil {
		return api.Status{}, err
	}
	chosen, err := workspace.Identify(ctx, directory, p.stored.Workspaces(engine), params.Workspace)
	if err != nil {
		return api.Status{}, err
	}
	chosen.Name = cmp.Or(params.Name, chosen.Name)
	if err := p.bindings[0].fault; err != nil {
		return api.Status{}, fmt.Errorf("the binding is left as it is, since it has a fault; mend that first: %w", err)
	}
	// Consent comes first, so that nobody who watches the file sees it untrusted.
	if err := e.host.registry.Trust(p.mainRoot, engine, chosen); err != nil {
		return api.Status{}, err
	}
	if _, err := workspace.Link(p.root, chosen, params.Engine); err != nil {
		return api.Status{}, err
	}
	return e.Settle(ctx)
}

// Unlink takes the workspace out of the binding.
func (e *Editor) Unlink(ctx context.Context) (api.Status, error) {
	p := e.reread()
	if binding := e.binding(p); binding.Foreign {
		return api.Status{}, fmt.Errorf("this project is linked by the %s engine's own program, in %s, which the companion never writes; "+
			"unlink it with that program, or give the project a binding of its own with `mcp-companion link`", binding.Engine, binding.Source)
	}
	if err := workspace.Unlink(p.root); err != nil {
		return api.Status{}, err
	}
	return e.Settle(ctx)
}

// Trust accepts the binding as it is now.
func (e *Editor) Trust(ctx context.Context) (api.Status, error) {
	p := e.reread()
	switch binding := e.binding(p); {
	case binding.Err() != nil:
		return api.Status{}, binding.Err()
	case binding.Workspace == "":
		return api.Status{}, api.NotFound("there is no binding to trust in %s; make one with `mcp-companion link`", p.root)
	case !binding.Foreign:
		if err := e.host.registry.Trust(p.mainRoot, binding.Engine, api.Workspace{ID: binding.Workspace, Name: binding.Name}); err != nil {
			return api.Status{}, err
		}
	}
	return e.Settle(ctx)
}

func (e *Editor) binding(p *plan) *workspace.Binding {
	return e.host.engines.Effective(p.bindings[0].Binding, p.root, e.stream.Env)
}

// engineNamed returns the engine that a request means, and its directory if it has one.
func (e *Editor) engineNamed(p *plan, name string) (string, workspace.Directory, error) {
	name, err := config.EngineName(cmp.Or(name, p.bindings[0].Engine, workspace.DefaultEngine))
	if err != nil {
		return "", nil, api.Invalid("%v", err)
	}
	return name, e.host.engines.Lookup(p.settings.Config, name).Directory(e.stream.Env), nil
}

// Engines lists the engines that a binding can name.
func (e *Editor) Engines(ctx context.Context) (api.EngineList, error) {
	p := e.current()
	return api.EngineList{Engines: e.host.engines.Choices(ctx, p.settings.Config, e.stream.Env, p.root)}, nil
}

// Workspaces lists those of an engine's directory or, without one, those linked before.
func (e *Editor) Workspaces(ctx context.Context, params api.EngineParams) (api.WorkspaceList, error) {
	p := e.current()
	engine, directory, err := e.engineNamed(p, params.Engine)
	if err != nil {
		return api.WorkspaceList{}, err
	}
	if directory == nil {
		return api.WorkspaceList{Engine: engine, Workspaces: p.stored.Workspaces(engine), FromHistory: true}, p.stored.broken()
	}
	workspaces, err := directory.Workspaces(ctx)
	return api.WorkspaceList{Engine: engine, Workspaces: workspaces}, err
}

// Integrations lists the catalogue of an engine's directory.
func (e *Editor) Integrations(ctx context.Context, params api.EngineParams) (api.IntegrationList, error) {
	engine, directory, err := e.engineNamed(e.current(), params.Engine)
	if err != nil {
		return api.IntegrationList{}, err
	}
	if directory == nil {
		return api.IntegrationList{}, api.NotFound("the engine %s has no service, so it has no catalogue; `mcp-companion tools` lists its tools", engine)
	}
	return directory.Integrations(ctx)
}

// BindingPaths returns the bindings that apply to the project, its own first, which need not exist.
func (e *Editor) BindingPaths() []string {
	var paths []string
	for _, binding := range e.plan.Load().bindings {
		paths = append(paths, binding.path)
	}
	return paths
}

// CheckBinding returns the problems of a binding's text, and the refusal that it has met if it is the project's own.
func (e *Editor) CheckBinding(path string, text []byte) []api.Problem {
	binding := workspace.ParseBinding(path, text)
	problems := slices.Concat(binding.Problems, e.checkRules(binding.Rules))
	overlay, own := e.Overlay(), e.plan.Load().bindings[0]
	describesIt := path == own.path && binding.Err() == nil && binding.Workspace == own.Workspace && binding.Engine == own.Engine
	if describesIt && overlay.Outcome.IsRefusal() && binding.Workspace != "" {
		at := binding.WorkspaceAt
		if overlay.Outcome != api.OutcomeUntrusted {
			at = cmp.Or(binding.EngineAt, at)
		}
		problems = append(problems, api.Problem{Span: at, Severity: api.SeverityWarning, Message: overlay.Message})
	}
	return problems
}

// CheckConfig returns the problems of a config's text.
func (e *Editor) CheckConfig(path string, text []byte) []api.Problem {
	read := config.Parse(path, text)
	return slices.Concat(read.Problems, e.checkRules(read.Rules))
}

func (e *Editor) checkRules(rules []api.Rule) []api.Problem {
	compiled, problems := gate.Compile(rules)
	if len(rules) == 0 {
		return problems
	}
	p := e.plan.Load()
	names := e.host.engines.Names(p.settings.Config)
	for _, instance := range p.stored.Instances() {
		names = append(names, instance.Name, cmp.Or(instance.Alias, instance.Name))
	}
	return append(problems, compiled.Unknown(names)...)
}
