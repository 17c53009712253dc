package registry

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"mcp-companion/internal/secret"
	"mcp-companion/internal/text/fileuri"
	"mcp-companion/internal/text/shell"
	"mcp-companion/server/api"
)

// Instance is a stored instance, as written: references are not resolved. It must not be changed.
type Instance struct {
	Name, Alias, Transport, Cwd       string
	Enabled, Share, Roots, AgentRoots bool
	Workspaces, Projects, InheritEnv  []string

	// Clients are the clients that are served it. Empty means all.
	Clients []string
	// DisabledProjects and DisabledClients are where it is not served, whatever else is set.
	DisabledProjects, DisabledClients []string
	// EnabledProjects and EnabledClients are where it is served although Enabled is false.
	EnabledProjects, EnabledClients []string
	// StartTimeout is zero where the config's limit applies.
	StartTimeout time.Duration
	Required     bool
	// AlwaysListed are globs of the tools that stay listed directly under tool search.
	AlwaysListed []string
	// Sandbox is nil for a server that is not confined.
	Sandbox *api.Sandbox

	Command, URL secret.Value
	Args         []secret.Value
	Env, Headers map[string]secret.Value

	// The OAuth client, if it was registered by hand, and the scopes to ask for.
	ClientID     string
	ClientSecret secret.Value
	Scopes       []string
	// The other OAuth settings, as api.OAuth describes them.
	RedirectURI, Issuer, ClientMetadataURL string
	Params                                 map[string]string

	// Visible names the keys of Env and Headers whose values reads show.
	Visible []string

	// Legacy says that Headers are stored as env, until the instance is saved again.
	Legacy bool

	// stored is the record that it was read from.
	stored  string
	missing []string
	keyErr  error
	// Functions, so that fmt and slog cannot print the values behind them.
	plain  func() *definition
	masked func() values
}

func wrapSecrets(plain map[string]string) map[string]secret.Value {
	if len(plain) == 0 {
		return nil
	}
	wrapped := make(map[string]secret.Value, len(plain))
	for name, value := range plain {
		wrapped[name] = secret.New(value)
	}
	return wrapped
}

func newInstance(d *definition, stored string) *Instance {
	in := &Instance{
		Name: d.Name, Alias: d.Alias, Transport: d.Transport, Cwd: d.Cwd, Enabled: d.Enabled, Share: d.Share, Roots: d.Roots,
		Workspaces: d.Workspaces, Projects: d.Projects, InheritEnv: d.InheritEnv, AgentRoots: d.AgentRoots,
		Clients: d.Clients, StartTimeout: time.Duration(d.StartTimeout * float64(time.Second)), Required: d.Required, AlwaysListed: d.AlwaysListed,
		DisabledProjects: d.DisabledProjects, DisabledClients: d.DisabledClients,
		EnabledProjects: d.EnabledProjects, EnabledClients: d.EnabledClients, Sandbox: d.Sandbox,
		Command: secret.New(d.Command), URL: secret.New(d.URL), Env: wrapSecrets(d.Env), Headers: wrapSecrets(d.Headers),
		ClientID: d.ClientID, ClientSecret: secret.New(d.ClientSecret), Scopes: d.Scopes, Legacy: d.legacy,
		RedirectURI: d.RedirectURI, Issuer: d.Issuer, ClientMetadataURL: d.ClientMetadataURL, Params: d.Params, Visible: d.visibleNames(),
		stored: stored, missing: d.missing(), keyErr: d.keyErr,
		plain: func() *definition { return d }, masked: sync.OnceValue(d.masked),
	}
	for _, arg := range d.Args {
		in.Args = append(in.Args, secret.New(arg))
	}
	return in
}

// ServedName returns the name that agents see: the alias, if there is one.
func (in *Instance) ServedName() string { return cmp.Or(in.Alias, in.Name) }

// EnabledAnywhere reports whether it is enabled, if only for a project or a client.
func (in *Instance) EnabledAnywhere() bool {
	return in.Enabled || len(in.EnabledProjects)+len(in.EnabledClients) > 0
}

