package workspace

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"mcp-companion/internal/text/english"
	"mcp-companion/server/api"
)

// Declared returns the tools that the workspace declares, or nil while they are unknown: those of the binding, or else
// those of the engine's directory. It waits for the directory until ctx ends; with a ctx that has ended it returns what
// is known and leaves the fetch running. An untrusted binding causes no request.
func (o Overlay) Declared(ctx context.Context) []string {
	if o.Key == "" || o.Workspace == nil {
		return nil
	}
	if tools := o.inputs.Binding.Tools; tools != nil || o.directory == nil || !o.inputs.Trusted {
		return tools
	}
	// The inventory is only informational. Commands that need the service report its errors.
	tools, _ := o.directory.Declared(ctx, o.Workspace.ID)
	return tools
}

// Inventory compares the engine's tools with the declared ones. listMeta is the _meta of its tool list, if any.
func (o Overlay) Inventory(delivered, declared []string, listMeta json.RawMessage) api.Inventory {
	var gaps map[string]string
	if o.directory != nil {
		gaps = o.directory.Gaps(listMeta)
	}
	return newInventory(delivered, declared, gaps)
}

func newInventory(delivered, declared []string, gaps map[string]string) api.Inventory {
	inventory := api.Inventory{Delivered: sortedSet(delivered), Declared: []string{}, Missing: []string{}}
	arrived := func(name string) bool {
		_, found := slices.BinarySearch(inventory.Delivered, name)
		return found
	}
	for _, name := range sortedSet(declared) {
		if reason, reported := gaps[name]; arrived(name) {
			inventory.Declared = append(inventory.Declared, name)
		} else if !reported || reason != "" {
			inventory.Declared = append(inventory.Declared, name)
			inventory.Missing = append(inventory.Missing, name)
		}
	}
	if declared == nil {
		// The engine's own report is then all that is known.
		for name, reason := range gaps {
			if reason != "" && !arrived(name) {
				inventory.Missing = append(inventory.Missing, name)
			}
		}
		slices.Sort(inventory.Missing)
	}
	for _, name := range inventory.Missing {
		if reason := gaps[name]; reason != "" {
			if inventory.Reasons == nil {
				inventory.Reasons = map[string]string{}
			}
			inventory.Reasons[name] = sanitize(reason, 2*maxNameLength)
		}
	}
	return inventory
}

func sortedSet(names []string) []string {
	sorted := append([]string{}, names...)
	slices.Sort(sorted)
	return slices.Compact(sorted)
}

// describeInventory formats an inventory: "3 of 4 declared tools; missing: x".
func describeInventory(inventory api.Inventory) string {
	text := english.Count(len(inventory.Delivered), "tool")
	if declared := len(inventory.Declared); declared > 0 {
		text = fmt.Sprintf("%d of %d declared tools", declared-len(inventory.Missing), declared)
	}
	if len(inventory.Missing) == 0 {
		return text
	}
	missing := make([]string, len(inventory.Missing))
	for i, name := range inventory.Missing {
		missing[i] = sanitize(name, maxNameLength)
		if reason := inventory.Reasons[name]; reason != "" {
			missing[i] += " (" + reason + ")"
		}
	}
	return text + "; missing: " + english.FirstFew(missing)
}
