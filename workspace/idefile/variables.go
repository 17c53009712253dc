package idefile

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/server/api"
)

// syntax is a set of ways to write a variable.
type syntax uint

const (
	envSyntax      syntax = 1 << iota // ${env:X}
	folderSyntax                      // ${workspaceFolder}, ${userHome} and the like
	inputSyntax                       // ${input:id}, and whatever else only an editor can resolve
	fileSyntax                        // ${file:path}
	bracedSyntax                      // ${X}, ${X:-default}
	bareSyntax                        // $X, and %X% on Windows
	opencodeSyntax                    // {env:X}, {file:path}

	editorSyntax = envSyntax | folderSyntax | inputSyntax
)

const namePattern = `[A-Za-z_][A-Za-z0-9_]*`

var (
	variableName = lazyregexp.New(`^` + namePattern + `$`)
	// anyReference matches a reference of any syntax. A default may hold one more level of braces.
	anyReference = lazyregexp.New(`\$\{(?:[^{}]|\{[^{}]*\})+\}|\{(?:env|file):[^{}]+\}|\$` + namePattern + `|%` + namePattern + `%`)
)

func isVariableName(name string) bool { return variableName().MatchString(name) }

// reference is one variable in a value.
type reference struct {
	syntax syntax
	// kind is env, file, input or folder.
	kind, name  string
	fallback    string
	hasFallback bool
}

func parseReference(text string) reference {
	switch {
	case text[0] == '%' && runtime.GOOS != "windows":
		return reference{}
	case text[0] == '%', text[1] != '{' && text[0] == '$':
		return reference{syntax: bareSyntax, kind: "env", name: strings.Trim(text, "$%")}
	case text[0] == '{':
		kind, name, _ := strings.Cut(text[1:len(text)-1], ":")
		return reference{syntax: opencodeSyntax, kind: kind, name: name}
	}
	body := text[2 : len(text)-1]
	name, fallback, hasFallback := strings.Cut(body, ":-")
	kind, argument, _ := strings.Cut(name, ":")
	switch {
	case slices.Contains([]string{"workspaceFolder", "workspaceRoot", "workspaceFolderBasename", "cwd", "userHome", "pathSeparator", "/"}, body):
		return reference{syntax: folderSyntax, kind: "folder", name: body}
	case isVariableName(name):
		return reference{bracedSyntax, "env", name, fallback, hasFallback}
	case kind == "env" && argument != "":
		return reference{envSyntax, "env", argument, fallback, hasFallback}
	case kind == "file":
		return reference{syntax: fileSyntax, kind: kind, name: argument}
	case slices.Contains([]string{"input", "config", "command", "workspaceFolder"}, kind):
		return reference{syntax: inputSyntax, kind: "input", name: strings.TrimPrefix(body, "input:")}
	}
	return reference{}
}

// text reads a value of the named field, with its references in the companion's form.
func (r *reader) text(node *jsonc.Node, field string) string {
	return r.translate(r.literal(node), node, field)
}

func (r *reader) translate(text string, node *jsonc.Node, field string) string {
	if !strings.ContainsAny(text, "${%") {
		return text
	}
	r.spec.secretReferences = append(r.spec.secretReferences, secretReference().FindAllString(text, -1)...)
	if r.client != exported {
		text = r.rewrite(text, node, field)
	}
	r.noteVariables(text, node, false)
	return text
}

func (r *reader) rewrite(text string, node *jsonc.Node, field string) string {
	return anyReference().ReplaceAllStringFunc(text, func(written string) string {
		ref := parseReference(written)
		own, declared := r.spec.Env[ref.name]
		switch {
		case ref.syntax == 0:
			return written
		case field == "args" && declared && ref.syntax&(bracedSyntax|bareSyntax) != 0 && !strings.HasPrefix(own, "${env:"+ref.name):
			return written // for the server to expand from its own env, as mcp-remote does
		case ref.syntax&r.client.variables == 0:
			r.noteUnsupported(ref, written, node, field)
			return written
		case ref.kind == "folder":
			return r.folderVariable(ref.name)
		case ref.kind == "input":
			return r.deferValue(written, r.file.input(ref.name))
		case ref.kind == "file":
			return r.deferValue(written, deferred{file: r.path(ref.name, filepath.Dir(r.file.Path)), secret: true})
		case ref.name == "CLAUDE_PROJECT_DIR":
			return r.workspaceFolder()
		case ref.name == "CLAUDE_PLUGIN_ROOT":
			return filepath.Dir(r.file.Path)
		case ref.hasFallback:
			return "${env:" + ref.name + ":-" + r.rewrite(ref.fallback, node, field) + "}"
		}
		return "${env:" + ref.name + "}"
	})
}

