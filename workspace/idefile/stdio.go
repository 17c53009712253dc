package idefile

import (
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/secret"
	"mcp-companion/internal/text/cmdline"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/server/api"
)

// word is a program or an argument, with the value that it is written in.
type word struct {
	text string
	node *jsonc.Node
}

// stateful matches servers that hold one user's state, such as a browser's tabs, a shell or a reasoning history.
var stateful = lazyregexp.New(`(?i)playwright|puppeteer|chrome-devtools|mcp-chrome|browser-?(mcp|use|base|tools)|` +
	`selenium|stagehand|appium|mobile-mcp|desktop-commander|sequential-?thinking|serena`)

func (r *reader) readStdio(command *jsonc.Node) {
	s := r.spec
	if command == nil {
		r.Skip = "its type is stdio, but it has no command"
		return
	}
	args, env := r.take(fieldArgs).node(), r.takeSpelled(fieldEnv).node()
	s.Env = r.values(env, "env")
	words := r.program(command)
	items := args.Items()
	if args.Is(jsonc.String) {
		words = append(words, wordsOf(args, r.splitLine(args.Text(), args))...)
	} else if args != nil && !args.Is(jsonc.Array) && !isEmpty(args) {
		r.invalid(args, `"args" is %s; make it a list of strings`, args.Kind)
	}
	for _, item := range items {
		words = append(words, word{r.literal(item), item})
	}
	if len(words) == 0 || strings.TrimSpace(words[0].text) == "" {
		r.invalid(command, `"command" is empty; name the program`)
		return
	}
	r.readWords(words)

	if cwd := r.take(fieldCwd).node(); cwd != nil {
		s.Cwd, r.CwdAt = r.fromRoot(r.text(cwd, "cwd")), cwd.Span()
		r.checkText(cwd, "cwd", cwd.Text())
	} else if r.subfolder() != "" {
		s.Cwd = r.workspaceFolder()
	}
	if file := r.take(fieldEnvFile).node(); file.Text() != "" {
		s.envFile = r.path(r.text(file, "envFile"), r.base())
		r.Files = append(r.Files, s.envFile)
	}
	for _, item := range r.take(fieldPassedEnv).node().Items() {
		if item.Is(jsonc.Object) {
			item = item.Get("name")
		}
		if isVariableName(item.Text()) {
			r.inherit(item.Text(), item)
		}
	}
}

// program reads "command": a program, a list, or a whole line where no program has that name.
func (r *reader) program(command *jsonc.Node) []word {
	if command.Is(jsonc.Array) {
		var words []word
		for _, item := range command.Items() {
			words = append(words, word{r.literal(item), item})
		}
		if !r.client.commandList && r.client.ID != "" {
			r.Notes = append(r.Notes, note(api.NoteSpelling, api.SeverityWarning, command.Span(),
				`%s wants one string in "command"; put the rest in "args"`, r.client.Name))
		}
		return words
	}
	if r.client.commandList {
		r.Notes = append(r.Notes, note(api.NoteSpelling, api.SeverityWarning, command.Span(),
			`%s wants a list in "command", with the arguments in it`, r.client.Name))
	}
	line := strings.TrimSpace(r.literal(command))
	if r.client == exported || !strings.ContainsAny(line, " \t\"'") {
		return []word{{line, command}}
	}
	parts := r.split(line, command)
	for len(parts) > 1 {
		name, value, ok := strings.Cut(parts[0], "=")
		if !ok || !isVariableName(name) {
			break
		}
		r.spec.Env, parts = with(r.spec.Env, name, r.translate(value, command, "env")), parts[1:]
		r.checkValue(command, name, value)
	}
	if slices.ContainsFunc(parts, func(part string) bool { return slices.Contains([]string{"&&", "||", "|", ";", ">", "2>&1"}, part) }) {
		r.invalid(command, `this line needs a shell, and none is used; write "command": "sh", "args": ["-c", "…"]`)
	} else if len(parts) > 1 {
		r.importNote(command, `no program has the whole name in "command", so it is split into a program and arguments`)
	}
	return wordsOf(command, parts)
}

