package idefile

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"mcp-companion/internal/config"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/textfile"
	"mcp-companion/server/api"
)

// maxValueFile bounds a file that holds variables or one value.
const maxValueFile = 256 << 10

// deferred is the source of a value that is not in the file: the user, or another file.
type deferred struct {
	input *api.Input
	file  string
	// secret is set for a password, and for a file, which is how clients keep one out of their config.
	secret bool
}

// deferValue leaves a reference in place for Resolve.
func (r *reader) deferValue(written string, p deferred) string {
	if _, known := r.spec.deferred[written]; known {
		return written
	}
	if r.spec.deferred == nil {
		r.spec.deferred = map[string]deferred{}
	}
	r.spec.deferred[written] = p
	if p.input != nil {
		r.Inputs = append(r.Inputs, *p.input)
	} else {
		r.Files = append(r.Files, p.file)
	}
	return written
}

// Resolve is Patch with the content of Files, and with the answers to Inputs by id. An input with no answer stays as
// it is written.
func (e *Entry) Resolve(env environ.Env, answers map[string]string) (api.Patch, error) {
	var pairs []string
	for written, p := range e.spec.deferred {
		if p.input == nil {
			content, err := readValueFile(p.file, env)
			if err != nil {
				return api.Patch{}, err
			}
			pairs = append(pairs, written, string(bytes.TrimSpace(content)))
		} else if answer, ok := answers[p.input.ID]; ok {
			pairs = append(pairs, written, answer)
		}
	}
	s := e.spec.mapValues(strings.NewReplacer(pairs...).Replace)
	for i := 0; i < len(pairs); i += 2 {
		if written, value := pairs[i], pairs[i+1]; e.spec.deferred[written].secret && e.spec.exposes(written) && s.exposes(value) {
			return api.Patch{}, fmt.Errorf("%s is a secret, but is in a field that is shown unmasked; "+
				"pass it in env, in a header, or after a flag such as --token", written)
		}
	}
	if s.envFile != "" {
		variables, err := readEnvFile(s.envFile, env)
		if err != nil {
			return api.Patch{}, err
		}
		maps.Copy(variables, s.Env)
		s.Env = variables
		s.InheritEnv = slices.DeleteFunc(slices.Clone(s.InheritEnv), func(name string) bool {
			_, set := variables[name]
			return set
		})
	}
	patch := s.patch()
	return patch, s.checkSecretReferences(patch, answers)
}

// Answers returns the inputs that would make the entry launch like stored, so that none is asked for twice. They are
// a guess: the caller must check that the launches then match.
func (e *Entry) Answers(stored api.Instance) map[string]string {
	answers := map[string]string{}
	match := func(written, actual string) {
		var ids []string
		pattern, done := "(?s)^", 0
		for _, at := range anyReference().FindAllStringIndex(written, maxLocated) {
			if p := e.spec.deferred[written[at[0]:at[1]]]; p.input != nil {
				ids, pattern, done = append(ids, p.input.ID), pattern+regexp.QuoteMeta(written[done:at[0]])+"(.+)", at[1]
			}
		}
		if len(ids) == 0 {
			return
		}
		if compiled, err := regexp.Compile(pattern + regexp.QuoteMeta(written[done:]) + "$"); err == nil {
			for i, value := range compiled.FindStringSubmatch(actual) {
				if i > 0 {
					answers[ids[i-1]] = value
				}
			}
		}
	}
	s := e.spec
	match(s.Command, stored.Command)
	match(s.URL, stored.URL)
	match(s.Cwd, stored.Cwd)
	for i := range min(len(s.Args), len(stored.Args)) {
		match(s.Args[i], stored.Args[i])
	}
	for name, value := range s.Env {
		match(value, stored.Env[name])
	}
	for name, value := range s.Headers {
		match(value, stored.Headers[name])
	}
	if s.OAuth != nil && stored.OAuth != nil {
		match(s.OAuth.ClientID, stored.OAuth.ClientID)
		match(s.OAuth.ClientSecret, stored.OAuth.ClientSecret)
	}
	return answers
}

// exposes reports whether text would be visible in the command, arguments, URL or cwd after masking.
func (s *spec) exposes(text string) bool {
	fields := slices.Concat([]string{s.Command, s.URL, s.Cwd, ""}, s.Args)
	for i, found := range secret.InArgs(fields) {
		if text != "" && strings.Contains(secret.Replace(fields[i], found), text) {
			return true
		}
	}
	return false
}

// mapValues returns a copy in which every value that may hold a reference has gone through change.
func (s *spec) mapValues(change func(string) string) *spec {
	c := *s
	c.Command, c.URL, c.Cwd, c.envFile = change(s.Command), change(s.URL), change(s.Cwd), change(s.envFile)
	c.Args, c.Env, c.Headers = slices.Clone(s.Args), maps.Clone(s.Env), maps.Clone(s.Headers)
	for i, arg := range c.Args {
		c.Args[i] = change(arg)
	}
	for _, values := range []map[string]string{c.Env, c.Headers} {
		for name, value := range values {
			values[name] = change(value)
		}
	}
	if s.OAuth != nil {
		c.OAuth = new(*s.OAuth)
		c.OAuth.ClientID, c.OAuth.ClientSecret = change(s.OAuth.ClientID), change(s.OAuth.ClientSecret)
	}
	return &c
}

func readValueFile(name string, env environ.Env) ([]byte, error) {
	path, err := environ.Expand(name, environ.Variables{Env: env})
	if err != nil {
		return nil, err
	}
	data, missing, err := textfile.ReadIfPresent(path)
	switch {
	case err != nil:
		return nil, config.AsProblem(err)
	case missing:
		return nil, fmt.Errorf("it reads %s, which does not exist; create that file or correct the entry", name)
	case len(data) > maxValueFile:
		return nil, fmt.Errorf("it reads %s, which is larger than the limit of %d KiB", name, maxValueFile>>10)
	}
	text, err := textfile.Decode(path, data)
	if err != nil {
		return nil, err
	}
	return text.Text, nil
}

func readEnvFile(name string, env environ.Env) (map[string]string, error) {
	text, err := readValueFile(name, env)
	if err != nil {
		return nil, err
	}
	// Editors take a $ as it is. godotenv would expand it, and so cut a password short.
	const dollar = "\ue000"
	// It also ends a comment only at LF, so with CR line ends a comment would swallow the rest of the file.
	prepared := strings.NewReplacer("$", dollar, "\r\n", "\n", "\r", "\n").Replace(string(text))
	variables, err := godotenv.Unmarshal(prepared + "\n")
	if err != nil { // its message quotes the file
		return nil, fmt.Errorf("%s has a line that is not NAME=value, or a quote that is not closed; correct it", name)
	}
	for key, value := range variables {
		if variables[key] = strings.ReplaceAll(value, dollar, "$"); key == "" {
			delete(variables, key)
		}
	}
	return variables, nil
}
