package server

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"mcp-companion/internal/buildinfo"
	"mcp-companion/internal/config"
	"mcp-companion/internal/host"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
	"mcp-companion/workspace/idefile"
)

// finding is a diagnostic with the fixes that go with it.
type finding struct {
	api.Problem
	code  string
	fixes []fix
}

// fix is a quick fix: edits of the same file, or else a command.
type fix struct {
	title   string
	edits   []idefile.TextEdit
	command protocol.Command
}

// keepDiagnostics publishes the findings of every file that concerns a project, open or not, whenever they change.
func (s *session) keepDiagnostics() {
	files := s.host.Watch()
	defer files.Close()
	published := map[uri.URI]string{}
	for {
		subjects := s.subjects()
		files.Set(slices.Collect(maps.Keys(subjects)))
		now := map[uri.URI][]protocol.Diagnostic{}
		for location := range published {
			now[location] = nil
		}
		for path, project := range subjects {
			for _, found := range s.check(project, path) {
				location := s.locate(path)
				now[location] = append(now[location], s.diagnostic(found))
			}
		}
		for location, diagnostics := range now {
			params := &protocol.PublishDiagnosticsParams{URI: location, Diagnostics: append([]protocol.Diagnostic{}, diagnostics...)}
			if encoded, _ := protocol.Marshal(params); string(encoded) != published[location] {
				s.notify(protocol.MethodTextDocumentPublishDiagnostics, params)
				published[location] = string(encoded)
			}
			if len(diagnostics) == 0 {
				delete(published, location)
			}
		}
		select {
		case <-files.C:
		case <-s.documents.touched:
		case <-s.ctx.Done():
			return
		}
	}
}

// subjects returns the files to check, each with the project to check it against.
func (s *session) subjects() map[string]*host.Editor {
	subjects := map[string]*host.Editor{}
	for _, project := range slices.Backward(s.folders.projects()) {
		subjects[config.Path(s.host.Home())] = project
		for _, path := range project.BindingPaths()[1:] {
			subjects[path] = project
		}
	}
	for _, folder := range s.folders.all() {
		if project := folder.project; project != nil {
			subjects[project.BindingPaths()[0]] = project
			// An editor reads the files of the folder that it opened, which may lie below the root.
			opened, _ := filepath.EvalSymlinks(folder.path)
			for _, source := range slices.Concat(idefile.ProjectSources(project.Root(), s.stream.Env), idefile.ProjectSources(opened, s.stream.Env)) {
				subjects[source.Path] = project
			}
		}
	}
	for path := range s.documents.all() {
		if project := s.projectOfFile(path); subjects[path] == nil && project != nil {
			subjects[path] = project
		}
	}
	return subjects
}

// projectOfFile returns the project that a file lies in or else the first, which stands for the user's own files.
func (s *session) projectOfFile(path string) *host.Editor {
	if project, err := s.project(api.Scope{Root: string(uri.File(filepath.Dir(path)))}); err == nil {
		return project
	}
	project, _ := s.project(api.Scope{})
	return project
}

// check returns the findings of one file as the user sees it.
func (s *session) check(project *host.Editor, path string) []finding {
	source, isClientFile := idefile.Recognize(path, project.Root(), s.stream.Env)
	isBinding, isConfig := filepath.Base(path) == workspace.BindingFile, path == config.Path(s.host.Home())
	if !isClientFile && !isBinding && !isConfig {
		return nil
	}
	text, err := s.documents.text(path)
	switch {
	case err != nil:
		return nil
	case isBinding:
		return bindingFindings(project, path, text)
	case isConfig:
		return findingsOf(project.CheckConfig(path, text))
	}
	file, err := source.Parse(text)
	if err != nil {
		// The editor's own JSON support says where a client's file is broken.
		return nil
	}
	return ownedKeyFindings(project.Overlay(), file)
}

func findingsOf(problems []api.Problem) []finding {
	findings := make([]finding, len(problems))
	for i, problem := range problems {
		findings[i].Problem = problem
	}
	return findings
}

func bindingFindings(project *host.Editor, path string, text []byte) []finding {
	findings := findingsOf(project.CheckBinding(path, text))
	overlay := project.Overlay()
	scope, _ := codec{}.Marshal(api.Scope{Root: string(uri.File(project.Root()))})
	mend := protocol.Command{Title: "Retry", Command: api.CommandStatus, Arguments: []protocol.LSPAny{scope}}
	if overlay.Outcome == api.OutcomeUntrusted {
		mend.Title, mend.Command = "Trust this binding", api.CommandTrust
	}
	for i, found := range findings {
		if found.Message == overlay.Message {
			findings[i].code, findings[i].fixes = string(overlay.Outcome), []fix{{title: mend.Title, command: mend}}
		}
	}
	return findings
}

func ownedKeyFindings(overlay workspace.Overlay, file *idefile.File) []finding {
	if overlay.Key == "" || overlay.Workspace == nil {
		return nil
	}
	var findings []finding
	for _, entry := range file.Holding(overlay.Key) {
		pin := "It pins no workspace"
		if entry.Pin != "" {
			pin = "It pins workspace " + entry.Pin
		}
		message := fmt.Sprintf("%q is managed by workspace %s, so the companion ignores this entry. %s. "+
			"The client that reads this file may still start it, outside the gate: remove it.", entry.Key, workspaceLabel(*overlay.Workspace), pin)
		findings = append(findings, finding{
			Problem: api.Problem{Span: entry.KeySpan, Severity: api.SeverityWarning, Message: message},
			code:    api.NoteOwned,
			fixes:   []fix{{title: fmt.Sprintf("Remove the %q entry", entry.Key), edits: file.Remove(entry).Edits()}},
		})
	}
	return findings
}

func workspaceLabel(bound api.Workspace) string {
	if bound.Name == "" || bound.Name == bound.ID {
		return bound.ID
	}
	return fmt.Sprintf("%s (%s)", bound.Name, bound.ID)
}

// locate returns the URI under which the editor knows a file.
func (s *session) locate(path string) uri.URI {
	if open, ok := s.documents.all()[path]; ok {
		return open.location
	}
	for _, folder := range s.folders.all() {
		if spelt := folder.spelling(path); spelt != path {
			return uri.File(spelt)
		}
	}
	return uri.File(path)
}

var severities = map[string]protocol.DiagnosticSeverity{
	api.SeverityError:   protocol.DiagnosticSeverityError,
	api.SeverityWarning: protocol.DiagnosticSeverityWarning,
	api.SeverityInfo:    protocol.DiagnosticSeverityInformation,
}

func (s *session) diagnostic(found finding) protocol.Diagnostic {
	diagnostic := protocol.Diagnostic{
		Range:    rangeOf(found.Span),
		Severity: severities[found.Severity],
		Source:   protocol.NewOptional(buildinfo.Name),
		Message:  protocol.String(s.host.Mask(found.Message)),
	}
	if found.code != "" {
		diagnostic.Code = protocol.String(found.code)
	}
	return diagnostic
}

// rangeOf converts a span, which counts from 1 and may lack an end.
func rangeOf(span api.Span) protocol.Range {
	position := func(line, column int) protocol.Position {
		return protocol.Position{Line: uint32(max(line-1, 0)), Character: uint32(max(column-1, 0))}
	}
	start := position(span.Line, span.Column)
	if span.EndLine == 0 {
		return protocol.Range{Start: start, End: start}
	}
	return protocol.Range{Start: start, End: position(span.EndLine, span.EndColumn)}
}
