package serverjson

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"mcp-companion/internal/secret"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/server/api"
)

// Remote is the Via of a server that is dialled.
const Remote = "remote"

// Launch is one way to run a server, with the user's answers filled in.
type Launch struct {
	Via, Transport string
	// Command is the runner, and Package the one of Args that names the package with its version.
	Command, Package string
	Args             []Text
	URL              Text
	// Settings are the variables of a command, or the headers for a URL.
	Settings map[string]Setting
	Inputs   []api.CatalogInput
	// PathInputs has the keys of those that the entry calls paths.
	PathInputs map[string]bool
	// Warnings are about what it can reach, and must be shown with it.
	Warnings, Notes []string
}

// Text is an argument, a URL or the value of a setting.
type Text struct {
	Value secret.Value
	// Shown has api.Masked in the place of each of Secrets.
	Shown   string
	Secrets []secret.Value
}

func literal(text string) Text { return Text{Value: secret.New(text), Shown: text} }

// Setting is a variable or a header.
type Setting struct {
	Text
	Visible bool
	// Own says that the user set it, and not the entry.
	Own bool
}

// Answers is what the user has said.
type Answers struct {
	Inputs map[string]Answer
	// Own are variables or headers that the user set on the instance. Each stands, unless one of its inputs is given anew.
	Own map[string]Setting
}

// Answer is the value of an input.
type Answer struct {
	Value secret.Value
	// Kept says that it is from an earlier version, and Secret that it was a secret there.
	Kept, Secret bool
}

// Option is a package or a remote that can be used.
type Option struct {
	// Runner is the program that it needs, if any.
	Via, Runner string
	build       func(*builder)
}

// Options returns the ways to run the server, packages first, and the reason against each of the others.
func (s *Server) Options() (options []Option, refused []error) {
	var all []Option
	for _, p := range s.packages {
		all = append(all, Option{p.registryType, runners[p.registryType].command, p.build})
	}
	for _, r := range s.remotes {
		all = append(all, Option{Via: Remote, build: r.build})
	}
	if len(all) == 0 {
		return nil, []error{errors.New("it names no package and no remote")}
	}
	for _, option := range all {
		if _, err := option.Launch(Answers{}); err != nil {
			refused = append(refused, err)
		} else {
			options = append(options, option)
		}
	}
	return options, refused
}

// Launch fills in the answers. An input that is missing is no error: it is shown as <KEY>, and Inputs says so.
func (o Option) Launch(answers Answers) (*Launch, error) {
	// The first pass finds the inputs that any of their places calls secret.
	secrets := map[string]bool{}
	var b *builder
	for range 2 {
		b = &builder{Launch: Launch{Via: o.Via, Settings: map[string]Setting{}, PathInputs: map[string]bool{}}, answers: answers, secrets: secrets}
		maps.Copy(b.Settings, answers.Own)
		o.build(b)
	}
	return &b.Launch, b.err
}

// builder keeps the first error.
type builder struct {
	Launch
	answers Answers
	secrets map[string]bool
	err     error
}

func (b *builder) refuse(format string, args ...any) {
	b.err = cmp.Or(b.err, fmt.Errorf(format, args...))
}

func (b *builder) warn(format string, args ...any) {
	b.Warnings = append(b.Warnings, fmt.Sprintf(format, args...))
}

func (b *builder) addWords(words ...string) {
	for _, word := range words {
		b.Args = append(b.Args, literal(word))
	}
}

// addArguments adds the server's own arguments.
func (b *builder) addArguments(arguments []input) {
	for i, in := range arguments {
		if in.positional {
			if text, ok := b.fill(in, cmp.Or(in.valueHint, in.name, fmt.Sprintf("arg%d", i+1))); ok {
				b.Args = append(b.Args, text)
			}
			continue
		}
		b.checkEntryText(in.name)
		key := strings.Trim(in.name, "-=")
		if in.isSwitch() {
			if b.isOn(in, key) {
				b.addWords(in.name)
			}
			continue
		}
		switch text, ok := b.fill(in, key); {
		case !ok:
		case strings.HasSuffix(in.name, "="):
			b.Args = append(b.Args, Text{secret.New(in.name + text.Value.Reveal()), in.name + text.Shown, text.Secrets})
		default:
			b.Args = append(b.Args, literal(in.name), text)
		}
	}
}

