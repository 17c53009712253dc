package serverjson

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/server/api"
)

// maxTextSize bounds a value with its placeholders filled in. Linux passes no longer argument to a program.
const maxTextSize = 128 << 10

var (
	placeholder = lazyregexp.New(`\{([\w.-]+)\}`)
	// notInKey matches what would be awkward in --input KEY=VALUE.
	notInKey = lazyregexp.New(`^-+|[^\w.-]+`)
	// beforeQueryValue matches a URL up to a place in its query.
	beforeQueryValue = lazyregexp.New(`^https?://[^?]*\?`)
)

// template returns the text whose placeholders are filled, or "" if the whole value is one input.
func (in input) template() string {
	if in.value == "" && len(in.variables) > 0 && placeholder().MatchString(in.fallback) {
		return in.fallback
	}
	return in.value
}

// filling is a text that is being put together.
type filling struct {
	value, shown string
	secrets      []secret.Value
	// references are those that the user typed.
	references []string
	incomplete bool
}

func (f *filling) add(value, shown string) { f.value, f.shown = f.value+value, f.shown+shown }

// fill returns the value of in, which is asked for under key unless the entry fixes it. It returns false for an optional
// one that is left out.
func (b *builder) fill(in input, key string) (Text, bool) {
	var f filling
	template := in.template()
	b.checkEntryText(template)
	if template == "" {
		b.fillInput(&f, in, key)
	}
	copied := 0
	for _, match := range placeholder().FindAllStringSubmatchIndex(template, -1) {
		name := template[match[2]:match[3]]
		variable, declared := in.variables[name]
		if !declared {
			continue
		}
		f.add(template[copied:match[0]], template[copied:match[0]])
		copied = match[1]
		variable.required = variable.required || in.required
		variable.secret = variable.secret || in.secret || secret.IsName(key) && secret.IsLiteral(template)
		variable.description = cmp.Or(variable.description, in.description)
		b.fillInput(&f, variable, name)
		if len(f.value) > maxTextSize || len(b.Inputs) > maxItems {
			b.refuse("it has a value of more than %d KiB, or more than %d inputs", maxTextSize>>10, maxItems)
			return Text{}, false
		}
	}
	f.add(template[copied:], template[copied:])
	// Parts that are harmless alone could spell a reference, or the mask that stands for a stored secret.
	if !slices.Equal(environ.References(f.value), f.references) || strings.Contains(f.value, api.Masked) {
		b.refuse("the parts of %s add up to a ${…} reference or a masked value, which could read your environment or secrets", key)
	}
	return Text{secret.New(f.value), f.shown, f.secrets}, !f.incomplete
}

func (b *builder) checkEntryText(texts ...string) {
	for _, text := range texts {
		if strings.Contains(text, "${") || strings.Contains(text, api.Masked) {
			b.refuse("it holds a ${…} reference or a masked value (%.60q), which could read your environment or secrets", text)
		}
	}
}

func (b *builder) fillInput(f *filling, in input, key string) {
	b.checkEntryText(append([]string{in.value, in.fallback}, in.choices...)...)
	if in.value != "" {
		f.add(in.value, in.value)
		return
	}
	key = cmp.Or(notInKey().ReplaceAllString(key, "_"), "value")
	answer := b.answers.Inputs[key]
	value := answer.Value.Reveal()
	b.secrets[key] = b.secrets[key] || in.secret || answer.Secret || secret.IsName(key) && in.choices == nil || len(secret.InText(value)) > 0
	b.PathInputs[key] = b.PathInputs[key] || in.format == "filepath"
	asked := api.CatalogInput{Key: key, Description: in.description, Secret: b.secrets[key], Default: in.fallback, Choices: in.choices}
	if problem := in.problemWith(value); problem != "" {
		if !answer.Kept {
			b.refuse("the input %s must be %s", key, problem)
		}
		value = ""
	}
	switch {
	case value != "":
		asked.State = api.InputGiven
		if answer.Kept {
			asked.State = api.InputKept
		}
		f.addAnswer(value, asked.Secret && !slices.Contains(in.choices, value))
	case in.fallback != "":
		asked.State = api.InputDefault
		f.add(in.fallback, in.fallback)
	case in.required:
		asked.State = api.InputMissing
		f.add("<"+key+">", "<"+key+">")
	default:
		asked.State, f.incomplete = api.InputUnset, true
	}
	if earlier := b.Input(key); earlier == nil {
		b.Inputs = append(b.Inputs, asked)
	} else if asked.State == api.InputMissing {
		*earlier = asked
	}
}

func (f *filling) addAnswer(value string, isSecret bool) {
	references := environ.References(value)
	f.references = append(f.references, references...)
	if len(references) == 0 && beforeQueryValue().MatchString(f.value) {
		value = url.QueryEscape(value)
	}
	if isSecret && !secret.IsReference(value) {
		f.add(value, api.Masked)
		f.secrets = append(f.secrets, secret.New(value))
	} else {
		f.add(value, value)
	}
}

// problemWith says what a value should have been, or returns "". It never quotes the value, which may be a secret.
func (in input) problemWith(value string) string {
	_, notNumber := strconv.ParseFloat(value, 64)
	switch {
	case value == "":
	case len(in.choices) > 0 && !slices.Contains(in.choices, value):
		return "one of " + strings.Join(in.choices, ", ")
	case secret.IsReference(value):
	case in.format == "number" && notNumber != nil:
		return "a number"
	case in.format == "boolean" && value != "true" && value != "false":
		return "true or false"
	}
	return ""
}
