package manage

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"mcp-companion/internal/config"
	"mcp-companion/internal/host/activity"
	"mcp-companion/internal/text/toolname"
	"mcp-companion/server/api"
)

// history also applies a change of the config, which nothing else has read for a lazy editor.
func (e *Editor) history() activity.History {
	return activity.History{Project: e.Snapshot().Root, Store: e.host.Activity, Log: e.host.Audit, Masker: e.host.Options.Masker}
}

// Activity lists the project's running and past calls.
func (e *Editor) Activity(ctx context.Context, params api.ActivityParams) (api.ActivityPage, error) {
	page, err := e.history().List(ctx, params)
	const remedy = ` To change that, remove "enabled": false from %q in %s.`
	switch settings, file := e.Snapshot().Config, config.Path(e.host.Home()); {
	case !settings.Activity.Enabled && !settings.Audit.Enabled:
		page.Notice = "Calls are not recorded." + fmt.Sprintf(remedy, "activity", file)
	case !settings.Activity.Enabled:
		page.Notice = "Running calls and results are not kept." + fmt.Sprintf(remedy, "activity", file)
	case !settings.Audit.Enabled:
		page.Notice = "Only recent calls are kept." + fmt.Sprintf(remedy, "audit", file)
	}
	return page, err
}

// ActivityDetail returns all that is kept of one call.
func (e *Editor) ActivityDetail(ctx context.Context, params api.ActivityCallParams) (api.ActivityDetail, error) {
	call, err := e.history().Find(params.ID)
	if err != nil {
		return api.ActivityDetail{}, err
	}
	detail := api.ActivityDetail{Call: call.ActivityCall, Result: call.ResultView(), Notes: call.Notes(), Served: e.serves(call)}
	switch view := call.View(e.knownDefinition(ctx, call)); {
	case view != nil && params.Whole:
		detail.View = new(view.Whole())
	case view != nil:
		detail.View = new(view.Start())
	}
	if detail.Served {
		if !strings.Contains(call.Tool, api.Masked) {
			detail.Conditions, detail.Arguments = call.Conditions(), string(call.Arguments())
		}
		if call.Workspace != e.Snapshot().Workspace {
			detail.Notes = append(detail.Notes, "The project's workspace has changed since. A new call goes to the present one.")
		}
	}
	return detail, nil
}

// ActivityLines continues a long argument of a call.
func (e *Editor) ActivityLines(ctx context.Context, params api.ActivityLinesParams) (api.LinePage, error) {
	call, err := e.history().Find(params.ID)
	if err != nil {
		return api.LinePage{}, err
	}
	view := call.View(e.knownDefinition(ctx, call))
	if view == nil {
		return api.LinePage{}, api.NotFound("the arguments of this call are no longer kept")
	}
	return view.Lines(params.LineRange)
}

// serves reports whether a new call of the same tool would pass the gate. An agent's own tool does not.
func (e *Editor) serves(call *activity.Call) bool {
	_, err := findByID(e.Snapshot(), call.Instance)
	return err == nil && call.Result != api.ResultAllowed && call.Connection == ""
}

// knownDefinition returns the definition of a call's tool, or nil if that would take starting its server.
func (e *Editor) knownDefinition(ctx context.Context, call *activity.Call) json.RawMessage {
	if !e.serves(call) {
		return nil
	}
	list, _ := e.Tools(ctx, api.ToolsParams{Known: true, Instance: call.Instance})
	for _, tool := range list.Tools {
		if toolname.Own(tool.Tool) == call.Tool {
			return tool.Tool
		}
	}
	return nil
}
