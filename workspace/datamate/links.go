package datamate

import (
	"cmp"
	"encoding/json"
	"strings"

	"mcp-companion/server/api"
)

// linksFile is where the altimate CLI keeps the projects that it has bound.
type linksFile struct {
	Version int    `json:"version"`
	Tenant  string `json:"tenant"`
	URL     string `json:"apiUrl"`
	Account string `json:"account"`
	// Bindings stay encoded so that an odd one costs only itself.
	Bindings map[string]json.RawMessage `json:"bindings"`
}

// Linked returns the workspace that the altimate CLI has bound root to under this account, and its file, or "".
func (a *Account) Linked(root string) (workspace api.Workspace, source string) {
	path := a.linksPath()
	// The file is another program's to mend; its last good content holds meanwhile.
	file, _ := a.service.links.read(path)
	if file == nil || !a.wrote(file) {
		return api.Workspace{}, ""
	}
	var binding struct {
		ID   id     `json:"datamateId"`
		Name string `json:"datamateName"`
	}
	if json.Unmarshal(file.Bindings[root], &binding) != nil || binding.ID == "" {
		return api.Workspace{}, ""
	}
	return api.Workspace{ID: string(binding.ID), Name: binding.Name}, path
}

// wrote reports whether the file's ids are this account's.
func (a *Account) wrote(file *linksFile) bool {
	if a.key.IsZero() || file.Tenant != a.tenant || baseURL(file.URL) != baseURL(a.url) {
		return false
	}
	if file.Version < 2 && file.Account == "" {
		return true
	}
	// The two files may spell one URL with and without a final slash.
	for _, url := range []string{a.url, file.URL, baseURL(a.url)} {
		if strings.EqualFold(file.Account, digest("|", url, a.tenant, a.key.Reveal())) {
			return true
		}
	}
	return false
}

func (a *Account) linksPath() string {
	state := cmp.Or(below(a.env.Get("XDG_STATE_HOME")), below(a.env.Home(), ".local", "state"))
	return below(state, "altimate-code", "altimate-workspace-bindings.json")
}
