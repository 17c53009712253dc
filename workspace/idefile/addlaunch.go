package idefile

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/server/api"
)

const (
	folderReference = "${workspaceFolder}"
	homeReference   = "${userHome}"
)

// part is a piece of a launch that is written as a whole.
type part struct {
	name   string
	fields []field
	// texts returns what the part is compared by.
	texts func(api.Instance) []string
	write func(w *writer, want, has api.Instance) error
}

var parts = []part{
	{"URL", []field{fieldType, fieldURL}, func(i api.Instance) []string { return []string{i.Transport, i.URL} }, (*writer).writeAddress},
	{"command", []field{fieldCommand, fieldArgs}, func(i api.Instance) []string { return append([]string{i.Command}, i.Args...) }, (*writer).writeCommand},
	{"cwd", []field{fieldCwd}, func(i api.Instance) []string { return []string{i.Cwd} }, (*writer).writeCwd},
	{"env", []field{fieldEnv}, func(i api.Instance) []string { return pairs(i.Env) }, (*writer).writeEnv},
	{"headers", []field{fieldHeaders, fieldHeaderVariables, fieldBearerVariable}, func(i api.Instance) []string { return pairs(i.Headers) }, (*writer).writeHeaders},
	{"OAuth client", []field{fieldClientID, fieldClientSecret}, oauthClient, (*writer).writeOAuthClient},
}

func pairs(values map[string]string) (texts []string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		texts = append(texts, name, values[name])
	}
	return texts
}

func oauthClient(i api.Instance) []string {
	oauth := cmp.Or(i.OAuth, &api.OAuth{})
	return []string{oauth.ClientID, oauth.ClientSecret}
}

// writeLaunch changes as little of an original as it can, so that an input or an env file goes on keeping its secret out
// of the file. Whatever it writes is read back, and must then be the instance.
func (w *writer) writeLaunch(instance api.Instance) error {
	want := w.adapt(instance)
	if w.slot.Original != nil && !w.isNested() {
		if has, err := w.resolved(want); err == nil && has.Transport == want.Transport && w.writeParts(want, &has) == nil {
			return nil
		}
	}
	w.remove(fieldEnvFile, fieldPassedEnv)
	w.entry.setPath([]string{"config"}, nil)
	if w.isNested() {
		w.entry.setPath([]string{"command"}, nil)
		w.entry.setPath([]string{"transport"}, nil)
	}
	return w.writeParts(want, nil)
}

// isNested reports whether the entry has its launch one level down, as some clients once wrote it.
func (w *writer) isNested() bool {
	return slices.ContainsFunc([]string{"config", "command", "transport"}, func(key string) bool { return parseValue(w.entry.values[key]).Is(jsonc.Object) })
}

// writeParts writes the parts in which the entry, which has launches as, differs from want. With nil, that is all.
func (w *writer) writeParts(want api.Instance, has *api.Instance) error {
	for _, p := range parts {
		if has != nil && w.alike(p.texts(*has), p.texts(want)) {
			continue
		}
		w.previous = parseValue(w.entry.json())
		w.remove(p.fields...)
		if err := p.write(w, want, *cmp.Or(has, &api.Instance{})); err != nil {
			return err
		}
	}
	if w.remove(fieldPassedEnv); len(want.InheritEnv) > 0 {
		w.set(fieldPassedEnv, jsonList(want.InheritEnv))
	}
	got, err := w.resolved(want)
	if err != nil {
		return unfit("%s would take some of its text for a reference to a file", w.client.Name)
	}
	for _, p := range parts {
		if !w.alike(p.texts(got), p.texts(want)) {
			return unfit("%s would read its %s otherwise, as it expands or splits some of that text", w.client.Name, p.name)
		}
	}
	return nil
}

// resolved returns the launch of the entry so far. Its inputs get the answers that make it most like want.
func (w *writer) resolved(want api.Instance) (launch api.Instance, err error) {
	entry := w.read()
	var answers map[string]string
	if w.slot.Original != nil {
		answers = entry.Answers(want)
		// Only the original's own inputs are declared in the file.
		maps.DeleteFunc(answers, func(id, _ string) bool { return !strings.Contains(string(w.slot.Original.written.Value), id) })
	}
	patch, err := entry.Resolve(w.file.env, answers)
	if err != nil {
		return launch, err
	}
	if form := w.client.remote; form.http == form.sse && !form.httpURL && !form.noSSE && *patch.URL != "" && want.URL != "" {
		patch.Transport = &want.Transport // the client tries both
	}
	data, _ := json.Marshal(patch) // the fields of the two have the same names and forms
	err = json.Unmarshal(data, &launch)
	return launch, err
}

