package main

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"mcp-companion/internal/text/fileuri"
	"mcp-companion/server/api"
)

// instanceFlags holds a flag for each field of an instance.
type instanceFlags struct {
	url, transport, cwd, description, alias     string
	env, headers, unsetEnv, unsetHeaders        []string
	visibleEnv, visibleHeaders, oauthParams     []string
	workspaces, projects, inheritEnv            []string
	clients, alwaysListed                       []string
	enabled, share, roots, agentRoots, required bool
	startTimeout                                float64
	oauth                                       api.OAuth
	sandbox                                     sandboxFlags
}

func (f *instanceFlags) declare(cmd *cobra.Command, a *app) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.url, "url", "", "the `URL` of a remote server")
	flags.StringVar(&f.transport, "transport", "", "the `KIND` of connection: stdio, http or sse (default: http with --url, else stdio)")
	flags.StringArrayVarP(&f.env, "env", "e", nil, "set a variable: `KEY=VALUE`, or KEY alone to be asked")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "set a header: `'NAME: VALUE'`, or NAME alone to be asked")
	flags.StringArrayVar(&f.visibleEnv, "visible-env", nil, "set a variable that is no secret, and is shown: `KEY=VALUE`")
	flags.StringArrayVar(&f.visibleHeaders, "visible-header", nil, "set a header that is no secret, and is shown: `'NAME: VALUE'`")
	flags.StringArrayVar(&f.inheritEnv, "inherit-env", nil, "pass on the caller's variables that match `GLOB`")
	flags.StringVar(&f.cwd, "cwd", "", "start the server in `DIR` (default: the project's root)")
	f.sandbox.declare(cmd)
	flags.StringArrayVar(&f.workspaces, "workspace", nil, "serve it only in the workspace `ID`")
	flags.StringArrayVar(&f.projects, "project", nil, "serve it only in the project that contains `DIR`")
	flags.StringArrayVar(&f.clients, "client", nil, "serve it only to the client `ID`, as connect names it")
	flags.StringVar(&f.alias, "alias", "", "the `NAME` that agents see")
	flags.StringVar(&f.description, "description", "", "a `TEXT` to show with it")
	flags.BoolVar(&f.enabled, "enabled", true, "serve it to agents; --enabled=false disables it")
	flags.BoolVar(&f.share, "share", true, "let agents share one server; --share=false gives each its own")
	flags.BoolVar(&f.roots, "roots", false, "offer the project's root to the server")
	flags.BoolVar(&f.agentRoots, "agent-roots", false, "offer the agent's own roots to the server")
	flags.Float64Var(&f.startTimeout, "start-timeout", 0, "give it `SECONDS` to start; 0, the default, is the config's limit")
	flags.BoolVar(&f.required, "required", false, "make an agent's first list wait for it")
	flags.StringArrayVar(&f.alwaysListed, "always-list", nil, "under tool search, still list the tools that match `GLOB`")
	flags.StringVar(&f.oauth.ClientID, "oauth-client-id", "", "the `ID` of an OAuth client that you registered")
	flags.StringVar(&f.oauth.ClientSecret, "oauth-client-secret", "", "that client's `SECRET`, or - to be asked")
	flags.StringArrayVar(&f.oauth.Scopes, "oauth-scope", nil, "ask for `SCOPE` at login")
	flags.StringVar(&f.oauth.RedirectURI, "oauth-redirect-uri", "", "the redirect `URL` that is registered with the issuer")
	flags.StringVar(&f.oauth.Issuer, "oauth-issuer", "", "trust the issuer at `URL`, whatever the server names")
	flags.StringArrayVar(&f.oauthParams, "oauth-param", nil, "send the issuer `KEY=VALUE` too; KEY= removes a parameter")
	flags.StringVar(&f.oauth.ClientMetadataURL, "oauth-client-metadata-url", "", "the `URL` of your client ID metadata document")

	transports := []string{api.TransportStdio, api.TransportHTTP, api.TransportSSE}
	_ = cmd.RegisterFlagCompletionFunc("transport", cobra.FixedCompletions(transports, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("workspace", a.completeFlag(workspaceIDs))
	_ = cmd.RegisterFlagCompletionFunc("client", a.completeFlag(clientIDs))
	_ = cmd.MarkFlagDirname("project")
	_ = cmd.MarkFlagDirname("cwd")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		// pflag's own message can quote what was meant for the server.
		if strings.HasPrefix(err.Error(), "unknown") {
			cause, _, _ := strings.Cut(err.Error(), " in -")
			return fmt.Errorf("%s; a server's own flags go after --", cause)
		}
		return err
	})
}

