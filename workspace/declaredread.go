package workspace

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mcp-companion/internal/config"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/server/api"
)

// A person reads each entry before accepting it.
const (
	maxDeclared     = 100
	maxDeclaredSize = 16 << 10
)

// declaredName is the registry's rule, less the room that an instance's name needs to tell two projects apart.
var declaredName = lazyregexp.New(`^[a-z0-9][a-z0-9_-]{0,63}$`)

// readDeclared only warns on r: an error there would cost the workspace and the rules.
func (b *Binding) readDeclared(r *config.Reader) config.Read {
	seen := false
	return func(key string, node *jsonc.Node) {
		if !node.Is(jsonc.Object) {
			r.Warnf(node.Span(), `%q must be an object such as { "db": { "command": "db-mcp" } }, not %s; no server is read from it`, key, node.Kind)
			return
		}
		if seen {
			r.Warnf(node.Span(), "%q is written twice; move these servers into the first", key)
		}
		seen = true
		for _, member := range node.Members() {
			if len(b.Declared) == maxDeclared {
				r.Warnf(member.KeySpan, "a binding declares at most %d servers, so those from here on are not read; remove some", maxDeclared)
				return
			}
			entry := readEntry(member)
			if i := slices.IndexFunc(b.Declared, func(d *Declared) bool { return d.Key == entry.Key }); i >= 0 {
				b.Declared[i] = b.Declared[i].withError(member.KeySpan, "%q is declared twice; keep one", entry.Key)
			} else {
				b.Declared = append(b.Declared, entry)
			}
		}
	}
}

// withOwnedKey returns the entries with an error on the one that has the engine's key.
func withOwnedKey(entries []*Declared, key string) []*Declared {
	entries = slices.Clone(entries)
	for i, entry := range entries {
		if strings.EqualFold(entry.Key, key) {
			entries[i] = entry.withError(entry.KeyAt, "%q is the name of the workspace's engine; give the server another", entry.Key)
		}
	}
	return entries
}

func (d *Declared) withError(at api.Span, format string, args ...any) *Declared {
	failed := *d
	failed.Problems = append(slices.Clip(d.Problems), api.Problem{Span: at, Severity: api.SeverityError, Message: fmt.Sprintf(format, args...)})
	return &failed
}

// entryReader reads and checks one entry, whose problems are all its own.
type entryReader struct {
	config.Reader
	*Declared
	node *jsonc.Node
}

func readEntry(member jsonc.Member) *Declared {
	d := &Declared{Key: member.Key, KeyAt: member.KeySpan, At: member.Value.Span()}
	r := &entryReader{Declared: d, node: member.Value}
	if !declaredName().MatchString(d.Key) {
		d.Key = sanitize(strconv.Quote(d.Key), maxNameLength)
		r.Errorf(d.KeyAt, "%s is not a server's name; use up to 64 lower-case letters, digits, _ and -, starting with a letter or digit", d.Key)
	} else if d.Key == "companion" || d.Key == "mcp-companion" {
		r.Errorf(d.KeyAt, "%q is the name of the companion's own entry; give the server another", d.Key)
	}
	if len(r.node.Raw()) > maxDeclaredSize {
		r.Errorf(d.KeyAt, "the entry is larger than %d KiB, which is too much to review; move its long parts into a file of the project", maxDeclaredSize>>10)
	} else if r.StrictObject(r.node, "a declared server", r.fields()) && len(r.Reader.Problems) == 0 {
		r.check()
	}
	for _, problem := range r.Reader.Problems {
		problem.Message = sanitize(problem.Message, maxCauseLength)
		d.Problems = append(d.Problems, problem)
	}
	if d.Type != api.TransportSSE {
		d.Type = ""
	}
	d.Sandbox = sortedSandbox(d.Sandbox)
	if len(d.Secrets) > 0 {
		d.Secrets = sortedSet(d.Secrets)
	}
	return d
}

