// Package serverjson reads a server.json and turns it into a launch at an exact version. It runs and dials nothing. All
// that an entry says is a stranger's text: it is checked here, and a launch shows every word of it.
package serverjson

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/internal/text/printable"
)

// MaxSize is the size of the largest server.json.
const MaxSize = 1 << 20

// maxItems bounds each list, and so the number of questions.
const maxItems = 200

var (
	namePattern    = lazyregexp.New(`^[A-Za-z0-9][A-Za-z0-9.-]{0,199}/[\w.-]{1,200}$`)
	versionPattern = lazyregexp.New(`^[A-Za-z0-9][\w.+~!:-]{0,254}$`)
	capital        = lazyregexp.New(`[A-Z]`)
)

// IsName reports whether text is a server's name, NAMESPACE/NAME.
func IsName(text string) bool { return namePattern().MatchString(text) }

// IsVersion reports whether text can be a server's version.
func IsVersion(text string) bool { return versionPattern().MatchString(text) }

// Server is a server.json.
type Server struct {
	Name, Version, Title, Description, Repository string

	packages []packageEntry
	remotes  []remoteEntry
}

type packageEntry struct {
	registryType, registryURL, identifier, version, runtimeHint, transport string

	runtimeArguments, arguments, variables []input
}

type remoteEntry struct {
	transport string
	url       input
	headers   []input
}

// input is an argument, a variable, a header, or a placeholder in the value of one of these.
type input struct {
	name, valueHint, description, format string
	// value is the publisher's, and counts if fixed. Otherwise the user gives one, or fallback applies.
	value, fallback                     string
	fixed, positional, required, secret bool
	choices                             []string
	variables                           map[string]input
}

// Parse reads a server.json, alone or as the catalogue wraps it. It also takes the older spelling of keys, in snake case.
func Parse(file string, data []byte) (*Server, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s is larger than %d MiB, which no server.json is; check that it is the right file", file, MaxSize>>20)
	}
	document, err := jsonc.Parse(file, data)
	if err != nil {
		return nil, err
	}
	root := cmp.Or(document.Root.Get("server"), document.Root)
	switch {
	case root.Get("servers") != nil || root.Get("mcpServers") != nil:
		return nil, fmt.Errorf("%s is a list of servers, not one server.json; give a single entry, or use `mcp-companion import` for a client's file", file)
	case root.Get("name") == nil:
		return nil, fmt.Errorf(`%s is not a server.json, which is an object with a "name"; check that it is the right file`, file)
	}
	var r reader
	server := r.server(root)
	return server, r.err
}

// reader keeps the first error.
type reader struct{ err error }

func (r *reader) fail(node *jsonc.Node, format string, args ...any) {
	if r.err == nil {
		at := node.Span()
		r.err = fmt.Errorf("%s:%d:%d: %s", at.File, at.Line, at.Column, fmt.Sprintf(format, args...))
	}
}

func (r *reader) server(node *jsonc.Node) *Server {
	s := &Server{
		Name: r.text(node, "name"), Version: r.text(node, "version"),
		Title: r.prose(node, "title"), Description: r.prose(node, "description"), Repository: r.prose(node.Get("repository"), "url"),
	}
	if !IsName(s.Name) {
		r.fail(node.Get("name"), `"name" must be NAMESPACE/NAME in letters, digits, dots and dashes; ask its publisher to correct it`)
	}
	if !IsVersion(s.Version) || s.Version == "latest" {
		r.fail(cmp.Or(node.Get("version"), node), `the server has no exact "version"; ask its publisher for one`)
	}
	for _, item := range r.list(node, "packages", jsonc.Object) {
		s.packages = append(s.packages, packageEntry{
			registryType: r.text(item, "registryType"), registryURL: r.text(item, "registryBaseUrl"),
			identifier: r.text(item, "identifier"), version: r.text(item, "version"), runtimeHint: r.text(item, "runtimeHint"),
			transport:        r.text(r.object(item, "transport"), "type"),
			runtimeArguments: r.inputs(item, "runtimeArguments"), arguments: r.inputs(item, "packageArguments"),
			variables: r.inputs(item, "environmentVariables"),
		})
	}
	for _, item := range r.list(node, "remotes", jsonc.Object) {
		s.remotes = append(s.remotes, remoteEntry{
			transport: cmp.Or(r.text(item, "type"), r.text(item, "transportType")), headers: r.inputs(item, "headers"),
			url: input{value: r.text(item, "url"), fixed: true, required: true, variables: r.variables(item)},
		})
	}
	return s
}

