package server

import (
	"context"
	"fmt"
	"strings"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"mcp-companion/internal/host/approval"
	"mcp-companion/internal/text/printable"
	"mcp-companion/internal/text/shell"
	"mcp-companion/server/api"
)

// projectEvents sends the host's events for one project to the editor.
type projectEvents struct {
	*session
	// endProgress ends the $/progress that is showing, if any.
	endProgress func()
	// neededSync is set while the last message about the declared servers is a warning.
	neededSync bool
}

func (n *projectEvents) Outcome(status api.Status, notable bool) {
	n.documents.touched.Send()
	n.notify(api.NotifyOutcome, status)
	if notable && !n.editor.OutcomeUI {
		n.showStatus(status)
	}
}

func (n *projectEvents) Changed(root string) {
	n.documents.touched.Send()
	n.notify(api.NotifyInstancesChanged, api.Scope{Root: string(uri.File(root))})
}

func (n *projectEvents) ToolsChanged(notice api.ChangeNotice) {
	n.notify(api.NotifyToolsChanged, notice)
	if !n.editor.OutcomeUI {
		n.Warn(notice.Message)
	}
}

func (n *projectEvents) Declared(inventory api.ServerInventory) {
	n.notify(api.NotifyDeclared, inventory)
	if n.editor.OutcomeUI {
		return
	}
	if inventory.NeedsSync {
		n.Warn(inventory.Message)
	} else if n.neededSync {
		n.show(protocol.MessageTypeInfo, inventory.Message)
	}
	n.neededSync = inventory.NeedsSync
}

func (n *projectEvents) QueueChanged(change api.QueueChange) { n.notify(api.NotifyQueue, change) }

func (n *projectEvents) Warn(text string) { n.show(protocol.MessageTypeWarning, text) }

func (s *session) showStatus(status api.Status) {
	kind := protocol.MessageTypeInfo
	if status.Outcome.IsRefusal() || status.Tools != nil && len(status.Tools.Missing) > 0 {
		kind = protocol.MessageTypeWarning
	}
	s.show(kind, status.Message)
}

func (s *session) show(kind protocol.MessageType, text string) {
	s.notify(protocol.MethodWindowShowMessage, &protocol.ShowMessageParams{Type: kind, Message: escapeLinks(text)})
}

// escapeLinks keeps text that a server or a repository wrote from becoming a Markdown link, which some editors would run.
func escapeLinks(text string) string { return strings.ReplaceAll(printable.Strip(text), "](", "] (") }

func (n *projectEvents) Starting(title string) {
	if n.endProgress != nil {
		n.endProgress()
		n.endProgress = nil
	}
	if title != "" && n.editor.showProgress {
		n.endProgress = n.beginProgress(escapeLinks(title))
	}
}

type actionItem struct {
	Title string `json:"title"`
}

// approvalParams is a window/showMessageRequest that also names the call, for an editor that can show all of it.
type approvalParams struct {
	Type    protocol.MessageType `json:"type"`
	Message string               `json:"message"`
	Actions []actionItem         `json:"actions"`
	Pending int                  `json:"pending"`
}

func (n *projectEvents) Approve(ctx context.Context, question approval.Question) (approval.Reply, error) {
	params := approvalParams{Type: protocol.MessageTypeWarning, Message: question.Text, Pending: question.ID}
	for _, choice := range question.Answers {
		params.Actions = append(params.Actions, actionItem{choice})
	}
	var answer struct {
		Title string `json:"title"`
		Note  string `json:"note"`
	}
	err := n.conn.Call(ctx, protocol.MethodWindowShowMessageRequest, params, &answer)
	return approval.Reply{Choice: answer.Title, Note: answer.Note}, err
}

func (n *projectEvents) OpenURL(login api.LoginURL) {
	n.notify(api.NotifyLoginURL, login)
	if n.editor.OutcomeUI {
		return
	}
	if login.MustPaste {
		n.Warn(fmt.Sprintf("The login to %s ends with an address that must be pasted, so run `%s` in a terminal",
			login.Name, shell.Command("mcp-companion", "login", "--", login.Name)))
		return
	}
	n.show(protocol.MessageTypeInfo, fmt.Sprintf("To log in to %s, open %s", login.Name, login.URL))
	if n.editor.showDocument {
		page := struct {
			URI      string `json:"uri"`
			External bool   `json:"external"`
		}{login.URL, true}
		go func() { _ = n.conn.Call(n.ctx, protocol.MethodWindowShowDocument, page, nil) }()
	}
}
