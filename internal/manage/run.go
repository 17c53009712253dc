package manage

import (
	"context"

	"mcp-companion/internal/resultview"
	"mcp-companion/internal/text/toolname"
	"mcp-companion/internal/toolform"
	"mcp-companion/server/api"
)

// runLimits are generous, since the rest of a result cannot be had without calling the tool again.
var runLimits = resultview.Limits{Text: 10 << 20, Media: 20 << 20}

// Form returns the form for a tool's arguments. It starts the server only if the tool is not known.
func (e *Editor) Form(ctx context.Context, params api.FormParams) (api.ToolForm, error) {
	if params.Instance == "" || params.Tool == "" {
		return api.ToolForm{}, api.Invalid("instance and tool are required")
	}
	for _, known := range []bool{true, false} {
		list, err := e.Tools(ctx, api.ToolsParams{Instance: params.Instance, Known: known})
		if err != nil {
			return api.ToolForm{}, err
		}
		for _, tool := range list.Tools {
			if toolname.Own(tool.Tool) == params.Tool {
				return toolform.New(tool.Tool, params.Values, params.Arguments, e.host.Options.Masker), nil
			}
		}
		if !known && len(list.Unavailable) > 0 {
			return api.ToolForm{}, &api.Error{Code: api.CodeFailed, Message: list.Unavailable[0].Detail}
		}
	}
	return api.ToolForm{}, api.NotFound("%s has no tool %q, or a rule hides it; `mcp-companion tools` lists those that there are", params.Instance, params.Tool)
}

// Run is Call for a person: it takes the arguments as typed, and returns a view of the result with secrets masked.
func (e *Editor) Run(ctx context.Context, params api.RunParams) (api.ResultView, error) {
	arguments, err := toolform.Parse(params.Arguments)
	if err != nil {
		return api.ResultView{}, err
	}
	result, err := e.CallAsUser(ctx, api.CallParams{Instance: params.Instance, Tool: params.Tool, Arguments: arguments})
	if err != nil {
		return api.ResultView{}, err
	}
	return resultview.Of(e.host.Options.Masker.MaskPromptJSON(result), runLimits), nil
}
