package workspace

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"mcp-companion/internal/config"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/server/api"
)

// DeclaredKey is the key of a binding that holds the project's servers.
const DeclaredKey = "declaredServers"

// Declared is one entry under a binding's "declaredServers". All its text is the repository's.
type Declared struct {
	// Key is the name that agents see. It is printable even if it is not valid.
	Key string
	Declaration
	// KeyAt is where the key is written, and At the object after it.
	KeyAt, At api.Span
	// Problems are errors. An entry that has one must not be offered or served, and its Declaration may be incomplete.
	Problems []api.Problem
	// Warnings do not keep it from being served.
	Warnings []DeclaredWarning
}

// DeclaredWarning is a secret that is written out, or a package with no exact version.
type DeclaredWarning struct {
	api.Problem
	// Code is api.NoteSecret or api.NoteUnpinned.
	Code string
	// Field is the path of the value in the entry, such as env.TOKEN or args[1].
	Field string
}

// Entry returns the server that the binding declares under a key, or nil.
func (b *Binding) Entry(key string) *Declared {
	if i := slices.IndexFunc(b.Declared, func(d *Declared) bool { return d.Key == key }); i >= 0 {
		return b.Declared[i]
	}
	return nil
}

// Err returns the entry's first problem, as an *api.Problem.
func (d *Declared) Err() error { return config.FirstError(d.Problems) }

// Declaration is what an entry says, with defaults left out. Its JSON is the entry as a binding has it, and is what Hash
// covers, so a new field must be left out of it while it is unset.
type Declaration struct {
	Description string `json:"description,omitempty"`

	Command    string            `json:"command,omitempty"`
	Args       []string          `json:"args,omitempty"`
	Cwd        string            `json:"cwd,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
	InheritEnv []string          `json:"inheritEnv,omitempty"`
	// Sandbox has sorted lists.
	Sandbox *api.Sandbox `json:"sandbox,omitempty"`

	// Type is "sse" or empty: see Transport.
	Type    string            `json:"type,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	OAuth   DeclaredOAuth     `json:"oauth,omitzero"`

	// Secrets name the values that each user enters, sorted. One goes where ${input:NAME} stands. If that is nowhere, it
	// is the variable of that name, or for a remote server the header.
	Secrets []string `json:"secrets,omitempty"`

	// Share is false or nil.
	Share        *bool   `json:"share,omitempty"`
	Roots        bool    `json:"roots,omitempty"`
	AgentRoots   bool    `json:"agentRoots,omitempty"`
	StartTimeout float64 `json:"startTimeout,omitempty"`
	Required     bool    `json:"required,omitempty"`
}

// DeclaredOAuth holds the settings of a login that a repository may choose.
type DeclaredOAuth struct {
	ClientID          string   `json:"clientId,omitempty"`
	ClientSecret      string   `json:"clientSecret,omitempty"`
	Scopes            []string `json:"scopes,omitempty"`
	RedirectURI       string   `json:"redirectUri,omitempty"`
	ClientMetadataURL string   `json:"clientMetadataUrl,omitempty"`
}

// IsZero reports whether nothing is set.
func (o DeclaredOAuth) IsZero() bool {
	return len(o.Scopes) == 0 && o.ClientID+o.ClientSecret+o.RedirectURI+o.ClientMetadataURL == ""
}

// Transport returns one of api's transports.
func (d Declaration) Transport() string {
	if d.URL == "" {
		return api.TransportStdio
	}
	return cmp.Or(d.Type, api.TransportHTTP)
}

// Hash identifies what the entry says, whatever its layout, comments and order of keys. It does not cover the key.
func (d Declaration) Hash() string {
	// Strings, finite numbers and maps of strings always marshal.
	canonical, _ := json.Marshal(d)
	sum := sha256.Sum256(canonical)
	return hex.EncodeToString(sum[:])
}

// texts returns the values in which references are resolved.
func (d Declaration) texts() []string {
	texts := slices.Concat([]string{d.Command}, d.Args, []string{d.Cwd, d.URL, d.OAuth.ClientID, d.OAuth.ClientSecret})
	for _, values := range []map[string]string{d.Env, d.Headers} {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			texts = append(texts, values[name])
		}
	}
	return texts
}

// placedSecrets returns the secrets that go where a reference stands, and not into a variable or header of their own.
func (d Declaration) placedSecrets() map[string]bool {
	placed := map[string]bool{}
	for _, text := range d.texts() {
		for _, match := range environ.InputPattern().FindAllStringSubmatch(text, -1) {
			placed[match[1]] = true
		}
	}
	return placed
}

