package catalog

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"mcp-companion/internal/manage/catalog/serverjson"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/registry"
	"mcp-companion/server/api"
)

func patchFor(patch api.Patch, launch *serverjson.Launch) api.Patch {
	patch.Transport, patch.Command, patch.URL = &launch.Transport, &launch.Command, new(launch.URL.Value.Reveal())
	patch.Args, patch.Visible, patch.SwitchTransport = []string{}, []string{}, false
	for _, arg := range launch.Args {
		patch.Args = append(patch.Args, arg.Value.Reveal())
	}
	patch.Env, patch.Headers = map[string]json.RawMessage{}, map[string]json.RawMessage{}
	settings := patch.Env
	if launch.Via == serverjson.Remote {
		settings = patch.Headers
	}
	for key, setting := range launch.Settings {
		settings[key] = rawjson.Quote(setting.Value.Reveal())
		if setting.Visible {
			patch.Visible = append(patch.Visible, key)
		}
	}
	return patch
}

func listingFor(from source, launch *serverjson.Launch, answers serverjson.Answers) registry.Listing {
	listing := registry.Listing{
		Catalog: from.catalog, Name: from.Name, Version: from.Version, Via: launch.Via, Package: launch.Package,
		Inputs: map[string]string{}, Secrets: map[string]secret.Value{},
	}
	for _, key := range slices.Sorted(maps.Keys(launch.Settings)) {
		if !launch.Settings[key].Own {
			listing.Settings = append(listing.Settings, key)
		}
	}
	for _, input := range launch.Inputs {
		switch value := answers.Inputs[input.Key].Value; {
		case value.IsZero():
		case input.Secret:
			listing.Secrets[input.Key] = value
		default:
			listing.Inputs[input.Key] = value.Reveal()
		}
	}
	return listing
}

func marksFor(launch *serverjson.Launch) (marks []registry.Mark) {
	for _, text := range append([]serverjson.Text{launch.URL}, launch.Args...) {
		if len(text.Secrets) > 0 {
			marks = append(marks, registry.Mark{Text: text.Value, Shown: text.Shown, Secrets: text.Secrets})
		}
	}
	return marks
}

// ReplacesOtherServer is false for a new instance, and for an update from the entry that the instance was made of.
func (p *Plan) ReplacesOtherServer() bool { return p.mode == api.WriteReplace }

// Save stores the instance, if agreed is the digest of this very plan.
func (p *Plan) Save(into *registry.Registry, agreed string) error {
	switch {
	case len(p.missing) > 0:
		return api.Invalid("%s needs a value for %s; give each as an input", p.Server.Name, strings.Join(p.missing, ", "))
	case agreed == "":
		return api.Invalid("digest is required; show the user the result of catalog/plan, and send its digest")
	case agreed != p.Digest:
		return api.Invalid("the entry or the instance has changed since it was shown, so nothing was saved; try again")
	}
	return into.SaveListed(p.patch, p.mode, p.listing, p.marks)
}
