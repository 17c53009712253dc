package share

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/advice"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
)

var (
	// hiddenPart matches what stands for a secret in a masked instance, and the name that it has in the user's config.
	hiddenPart = lazyregexp.New(api.Masked + `|\$\{secret:([^}]*)\}`)
	notInName  = lazyregexp.New(`[^A-Za-z0-9]+`)
)

// nameSecrets puts a name in the place of each secret. The names that the binding has already are kept, so that no
// teammate is asked again.
func (d *draft) nameSecrets() error {
	if hiddenPart().MatchString(d.entry.Command) {
		return d.refuse("its command holds a secret. Give the program and its arguments as separate words, with %s", advice.EditLaunch(d.instance.Name))
	}
	d.nameSettings()
	unmatched := d.nameArgs()
	d.entry.URL = d.nameParts(d.entry.URL, secret.InText(d.entry.URL), "URL", d.old.URL)
	d.entry.OAuth.ClientSecret = d.nameParts(d.entry.OAuth.ClientSecret, nil, "CLIENT_SECRET", d.old.OAuth.ClientSecret)
	if d.old.Transport() == d.entry.Transport() && d.mayExpose(unmatched) {
		return d.refuse("the entry %q has a secret in its arguments or URL that cannot be found in the instance, and might be written out. "+
			"Edit the entry in %s, or delete it and share again", d.key, workspace.BindingFile)
	}
	return nil
}

// nameArgs returns the indexes of the binding's arguments that no secret of the instance has taken the place of. Arguments
// move, so a secret keeps its name only behind the same flag.
func (d *draft) nameArgs() (unmatched []int) {
	for i := range d.old.Args {
		unmatched = append(unmatched, i)
	}
	masked := slices.Clone(d.entry.Args)
	for i, found := range secret.InArgs(masked) {
		old := ""
		if at := slices.IndexFunc(unmatched, func(j int) bool {
			return d.differOnlyInNames(d.old.Args[j], masked[i]) && flagOf(d.old.Args, j) == flagOf(masked, i)
		}); at >= 0 {
			old = d.old.Args[unmatched[at]]
			unmatched = slices.Delete(unmatched, at, at+1)
		}
		// A catalogue's entry can mark the value of any flag as a secret.
		if flag := flagOf(masked, i); masked[i] == api.Masked && strings.HasPrefix(flag, "--") {
			found = []secret.Found{{End: len(masked[i]), Label: flag}}
		}
		d.entry.Args[i] = d.nameParts(masked[i], found, "SECRET", old)
	}
	return unmatched
}

// flagOf returns the flag whose value an argument may be, or "".
func flagOf(args []string, i int) string {
	if i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=") && !strings.HasPrefix(args[i], "-") {
		return args[i-1]
	}
	return ""
}

// mayExpose reports whether the entry has lost an ${input:NAME} whose value nothing else would show to be a secret. The
// instance may then have that value in the open.
func (d *draft) mayExpose(unmatched []int) bool {
	const sample = "sample-value"
	isMissed := func(filled string, found []secret.Found) bool {
		return strings.Contains(secret.Replace(filled, found), sample)
	}
	var args []string
	for _, arg := range d.old.Args {
		args = append(args, environ.InputPattern().ReplaceAllString(arg, sample))
	}
	found, url := secret.InArgs(args), environ.InputPattern().ReplaceAllString(d.old.URL, sample)
	return slices.ContainsFunc(unmatched, func(i int) bool { return isMissed(args[i], found[i]) }) ||
		d.entry.URL != d.old.URL && isMissed(url, secret.InText(url))
}

// differOnlyInNames compares a text of the binding with one of the masked instance.
func (d *draft) differOnlyInNames(written, masked string) bool {
	return environ.InputPattern().ReplaceAllString(written, api.Masked) == hiddenPart().ReplaceAllString(d.Text(masked), api.Masked)
}

func (d *draft) nameSettings() {
	values, flag := d.settings()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value, old := values[name], cmp.Or(d.old.Env[name], d.old.Headers[name])
		whole := value != "" && hiddenPart().FindString(value) == value
		switch scheme := d.instance.Headers[name].Scheme(); {
		case !whole:
			values[name] = d.nameParts(value, nil, name, old)
		case environ.InputPattern().MatchString(old):
			values[name] = d.keep(old)
		case scheme != "" && !slices.Contains(d.old.Secrets, name):
			// A teammate has the token, and would forget the word before it.
			values[name] = scheme + d.addSecret("TOKEN")
		case workspace.IsSecretName(name) && !bytes.Contains(d.old.JSON(), []byte(environ.Input(name))):
			d.entry.Secrets = append(d.entry.Secrets, name)
			delete(values, name)
		default:
			values[name] = d.addSecret(name)
		}
		if value == api.Masked && !secret.IsName(name) && !environ.InputPattern().MatchString(old) {
			d.note("%s is stored as a secret, so each teammate is asked for it. If it is a plain setting, run %s and share again.",
				name, d.editCommand("--visible-"+flag, name+"=VALUE"))
		}
	}
}

// nameParts names each secret inside a text after its label in found, or else after fallback. If the binding's text, old,
// differs from it only in those names, that one stays.
func (d *draft) nameParts(text string, found []secret.Found, fallback, old string) string {
	matches := hiddenPart().FindAllStringSubmatchIndex(text, -1)
	if len(matches) == 0 {
		return text
	}
	if d.differOnlyInNames(old, text) {
		return d.keep(old)
	}
	var named strings.Builder
	done := 0
	for _, match := range matches {
		name := fallback
		if match[2] >= 0 {
			name = text[match[2]:match[3]]
		} else if i := slices.IndexFunc(found, func(f secret.Found) bool { return f.Start <= match[0] && match[0] < f.End }); i >= 0 {
			name, _, _ = strings.Cut(found[i].Label, " ")
		}
		named.WriteString(text[done:match[0]] + d.addSecret(name))
		done = match[1]
	}
	return named.String() + text[done:]
}

// keep lists the secrets of a text from the binding, and returns it.
func (d *draft) keep(written string) string {
	for _, match := range environ.InputPattern().FindAllStringSubmatch(written, -1) {
		if !slices.Contains(d.entry.Secrets, match[1]) {
			d.entry.Secrets = append(d.entry.Secrets, match[1])
		}
	}
	return written
}

// addSecret lists a secret under a new name that resembles label, and returns the reference to it. The name is none that the
// binding's entry has, since a teammate's value for that one is meant for another place.
func (d *draft) addSecret(label string) string {
	base := strings.ToUpper(strings.Trim(notInName().ReplaceAllString(label, "_"), "_"))
	if !workspace.IsSecretName(base) {
		base = "SECRET"
	}
	values, _ := d.settings()
	taken := slices.Concat(d.entry.Secrets, d.old.Secrets, slices.Collect(maps.Keys(values)))
	name := base
	for n := 2; slices.ContainsFunc(taken, func(other string) bool { return strings.EqualFold(other, name) }); n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	d.entry.Secrets = append(d.entry.Secrets, name)
	return environ.Input(name)
}
