package launch

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"mcp-companion/internal/host/project"
	"mcp-companion/internal/host/secretcmd"
	"mcp-companion/internal/sandbox"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/portable"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/internal/upstream"
	"mcp-companion/internal/upstream/oauth"
	"mcp-companion/registry"
)

// Resolver turns instances into specs.
type Resolver struct {
	// Home is the companion's, which holds the private folders of sandboxes.
	Home string
	// Registry stores the tokens of a login.
	Registry *registry.Registry
	// Masker learns each secret that a reference expands to.
	Masker *secret.Masker
	// Secrets is given to the specs that have a ${secret:NAME}. Resolving runs no command.
	Secrets *secretcmd.Runner
}

// Instance returns the spec of an instance for one client. Finding its program may take a login shell, and so seconds.
func (r Resolver) Instance(ctx context.Context, client Client, at project.Location, server *project.Server) (*Spec, error) {
	instance := server.Instance
	if err := instance.Err(); err != nil {
		return nil, err
	}
	spec := &Spec{Name: server.ID, ServedAs: server.Name, Folder: at.Folder, Instance: instance, Policy: Policy{Private: !instance.Share}}
	spec.Transport = instance.Transport
	if DependsOnWorkspace(instance) {
		spec.PinScope = at.Workspace
	}
	if DependsOnFolder(instance) {
		spec.PinScope += " " + at.Root
	}
	e := &expander{Variables: environ.Variables{Env: client.Env, WorkspaceFolder: at.Root, WorkspaceID: at.Workspace}, masker: r.Masker}
	e.Secret = func(name string) (string, error) { return r.useSecret(spec, client, name) }
	if slices.ContainsFunc([]string{instance.Command.Reveal(), instance.Cwd, instance.ClientID}, environ.HasSecret) {
		return nil, environ.ErrSecretNotAllowed
	}
	resolve := r.local
	if spec.IsRemote() {
		resolve = r.remote
	}
	if err := resolve(ctx, client, at, spec, e); err != nil {
		return nil, err
	}
	return spec, nil
}

func (r Resolver) local(ctx context.Context, client Client, at project.Location, spec *Spec, e *expander) error {
	instance, root := spec.Instance, spec.Folder.Root
	spec.Dir, spec.Process = root, client.Process
	cwd := e.expand(instance.Cwd)
	if cwd != "" {
		spec.Dir = proc.Absolute(cwd, e.Env, root)
	}
	declared := make([]string, 0, len(instance.Env))
	for _, name := range slices.Sorted(maps.Keys(instance.Env)) {
		declared = append(declared, name+"="+e.expandNamed(instance, name, instance.Env[name]))
	}
	for _, pair := range e.Env.ForServer(instance.InheritEnv).Pairs() {
		name, value, _ := strings.Cut(pair, "=")
		e.masker.AddVariable(name, value)
	}
	command := e.expand(instance.Command.Reveal())
	if e.err != nil {
		return e.err
	}
	lookup := e.Env.With(declared...)
	if instance.Sandbox != nil {
		// The search may run a login shell, outside the sandbox, so the server's SHELL or HOME must not choose what that runs.
		lookup = e.Env.With(lookup.Only("PATH").Pairs()...)
	}
	program, err := proc.FindCommand(ctx, command, lookup, root)
	if err != nil {
		return err
	}
	spec.Path, spec.Env = program.Path, program.Env(e.Env.ForServer(instance.InheritEnv).With(declared...))
	for _, arg := range program.Args {
		spec.Args = append(spec.Args, secret.New(arg))
	}
	for _, arg := range instance.Args {
		spec.Args = append(spec.Args, secret.New(e.expand(arg.Reveal())))
	}
	config, err := sandbox.New(instance.Sandbox, e.Variables, r.Home, instance.Name)
	if err != nil {
		return err
	}
	spec.confine(config)
	spec.setKeys(client, at, cwd)
	return e.err
}

func (r Resolver) remote(_ context.Context, client Client, at project.Location, spec *Spec, e *expander) error {
	instance := spec.Instance
	spec.Env = e.Env.ForServer(nil)
	spec.URL = secret.New(e.expand(instance.URL.Reveal()))
	spec.Headers = make(map[string]secret.Value, len(instance.Headers))
	for _, name := range slices.Sorted(maps.Keys(instance.Headers)) {
		spec.Headers[name] = secret.New(e.expandNamed(instance, name, instance.Headers[name]))
	}
	clientID, clientSecret := e.expand(instance.ClientID), e.expand(instance.ClientSecret.Reveal())
	if e.err != nil {
		return e.err
	}
	if spec.URL.IsZero() {
		return errors.New("its url is empty once its references are resolved")
	}
	httpClient, err := upstream.HTTPClient(spec.Env)
	if err != nil {
		return err
	}
	server := oauth.Server{
		Instance: spec.Name, URL: spec.URL, Headers: spec.Headers, Client: httpClient, Scopes: instance.Scopes,
		ClientID: clientID, ClientSecret: secret.New(clientSecret), ClientMetadataURL: instance.ClientMetadataURL,
		RedirectURI: instance.RedirectURI, Issuer: instance.Issuer, Params: instance.Params,
	}
	r.setAuthorizer(spec, server)
	var oauthClient []string
	if clientID != "" || clientSecret != "" {
		oauthClient = []string{"oauth", clientID, clientSecret}
	}
	spec.setKeys(client, at, "", oauthClient...)
	return nil
}

// DependsOnWorkspace reports whether an instance's spec differs from one workspace to the next.
func DependsOnWorkspace(instance *registry.Instance) bool {
	return refersTo(instance, "${workspaceId}")
}

// DependsOnFolder reports whether an instance's entry refers to the project's folder.
func DependsOnFolder(instance *registry.Instance) bool { return refersTo(instance, portable.Project) }

func refersTo(instance *registry.Instance, reference string) bool {
	has := func(value secret.Value) bool { return strings.Contains(value.Reveal(), reference) }
	if has(instance.Command) || has(instance.URL) || has(instance.ClientSecret) || slices.ContainsFunc(instance.Args, has) {
		return true
	}
	for _, values := range [...]map[string]secret.Value{instance.Env, instance.Headers} {
		for _, value := range values {
			if has(value) {
				return true
			}
		}
	}
	if s := instance.Sandbox; s != nil && reference != portable.Project && strings.Contains(strings.Join(slices.Concat(s.Read, s.Write), " "), reference) {
		return true
	}
	return strings.Contains(instance.Cwd, reference) || strings.Contains(instance.ClientID, reference)
}

// expander expands an instance's references, and keeps the first error.
type expander struct {
	environ.Variables
	masker *secret.Masker
	err    error
}

func (e *expander) expand(text string) string {
	expanded, err := environ.Expand(text, e.Variables)
	e.err = cmp.Or(e.err, err)
	e.Env.ConcealReferences(text, e.masker)
	e.masker.AddVariable("", expanded)
	return expanded
}

// expandNamed expands the value of a variable or header, which is a secret if its own name says so, unless the
// user has made that very text visible.
func (e *expander) expandNamed(instance *registry.Instance, name string, value secret.Value) string {
	expanded := e.expand(value.Reveal())
	if expanded != value.Reveal() || !slices.Contains(instance.Visible, name) {
		e.masker.AddVariable(name, expanded)
	}
	return expanded
}
