package server

import (
	"context"
	"fmt"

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
	offered := map[string]bool{}
	for _, found := range s.check(project, path) {
		diagnostic := s.diagnostic(found)
		if diagnostic.Range.Start.Line > params.Range.End.Line || diagnostic.Range.End.Line < params.Range.Start.Line {
			continue
		}
		for i, fix := range found.fixes {
			id := fmt.Sprint(fix.title, fix.edits, fix.command.Arguments)
			if offered[id] {
				continue
			}
			offered[id] = true
			action := protocol.CodeAction{Title: fix.title, Kind: new(protocol.CodeActionKindQuickFix), Command: fix.command}
			if !found.offer {
				action.IsPreferred, action.Diagnostics = new(i == 0), []protocol.Diagnostic{diagnostic}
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