// Instance returns the instance that the entry describes, with no name and no scope. secrets has the user's values by
// their names. Where one is missing, the instance has api.Masked. The values that the entry spells out are visible.
func (d Declaration) Instance(secrets map[string]string) (api.Instance, error) {
	var err error
	value := func(name string) string {
		if value, given := secrets[name]; given {
			return value
		}
		return api.Masked
	}
	fill := func(text string) string {
		filled, ok := fillInputs(text, value)
		if !ok {
			err = api.Invalid("a secret would form a ${…} reference together with the entry's text around it; enter another value, or give it as ${env:NAME}")
		}
		return filled
	}
	instance := api.Instance{
		Description: d.Description, Transport: d.Transport(), Command: d.Command, Cwd: d.Cwd, URL: fill(d.URL),
		InheritEnv: slices.Clone(d.InheritEnv), Enabled: true, Share: d.Share == nil, Roots: d.Roots, AgentRoots: d.AgentRoots,
		StartTimeout: d.StartTimeout, Required: d.Required, Sandbox: sortedSandbox(d.Sandbox),
	}
	for _, arg := range d.Args {
		instance.Args = append(instance.Args, fill(arg))
	}
	named := map[string]string{}
	for _, written := range []map[string]string{d.Env, d.Headers} {
		for name, text := range written {
			named[name] = fill(text)
			if !environ.InputPattern().MatchString(text) && !holdsSecret(name, text) {
				instance.Visible = append(instance.Visible, name)
			}
		}
	}
	slices.Sort(instance.Visible)
	placed := d.placedSecrets()
	for _, name := range d.Secrets {
		if !placed[name] {
			named[name] = value(name)
		}
	}
	if len(named) > 0 && d.URL == "" {
		instance.Env = named
	} else if len(named) > 0 {
		instance.Headers = named
	}
	if o := d.OAuth; !o.IsZero() {
		instance.OAuth = &api.OAuth{
			ClientID: o.ClientID, ClientSecret: fill(o.ClientSecret), Scopes: slices.Clone(o.Scopes),
			RedirectURI: o.RedirectURI, ClientMetadataURL: o.ClientMetadataURL,
		}
	}
	return instance, err
}

// sortedSandbox returns a copy that lists each item once, or nil for nil.
func sortedSandbox(s *api.Sandbox) *api.Sandbox {
	if s == nil {
		return nil
	}
	sorted := func(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
	return &api.Sandbox{Read: sorted(s.Read), Write: sorted(s.Write), Hosts: sorted(s.Hosts), FilesOnly: s.FilesOnly}
}

// fillInputs puts values in place of each ${input:NAME}. It reports false if a value and the text around it together make
// or change a reference, which the user was then never shown.
func fillInputs(text string, value func(name string) string) (string, bool) {
	var pieces, references []string
	done := 0
	for _, match := range environ.InputPattern().FindAllStringSubmatchIndex(text, -1) {
		pieces, done = append(pieces, text[done:match[0]], value(text[match[2]:match[3]])), match[1]
	}
	pieces = append(pieces, text[done:])
	for _, piece := range pieces {
		references = append(references, environ.References(piece)...)
	}
	filled := strings.Join(pieces, "")
	return filled, slices.Equal(references, environ.References(filled))
}

// pathPattern matches a path that is a whole value, or follows the = of a flag.
var pathPattern = lazyregexp.New(`^(?:--?[\w-]+=)?((?:\$\{(?:workspaceFolder|userHome)\}|[A-Za-z]:[\\/]|/|(?:~|\.\.?)(?:[\\/]|$)).*)$`)

// Variables returns the names of the user's variables that the entry reads, sorted: those of its ${env:NAME} references,
// and the globs of InheritEnv.
func (d Declaration) Variables() []string {
	names, sandbox := slices.Clone(d.InheritEnv), cmp.Or(d.Sandbox, new(api.Sandbox))
	for _, text := range slices.Concat(d.texts(), sandbox.Read, sandbox.Write) {
		for _, reference := range environ.VariableReferences(text) {
			names = append(names, reference.Name)
		}
	}
	return sortedSet(names)
}

// Paths returns the files and folders that the entry names, as written and sorted. A program can open others too.
func (d Declaration) Paths() []string {
	var paths []string
	if d.Cwd != "" {
		paths = append(paths, d.Cwd)
	}
	for _, text := range d.texts() {
		if match := pathPattern().FindStringSubmatch(text); match != nil && d.URL == "" {
			paths = append(paths, match[1])
		}
	}
	return sortedSet(paths)
}
