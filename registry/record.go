package registry

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/realpath"
	"mcp-companion/internal/text/fileuri"
	"mcp-companion/registry/internal/keyring"
	"mcp-companion/registry/internal/store"
	"mcp-companion/server/api"
)

// settings are the fields of an instance that are stored unencrypted.
type settings struct {
	Name        string   `json:"name"`
	Transport   string   `json:"transport"`
	Cwd         string   `json:"cwd,omitempty"`
	Description string   `json:"description,omitempty"`
	Enabled     bool     `json:"enabled"`
	Workspaces  []string `json:"workspaces,omitempty"`
	Projects    []string `json:"projects,omitempty"`
	Alias       string   `json:"alias,omitempty"`
	InheritEnv  []string `json:"inheritEnv,omitempty"`
	Share       bool     `json:"share"`
	Roots       bool     `json:"roots,omitempty"`
	AgentRoots  bool     `json:"agentRoots,omitempty"`
	oauthSettings

	Clients      []string `json:"clients,omitempty"`
	StartTimeout float64  `json:"startTimeout,omitempty"`
	Required     bool     `json:"required,omitempty"`
	AlwaysListed []string `json:"alwaysListed,omitempty"`

	DisabledProjects []string `json:"disabledProjects,omitempty"`
	DisabledClients  []string `json:"disabledClients,omitempty"`
	EnabledProjects  []string `json:"enabledProjects,omitempty"`
	EnabledClients   []string `json:"enabledClients,omitempty"`

	Sandbox *api.Sandbox `json:"sandbox,omitempty"`
}

// values are the fields of an instance that are stored encrypted. api.Masked in one stands for a secret that the
// registry does not have.
type values struct {
	Command      string            `json:"command,omitempty"`
	Args         []string          `json:"args,omitempty"`
	URL          string            `json:"url,omitempty"`
	Env          map[string]string `json:"env,omitempty"`
	Headers      map[string]string `json:"headers,omitempty"`
	ClientSecret string            `json:"clientSecret,omitempty"`
	visibleKeys
	Marks   marks          `json:"marks,omitempty"`
	Listing *listingRecord `json:"listing,omitempty"`
}

// record is an instance on disk.
type record struct {
	settings
	// Placeholders lists the sealed values, masked, for when there is no key.
	Placeholders values         `json:"outline"`
	Sealed       keyring.Sealed `json:"sealed"`
	// UsesSecrets says that a sealed value holds a ${secret:NAME}, for those who have no key.
	UsesSecrets bool `json:"usesSecrets,omitempty"`
}

// definition is a decrypted instance.
type definition struct {
	settings
	values
	// legacy says that Headers are stored as env.
	legacy bool
	// keyErr says why values holds only the placeholders.
	keyErr error
	// usesSecrets is the record's UsesSecrets.
	usesSecrets bool
}

func (s settings) remote() bool { return s.Transport != api.TransportStdio }

// readEnvAsHeaders turns the legacy form into the new one, and reports whether it had to.
func (d *definition) readEnvAsHeaders() bool {
	if !d.remote() || len(d.Env) == 0 || len(d.Headers) > 0 {
		return false
	}
	d.Env, d.Headers, d.VisibleEnv, d.VisibleHeaders = nil, d.Env, nil, d.VisibleEnv
	return true
}

func (r *Registry) openRecord(t *store.Tx, value []byte) (*definition, error) {
	stored := decode[record](t, value)
	d := &definition{settings: stored.withPaths(readRoot), values: stored.Placeholders, usesSecrets: stored.UsesSecrets}
	switch plain, err := r.unseal(store.Key(string(store.Instances), d.Name), stored.Sealed); {
	case err == nil:
		d.values = decode[values](t, plain)
	case errors.Is(err, ErrKeyUnavailable), errors.Is(err, keyring.ErrLost):
		if len(d.missing()) > 0 {
			d.keyErr = err
		}
	default:
		return nil, err
	}
	d.legacy = d.readEnvAsHeaders()
	return d, nil
}

// readRoot returns a stored root as workspace.Root spells it.
func readRoot(stored string) string { return realpath.Upgrade(fileuri.Unescape(stored)) }

// withPaths returns a copy with convert applied to the root of each project.
func (s settings) withPaths(convert func(string) string) settings {
	s.Projects = mapStrings(s.Projects, convert)
	s.DisabledProjects, s.EnabledProjects = mapStrings(s.DisabledProjects, convert), mapStrings(s.EnabledProjects, convert)
	return s
}

func mapStrings(texts []string, convert func(string) string) []string {
	texts = slices.Clone(texts)
	for i := range texts {
		texts[i] = convert(texts[i])
	}
	return texts
}

// mapAll returns a copy with inPlace applied to command, args and URL, and whole to the other values.
func (v values) mapAll(inPlace func([]string) []string, whole func(string) string) values {
	mapValues := func(m map[string]string) map[string]string {
		m = maps.Clone(m)
		for name, value := range m {
			m[name] = whole(value)
		}
		return m
	}
	return values{
		Command: inPlace([]string{v.Command})[0], Args: inPlace(v.Args), URL: inPlace([]string{v.URL})[0],
		Env: mapValues(v.Env), Headers: mapValues(v.Headers), ClientSecret: whole(v.ClientSecret),
	}
}

func maskValue(value string) string {
	if value == "" {
		return ""
	}
	return api.Masked
}

func (v values) masked() values {
	masked := v.mapAll(v.Marks.maskTexts, func(value string) string {
		if secret.IsReference(value) {
			return value
		}
		return maskValue(value)
	})
	showVisible(masked, v)
	return masked
}

func (v values) placeholders() values {
	masked := v.mapAll(maskInPlace, maskValue)
	masked.URL = maskValue(v.URL)
	if len(v.Args) > 0 {
		masked.Args = []string{api.Masked}
	}
	return masked
}

// missing names the fields that lack a secret.
func (v values) missing() []string {
	var names []string
	add := func(name string, texts ...string) {
		if slices.ContainsFunc(texts, hasMask) {
			names = append(names, name)
		}
	}
	add("command", v.Command)
	add("args", v.Args...)
	add("url", v.URL)
	for name, value := range v.Env {
		add("env."+name, value)
	}
	for name, value := range v.Headers {
		add("headers."+name, value)
	}
	add("oauth.clientSecret", v.ClientSecret)
	slices.Sort(names)
	return names
}

func hasMask(text string) bool { return strings.Contains(text, api.Masked) }

// equalJSON compares in the stored form, where nil and empty are equal.
func equalJSON[T any](a, b T) bool { return string(encode(a)) == string(encode(b)) }
