package server

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"mcp-companion/internal/host"
	"mcp-companion/internal/manage"
	"mcp-companion/internal/sys/realpath"
	"mcp-companion/internal/text/fileuri"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
)

// folder is a workspace folder. Folders of one project share a *manage.Editor, so that each outcome is announced once.
type folder struct {
	// path is as the editor gave it, with links unresolved.
	path    string
	project *manage.Editor
	// err says why there is no project.
	err error
}

type folders struct {
	mu   sync.Mutex
	open []folder
}

func (f *folders) all() []folder {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.open
}

func (f *folders) set(open []folder) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.open = open
}

// projects returns each open project once.
func (f *folders) projects() []*manage.Editor {
	var projects []*manage.Editor
	for _, folder := range f.all() {
		if folder.project != nil && !slices.Contains(projects, folder.project) {
			projects = append(projects, folder.project)
		}
	}
	return projects
}

// filePath returns the path that a file: URI names.
func filePath(location uri.URI) (string, error) {
	path, ok := fileuri.Path(string(location))
	if !ok {
		return "", api.Invalid("%q is not a file: URI; the companion serves only folders on this machine", string(location))
	}
	return path, nil
}

func (s *session) addFolder(location uri.URI) {
	path, err := filePath(location)
	added := folder{path: path, err: err}
	if err == nil {
		added.project, added.err = s.openProject(path)
	}
	if added.err != nil {
		s.host.Log().Warn("a workspace folder is not served", "cause", added.err)
	}
	s.folders.set(append(slices.Clone(s.folders.all()), added))
}

func (s *session) openProject(path string) (*manage.Editor, error) {
	root, err := workspace.Root(path)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", path, err)
	}
	for _, project := range s.folders.projects() {
		if project.Root() == root {
			return project, nil
		}
	}
	options := host.EditorOptions{
		Name:       s.editor.name,
		Lazy:       s.editor.Lazy,
		Provides:   s.editor.Provides,
		CanAsk:     s.editor.canAsk || s.editor.QueueUI,
		ShowsQueue: s.editor.QueueUI,
		AnswersAll: s.editor.Approvals != api.ApprovalsOwn,
		Inbox:      s.editor.Approvals == api.ApprovalsInbox,
	}
	return manage.OpenEditor(s.host, s.stream, path, options, &projectEvents{session: s})
}

func (s *session) removeFolder(location uri.URI) {
	path, _ := filePath(location)
	before := s.folders.projects()
	s.folders.set(slices.DeleteFunc(slices.Clone(s.folders.all()), func(f folder) bool { return f.path == path }))
	for _, project := range before {
		if !slices.Contains(s.folders.projects(), project) {
			s.background.Go(project.Close)
		}
	}
}

func (s *session) closeFolders() {
	for _, project := range s.folders.projects() {
		project.Close()
	}
}

func (s *session) foldersChanged(params protocol.DidChangeWorkspaceFoldersParams) error {
	// Adding comes first, so that a project which only changes its folder keeps running.
	for _, added := range params.Event.Added {
		s.addFolder(added.URI)
	}
	for _, removed := range params.Event.Removed {
		if !slices.ContainsFunc(params.Event.Added, func(added protocol.WorkspaceFolder) bool { return added.URI == removed.URI }) {
			s.removeFolder(removed.URI)
		}
	}
	s.documents.touched.Send()
	return nil
}

// project returns the project that a request names: by a folder, by its root, or by anything inside either.
func (s *session) project(scope api.Scope) (*manage.Editor, error) {
	open := s.folders.all()
	if len(open) == 0 {
		return nil, api.NotFound("no workspace folder is open; open one first")
	}
	if scope.Root == "" {
		return open[0].project, open[0].err
	}
	path, err := filePath(uri.URI(scope.Root))
	if err != nil {
		return nil, err
	}
	if index := slices.IndexFunc(open, func(f folder) bool { return f.path == path }); index >= 0 {
		return open[index].project, open[index].err
	}
	if root, err := workspace.Root(path); err == nil {
		for _, project := range s.folders.projects() {
			if project.Root() == root {
				return project, nil
			}
		}
	}
	return nil, api.NotFound("%s belongs to no open workspace folder; add it with workspace/didChangeWorkspaceFolders", path)
}

// editorPath returns the path under which the editor knows a file. It differs if the folder was opened through a link.
func (f folder) editorPath(path string) string {
	resolved, err := realpath.Resolve(f.path)
	if rest, inside := strings.CutPrefix(path, resolved+string(filepath.Separator)); err == nil && inside {
		return filepath.Join(f.path, rest)
	}
	return path
}
