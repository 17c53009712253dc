package host

import (
	"context"

	"mcp-companion/internal/secret"
	"mcp-companion/internal/upstream"
	"mcp-companion/internal/upstream/oauth"
	"mcp-companion/server/api"
)

func (h *Host) authorizerOf(l *launch, r *resolver) (*oauth.Authorizer, error) {
	client, err := upstream.HTTPClient(l.Env)
	if err != nil {
		return nil, err
	}
	return oauth.New(h.registry, h.options.Masker, oauth.Server{
		Instance: l.name, URL: l.URL, Headers: l.Headers, Client: client, Scopes: l.instance.Scopes,
		ClientID: r.expand(l.instance.ClientID), ClientSecret: secret.New(r.expand(l.instance.ClientSecret.Reveal())),
	}), r.err
}

// Login runs an instance's OAuth login, and returns it connected.
func (e *Editor) Login(ctx context.Context, params api.NameParams) (*api.Instance, error) {
	pass := e.enterNow()
	defer pass.leave()
	t, err := pass.findToManage(params.Name)
	if err != nil {
		return nil, err
	}
	if t.instance == nil || t.instance.Transport == api.TransportStdio {
		return nil, api.Invalid("%s is a local program, and only a remote instance has a login; give it its token in env", t.id)
	}
	l, err := e.launchOf(ctx, pass.attachment, t)
	if err != nil {
		return nil, err
	}
	if err := l.authorizer.Login(ctx, func(url string) { e.editor.events.OpenURL(api.LoginURL{Name: t.id, URL: url}) }); err != nil {
		return nil, err
	}
	e.host.accountChanged(t.id)
	return e.Refresh(ctx, params)
}

// Logout forgets an instance's tokens.
func (e *Editor) Logout(ctx context.Context, params api.NameParams) (api.Deleted, error) {
	name := params.Name
	pass := e.enterNow()
	defer pass.leave()
	if pass.plan.stored.Instance(name) == nil {
		t, err := pass.findToManage(name)
		if err != nil {
			return api.Deleted{}, err
		}
		name = t.id
	}
	existed, err := oauth.Logout(ctx, e.host.registry, name)
	if existed {
		e.host.accountChanged(name)
	}
	return api.Deleted{Existed: existed}, err
}

// accountChanged ends an instance's sessions and forgets its lists, which belonged to another account or to none.
func (h *Host) accountChanged(name string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.everyServerLocked() {
		if s.launch.isRemote() && s.launch.name == name {
			s.stopLocked()
			s.forgiveLocked()
			s.catalog = catalog{}
		}
	}
	h.changedLocked()
}
