package importer

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mcp-companion/internal/host/project"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/cmdline"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/registry"
	"mcp-companion/server/api"
)

var plainWord = lazyregexp.New(`^[\w.+=-]+$`)

// asShown masks the secrets that a template spells out, but only single words: any more could hide what it runs. An
// argument that merely follows a flag such as --token, or looks random, may be the script or the package, and is shown.
func asShown(template api.Instance) api.Instance {
	mask := func(text string, found []secret.Found) string {
		return secret.Replace(text, slices.DeleteFunc(found, func(f secret.Found) bool { return !plainWord().MatchString(text[f.Start:f.End]) }))
	}
	maskNamed := func(name, value string) string {
		if !slices.Contains(template.Visible, name) && plainWord().MatchString(strings.TrimPrefix(value, "Bearer ")) {
			return api.Masked
		}
		return mask(value, secret.InText(value))
	}
	shown := template
	shown.URL, shown.Args = mask(template.URL, secret.InText(template.URL)), nil
	for _, arg := range template.Args {
		shown.Args = append(shown.Args, mask(arg, secret.InText(arg)))
	}
	shown.Env, shown.Headers = maps.Clone(template.Env), maps.Clone(template.Headers)
	for _, values := range []map[string]string{shown.Env, shown.Headers} {
		for name, value := range values {
			values[name] = maskNamed(name, value)
		}
	}
	if template.OAuth != nil {
		shown.OAuth = new(*template.OAuth)
		shown.OAuth.ClientSecret = maskNamed("", template.OAuth.ClientSecret)
	}
	return shown
}

// compareWith reports how the entry differs from an instance or, if the user has not edited that, from its accepted version.
func (c *declaredCandidate) compareWith(instance *registry.Instance) {
	template := project.Template(c.now.Entry)
	entry, shownEntry := fieldsOf(template), fieldsOf(asShown(template))
	if instance == c.now.Synced && !c.edited && c.record.Template != nil {
		accepted := fieldsOf(*c.record.Template)
		c.Declared.Differences = differences(fieldsOf(asShown(*c.record.Template)), shownEntry, func(field string) bool { return accepted[field] == entry[field] })
		return
	}
	// A mask may hide the very value that the entry has, or the secret that it asks for.
	actual := fieldsOf(instance.Reveal())
	shown := fieldsOf(instance.Masked())
	c.Declared.Differences = differences(shown, shownEntry, func(field string) bool {
		onlySecretsDiffer := shown[field] == api.Masked && environ.InputPattern().MatchString(entry[field]) ||
			shown[field] == environ.InputPattern().ReplaceAllString(entry[field], api.Masked)
		return onlySecretsDiffer || actual[field] == entry[field] || c.plan.sync.project.Portable(actual[field]) == entry[field]
	})
}

func differences(before, after map[string]string, isSame func(field string) bool) (all []api.Difference) {
	either := maps.Clone(before)
	maps.Copy(either, after)
	for _, field := range slices.Sorted(maps.Keys(either)) {
		if !isSame(field) {
			all = append(all, api.Difference{Field: field, Before: before[field], After: after[field]})
		}
	}
	return all
}

// fieldsOf returns, as text, each field that an entry can set. One that has its default is "".
func fieldsOf(i api.Instance) map[string]string {
	onlyIf := func(set bool, text string) string {
		if set {
			return text
		}
		return ""
	}
	login := cmp.Or(i.OAuth, new(api.OAuth))
	fields := map[string]string{
		"description": i.Description, "transport": i.Transport, "command": i.Command, "args": cmdline.Join(i.Args), "cwd": i.Cwd, "url": i.URL,
		"inheritEnv": cmdline.Join(i.InheritEnv), "share": onlyIf(!i.Share, "false"), "roots": onlyIf(i.Roots, "true"),
		"agentRoots": onlyIf(i.AgentRoots, "true"), "required": onlyIf(i.Required, "true"),
		"startTimeout":   onlyIf(i.StartTimeout > 0, strconv.FormatFloat(i.StartTimeout, 'g', -1, 64)),
		"oauth.clientId": login.ClientID, "oauth.clientSecret": login.ClientSecret, "oauth.scopes": cmdline.Join(login.Scopes),
		"oauth.redirectUri": login.RedirectURI, "oauth.clientMetadataUrl": login.ClientMetadataURL,
	}
	if s := i.Sandbox; s != nil {
		sorted := func(items []string) string { return cmdline.Join(slices.Sorted(slices.Values(items))) }
		fields["sandbox"] = cmp.Or(onlyIf(s.FilesOnly, "files only"), "files and network")
		fields["sandbox.read"], fields["sandbox.write"], fields["sandbox.hosts"] = sorted(s.Read), sorted(s.Write), sorted(s.Hosts)
	}
	for name, value := range i.Env {
		fields["env."+name] = cmp.Or(value, `""`)
	}
	for name, value := range i.Headers {
		fields["headers."+name] = cmp.Or(value, `""`)
	}
	return fields
}
