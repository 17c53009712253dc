package connect

import (
	"os"
	"path/filepath"
	"slices"

	"mcp-companion/internal/manage/connect/dialect"
	"mcp-companion/internal/sys/fileid"
	"mcp-companion/workspace/idefile"
)

// Readers returns the clients that start the servers of a file: through a link to it, or by their own rules if they are
// installed. There is always one. all comes from ClientFiles.
func (e Environment) Readers(file File, all []File) []*idefile.Client {
	var linked, others []*idefile.Client
	for _, client := range idefile.Clients() {
		switch {
		case client == file.Client:
		case slices.ContainsFunc(all, func(other File) bool { return other.Client == client && fileid.Same(file.Path, other.Path) }):
			linked = append(linked, client)
		case dialect.Of(client).Reads(file.Path) && e.isInstalled(client):
			others = append(others, client)
		}
	}
	// A team's .mcp.json says nothing of which client this user has.
	if len(others) > 0 && len(linked) == 0 && !e.isInstalled(file.Client) {
		return others
	}
	return slices.Concat([]*idefile.Client{file.Client}, linked, others)
}

// isInstalled goes by what a client leaves in the folders of its user files. One that has never run has no server to lose.
func (e Environment) isInstalled(client *idefile.Client) bool {
	return e.hasPlugin(client) || slices.ContainsFunc(idefile.UserSources(e.Root, e.Env), func(source idefile.Source) bool {
		if source.Client != client {
			return false
		}
		if dir := filepath.Dir(source.Path); dir != e.Env.Home() {
			children, _ := os.ReadDir(dir)
			return len(children) > 0
		}
		return !e.Files.Read(source).Missing
	})
}