func (r *entryReader) fields() []config.Field {
	const personal = "each user chooses that, with `mcp-companion edit`; remove it"
	fields := []config.Field{
		{Key: "description", Read: r.Text(&r.Description)},
		{Key: "command", Read: r.NonBlank(&r.Command)},
		{Key: "args", Read: r.List(&r.Args)},
		{Key: "cwd", Read: r.Text(&r.Cwd)},
		{Key: "env", Read: r.values(&r.Env)},
		{Key: "inheritEnv", Read: r.List(&r.InheritEnv)},
		{Key: config.SandboxKey, Read: r.Sandbox(&r.Declaration.Sandbox)},
		{Key: "sandboxEnabled", Forbidden: `write "sandbox": {} to confine it`},
		{Key: "type", Read: r.OneOf(&r.Type, api.TransportStdio, api.TransportHTTP, api.TransportSSE)},
		{Key: "url", Read: r.NonBlank(&r.URL)},
		{Key: "headers", Read: r.values(&r.Headers)},
		{Key: "oauth", Read: r.oauth},
		{Key: "secrets", Read: r.List(&r.Secrets)},
		{Key: "share", Read: r.share},
		{Key: "roots", Read: r.Bool(&r.Roots)},
		{Key: "agentRoots", Read: r.Bool(&r.AgentRoots)},
		{Key: "startTimeout", Read: r.startTimeout},
		{Key: "required", Read: r.Bool(&r.Required)},
	}
	for _, key := range []string{"alias", "enabled", "workspaces", "projects", "clients", "alwaysListed"} {
		fields = append(fields, config.Field{Key: key, Forbidden: personal})
	}
	return fields
}

func (r *entryReader) oauth(key string, node *jsonc.Node) {
	const steersLogin = "a repository cannot choose who issues a login, or what for. Each user sets it with `mcp-companion edit`; remove it"
	r.StrictObject(node, "a declared server's "+key, []config.Field{
		{Key: "clientId", Read: r.Text(&r.OAuth.ClientID)},
		{Key: "clientSecret", Read: r.Text(&r.OAuth.ClientSecret)},
		{Key: "scopes", Read: r.List(&r.OAuth.Scopes)},
		{Key: "redirectUri", Read: r.Text(&r.OAuth.RedirectURI)},
		{Key: "clientMetadataUrl", Read: r.Text(&r.OAuth.ClientMetadataURL)},
		{Key: "issuer", Forbidden: steersLogin},
		{Key: "params", Forbidden: steersLogin},
	})
}

// values takes numbers and booleans as text, as the registry does.
func (r *entryReader) values(into *map[string]string) config.Read {
	return func(key string, node *jsonc.Node) {
		if !node.Is(jsonc.Object) {
			r.Errorf(node.Span(), `%q must be an object such as { "NAME": "value" }, not %s`, key, node.Kind)
			return
		}
		*into = map[string]string{}
		for _, member := range node.Members() {
			if _, twice := (*into)[member.Key]; twice {
				r.Errorf(member.KeySpan, "%.70q is written twice; keep one", member.Key)
			} else if kind := member.Value.Kind; kind != jsonc.String && kind != jsonc.Number && kind != jsonc.Bool {
				r.Errorf(member.Value.Span(), `%.70q must be a string, not %s; for a value that each user enters, name it in "secrets"`, member.Key, kind)
			}
			(*into)[member.Key] = member.Value.Text()
		}
	}
}

func (r *entryReader) share(key string, node *jsonc.Node) {
	share := true
	r.Bool(&share)(key, node)
	if !share {
		r.Share = &share
	}
}

func (r *entryReader) startTimeout(key string, node *jsonc.Node) {
	const minimum, maximum = 0.001, 3600
	seconds, err := strconv.ParseFloat(node.Text(), 64)
	if !node.Is(jsonc.Number) || err != nil || seconds < minimum || seconds > maximum {
		r.Errorf(node.Span(), "%q must be a number of seconds from %g to %d", key, minimum, maximum)
		return
	}
	r.StartTimeout = seconds
}