// Err says why the instance must not be started, and what to do: its secrets are unavailable or missing.
func (in *Instance) Err() error {
	switch {
	case len(in.missing) == 0:
		return nil
	case errors.Is(in.keyErr, ErrKeyUnavailable):
		return in.keyErr
	}
	next := fmt.Sprintf("enter %s again with `%s`", strings.Join(in.missing, ", "), in.editCommand())
	if in.keyErr != nil {
		return fmt.Errorf("%w; %s", in.keyErr, next)
	}
	return fmt.Errorf("MCP instance '%s' has secrets missing; %s", in.Name, next)
}

// editCommand returns the command line that supplies the missing secrets.
func (in *Instance) editCommand() string {
	words, launch := []string{"mcp-companion", "edit", in.Name}, ""
	for _, name := range in.missing {
		switch field, key, _ := strings.Cut(name, "."); field {
		case "env":
			words = append(words, "--env", key)
		case "headers":
			words = append(words, "--header", key)
		case "url":
			words = append(words, "--url", "URL")
		case "oauth":
			words = append(words, "--oauth-client-secret", "-")
		default:
			launch = " -- COMMAND ARG..."
		}
	}
	return shell.Command(words...) + launch
}

// Masked returns the instance as every read shows it, without its toolsCache and state.
func (in *Instance) Masked() api.Instance {
	view := in.view(in.masked())
	if !errors.Is(in.keyErr, ErrKeyUnavailable) {
		view.MissingSecrets = slices.Clone(in.missing)
	}
	return view
}

// Reveal returns the instance with its real values. Only eject may use it.
func (in *Instance) Reveal() api.Instance {
	view := in.view(in.plain().values)
	view.MissingSecrets = slices.Clone(in.missing)
	return view
}

func (in *Instance) view(v values) api.Instance {
	v = v.mapAll(slices.Clone, unchanged)
	return api.Instance{
		Name: in.Name, Transport: in.Transport, Command: v.Command, Args: v.Args, Cwd: in.Cwd, URL: v.URL,
		Env: v.Env, Headers: v.Headers, Description: in.Description(), Enabled: in.Enabled,
		Workspaces: slices.Clone(in.Workspaces), Projects: mapStrings(in.Projects, fileuri.Escape), Alias: in.Alias,
		InheritEnv: slices.Clone(in.InheritEnv), Share: in.Share, Roots: in.Roots, AgentRoots: in.AgentRoots, Source: api.SourceRegistry,
		Clients: slices.Clone(in.Clients), StartTimeout: in.plain().StartTimeout, Required: in.Required, AlwaysListed: slices.Clone(in.AlwaysListed),
		DisabledProjects: mapStrings(in.DisabledProjects, fileuri.Escape), DisabledClients: slices.Clone(in.DisabledClients),
		EnabledProjects: mapStrings(in.EnabledProjects, fileuri.Escape), EnabledClients: slices.Clone(in.EnabledClients),
		OAuth: in.plain().withSecret(v.ClientSecret), Visible: slices.Clone(in.Visible), From: in.plain().from(),
		Sandbox: mapSandbox(in.Sandbox, unchanged),
	}
}

// Conceal registers every secret of the instance with masker.
func (in *Instance) Conceal(masker *secret.Masker) {
	v := in.plain().values
	for _, texts := range [][]string{{v.Command}, v.Args, {v.URL}} {
		masker.AddArgs(texts)
	}
	for _, mark := range v.Marks {
		masker.Add(mark.Secrets...)
	}
	add := func(named map[string]string, visible []string) {
		for name, value := range named {
			if secret.IsLiteral(value) && !hasMask(value) && !slices.Contains(visible, name) {
				masker.AddStored(name, value)
			}
		}
	}
	add(v.Env, v.VisibleEnv)
	add(v.Headers, v.VisibleHeaders)
	add(map[string]string{"clientSecret": v.ClientSecret}, nil)
}

// Description returns what the user wrote about the instance.
func (in *Instance) Description() string { return in.plain().Description }
