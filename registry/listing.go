package registry

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"mcp-companion/internal/secret"
	"mcp-companion/server/api"
)

// Listing is the entry of a catalogue from which an instance was made.
type Listing struct {
	// Catalog is the address of the service. It is empty for a file.
	Catalog string `json:"catalog,omitempty"`
	Name    string `json:"name"`
	Version string `json:"version"`
	// Via is the kind of launch, and Package the argument that names the package with its version.
	Via     string `json:"via"`
	Package string `json:"package,omitempty"`
	// Settings names the variables or headers that are still as the entry made them. Any other is the user's own.
	Settings []string `json:"settings,omitempty"`
	// Inputs and Secrets are what the user answered, by key.
	Inputs  map[string]string       `json:"inputs,omitempty"`
	Secrets map[string]secret.Value `json:"-"`
}

// listingRecord is sealed with the values. Version 0.1.0 reads past it, and drops it when it stores other values.
type listingRecord struct {
	Listing
	PlainSecrets map[string]string `json:"secrets,omitempty"`
}

// Listing returns nil unless the instance was made from a catalogue's entry, and still runs that package or dials that origin.
func (in *Instance) Listing() *Listing {
	record := in.plain().Listing
	if record == nil {
		return nil
	}
	listing := record.Listing
	listing.Secrets = map[string]secret.Value{}
	for key, value := range record.PlainSecrets {
		listing.Secrets[key] = secret.New(value)
	}
	return &listing
}

// SaveListed is Upsert for an instance that is made from a catalogue's entry.
func (r *Registry) SaveListed(patch api.Patch, mode api.WriteMode, listing Listing, marks []Mark) error {
	if err := checkWrite(patch, mode); err != nil {
		return err
	}
	_, err := r.upsert(patch.Name, mode, func(stored *definition) (*definition, error) {
		d, err := apply(patch, stored, mode == api.WriteReplace, false)
		if err == nil {
			d.Listing, d.Marks = &listingRecord{listing, revealSecrets(listing.Secrets)}, markRecords(marks)
		}
		return d, err
	})
	return err
}

// keptListing returns what is still true of stored's listing once stored has become d.
func keptListing(stored, d *definition) *listingRecord {
	if stored.Listing == nil || changesOrigin(stored, d) || !d.remote() && !slices.Contains(d.Args, stored.Listing.Package) {
		return nil
	}
	kept := *stored.Listing
	kept.Settings = slices.DeleteFunc(slices.Clone(kept.Settings), func(name string) bool {
		return d.Env[name] != stored.Env[name] || d.Headers[name] != stored.Headers[name]
	})
	// The input of a variable or header that was removed must not bring it back.
	kept.Inputs = maps.Clone(kept.Inputs)
	maps.DeleteFunc(kept.Inputs, func(name, _ string) bool {
		return stored.Env[name]+stored.Headers[name] != "" && d.Env[name]+d.Headers[name] == ""
	})
	// A secret that was replaced must not come back with an update.
	texts := strings.Join(d.texts(), "\x00")
	kept.PlainSecrets = maps.Clone(kept.PlainSecrets)
	maps.DeleteFunc(kept.PlainSecrets, func(_, value string) bool {
		return !strings.Contains(texts, value) && !strings.Contains(texts, url.QueryEscape(value))
	})
	return &kept
}

// from spells the listing as add --from takes it.
func (v values) from() string {
	if v.Listing == nil {
		return ""
	}
	return v.Listing.Name + "@" + v.Listing.Version
}
