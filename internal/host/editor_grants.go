package host

import (
	"cmp"
	"context"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/upstream"
	"mcp-companion/registry"
	"mcp-companion/server/api"
)

// Allow stores a grant for a tool as it is defined now, or for a whole instance.
func (e *Editor) Allow(ctx context.Context, params api.GrantParams) (api.Grant, error) {
	pass := e.enterNow()
	defer pass.leave()
	t, err := pass.findToDecide(params)
	if err != nil {
		return api.Grant{}, err
	}
	granted := &tool{name: everyTool}
	if params.Tool != everyTool {
		// A definition can be had only from a server that is served.
		if _, _, err = pass.find(params.Instance); err != nil {
			return api.Grant{}, err
		}
		if _, granted, err = pass.liveTool(ctx, t, params.Tool); err != nil {
			return api.Grant{}, err
		}
	}
	return e.host.storeGrant(pass.place, t, granted, params.Everywhere)
}

func (h *Host) storeGrant(at place, t *target, granted *tool, everywhere bool) (api.Grant, error) {
	grant := registry.Grant{Grant: api.Grant{Action: api.Allow, Instance: t.id, Tool: granted.name}, Scope: at.grantScope(t), Digest: granted.digest}
	if !everywhere {
		grant.Project, grant.Workspace = at.mainRoot, at.workspace
	}
	return h.store(grant)
}

// Deny stores a deny rule. It holds in every workspace of its project.
func (e *Editor) Deny(_ context.Context, params api.GrantParams) (api.Grant, error) {
	pass := e.enterNow()
	defer pass.leave()
	t, err := pass.findToDecide(params)
	if err != nil {
		return api.Grant{}, err
	}
	rule := api.Grant{Action: api.Deny, Instance: t.id, Tool: params.Tool}
	if !params.Everywhere {
		rule.Project, rule.Workspace = pass.mainRoot, pass.workspace
	}
	return e.host.store(registry.Grant{Grant: rule})
}

func (h *Host) store(decision registry.Grant) (api.Grant, error) {
	saved, err := h.registry.AddGrant(decision)
	h.loadStored()
	return saved.Grant, err
}

// findToDecide returns what a decision is about. That may be an instance which is not served here and now.
func (pass passage) findToDecide(params api.GrantParams) (*target, error) {
	if params.Instance == "" || params.Tool == "" {
		return nil, api.Invalid(`instance and tool are required; tool may be "*"`)
	}
	t, _, err := pass.findOwn(params.Instance)
	if instance := pass.plan.stored.Instance(params.Instance); err != nil && instance != nil {
		return &target{name: instance.Name, id: instance.Name, instance: instance}, nil
	}
	return t, err
}

// liveTool starts a server if need be, and returns its launch and its definition of a tool.
func (pass passage) liveTool(ctx context.Context, t *target, name string) (l *launch, found *tool, err error) {
	err = pass.send(ctx, t, func(s *server, session *upstream.Session) error {
		l = s.launch
		found, err = s.liveTool(ctx, session, name)
		return err
	})
	return l, found, err
}

// Grants lists the stored decisions that hold for the project, or all of them.
func (e *Editor) Grants(ctx context.Context, params api.GrantsParams) (api.GrantList, error) {
	pass := e.enterNow()
	defer pass.leave()
	if fault := pass.plan.stored.fault; fault != nil {
		return api.GrantList{}, fault
	}
	parts, err := pass.gather(ctx, mcpwire.Tools, recorded)
	byID := map[string]part{}
	for _, part := range parts {
		byID[part.target.id] = part
	}
	var list api.GrantList
	for _, decision := range pass.plan.stored.Grants() {
		holds := pass.holds(decision.Grant)
		if part := byID[decision.Instance]; holds && part.list != nil && decision.Action == api.Allow {
			now := part.server.toolsOf(part.list).byName[decision.Tool]
			decision.Lapsed = now != nil && decision.Tool != everyTool && now.digest != decision.Digest
		}
		if holds || params.All {
			list.Grants = append(list.Grants, decision.Grant)
		}
	}
	return list, err
}

// Revoke removes a stored decision.
func (e *Editor) Revoke(_ context.Context, params api.RevokeParams) (api.Deleted, error) {
	if params.ID == "" {
		return api.Deleted{}, api.Invalid("id is required; gate/grants lists the ids")
	}
	existed, err := e.host.registry.Revoke(params.ID)
	e.host.loadStored()
	return api.Deleted{Existed: existed}, err
}

// Explain gives the verdict on a call without making it. It may start the server, to read the tool's definition.
func (e *Editor) Explain(ctx context.Context, params api.ExplainParams) (api.Verdict, error) {
	arguments, err := checkCall(params.CallParams)
	if err != nil {
		return api.Verdict{}, err
	}
	pass, err := e.enter(e.turnNamed(params.Turn))
	if err != nil {
		return api.Verdict{}, err
	}
	defer pass.leave()
	t, lineup, err := pass.find(params.Instance)
	if err != nil {
		return api.Verdict{}, err
	}
	l, called, err := pass.liveTool(ctx, t, params.Tool)
	if err != nil {
		return api.Verdict{}, err
	}
	call := pass.describe(t, l, called)
	call.Arguments, call.Client = arguments, cmp.Or(params.Client, e.editor.options.Name)
	policy := pass.plan.policy(lineup)
	return e.host.maskVerdict(policy.Explain(call)), nil
}

// Audit reads the audit log.
func (e *Editor) Audit(ctx context.Context, params api.AuditParams) (api.AuditPage, error) {
	return e.host.audit.Read(ctx, e.Root(), params)
}
