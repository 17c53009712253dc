package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcp-companion/internal/rawjson"
	"mcp-companion/server/api"
)

// instanceFlags holds a flag for each field of an instance.
type instanceFlags struct {
	url, transport, cwd, description, alias string
	env, headers, unsetEnv, unsetHeaders    []string
	workspaces, projects, inheritEnv        []string
	enabled, share, roots                   bool
	oauth                                   api.OAuth
}

func (f *instanceFlags) declare(cmd *cobra.Command, a *app) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.url, "url", "", "the `URL` of a remote server")
	flags.StringVar(&f.transport, "transport", "", "`KIND`: stdio, http or sse (default: http with --url, else stdio)")
	flags.StringArrayVarP(&f.env, "env", "e", nil, "set a variable: `KEY=VALUE`, or KEY alone to be asked")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "set a header: `'NAME: VALUE'`, or NAME alone to be asked")
	flags.StringArrayVar(&f.inheritEnv, "inherit-env", nil, "pass on the caller's variables that match `GLOB`")
	flags.StringVar(&f.cwd, "cwd", "", "start the server in `DIR` (default: the project's root)")
	flags.StringArrayVar(&f.workspaces, "workspace", nil, "serve it only in the workspace `ID`")
	flags.StringArrayVar(&f.projects, "project", nil, "serve it only in the project that holds `DIR`")
	flags.StringVar(&f.alias, "alias", "", "the `NAME` that agents see")
	flags.StringVar(&f.description, "description", "", "a `TEXT` to show with it")
	flags.BoolVar(&f.enabled, "enabled", true, "serve it; --enabled=false keeps it off")
	flags.BoolVar(&f.share, "share", true, "let agents share one server; --share=false gives each its own")
	flags.BoolVar(&f.roots, "roots", false, "offer the project's root to the server")
	flags.StringVar(&f.oauth.ClientID, "oauth-client-id", "", "the `ID` of an OAuth client that you registered")
	flags.StringVar(&f.oauth.ClientSecret, "oauth-client-secret", "", "that client's `SECRET`, or - to be asked")
	flags.StringArrayVar(&f.oauth.Scopes, "oauth-scope", nil, "ask for `SCOPE` at login")

	transports := []string{api.TransportStdio, api.TransportHTTP, api.TransportSSE}
	_ = cmd.RegisterFlagCompletionFunc("transport", cobra.FixedCompletions(transports, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("workspace", a.completeFlag(workspaceIDs))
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

// patch turns the flags that were given into a write on top of current.
func (f *instanceFlags) patch(cmd *cobra.Command, a *app, args []string, current api.Instance) (api.Patch, error) {
	env, headers, err := f.readValues(cmd.Context(), a)
	if err != nil {
		return api.Patch{}, err
	}
	patch := api.Patch{
		Name:        args[0],
		URL:         given(cmd, "url", f.url),
		Transport:   given(cmd, "transport", f.transport),
		Cwd:         given(cmd, "cwd", f.cwd),
		Description: given(cmd, "description", f.description),
		Alias:       given(cmd, "alias", f.alias),
		Enabled:     given(cmd, "enabled", f.enabled),
		Share:       given(cmd, "share", f.share),
		Roots:       given(cmd, "roots", f.roots),
		Workspaces:  withoutEmpty(f.workspaces),
		Projects:    withoutEmpty(f.projects),
		InheritEnv:  withoutEmpty(f.inheritEnv),
		OAuth:       f.oauthOver(cmd, current.OAuth),
	}
	for i, dir := range patch.Projects {
		if !filepath.IsAbs(dir) {
			patch.Projects[i] = filepath.Join(a.dir, dir)
		}
	}
	switch {
	case len(args) > 1:
		patch.Command, patch.Args = &args[1], args[2:]
		patch.Transport = cmp.Or(patch.Transport, new(api.TransportStdio))
	case f.url != "" && current.Transport == api.TransportStdio:
		patch.Transport = cmp.Or(patch.Transport, new(api.TransportHTTP))
	}
	if patch.Env, err = overKeys(current.Env, env, f.unsetEnv, func(a, b string) bool { return a == b }); err != nil {
		return api.Patch{}, err
	}
	patch.Headers, err = overKeys(current.Headers, headers, f.unsetHeaders, strings.EqualFold)
	return patch, err
}

func given[T any](cmd *cobra.Command, flag string, value T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return &value
}

// withoutEmpty keeps nil, which leaves a list alone, apart from an empty list, which clears it.
func withoutEmpty(list []string) []string {
	return slices.DeleteFunc(list, func(item string) bool { return item == "" })
}

func (f *instanceFlags) oauthOver(cmd *cobra.Command, current *api.OAuth) *api.OAuth {
	id, secret := given(cmd, "oauth-client-id", f.oauth.ClientID), given(cmd, "oauth-client-secret", f.oauth.ClientSecret)
	if id == nil && secret == nil && f.oauth.Scopes == nil {
		return nil
	}
	oauth := *cmp.Or(current, new(api.OAuth))
	oauth.ClientID, oauth.ClientSecret = *cmp.Or(id, &oauth.ClientID), *cmp.Or(secret, &oauth.ClientSecret)
	if f.oauth.Scopes != nil {
		oauth.Scopes = withoutEmpty(f.oauth.Scopes)
	}
	return &oauth
}

// setting is a variable or a header.
type setting struct{ key, value string }

// overKeys makes the whole map that a write must send, since a key that is left out is removed.
func overKeys(current map[string]string, set []*setting, unset []string, same func(a, b string) bool) (map[string]json.RawMessage, error) {
	if len(set) == 0 && len(unset) == 0 {
		return nil, nil
	}
	values := map[string]json.RawMessage{}
	for key := range current {
		values[key] = rawjson.Quote(api.Masked)
	}
	drop := func(name string) (found bool) {
		for key := range values {
			if same(key, name) {
				delete(values, key)
				found = true
			}
		}
		return found
	}
	for _, key := range unset {
		if !drop(key) {
			return nil, fmt.Errorf("the instance has no %s to unset; `mcp-companion get NAME` shows its keys", key)
		}
	}
	for _, s := range set {
		drop(s.key)
		values[s.key] = rawjson.Quote(s.value)
	}
	return values, nil
}

// readValues parses --env and --header, and gets the values that the command line leaves out. Its errors never
// repeat a flag's text, which may hold a secret.
func (f *instanceFlags) readValues(ctx context.Context, a *app) (env, headers []*setting, err error) {
	var wanted []*setting
	parse := func(texts []string, separator, form string) (settings []*setting, err error) {
		for _, text := range texts {
			key, value, found := strings.Cut(text, separator)
			if separator == ":" {
				key, value = strings.TrimSpace(key), strings.TrimSpace(value)
			}
			if key == "" || strings.ContainsAny(key, "=: \t") {
				return nil, usagef("write %s", form)
			}
			settings = append(settings, &setting{key, value})
			if !found {
				wanted = append(wanted, settings[len(settings)-1])
			}
		}
		return settings, nil
	}
	if env, err = parse(f.env, "=", "--env KEY=VALUE, or --env KEY to be asked for the value"); err != nil {
		return nil, nil, err
	}
	if headers, err = parse(f.headers, ":", "--header 'NAME: VALUE', or --header NAME to be asked for the value"); err != nil {
		return nil, nil, err
	}
	secret := &setting{"the OAuth client secret", f.oauth.ClientSecret}
	if secret.value == "-" {
		wanted = append(wanted, secret)
	}
	err = a.readSecrets(ctx, wanted)
	f.oauth.ClientSecret = secret.value
	return env, headers, err
}

func (a *app) readSecrets(ctx context.Context, wanted []*setting) (err error) {
	var lines []string
	if len(wanted) > 0 && !isTerminal(a.stdin) {
		text, err := a.readStdin(ctx)
		if err != nil {
			return err
		}
		// The last value takes all that is left, so a key of several lines stays whole.
		lines = strings.SplitN(strings.TrimSuffix(text, "\n"), "\n", len(wanted))
	}
	for i, s := range wanted {
		s.value = strings.TrimSuffix(optional(lines, i), "\r")
		if isTerminal(a.stdin) {
			if s.value, err = a.askSecret(ctx, "Value of "+s.key+" (not shown):"); err != nil {
				return err
			}
		}
		if s.value == "" {
			return fmt.Errorf("there is no value for %s, so nothing was saved; type it on a terminal, or pipe it to stdin", s.key)
		}
	}
	return nil
}
