package dispatch

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/text/rawjson"
)

// Under results.maskSecrets, all that a server says is masked on its way out. Caches, pins and the lock keep what the
// server said, so that neither the setting nor a newly known secret changes a tool.

// MaskPayload returns a server's JSON as a client may see it. It does not change payload.
func (d *Dispatcher) MaskPayload(payload json.RawMessage) json.RawMessage {
	if !d.MasksResults() {
		return payload
	}
	return d.Masker.MaskResultJSON(payload)
}

func (d *Dispatcher) maskResult(result *mcpwire.Result) *mcpwire.Result {
	if result == nil || !d.MasksResults() {
		return result
	}
	return &mcpwire.Result{Raw: d.Masker.MaskResultJSON(result.Raw)}
}

func (d *Dispatcher) maskServerError(err *mcpwire.Error) *mcpwire.Error {
	if !d.MasksResults() {
		return err
	}
	return &mcpwire.Error{Code: err.Code, Message: d.Masker.MaskResult(err.Message), Raw: d.Masker.MaskResultJSON(err.Raw)}
}

func (d *Dispatcher) maskPart(part *Part, kind mcpwire.ListKind) {
	if !d.MasksResults() {
		return
	}
	mask := d.Masker.MaskResultJSON
	part.Info.Instructions, part.Info.Info, part.Meta = d.Masker.MaskResult(part.Info.Instructions), mask(part.Info.Info), mask(part.Meta)
	if refusal, ok := part.Err.(*mcpwire.Error); ok { //nolint:errorlint // a wrapped one is masked as text
		part.Err = d.maskServerError(refusal)
	}
	part.Shown = slices.Clone(part.Shown)
	for i, item := range part.Shown {
		definition := mask(item.Definition)
		if kind == mcpwire.Resources || kind == mcpwire.Templates {
			item.Key = d.Masker.MaskResult(item.Key)
		} else if !bytes.Equal(definition, item.Definition) {
			// Rules, grants and calls go by the name.
			fields, _ := rawjson.ParseObject(definition)
			definition = fields.With("name", rawjson.Quote(item.Key)).Bytes()
		}
		part.Shown[i] = mcpwire.Item{Key: item.Key, Definition: definition}
	}
}

// maskedCaller masks a server's notifications and questions.
type maskedCaller struct{ x *exchange }

func (c maskedCaller) Client() *mcpwire.Client { return c.x.Caller.Client() }

func (c maskedCaller) Notify(method string, params json.RawMessage) {
	masked := c.x.MaskPayload(params)
	if method == mcpwire.NotifyProgress && !bytes.Equal(masked, params) {
		// The token is the client's own.
		fields, _ := rawjson.ParseObject(masked)
		sent, _ := rawjson.ParseObject(params)
		masked = fields.With(mcpwire.MetaProgressToken, sent.Get(mcpwire.MetaProgressToken)).Bytes()
	}
	c.x.Caller.Notify(method, masked)
}

func (c maskedCaller) Ask(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	return c.x.Caller.Ask(ctx, method, c.x.MaskPayload(params))
}

func (c maskedCaller) Input(ctx context.Context, result json.RawMessage) (json.RawMessage, error) {
	return c.x.Caller.Input(ctx, c.x.MaskPayload(result))
}

// checkMasks ends a call that could write a mask over the secret that it stands for, as when a model reads a file and
// writes it back. Putting the secret back instead would let the model send it anywhere.
func checkMasks(_ context.Context, x *exchange) error {
	if x.MasksResults() && !x.ByUser && !x.call.IsReadOnly() && bytes.Contains(x.call.Arguments, []byte(secret.Masked)) {
		x.refuseCall("results.maskSecrets, for a mask in the arguments", "The tool was not called, since its arguments hold "+secret.Masked+". mcp-companion shows that in "+
			"place of a secret (results.maskSecrets), and writing it back would destroy the real value. Change only the parts "+
			"that have no mask, leave the mask out, or ask the user to make this change.")
	}
	return nil
}
