package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcp-companion/internal/secret"
	"mcp-companion/internal/text/english"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/server/api"
)

// DeclaredWait is the longest that anything should wait for a Directory's declared tools.
const DeclaredWait = 4 * time.Second

// nameWait is how long a link by id waits for the name that goes with it.
const nameWait = 2 * time.Second

// Directory is the service that holds an engine's workspaces, as seen from the account that was signed in when it was
// opened. Its errors say what to do next.
type Directory interface {
	// Scope identifies the account: the same id under another scope is another workspace. It is zero when signed out.
	Scope() secret.Value
	// Variables names what the engine needs from the environment to find that account.
	Variables() []string
	// Files are those whose change can change Scope or Linked.
	Files() []string

	Workspaces(ctx context.Context) ([]api.Workspace, error)
	Integrations(ctx context.Context) (api.IntegrationList, error)
	// Declared returns the tools that a workspace declares. It returns a cached list even if ctx has ended; a
	// fetch that it starts outlives ctx.
	Declared(ctx context.Context, id string) ([]string, error)
	// Gaps reads the _meta of the engine's tool list: why a tool is missing, by name. An empty reason marks a tool that
	// the engine is not expected to deliver.
	Gaps(meta json.RawMessage) map[string]string

	// Linked returns the workspace that the engine's own program has bound root to, and the file that says so, or "".
	// With none, the error says why that file, which may hold one, does not apply.
	Linked(root string) (workspace api.Workspace, source string, err error)
}

// Identify returns the workspace that a user means by given, a JSON string or number: an id, or a name that the
// directory knows. Without a directory, or with one that fails, it uses history, so an id always works.
func Identify(ctx context.Context, directory Directory, history []api.Workspace, given json.RawMessage) (api.Workspace, error) {
	var text string
	if document, err := jsonc.Parse("workspace", given); err == nil {
		if id, ok := idOf(document.Root); ok {
			text = strings.TrimSpace(id)
		}
	}
	if text == "" {
		return api.Workspace{}, api.Invalid("workspace is required: an id or a name, as a string or a number")
	}
	notID := checkID(text)
	if directory == nil {
		return fromHistory(history, text, notID)
	}
	if isNumeric(text) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, nameWait)
		defer cancel()
	}
	listed, err := directory.Workspaces(ctx)
	if err != nil && notID != nil {
		return api.Workspace{}, fmt.Errorf("the workspace named %.70q cannot be looked up, though linking by id still works: %w", text, err)
	}
	if err != nil {
		return api.Workspace{ID: text}, nil
	}
	if found, err := match(listed, text); err != nil || found.ID != "" {
		return found, err
	}
	// Where every id is a number, a word is a mistyped name.
	wordsAreNames := len(listed) > 0 && !slices.ContainsFunc(listed, func(w api.Workspace) bool { return !isNumeric(w.ID) })
	if notID != nil || wordsAreNames && !isNumeric(text) {
		return api.Workspace{}, api.NotFound("this account has no workspace named %.70q; see its workspaces with: mcp-companion workspaces", text)
	}
	return api.Workspace{ID: text}, nil
}

// fromHistory treats any valid id as an id, since there is no list of the ids that exist.
func fromHistory(history []api.Workspace, text string, notID error) (api.Workspace, error) {
	found, err := match(history, text)
	switch {
	case notID == nil && found.ID != text:
		return api.Workspace{ID: text}, nil
	case err == nil && found.ID == "":
		return found, api.Invalid("%v", notID)
	}
	return found, err
}

// match prefers an id to a name, and an exact name to one in another case. It returns the zero value for no match.
func match(workspaces []api.Workspace, text string) (api.Workspace, error) {
	for _, same := range []func(api.Workspace) bool{
		func(w api.Workspace) bool { return w.ID == text },
		func(w api.Workspace) bool { return w.Name == text },
		func(w api.Workspace) bool { return strings.EqualFold(strings.TrimSpace(w.Name), text) },
	} {
		var found api.Workspace
		var ids []string
		for _, w := range workspaces {
			if same(w) && !slices.Contains(ids, w.ID) {
				found, ids = cmp.Or(found, w), append(ids, w.ID)
			}
		}
		if len(ids) > 1 {
			return api.Workspace{}, api.Invalid("%d workspaces are named %.70q; link one by its id: %s", len(ids), text, english.FirstFew(ids))
		}
		if len(ids) == 1 {
			return found, nil
		}
	}
	return api.Workspace{}, nil
}

func isNumeric(text string) bool { return strings.Trim(text, "0123456789") == "" }