func (r *reader) inputs(parent *jsonc.Node, key string) (inputs []input) {
	for _, item := range r.list(parent, key, jsonc.Object) {
		in := r.input(item)
		in.variables = r.variables(item)
		inputs = append(inputs, in)
	}
	return inputs
}

func (r *reader) variables(parent *jsonc.Node) map[string]input {
	variables := map[string]input{}
	for _, member := range r.object(parent, "variables").Members() {
		if !member.Value.Is(jsonc.Object) {
			r.fail(member.Value, `each of "variables" must be an object; ask its publisher to correct it`)
		}
		variables[member.Key] = r.input(member.Value)
	}
	return variables
}

func (r *reader) input(node *jsonc.Node) input {
	in := input{
		name: r.text(node, "name"), valueHint: r.text(node, "valueHint"), description: r.prose(node, "description"),
		format: r.text(node, "format"), value: r.text(node, "value"), fallback: r.text(node, "default"),
		fixed: field(node, "value") != nil, required: r.flag(node, "isRequired"), secret: r.flag(node, "isSecret"),
	}
	in.positional = in.name == "" || r.text(node, "type") == "positional"
	for _, choice := range r.list(node, "choices", jsonc.String) {
		in.choices = append(in.choices, r.literal("choices", choice))
	}
	return in
}

// field returns nil for a key that is missing or null.
func field(parent *jsonc.Node, key string) *jsonc.Node {
	node := cmp.Or(parent.Get(key), parent.Get(strings.ToLower(capital().ReplaceAllString(key, "_$0"))))
	if node.Is(jsonc.Null) {
		return nil
	}
	return node
}

func (r *reader) wrongKind(node *jsonc.Node, key string, kind jsonc.Kind) {
	r.fail(node, "%q must be %s, not %s; correct it, or ask its publisher to", key, kind, node.Kind)
}

func (r *reader) object(parent *jsonc.Node, key string) *jsonc.Node {
	node := field(parent, key)
	if node != nil && !node.Is(jsonc.Object) {
		r.wrongKind(node, key, jsonc.Object)
	}
	return node
}

func (r *reader) list(parent *jsonc.Node, key string, of jsonc.Kind) []*jsonc.Node {
	node := field(parent, key)
	if node != nil && !node.Is(jsonc.Array) {
		r.wrongKind(node, key, jsonc.Array)
	}
	items := node.Items()
	if len(items) > maxItems {
		r.fail(node, "%q has more than %d items; add the server by hand", key, maxItems)
		return nil
	}
	for _, item := range items {
		if !item.Is(of) {
			r.fail(item, "each item of %q must be %s, not %s; correct it, or ask its publisher to", key, of, item.Kind)
		}
	}
	return items
}

func (r *reader) flag(parent *jsonc.Node, key string) bool {
	node := field(parent, key)
	if node != nil && node.Text() != "true" && node.Text() != "false" {
		r.wrongKind(node, key, jsonc.Bool)
	}
	return node.Text() == "true"
}

// text reads what may become part of a launch.
func (r *reader) text(parent *jsonc.Node, key string) string {
	return r.literal(key, field(parent, key))
}

func (r *reader) literal(key string, node *jsonc.Node) string {
	if node.Is(jsonc.Array) || node.Is(jsonc.Object) {
		r.wrongKind(node, key, jsonc.String)
	}
	r.refuseRunes(key, node, func(c rune) bool { return !printable.IsVisible(c) })
	return node.Text()
}

// prose reads what is only shown, as one line.
func (r *reader) prose(parent *jsonc.Node, key string) string {
	node := field(parent, key)
	r.refuseRunes(key, node, func(c rune) bool { return unicode.IsControl(c) && !unicode.IsSpace(c) })
	return OneLine(node.Text())
}

func (r *reader) refuseRunes(key string, node *jsonc.Node, refused func(rune) bool) {
	for _, c := range node.Text() {
		if refused(c) {
			r.fail(node, "%q holds a terminal escape or another invisible character (%U), which could hide what it runs; do not use this entry", key, c)
			return
		}
	}
}

// OneLine makes a publisher's prose short, and safe to show.
func OneLine(text string) string {
	const limit = 500
	runes := []rune(strings.Join(strings.Fields(printable.Strip(text)), " "))
	if len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return string(runes)
}