// isSwitch reports whether a named argument takes no value. The format has no word for that.
func (in input) isSwitch() bool {
	if in.fixed {
		return in.value == ""
	}
	return in.format == "boolean" || in.format+in.description+in.fallback+in.valueHint == "" && in.choices == nil && !in.secret && !secret.IsName(in.name)
}

func (b *builder) isOn(in input, key string) bool {
	if in.fixed || in.required && in.format != "boolean" {
		return true
	}
	in.choices = []string{"true", "false"}
	text, _ := b.fill(in, key)
	return text.Value.Reveal() == "true"
}

// addSetting adds a variable or a header, and reports whether it has a value.
func (b *builder) addSetting(in input) bool {
	first := len(b.Inputs)
	text, ok := b.fill(in, in.name)
	if _, own := b.answers.Own[in.name]; own && !b.isGivenAnew(in) {
		for i := first; i < len(b.Inputs); i++ {
			b.Inputs[i].State = api.InputKept
		}
		return true
	}
	if !ok {
		delete(b.Settings, in.name)
		return false
	}
	value := text.Value.Reveal()
	hidden := in.secret || len(text.Secrets) > 0 || len(secret.InText(value)) > 0 || secret.IsName(in.name) && secret.IsLiteral(value)
	b.Settings[in.name] = Setting{Text: text, Visible: !hidden}
	return true
}

func (b *builder) isGivenAnew(in input) bool {
	for key, answer := range b.answers.Inputs {
		if !answer.Kept && (key == in.name || strings.Contains(in.template(), "{"+key+"}")) {
			return true
		}
	}
	return false
}

var (
	urlStart = lazyregexp.New(`^(https?://[^/?#\\ ]+([/?#]|$)|\{[\w.-]+\})`)
	urlUser  = lazyregexp.New(`^\s*\w+://[^/?#]*@`)
)

func (r remoteEntry) build(b *builder) {
	b.Transport = map[string]string{"streamable-http": api.TransportHTTP, "sse": api.TransportSSE}[r.transport]
	if b.Transport == "" {
		b.refuse("its remote has the type %.40q, and only streamable-http and sse can be dialled", r.transport)
	}
	if !urlStart().MatchString(r.url.value) {
		b.refuse("its remote's url %.80q is not http:// or https:// followed by a host", r.url.value)
	}
	b.URL, _ = b.fill(r.url.withAllPlaceholders(), "url")
	if urlUser().MatchString(b.URL.Value.Reveal()) {
		b.refuse("its remote's url has a user name, which could pass for the host")
	}
	for _, header := range r.headers {
		if !httpguts.ValidHeaderFieldName(header.name) {
			b.refuse("%.40q is not the name of a header", header.name)
		}
		b.addSetting(header.withAllPlaceholders())
	}
	if strings.HasPrefix(strings.ToLower(strings.TrimSpace(b.URL.Value.Reveal())), "http://") {
		b.warn("it is dialled over plain http, so others on the network can read the calls and any secret")
	}
	b.Notes = append(b.Notes, "a remote server can change at any time, whatever version its entry has")
}

// withAllPlaceholders declares each {x} that the entry does not, as in "Bearer {key}", which no service would accept as it is.
func (in input) withAllPlaceholders() input {
	declared := in.variables
	in.variables = map[string]input{}
	for _, match := range placeholder().FindAllStringSubmatch(in.template(), -1) {
		in.variables[match[1]] = input{}
	}
	maps.Copy(in.variables, declared)
	return in
}

// Missing returns the keys of the required inputs that have no value.
func (l *Launch) Missing() (keys []string) {
	for _, in := range l.Inputs {
		if in.State == api.InputMissing {
			keys = append(keys, in.Key)
		}
	}
	return keys
}

// Input returns the input with that key, or nil.
func (l *Launch) Input(key string) *api.CatalogInput {
	if i := slices.IndexFunc(l.Inputs, func(in api.CatalogInput) bool { return in.Key == key }); i >= 0 {
		return &l.Inputs[i]
	}
	return nil
}