// alike compares texts with the folders that are known here in place of their variables.
func (w *writer) alike(a, b []string) bool {
	known := strings.NewReplacer(homeReference, cmp.Or(w.file.env.Home(), homeReference), folderReference, cmp.Or(w.slot.Project, folderReference))
	return slices.EqualFunc(a, b, func(a, b string) bool { return known.Replace(a) == known.Replace(b) })
}

// adapt returns an instance that launches the same server in terms that the client has.
func (w *writer) adapt(i api.Instance) api.Instance {
	c := w.client
	i.Env, i.Args = maps.Clone(i.Env), slices.Clone(i.Args)
	if i.Cwd == folderReference && c.keyName(fieldCwd) == "" && c.KnowsProject() {
		i.Cwd = ""
	}
	if _, named := w.folderText(); !named && c.KnowsProject() {
		w.makeRelative(&i)
	}
	if i.OAuth != nil && i.OAuth.ClientSecret != "" && c.keyName(fieldClientID) != "" && c.keyName(fieldClientSecret) == "" {
		i.OAuth = new(*i.OAuth)
		i.OAuth.ClientSecret = ""
		w.note("%s keeps an OAuth client secret outside its file; enter it there, unless it still has it", c.Name)
	}
	passed := w.passedVariables(i)
	for _, name := range slices.Sorted(maps.Keys(i.Env)) {
		if i.Env[name] == "${env:"+name+"}" && c.variables.format(name) == "" && c.KnowsProject() {
			delete(i.Env, name)
			passed = append(passed, name)
		}
	}
	i.InheritEnv = nil
	for _, name := range passed {
		_, own := i.Env[name]
		switch {
		case own:
		case c.keyName(fieldPassedEnv) != "":
			i.InheritEnv = append(i.InheritEnv, name)
		case c.HoldsBackVariables() && c.variables.format(name) != "":
			if i.Env == nil {
				i.Env = map[string]string{}
			}
			i.Env[name] = "${env:" + name + "}"
		default:
			w.note("it gets %s only if %s has that variable, and passes it on", name, c.Name)
		}
	}
	return i
}

// makeRelative is for a client that has no variable for the project, but starts a server there.
func (w *writer) makeRelative(i *api.Instance) {
	texts := []*string{&i.Cwd}
	if i.Cwd == "" || i.Cwd == folderReference {
		texts = append(texts, &i.Command)
		for n := range i.Args {
			texts = append(texts, &i.Args[n])
		}
	}
	for _, text := range texts {
		if rest, ok := strings.CutPrefix(*text, folderReference); ok && (rest == "" || rest[0] == '/') {
			*text = "." + rest
			w.note("%s has no variable for the project, so it gets the folder in which %[1]s is started", w.client.Name)
		}
	}
}