// patch turns the flags that were given into a write. current is the instance whose sandbox they change, or nil if they give a whole one.
func (f *instanceFlags) patch(cmd *cobra.Command, a *app, args []string, current *api.Instance) (api.Patch, error) {
	// JSON has no way to write these.
	if math.IsNaN(f.startTimeout) || math.IsInf(f.startTimeout, 0) {
		return api.Patch{}, usagef("--start-timeout takes a number of seconds")
	}
	oauthParams, err := parseOAuthParams(f.oauthParams)
	if err != nil {
		return api.Patch{}, err
	}
	env, headers, err := f.readValues(cmd.Context(), a)
	if err != nil {
		return api.Patch{}, err
	}
	if err := f.checkUTF8(args, slices.Concat(env, headers)); err != nil {
		return api.Patch{}, err
	}
	patch := api.Patch{
		Name:        args[0],
		URL:         ifChanged(cmd, "url", restoreMask(f.url)),
		Transport:   ifChanged(cmd, "transport", f.transport),
		Cwd:         ifChanged(cmd, "cwd", f.cwd),
		Description: ifChanged(cmd, "description", f.description),
		Alias:       ifChanged(cmd, "alias", f.alias),
		Enabled:     ifChanged(cmd, "enabled", f.enabled),
		Share:       ifChanged(cmd, "share", f.share),
		Roots:       ifChanged(cmd, "roots", f.roots),
		AgentRoots:  ifChanged(cmd, "agent-roots", f.agentRoots),
		Workspaces:  withoutEmpty(f.workspaces),
		Projects:    withoutEmpty(f.projects),
		InheritEnv:  withoutEmpty(f.inheritEnv),

		Clients:      withoutEmpty(f.clients),
		StartTimeout: ifChanged(cmd, "start-timeout", f.startTimeout),
		Required:     ifChanged(cmd, "required", f.required),
		AlwaysListed: withoutEmpty(f.alwaysListed),

		SetEnv:          jsonValues(env),
		SetHeaders:      jsonValues(headers),
		UnsetEnv:        f.unsetEnv,
		UnsetHeaders:    f.unsetHeaders,
		AddVisible:      visibleKeys(slices.Concat(env, headers)),
		SetOAuth:        f.oauthPatch(cmd, oauthParams),
		SwitchTransport: true,
	}
	for i, dir := range patch.Projects {
		patch.Projects[i] = fileuri.Escape(a.absolute(dir))
	}
	for i, arg := range args {
		args[i] = restoreMask(arg)
	}
	if len(args) > 1 {
		patch.Command, patch.Args = &args[1], args[2:]
	}
	return patch, f.sandbox.apply(cmd, a, current, &patch)
}

// checkUTF8 rejects text that JSON would silently change on its way to the registry.
func (f *instanceFlags) checkUTF8(args []string, settings []*setting) error {
	values := []*setting{
		{key: "the command", value: strings.Join(args, " ")}, {key: "--url", value: f.url}, {key: "--cwd", value: f.cwd},
		{key: "the OAuth client secret", value: f.oauth.ClientSecret},
		{key: "a path of the sandbox", value: strings.Join(slices.Concat(f.sandbox.read, f.sandbox.write), " ")},
	}
	for _, s := range append(values, settings...) {
		if !utf8.ValidString(s.value) {
			return fmt.Errorf("%s is not valid UTF-8, so nothing was saved; convert it, or refer to it with ${env:NAME}", s.key)
		}
	}
	return nil
}

func ifChanged[T any](cmd *cobra.Command, flag string, value T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return &value
}

// withoutEmpty keeps nil, which leaves a list alone, apart from an empty list, which clears it.
func withoutEmpty(list []string) []string {
	return slices.DeleteFunc(list, func(item string) bool { return item == "" })
}

func (f *instanceFlags) oauthPatch(cmd *cobra.Command, params map[string]string) *api.OAuthPatch {
	patch := &api.OAuthPatch{
		ClientID:     ifChanged(cmd, "oauth-client-id", f.oauth.ClientID),
		ClientSecret: ifChanged(cmd, "oauth-client-secret", restoreMask(f.oauth.ClientSecret)),
		Scopes:       withoutEmpty(f.oauth.Scopes),

		RedirectURI:       ifChanged(cmd, "oauth-redirect-uri", f.oauth.RedirectURI),
		Issuer:            ifChanged(cmd, "oauth-issuer", f.oauth.Issuer),
		Params:            params,
		ClientMetadataURL: ifChanged(cmd, "oauth-client-metadata-url", f.oauth.ClientMetadataURL),
	}
	if reflect.ValueOf(*patch).IsZero() {
		return nil
	}
	return patch
}

// parseOAuthParams returns nil, which leaves the parameters alone, if the flag was not given.
func parseOAuthParams(texts []string) (map[string]string, error) {
	if texts == nil {
		return nil, nil
	}
	params := map[string]string{}
	for _, text := range withoutEmpty(texts) {
		key, value, found := strings.Cut(text, "=")
		if !found {
			return nil, usagef("write --oauth-param KEY=VALUE, or KEY= to remove a parameter")
		}
		params[key] = value
	}
	return params, nil
}
