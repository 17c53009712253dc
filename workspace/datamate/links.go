package datamate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/sys/realpath"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/server/api"
)

// linksFile is where the altimate CLI keeps the projects that it has bound.
type linksFile struct {
	Version json.Number `json:"version"`
	Tenant  string      `json:"tenant"`
	URL     string      `json:"apiUrl"`
	Account string      `json:"account"`
	// Bindings stay encoded so that an invalid one does not affect the others.
	Bindings map[string]json.RawMessage `json:"bindings"`
}

// Link is a folder's row in the altimate CLI's file.
type Link struct {
	Workspace api.Workspace
	// Source is the file. It is empty if the folder has no link.
	Source string
	// Adopted marks a link that the CLI took over from the service, so that nobody chose it on this machine.
	Adopted bool
}

// Linked is FindLink for a project's root alone, and finds only a link that the user made.
func (a *Account) Linked(root string) (workspace api.Workspace, source string, err error) {
	link, err := a.FindLink(root, root)
	if link.Adopted {
		return api.Workspace{}, "", nil
	}
	return link.Workspace, link.Source, err
}

// FindLink returns the link, under this account, of dir or of the nearest folder above it in the project at root.
// With none, the error says why the file, which may hold one, does not apply.
func (a *Account) FindLink(root, dir string) (Link, error) {
	if a.key.IsZero() {
		return Link{}, nil
	}
	path := a.linksPath()
	// Only the altimate CLI can repair the file. Until then its last good content applies.
	file, err := a.service.links.read(path)
	if file == nil {
		return Link{}, err
	}
	for file.Bindings[dir] == nil && isBelow(dir, root) {
		dir = filepath.Dir(dir)
	}
	if file.Bindings[dir] == nil {
		for _, linked := range slices.Sorted(maps.Keys(file.Bindings)) {
			if isBelow(linked, root) && a.owns(file) {
				return Link{}, fmt.Errorf("it links only the subfolder %s, which is bound when you start there", linked)
			}
		}
		return Link{}, nil
	}
	if !a.owns(file) {
		return Link{}, fmt.Errorf("%s links it under another account", path)
	}
	row, _ := rawjson.ParseObject(file.Bindings[dir])
	var linked id
	if json.Unmarshal(row.Get("datamateId"), &linked) != nil || linked == "" {
		return Link{}, fmt.Errorf("%s has no datamateId for it", path)
	}
	// A value that is not understood asks for trust too.
	adopted := !slices.Contains([]string{"", "false", "null"}, string(row.Get("adopted")))
	return Link{api.Workspace{ID: string(linked), Name: row.Text("datamateName")}, path, adopted}, nil
}

func isBelow(dir, root string) bool {
	return realpath.Contains(root, dir) && !realpath.Contains(dir, root)
}

// owns reports whether the file's ids are this account's.
func (a *Account) owns(file *linksFile) bool {
	if file.Tenant != a.tenant || baseURL(file.URL) != baseURL(a.url) {
		return false
	}
	if version, _ := file.Version.Float64(); version < 2 && file.Account == "" {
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
	state := cmp.Or(joinIfAbs(a.env.Get("XDG_STATE_HOME")), joinIfAbs(a.env.Home(), ".local", "state"))
	return joinIfAbs(state, "altimate-code", "altimate-workspace-bindings.json")
}
