package server

import (
	"context"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"mcp-companion/workspace/idefile"
)

// codeActions offers the fixes of the findings on the lines that the editor asks about.
func (s *session) codeActions(_ context.Context, params protocol.CodeActionParams) ([]protocol.CodeAction, error) {
	actions := []protocol.CodeAction{}
	path, err := documentPath(params.TextDocument.URI)
	project := s.subjects()[path]
	if err != nil || project == nil {
		return actions, nil
	}
	for _, found := range s.check(project, path) {
		diagnostic := s.diagnostic(found)
		if diagnostic.Range.Start.Line > params.Range.End.Line || diagnostic.Range.End.Line < params.Range.Start.Line {
			continue
		}
		for i, fix := range found.fixes {
			action := protocol.CodeAction{
				Title: fix.title, Kind: new(protocol.CodeActionKindQuickFix), IsPreferred: new(i == 0),
				Diagnostics: []protocol.Diagnostic{diagnostic}, Command: fix.command,
			}
			if len(fix.edits) > 0 {
				action.Edit = workspaceEdit(params.TextDocument.URI, fix.edits)
			}
			actions = append(actions, action)
		}
	}
	return actions, nil
}

func workspaceEdit(location uri.URI, edits []idefile.TextEdit) *protocol.WorkspaceEdit {
	converted := make([]protocol.TextEdit, len(edits))
	for i, edit := range edits {
		converted[i] = protocol.TextEdit{Range: rangeOf(edit.Span), NewText: edit.NewText}
	}
	return &protocol.WorkspaceEdit{Changes: map[uri.URI][]protocol.TextEdit{location: converted}}
}
