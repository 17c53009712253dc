package manage

import (
	"context"
	"slices"

	"mcp-companion/gate"
	"mcp-companion/internal/callview"
	"mcp-companion/internal/host/approval"
	"mcp-companion/server/api"
)

// Pending returns the calls that wait for an answer.
func (e *Editor) Pending(_ context.Context, params api.PendingParams) (api.PendingList, error) {
	list := api.PendingList{Pending: []api.Pending{}}
	if err := checkDetail(params.Detail); err != nil {
		return list, err
	}
	if params.Retry != "" {
		if denied, ok := e.host.Approvals.Retries.Find(params.Retry); ok {
			list.Pending = append(list.Pending, e.describePending(denied, params.Detail))
		}
		return list, nil
	}
	root := e.Root()
	if params.All || params.ID != 0 {
		root = ""
	}
	for _, pending := range e.host.Approvals.Pending(root) {
		if params.ID == 0 || params.ID == pending.ID {
			list.Pending = append(list.Pending, e.describePending(pending, params.Detail))
		}
	}
	return list, nil
}

// Answer answers a call that waits, or one that was denied for lack of an answer, and returns it.
func (e *Editor) Answer(_ context.Context, params api.AnswerParams) (api.Pending, error) {
	from := approval.Responder{Name: e.options.Name, CanShow: e.options.CanAsk, Token: params.Token}
	reply := approval.Reply{Choice: params.Answer, Note: params.Note}
	var answered approval.Pending
	err := checkDetail(params.Detail)
	switch {
	case err != nil:
	case (params.ID == 0) == (params.Retry == ""):
		err = api.Invalid("give either id, from gate/pending, or retry, from a denial")
	case params.Note != "" && params.Answer != api.AnswerDeny:
		err = api.Invalid("a note goes only with the answer %q", api.AnswerDeny)
	case params.Note != "" && params.Retry != "":
		err = api.Invalid("the model has had its answer to this call, so it would never read a note; leave that out, and tell the agent yourself")
	case params.ID != 0:
		answered, err = e.host.Approvals.Answer(params.ID, from, reply)
	default:
		answered, err = e.host.Approvals.Retries.Answer(params.Retry, from, reply)
	}
	if err != nil {
		return api.Pending{}, err
	}
	return e.describePending(answered, params.Detail), nil
}

// Lines returns more of a field of a pending call.
func (e *Editor) Lines(_ context.Context, params api.LinesParams) (api.LinePage, error) {
	pending, ok := e.host.Approvals.Find(params.Token)
	if !ok {
		return api.LinePage{}, api.NotFound("no call with that token is waiting: it was answered, withdrawn or timed out")
	}
	return pending.LastView(e.host.Options.Masker).Lines(params.LineRange)
}

func checkDetail(detail api.Detail) error {
	if !slices.Contains([]api.Detail{"", api.DetailSummary, api.DetailBrief, api.DetailView, api.DetailWhole, api.DetailText}, detail) {
		return api.Invalid("detail must be summary, brief, view, whole or text")
	}
	return nil
}

func (e *Editor) describePending(pending approval.Pending, detail api.Detail) api.Pending {
	call, masker := pending.Summary(), e.host.Options.Masker
	switch detail {
	case api.DetailSummary:
	case api.DetailBrief:
		call.View = new(pending.View(masker).Brief())
	case api.DetailView:
		call.View = new(pending.View(masker).Start())
	case api.DetailWhole:
		call.View = new(pending.View(masker).Whole())
	case api.DetailText:
		call.Text = callview.Describe(call, pending.View(masker).Whole())
	default:
		call.Arguments = gate.ShowArguments(masker.MaskPromptJSON(pending.Call.Arguments))
	}
	return call
}
