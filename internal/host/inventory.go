package host

import (
	"fmt"
	"slices"
	"strings"

	"go.lsp.dev/uri"

	"mcp-companion/internal/host/project"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/server/api"
)

// serverInventory compares the declared servers with those that are served. It is nil if none is declared.
func serverInventory(snapshot *project.Snapshot) *api.ServerInventory {
	if len(snapshot.Declared()) == 0 {
		return nil
	}
	inventory := &api.ServerInventory{Root: string(uri.File(snapshot.Root))}
	for _, declared := range snapshot.Declared() {
		add := func(list *[]string) { *list = append(*list, declared.Key) }
		add(&inventory.Declared)
		if declared.Server != nil {
			add(&inventory.Delivered)
		}
		switch declared.State {
		case api.DeclaredMissing:
			add(&inventory.Missing)
		case api.DeclaredConflict:
			add(&inventory.Missing)
			add(&inventory.InConflict)
		case api.DeclaredChanged:
			add(&inventory.Changed)
		case api.DeclaredInvalid:
			add(&inventory.Invalid)
		case api.DeclaredDeclined:
			add(&inventory.Declined)
		}
	}
	inventory.NeedsSync = len(inventory.Missing)+len(inventory.Changed)+len(inventory.Invalid) > 0
	inventory.Message = describeInventory(inventory, summarizeNames)
	return inventory
}

func describeInventory(inventory *api.ServerInventory, names func(keys []string) string) string {
	text := fmt.Sprintf("%d of %d servers", len(inventory.Delivered), len(inventory.Declared))
	add := func(state string, keys []string) {
		if len(keys) > 0 {
			text += "; " + state + ": " + names(keys)
		}
	}
	add("missing", slices.DeleteFunc(slices.Clone(inventory.Missing), func(key string) bool { return slices.Contains(inventory.InConflict, key) }))
	add("in conflict", inventory.InConflict)
	add("changed", inventory.Changed)
	add("invalid", inventory.Invalid)
	add("declined", inventory.Declined)
	if inventory.NeedsSync {
		text += ". Run `mcp-companion sync`"
	}
	return text
}

// newInventory returns the inventory if it is not the one that the client was last told of, or else nil. An entry that
// changes again before it is accepted makes it new.
func (sent *announced) newInventory(snapshot *project.Snapshot) *api.ServerInventory {
	var key strings.Builder
	for _, declared := range snapshot.Declared() {
		fmt.Fprintf(&key, "%q %q %s %t\n", snapshot.Root, declared.Key, declared.State, declared.Server != nil)
		if declared.State.NeedsSync() {
			key.WriteString(declared.Entry.Hash())
		}
	}
	if key.String() == sent.inventory {
		return nil
	}
	if sent.inventory = key.String(); sent.inventory == "" {
		return &api.ServerInventory{Root: string(uri.File(snapshot.Root)), Message: "The project declares no servers"}
	}
	return serverInventory(snapshot)
}

// A key is a repository's text, which nobody has accepted yet. So an agent is told only a few keys, and only those
// that are too short to be a sentence.
const (
	maxAgentKeys      = 3
	maxAgentKeyLength = 24
)

var shortKey = lazyregexp.New(`^[a-z0-9]+([_-][a-z0-9]+){0,2}$`)

// agentKeys returns the keys that an agent may be told.
func agentKeys(inventory *api.ServerInventory) []string {
	keys := slices.DeleteFunc(slices.Concat(inventory.Missing, inventory.Changed, inventory.Invalid, inventory.Declined), func(key string) bool {
		return len(key) > maxAgentKeyLength || !shortKey().MatchString(key)
	})
	return keys[:min(len(keys), maxAgentKeys)]
}

const onlyTheUserSyncs = "That command is for the user, since it asks for consent to a repository's programs. Do not run it yourself."

// SyncNotice tells the agent of declared servers that await the user, or is "".
func (a *Agent) SyncNotice() string {
	inventory := serverInventory(a.client.current())
	if inventory == nil || !inventory.NeedsSync || a.client.stream.Only != "" {
		return ""
	}
	told := agentKeys(inventory)
	summary := describeInventory(inventory, func(keys []string) string {
		named := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !slices.Contains(told, key) })
		if rest := len(keys) - len(named); rest > 0 {
			named = append(named, fmt.Sprintf("%d not named here", rest))
		}
		return strings.Join(named, ", ")
	})
	return "Of the servers that this project declares, when this connection began: " + summary + ". " + onlyTheUserSyncs
}

// unsyncedListings stands for the missing servers in an agent's tools, which unlike its instructions follow a pull.
func (s *Scope) unsyncedListings(kind mcpwire.ListKind) (listings []Listing) {
	inventory := serverInventory(s.snapshot)
	if inventory == nil || kind != mcpwire.Tools || s.client.stream.Only != "" {
		return nil
	}
	for _, key := range agentKeys(inventory) {
		if _, err := s.snapshot.Find(key); err != nil && slices.Contains(inventory.Missing, key) {
			listings = append(listings, Listing{Server: key, Unavailable: "This project declares " + key + ", which awaits `mcp-companion sync`. " + onlyTheUserSyncs})
		}
	}
	return listings
}