// passedVariables returns the names in InheritEnv. For a client that wants each by name, a glob is those that are set now.
func (w *writer) passedVariables(i api.Instance) (names []string) {
	for _, pattern := range i.InheritEnv {
		if isVariableName(pattern) || !w.client.HoldsBackVariables() {
			names = append(names, pattern)
			continue
		}
		w.note("%s takes no pattern of variables, so %s stands for those that are set now", w.client.Name, pattern)
		for _, pair := range w.file.env.Only(pattern).Pairs() {
			if name, _, _ := strings.Cut(pair, "="); isVariableName(name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (w *writer) writeAddress(want, _ api.Instance) error {
	c := w.client
	kind := map[string]string{api.TransportStdio: c.stdioType, api.TransportHTTP: c.remote.http, api.TransportSSE: c.remote.sse}[want.Transport]
	if kind != "" {
		w.set(fieldType, jsonc.Quote(kind))
	}
	switch {
	case want.Transport == api.TransportStdio:
		return nil
	case c.keyName(fieldURL) == "":
		return unfit("it is remote, and the file of %s holds only servers that are started as programs", c.Name)
	case want.Transport == api.TransportSSE && c.remote.noSSE:
		return unfit("it uses SSE, which %s does not have", c.Name)
	case want.Transport == api.TransportHTTP && c.remote.httpURL:
		text, err := w.express(want.URL, "URL")
		w.entry.set(httpURLKey, jsonc.Quote(text))
		return err
	}
	return w.setText(fieldURL, "URL", want.URL)
}

func (w *writer) writeCommand(want, _ api.Instance) error {
	if want.Transport != api.TransportStdio {
		return nil
	}
	words := append([]string{want.Command}, want.Args...)
	for i, word := range words {
		var err error
		if words[i], err = w.express(word, "command"); err != nil {
			return err
		}
	}
	if w.client.commandList {
		w.set(fieldCommand, jsonList(words))
		return nil
	}
	w.set(fieldCommand, jsonc.Quote(words[0]))
	w.set(fieldArgs, jsonList(words[1:]))
	return nil
}

func (w *writer) writeCwd(want, _ api.Instance) error { return w.setText(fieldCwd, "cwd", want.Cwd) }

func (w *writer) writeOAuthClient(want, _ api.Instance) error {
	client := oauthClient(want)
	return cmp.Or(w.setText(fieldClientID, "OAuth client id", client[0]), w.setText(fieldClientSecret, "OAuth client secret", client[1]))
}

func (w *writer) writeEnv(want, has api.Instance) error {
	return w.setValues(fieldEnv, "variable", want.Env, has.Env)
}

func (w *writer) writeHeaders(want, has api.Instance) error {
	headers, fromVariables := maps.Clone(want.Headers), objectOf(nil)
	for _, header := range slices.Sorted(maps.Keys(headers)) {
		reference, bearer := strings.CutPrefix(headers[header], "Bearer ")
		name := strings.TrimSuffix(strings.TrimPrefix(reference, "${env:"), "}")
		switch {
		case reference != "${env:"+name+"}" || !isVariableName(name) || w.client.keyName(fieldHeaderVariables) == "":
		case !bearer:
			fromVariables.set(header, jsonc.Quote(name))
			delete(headers, header)
		case header == "Authorization" && w.set(fieldBearerVariable, jsonc.Quote(name)):
			delete(headers, header)
		}
	}
	if len(fromVariables.keys) > 0 {
		w.set(fieldHeaderVariables, fromVariables.json())
	}
	return w.setValues(fieldHeaders, "header", headers, has.Headers)
}

// setValues writes env or headers. A value that the entry has already stays as it is written, or in its env file.
func (w *writer) setValues(f field, noun string, want, has map[string]string) error {
	values, previous := objectOf(nil), w.previous.Get(w.client.keyName(f))
	for _, name := range slices.Sorted(maps.Keys(want)) {
		value, had := has[name]
		switch unchanged := had && value == want[name]; {
		case unchanged && previous.Get(name) != nil:
			values.set(name, previous.Get(name).Raw())
		case unchanged && f == fieldEnv && w.previous.Get(w.client.keyName(fieldEnvFile)) != nil:
		default:
			text, err := w.express(want[name], noun+" "+name)
			if err != nil {
				return err
			}
			values.set(name, jsonc.Quote(text))
		}
	}
	if len(values.keys) > 0 {
		w.set(f, values.json())
	}
	return nil
}

// setText writes a value unless it is empty.
func (w *writer) setText(f field, name, value string) error {
	text, err := w.express(value, name)
	if err == nil && text != "" && !w.set(f, jsonc.Quote(text)) {
		return unfit("an entry of %s has no place for its %s", w.client.Name, name)
	}
	return err
}

// express writes the references in a value as the client does. One that it has no form for is never resolved here, since
// that would put a secret into the file that was meant to stay out of files.
func (w *writer) express(value, name string) (string, error) {
	if strings.Contains(value, "${secret:") {
		return "", unfit("its %s comes from a password manager, which %s cannot ask; give it a value or a variable instead", name, w.client.Name)
	}
	var text strings.Builder
	for _, reference := range environ.References(value) {
		before, after, _ := strings.Cut(value, reference)
		written, ok := w.expressReference(reference)
		if !ok {
			shown, _, hasDefault := strings.Cut(reference, ":-")
			if hasDefault {
				shown += ":-…}" // a default may be a secret
			}
			return "", unfit("its %s uses %s, for which %s has no form there", name, shown, w.client.Name)
		}
		text.WriteString(before + written)
		value = after
	}
	return text.String() + value, nil
}

func (w *writer) expressReference(reference string) (string, bool) {
	variables := w.client.variables
	body, isVariable := strings.CutPrefix(strings.TrimSuffix(reference, "}"), "${env:")
	name, fallback, hasFallback := strings.Cut(body, ":-")
	switch {
	case reference == folderReference:
		return w.folderText()
	case reference == homeReference && variables&editorSyntax == editorSyntax:
		return reference, true
	case reference == homeReference:
		return w.file.env.Home(), w.file.env.Home() != ""
	case !isVariable:
		return "", false
	case hasFallback:
		return "${" + name + ":-" + fallback + "}", variables&bracedSyntax != 0 && len(environ.References(fallback)) == 0
	}
	return variables.format(name), variables.format(name) != ""
}

// folderText returns how the entry names the project's root, if it can.
func (w *writer) folderText() (string, bool) {
	switch {
	case w.client.variables&folderSyntax != 0 && w.folder == w.slot.Project:
		return folderReference, true
	case w.slot.Project != "":
		return w.slot.Project, true
	}
	return "${CLAUDE_PROJECT_DIR:-.}", w.client.ID == "claude-code"
}
