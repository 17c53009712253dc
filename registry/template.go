package registry

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/server/api"
)

// Fits reports whether the instance has a template's launch, with some values for its inputs. Every text of both goes
// through normalize first. A template is an instance that has ${input:NAME} where each user puts a secret.
func (in *Instance) Fits(template api.Instance, normalize func(string) string) bool {
	wanted, err := definitionOf(template)
	if err != nil {
		return false
	}
	wanted, actual := wanted.mapTexts(normalize), in.plain().mapTexts(normalize)
	inputs := map[string]string{}
	wanted.readInputs(actual.values, inputs)
	wanted = wanted.mapTexts(func(text string) string { return fillInputs(text, inputs) })
	return newInstance(actual, "").ImportDifference(newInstance(wanted, "")) == ""
}

// KeepsLogin reports whether a login of the instance would stay if next were saved in its place.
func (in *Instance) KeepsLogin(next *Instance) bool { return !endsLogin(in.plain(), next.plain()) }

func definitionOf(template api.Instance) (*definition, error) {
	var patch api.Patch
	_ = json.Unmarshal(encode(template), &patch) // the fields of the two have the same names and forms
	patch.Name = "template"
	return apply(patch, nil, true, true)
}

// mapTexts returns a copy in which each text of the launch has gone through change.
func (d *definition) mapTexts(change func(string) string) *definition {
	mapped := *d
	mapped.Cwd, mapped.Sandbox = change(d.Cwd), mapSandbox(d.Sandbox, change)
	mapped.values = d.mapAll(func(texts []string) []string { return mapStrings(texts, change) }, change)
	return &mapped
}

func fillInputs(text string, inputs map[string]string) string {
	return environ.InputPattern().ReplaceAllStringFunc(text, func(reference string) string {
		return inputs[environ.InputPattern().FindStringSubmatch(reference)[1]]
	})
}

// marksOf says where a template's arguments and URL hold secrets, which need not look like any.
func marksOf(template api.Instance, inputs map[string]string) (marks []markRecord) {
	for i, text := range append([]string{template.URL}, template.Args...) {
		mark, shown := markRecord{Text: fillInputs(text, inputs)}, maps.Clone(inputs)
		if i == 0 { // as a URL is stored
			mark.Text = strings.TrimSpace(mark.Text)
		}
		for _, reference := range environ.InputPattern().FindAllStringSubmatch(text, -1) {
			if value := inputs[reference[1]]; !secret.IsReference(value) {
				mark.Secrets, shown[reference[1]] = append(mark.Secrets, value), api.Masked
			}
		}
		if mark.Shown = fillInputs(text, shown); len(mark.Secrets) > 0 {
			marks = append(marks, mark)
		}
	}
	return marks
}

// readInputs updates inputs to the values that make the template's texts those of actual, where there are such.
func (v values) readInputs(actual values, inputs map[string]string) {
	before := maps.Clone(inputs)
	read := func(template, text string) {
		references := environ.InputPattern().FindAllStringSubmatch(template, -1)
		// Two inputs in one text can be read in several ways, so values that still fit stay.
		if len(references) == 0 || fillInputs(template, before) == text {
			return
		}
		literals := mapStrings(environ.InputPattern().Split(template, -1), regexp.QuoteMeta)
		pattern, err := regexp.Compile("(?s)^" + strings.Join(literals, "(.+)") + "$")
		if err != nil {
			return
		}
		if match := pattern.FindStringSubmatch(text); match != nil {
			for i, reference := range references {
				inputs[reference[1]] = match[i+1]
			}
		}
	}
	read(v.URL, actual.URL)
	read(v.ClientSecret, actual.ClientSecret)
	if len(v.Args) == len(actual.Args) {
		for i, arg := range v.Args {
			read(arg, actual.Args[i])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v.Env)) {
		read(v.Env[name], actual.Env[name])
	}
	for _, name := range slices.Sorted(maps.Keys(v.Headers)) {
		read(v.Headers[name], lookUpFolded(actual.Headers, name))
	}
}