func wordsOf(node *jsonc.Node, texts []string) []word {
	words := make([]word, len(texts))
	for i, text := range texts {
		words[i] = word{text, node}
	}
	return words
}

func (r *reader) readWords(words []word) {
	s := r.spec
	written := make([]string, len(words))
	for i, w := range words {
		written[i] = w.text
	}
	secrets := secret.InArgs(written)
	for i, w := range words {
		r.checkFound(w.node, "an argument", w.text, secrets[i])
		switch {
		case i == 0:
			s.Command, r.CommandAt = r.translate(w.text, w.node, "command"), w.node.Span()
			if strings.ContainsAny(s.Command, `/\`) {
				s.Command = r.fromRoot(s.Command)
			}
		case w.text == "":
			r.loseEmptyArgument(w.node, len(words) == 2)
		default:
			s.Args = append(s.Args, r.translate(w.text, w.node, "args"))
		}
	}
	switch cmdline.ProgramName(s.Command) {
	case "docker", "podman", "nerdctl":
		r.inheritBareFlags(words)
	case "env", "cmd", "wsl":
		r.Companion = slices.ContainsFunc(s.Args, func(arg string) bool { return cmdline.ProgramName(arg) == "mcp-companion" })
	case "mcp-companion":
		r.Companion = true
	}
	if r.Companion {
		r.Skip = "it starts the companion itself"
	}
	if r.client != exported && slices.ContainsFunc(written, func(w string) bool { return stateful().MatchString(packageName(w)) }) {
		s.Share, s.shareSet = false, true
		r.importNote(words[0].node, `it holds one user's state, so each agent gets its own ("share": false)`)
	}
}

// loseEmptyArgument matters beside other arguments: in --password "" --host h, the flag would take the next word.
func (r *reader) loseEmptyArgument(node *jsonc.Node, alone bool) {
	loss := api.Loss{Key: "args", At: node.Span(), Effect: api.LossBreaks,
		Message: "an empty argument is dropped; if it is the value of a flag, write the two as --flag="}
	if alone {
		loss.Effect, loss.Message = api.LossMinor, "an empty argument is dropped"
	}
	r.Losses = append(r.Losses, loss)
}

// packageName drops the folders of a path, whose names say little about the server.
func packageName(word string) string {
	if filepath.IsAbs(word) && !strings.Contains(word, "node_modules") {
		return cmdline.ProgramName(word)
	}
	return word
}

// inheritBareFlags passes on each variable that `docker run -e NAME` takes from the shell.
func (r *reader) inheritBareFlags(words []word) {
	for i, w := range words[1:] {
		name, ok := strings.CutPrefix(w.text, "--env=")
		if flag := words[i].text; flag == "-e" || flag == "--env" {
			name, ok = w.text, true
		}
		if _, own := r.spec.Env[name]; ok && !own && isVariableName(name) {
			r.inherit(name, w.node)
		}
	}
}

func (r *reader) inherit(name string, node *jsonc.Node) {
	if !slices.Contains(r.spec.InheritEnv, name) {
		r.spec.InheritEnv = append(r.spec.InheritEnv, name)
		r.Variables = append(r.Variables, Variable{Name: name, At: node.Span(), Optional: true})
	}
}

// pin returns the workspace that an engine's entry names. The last one wins.
func pin(s *spec) string {
	pinned := ""
	for name, value := range s.Headers {
		if strings.EqualFold(name, "x-datamate-id") {
			pinned = value
		}
	}
	for i, arg := range s.Args {
		if value, ok := strings.CutPrefix(arg, "--datamate="); ok {
			pinned = value
		} else if i > 0 && s.Args[i-1] == "--datamate" && !strings.HasPrefix(arg, "-") {
			pinned = arg
		}
	}
	return secret.Replace(pinned, secret.InText(pinned))
}
