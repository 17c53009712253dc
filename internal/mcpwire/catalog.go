package mcpwire

import "encoding/json"

// ListKind is one of the four lists that a server offers.
type ListKind int

// The lists.
const (
	Tools ListKind = iota
	Prompts
	Resources
	Templates
)

// ListKinds holds every ListKind.
var ListKinds = [...]ListKind{Tools, Prompts, Resources, Templates}

var lists = [...]struct{ method, field, identity, capability string }{
	Tools:     {"tools/list", "tools", "name", "tools"},
	Prompts:   {"prompts/list", "prompts", "name", "prompts"},
	Resources: {"resources/list", "resources", "uri", "resources"},
	Templates: {"resources/templates/list", "resourceTemplates", "uriTemplate", "resources"},
}

// Method returns the request that fetches the list.
func (k ListKind) Method() string { return lists[k].method }

// Field returns the member of the result that holds the items.
func (k ListKind) Field() string { return lists[k].field }

// Identity returns the member that tells one item from another.
func (k ListKind) Identity() string { return lists[k].identity }

// Capability returns the server capability that offers the list.
func (k ListKind) Capability() string { return lists[k].capability }

// Changed returns the notification that outdates the list.
func (k ListKind) Changed() string { return "notifications/" + k.Capability() + "/list_changed" }

// Item is one entry of a list.
type Item struct {
	// Key is the value of the list's Identity member.
	Key        string
	Definition json.RawMessage
}

// ServerInfo is what a server said of itself when it connected.
type ServerInfo struct {
	// Version is the revision of MCP that was agreed.
	Version string `json:"version"`
	// SoleEra says that the server is known not to speak the other era.
	SoleEra      bool            `json:"soleEra,omitempty"`
	Info         json.RawMessage `json:"info,omitempty"`
	Capabilities json.RawMessage `json:"capabilities,omitempty"`
	Instructions string          `json:"instructions,omitempty"`
}