func (r *reader) folderVariable(name string) string {
	switch name {
	case "userHome":
		return "${userHome}"
	case "pathSeparator", "/":
		return string(filepath.Separator)
	case "workspaceFolderBasename":
		return filepath.Base(r.base())
	}
	return r.workspaceFolder()
}

// noteVariables reads the translated text, so that it finds every variable, whatever its original syntax.
func (r *reader) noteVariables(text string, node *jsonc.Node, optional bool) {
	for _, written := range environ.References(text) {
		body, ok := strings.CutPrefix(written, "${env:")
		if !ok {
			continue
		}
		name, fallback, hasFallback := strings.Cut(strings.TrimSuffix(body, "}"), ":-")
		r.Variables = append(r.Variables, Variable{Name: name, At: r.locate(node, name).span, Optional: optional || hasFallback})
		r.noteVariables(fallback, node, true)
	}
}

// noteUnsupported warns of a reference that this client leaves as text. In arguments, ${X} may be meant for a shell.
func (r *reader) noteUnsupported(ref reference, written string, node *jsonc.Node, field string) {
	wholeValue := strings.TrimPrefix(node.Text(), "Bearer ") == written && ref.name == strings.ToUpper(ref.name)
	if ref.syntax == bareSyntax && !wholeValue || field == "args" && ref.syntax&(bracedSyntax|bareSyntax) != 0 && !wholeValue {
		return
	}
	shown := written
	if name, _, hasFallback := strings.Cut(written, ":-"); hasFallback {
		shown = name + ":-…}" // a default may be a secret
	}
	at := r.locate(node, written)
	n := note(api.NoteSpelling, api.SeverityWarning, at.span, "%s does not expand %s, and passes it on as text", r.client.Name, shown)
	if right := r.client.variables.format(ref.name); ref.kind == "env" && right != "" {
		n.Message += "; write " + right
		if at.exact && !ref.hasFallback {
			n.Fix = &TextEdit{Span: at.span, NewText: right}
		}
	}
	r.Notes = append(r.Notes, n)
}

// format writes a reference to a variable, or returns "" for a client that expands none.
func (s syntax) format(name string) string {
	switch {
	case s&envSyntax != 0:
		return "${env:" + name + "}"
	case s&bracedSyntax != 0:
		return "${" + name + "}"
	case s&opencodeSyntax != 0:
		return "{env:" + name + "}"
	}
	return ""
}

type position struct {
	span  api.Span
	exact bool
}

// maxLocated bounds the searches inside values, so that an entry of nothing but references is read in linear time.
const maxLocated = 1000

func (r *reader) locate(node *jsonc.Node, part string) position {
	if len(r.Variables)+len(r.Notes) > maxLocated {
		return position{span: node.Span()}
	}
	span, exact := node.Locate(part)
	return position{span, exact}
}

// input describes an input as the file declares it, beside its servers.
func (f *File) input(id string) deferred {
	if f.inputs == nil {
		f.inputs = map[string]deferred{}
		own := f.section()
		for _, declared := range f.top.Find(own[:len(own)-1]...).Get("inputs").Items() {
			name := declared.Get("id").Text()
			input := &api.Input{ID: name, Description: cmp.Or(declared.Get("description").Text(), name)}
			for _, option := range declared.Get("options").Items() {
				input.Options = append(input.Options, cmp.Or(option.Text(), option.Get("value").Text()))
			}
			f.inputs[name] = deferred{input: input, secret: declared.Get("password").Bool()}
		}
	}
	return cmp.Or(f.inputs[id], deferred{input: &api.Input{ID: id, Description: id}})
}
