package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/internal/toolschema"
)

// checkSearched ends a call through the search tools that could not succeed, before the user is asked about it.
func checkSearched(_ context.Context, x *exchange) error {
	if !x.Searched {
		return nil
	}
	if x.ReadOnly && !x.call.IsReadOnly() {
		x.refuseCall("call_read_tool, for a tool that is not read-only", "This tool does not count as read-only, so it was not called. Use call_tool.")
	} else if err := toolschema.CheckArguments(x.inputSchema(), x.Params.Get("arguments")); err != nil {
		x.refuseCall("the arguments do not fit the tool's schema", fmt.Sprintf("The tool was not called, since its arguments are wrong: %.500s\n%s", x.Masker.Mask(err.Error()), x.schemaHint()))
	}
	return nil
}

func (x *exchange) inputSchema() json.RawMessage {
	definition, _ := rawjson.ParseObject(x.tool.Definition)
	return definition.Get("inputSchema")
}

func (x *exchange) schemaHint() string {
	return `The schema of its "arguments" is: ` + string(x.inputSchema())
}

// blamesArguments matches how the SDKs word a tool's error about its arguments.
var blamesArguments = lazyregexp.New(`(?i)-32602|validation|validating|invalid (argument|param|input)`)

// addSchema gives the tool's schema to a model that has never seen it, if the server finds fault with the arguments.
func (x *exchange) addSchema(err error) error {
	if !x.Searched || x.permit == nil {
		return err
	}
	if failure, ok := errors.AsType[*mcpwire.Error](err); ok && failure.Code == mcpwire.CodeInvalidParams {
		x.result = &mcpwire.Result{Raw: mcpwire.ToolError(x.MaskError(err).Error() + "\n" + x.schemaHint())}
		return nil
	}
	if err == nil && x.result.IsToolError() && blamesArguments().MatchString(x.result.FirstText()) {
		x.result = x.result.WithText(x.schemaHint())
	}
	return err
}
