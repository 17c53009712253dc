package dispatch

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"mcp-companion/internal/config"
	"mcp-companion/internal/host/egress"
	"mcp-companion/internal/host/pool"
	"mcp-companion/internal/host/project"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/advice"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/server/api"
)

// trackConnections lets the request's client be asked about the connections of a confined server, until the request ends. A
// request that starts the server begins there, so that a question from the start stays open for the call.
func (x *exchange) trackConnections(ctx context.Context) {
	if guard := x.lease.Guard(); guard != nil && x.tracked == nil {
		client := x.scope.Client()
		x.tracked = guard.Track(ctx, egress.Requester{
			Editor: client.Editor, Terminal: client.IsTerminal, Agent: x.Caller, QueuesPrompts: client.Holder.Era() == pool.Modern,
		})
	}
}

var (
	// blamesFile leaves out a database's "permission denied for table".
	blamesFile       = lazyregexp.New(`(?i)\bEROFS\b|\bEACCES\b|read-only file system|permission denied(?:$|[^ ]| \(os )`)
	blamesConnection = lazyregexp.New(`(?i)ECONNREFUSED|connection refused|Connect(?:ion)?(?:Exception|Error)|fetch failed`)
)

// blames reads only the start of a text, which may be large.
func blames(pattern *regexp.Regexp, text string) bool {
	return pattern.MatchString(text[:min(len(text), 8<<10)])
}

// explainFailure adds to a failed request what the sandbox may have to do with it, which the server itself does not know.
func (x *exchange) explainFailure(err error) error {
	if x.lease.Spec().Sandbox == nil {
		return err
	}
	report := x.tracked.Finish()
	if errors.Is(err, context.Canceled) {
		return err
	}
	switch failure := err.(type) { //nolint:errorlint // only one that is not wrapped reaches the client as it is
	case nil:
		result := x.result
		// Many servers report a failure as an ordinary result.
		if x.needsPermit && (result.IsToolError() || len(report) > 0 && blames(blamesConnection(), result.FirstText())) {
			if note := x.sandboxNote(report, result.FirstText()); note != "" {
				x.result = result.WithText(note)
			}
		}
	case *mcpwire.Error:
		if note := x.sandboxNote(report, failure.Message); note != "" {
			fields, _ := rawjson.ParseObject(failure.Raw)
			return mcpwire.ParseError(fields.With("message", rawjson.Quote(failure.Message+"\n"+note)).Bytes())
		}
	default:
		if note := x.sandboxNote(report, ""); note != "" {
			return advice.Errorf("%w\n%s", err, note)
		}
	}
	return err
}

// sandboxNote is "" unless a connection was not made, or the server says that it was refused a file.
func (x *exchange) sandboxNote(report egress.Report, said string) string {
	var lines []string
	if len(report) > 0 {
		// This leaves a host that is also a stored value, or its command would not work.
		lines = append(lines, x.Masker.MaskResult(report.ForModel()))
	}
	if blames(blamesFile(), said) {
		lines = append(lines, "It has only the paths of its sandbox. That is for the user to change: "+x.lease.Spec().PathRemedy("write").Words+".")
	}
	if lines == nil {
		return ""
	}
	return "mcp-companion: the server " + x.server.Name + " is confined, which may be why this failed.\n" + strings.Join(lines, "\n")
}

// AuditConnection records what was decided about a connection of a confined server.
func (d *Dispatcher) AuditConnection(settings *config.Config, at project.Location, server string, decision egress.Decision) {
	target := d.Masker.Mask(decision.Target.String())
	entry := api.AuditEntry{
		Time: d.Activity.Start(), Project: at.Root, Workspace: at.Workspace, Client: api.ClientSandbox, Instance: server,
		Tool: api.ConnectTo + target, Connection: target, Remedy: d.Masker.Mask(decision.Remedy),
		Verdict: api.Deny, Result: api.ResultDenied, DecidedBy: d.Masker.Mask(decision.Why),
	}
	if decision.Allowed {
		entry.Verdict, entry.Result = api.Allow, api.ResultAllowed
	}
	if decision.Allowed || decision.Answer.Refusal != "" {
		recordAnswer(decision.Answer).fill(&entry, d.Masker)
	}
	d.Activity.End(entry, nil, mcpwire.Result{})
	if settings.Audit.Enabled {
		d.Audit(entry)
	}
}
