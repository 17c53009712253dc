package workspace

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"mcp-companion/internal/config"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/cmdline"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/server/api"
)

var (
	// A secret's name has no dot, which in `sync --input` ends the server's name.
	secretName   = lazyregexp.New(`^[A-Za-z_][\w-]{0,99}$`)
	variableName = lazyregexp.New(`^[A-Za-z_][\w.()-]*$`)
	// innermostReference matches a reference with none inside it, and its default.
	innermostReference = lazyregexp.New(`\$\{(?:input:[^{}]*|env:[^{}:]*(?::-([^{}]*))?)\}`)
)

// IsSecretName reports whether an entry's "secrets" can have that name.
func IsSecretName(name string) bool {
	return secretName().MatchString(name) && len(secret.InText(name)) == 0
}

// check looks at an entry whose keys and types are right. No message quotes a value, which may be a secret.
func (r *entryReader) check() {
	r.checkKind()
	r.checkNames()
	r.checkSecretNames()
	for _, member := range r.node.Members() {
		r.checkTexts(member.Key, member.Value)
	}
	r.warnOfSecrets()
	if i, separator := cmdline.Unpinned(r.Command, r.Args); i >= 0 {
		r.warn(r.node.Get("args").Items()[i], argField(i), api.NoteUnpinned,
			"this package has no exact version, so what it runs can change without anyone being asked; write it as NAME%sVERSION", separator)
	}
}

func (r *entryReader) warn(node *jsonc.Node, field, code, format string, args ...any) {
	message := sanitize(fmt.Sprintf(format, args...), maxCauseLength)
	r.Warnings = append(r.Warnings, DeclaredWarning{api.Problem{Span: node.Span(), Severity: api.SeverityWarning, Message: message}, code, field})
}

func argField(i int) string { return fmt.Sprintf("args[%d]", i) }

func (r *entryReader) checkKind() {
	kind, foreign := "command", []string{"headers", "oauth"}
	switch {
	case (r.Command == "") == (r.URL == ""):
		r.Errorf(r.KeyAt, `a declared server needs either "command", the program to run, or "url", the address of a remote server`)
		return
	case r.URL != "":
		kind, foreign = "url", []string{"args", "cwd", "env", "inheritEnv"}
		r.checkURL()
		if node := r.node.Get(config.SandboxKey); node != nil {
			r.Errorf(node.Span(), `a sandbox confines a program on this machine, so a server with "url" cannot have one; remove it`)
		}
	case cmdline.StartsCompanion(r.Command, r.Args):
		r.Errorf(r.node.Get("command").Span(), "this would start mcp-companion itself; declare the server behind it instead")
	}
	if r.Type != "" && (r.Type == api.TransportStdio) != (r.URL == "") {
		r.Errorf(r.node.Get("type").Span(), `a server with %q cannot have the type %q; remove "type"`, kind, r.Type)
	}
	for _, member := range r.node.Members() {
		if slices.Contains(foreign, member.Key) && len(member.Value.Members())+len(member.Value.Items())+len(member.Value.Text()) > 0 {
			r.Errorf(member.KeySpan, "a server with %q has no use for %q; remove it", kind, member.Key)
		}
	}
}

func (r *entryReader) checkURL() {
	if strings.HasPrefix(r.URL, "${") {
		return
	}
	scheme, rest, _ := strings.Cut(strings.ToLower(r.URL), "://")
	parsed, err := url.Parse(r.URL)
	if scheme != "http" && scheme != "https" || rest == "" || !strings.Contains(rest, "${") && (err != nil || parsed.Hostname() == "") {
		r.Errorf(r.node.Get("url").Span(), `"url" must start with https:// or http://, and name a host`)
	}
}

func (r *entryReader) checkNames() {
	for _, member := range r.node.Get("env").Members() {
		if !variableName().MatchString(member.Key) {
			r.Errorf(member.KeySpan, "this is not the name of a variable; use letters, digits and _")
		}
	}
	seen := map[string]bool{}
	for _, member := range r.node.Get("headers").Members() {
		switch name := strings.ToLower(member.Key); {
		case !httpguts.ValidHeaderFieldName(name):
			r.Errorf(member.KeySpan, "this is not the name of a header; give the name alone, with no colon or space")
		case !httpguts.ValidHeaderFieldValue(member.Value.Text()):
			r.Errorf(member.Value.Span(), "a header cannot hold a line break or another control character; remove it")
		case seen[name]:
			r.Errorf(member.KeySpan, "the header %.70q is written twice; keep one", member.Key)
		default:
			seen[name] = true
		}
	}
	for _, item := range r.node.Get("inheritEnv").Items() {
		if _, err := path.Match(item.Text(), ""); err != nil || strings.Contains(item.Text(), "=") {
			r.Errorf(item.Span(), `"inheritEnv" takes names and globs such as AWS_*; put values in "env", and close each [`)
		}
	}
}

