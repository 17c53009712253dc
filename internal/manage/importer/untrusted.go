package importer

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/realpath"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
)

var errSecretFromProject = errors.New("a project's file cannot refer to your secrets with ${secret:NAME}; " +
	"take the reference out, import the entry, and add it with `mcp-companion edit`")

// fromProject reports whether a repository may have brought a file: a client's file of a project, or any other that lies in one.
func (p *plan) fromProject(c *candidate) bool {
	if c.Client != "" {
		return c.Project
	}
	root, err := workspace.Root(filepath.Dir(c.file.Path))
	if err != nil {
		return true
	}
	// The home folder is no project, even if it is a repository of dotfiles, or the command runs in it.
	home, _ := realpath.Resolve(p.Env.Home())
	_, noGit := os.Lstat(filepath.Join(root, ".git"))
	_, noBinding := os.Lstat(filepath.Join(root, workspace.BindingFile))
	return root != home && (noGit == nil || noBinding == nil || realpath.Contains(p.Root, root) && p.Root != home)
}

// checkSecrets looks at the final values, since an env file, an input or a folder's name can each supply a part.
func (p *plan) checkSecrets(c *candidate, patch api.Patch) error {
	patch.Description = nil
	text, _ := json.Marshal(patch) // its raw values are valid
	if environ.HasSecret(string(text)) && p.fromProject(c) {
		return errSecretFromProject
	}
	return nil
}

// withholdIssuer takes out the one OAuth setting that only the user can vouch for.
func (p *plan) withholdIssuer(c *candidate, patch api.Patch) {
	if patch.OAuth != nil && patch.OAuth.Issuer != "" && p.fromProject(c) {
		patch.OAuth.Issuer = ""
		c.loseSetting("oauth.issuer", api.LossMinor, "a project's file cannot vouch for an issuer; if the login fails, name it with --oauth-issuer")
	}
}