func (r *entryReader) checkSecretNames() {
	// Headers compare without case, and so do variables on Windows.
	taken, placed := map[string]bool{}, r.placedSecrets()
	for _, member := range slices.Concat(r.node.Get("env").Members(), r.node.Get("headers").Members()) {
		taken[strings.ToLower(member.Key)] = true
	}
	for i, item := range r.node.Get("secrets").Items() {
		switch name := item.Text(); {
		case !IsSecretName(name):
			r.Errorf(item.Span(), `"secrets" takes only names, of letters, digits, _ and -, such as "API_TOKEN"; each user enters the value`)
		case slices.Contains(r.Secrets[:i], name):
			r.Errorf(item.Span(), "%q is written twice; keep one", name)
		case placed[name]:
		case taken[strings.ToLower(name)]:
			r.Errorf(item.Span(), "%q is both a secret and a setting of this entry; keep one", name)
		default:
			taken[strings.ToLower(name)] = true
		}
	}
}

// checkTexts checks each string below a key.
func (r *entryReader) checkTexts(key string, node *jsonc.Node) {
	for _, item := range node.Items() {
		r.checkTexts(key, item)
	}
	for _, member := range node.Members() {
		if key == "oauth" {
			r.checkTexts(member.Key, member.Value)
		} else {
			r.checkTexts(key, member.Value)
		}
	}
	if problem := r.textProblem(key, node.Text()); problem != "" {
		r.Errorf(node.Span(), "%s", problem)
	}
}

func (r *entryReader) textProblem(key, text string) string {
	const useInput = `name the secret in "secrets", and each user enters their own`
	switch joined := withDefaults(text); {
	case innermostReference().MatchString(joined):
		return fmt.Sprintf("its references are nested more than %d deep; use fewer defaults", maxDefaults)
	case strings.Contains(text, "\x00"):
		return "this holds a NUL character, which no program can be given; remove it"
	case environ.HasSecret(text) || strings.Contains(joined, "{secret:"):
		return "a repository cannot refer to ${secret:…}, which is the user's own; " + useInput
	case strings.Contains(text, api.Masked) || strings.Contains(joined, api.Masked):
		return api.Masked + " stands for a stored secret, which a repository cannot refer to; " + useInput
	}
	for _, match := range environ.InputPattern().FindAllStringSubmatch(text, -1) {
		if !slices.Contains([]string{"args", "env", "url", "headers", "clientSecret"}, key) {
			return `${input:NAME} works only in "args", "env", "url", "headers" and "oauth.clientSecret"; remove it here`
		}
		if !slices.Contains(r.Secrets, match[1]) {
			return fmt.Sprintf(`%.70q is not among this entry's "secrets"; add it there`, match[1])
		}
	}
	if _, ok := fillInputs(text, func(string) string { return "" }); !ok {
		return "${input:NAME} cannot be part of another reference; write it on its own"
	}
	for _, reference := range environ.VariableReferences(text) {
		if !variableName().MatchString(reference.Name) {
			return "${env:NAME} takes the name of a variable, of letters, digits and _; write that name out"
		}
	}
	return ""
}

// maxDefaults bounds the passes over a text, which is read as soon as its folder is opened.
const maxDefaults = 8

// withDefaults returns text as it is when no variable is set and each secret is empty. Deeper references stay.
func withDefaults(text string) string {
	for range maxDefaults {
		text = innermostReference().ReplaceAllString(text, "$1")
	}
	return text
}

func (r *entryReader) warnOfSecrets() {
	const exposed = "%s looks like a secret, and everyone who reads the repository has it; "
	const useInput = exposed + `write ${input:NAME} in its place, and add NAME to "secrets"`
	for _, key := range []string{"env", "headers"} {
		for _, member := range r.node.Get(key).Members() {
			if holdsSecret(member.Key, member.Value.Text()) {
				r.warn(member.Value, key+"."+member.Key, api.NoteSecret, exposed+`remove it, and add its name to "secrets"`, "the value of "+member.Key)
			}
		}
	}
	for i, found := range secret.InArgs(r.Args) {
		if len(found) > 0 {
			r.warn(r.node.Get("args").Items()[i], argField(i), api.NoteSecret, useInput, "part of this argument")
		}
	}
	for _, key := range []string{"command", "url"} {
		if node := r.node.Get(key); len(secret.InText(node.Text())) > 0 {
			r.warn(node, key, api.NoteSecret, useInput, "part of the "+key)
		}
	}
	if holdsSecret("clientSecret", r.OAuth.ClientSecret) {
		r.warn(r.node.Find("oauth", "clientSecret"), "oauth.clientSecret", api.NoteSecret, useInput, "the client secret")
	}
}

// holdsSecret reports whether the value of a variable or header spells out a secret, going by its shape or by its name.
func holdsSecret(name, value string) bool {
	if len(secret.InText(value)) > 0 {
		return true
	}
	// Beside a reference, only a default can be the secret.
	if innermostReference().MatchString(value) {
		return secret.IsName(name) && slices.ContainsFunc(environ.VariableReferences(value), func(r environ.VariableReference) bool { return secret.IsLiteral(r.Default) })
	}
	return secret.IsName(name) && secret.IsLiteral(value) && !pathPattern().MatchString(value)
}
