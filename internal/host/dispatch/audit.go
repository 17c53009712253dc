package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"mcp-companion/gate"
	"mcp-companion/internal/config"
	"mcp-companion/internal/host/approval"
	"mcp-companion/internal/host/pins"
	"mcp-companion/internal/host/project"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/server/api"
)

// entry describes the call and how it has been decided so far.
func (x *exchange) entry() api.AuditEntry {
	entry := x.newEntry(x.scope.Snapshot().Location, x.Caller.Client().Name, x.Request, x.began)
	if x.server != nil {
		entry.Instance = x.server.ID
	}
	if x.permit != nil {
		entry.Verdict = api.Allow
	}
	switch {
	case x.answer.decidedBy != "":
		x.answer.fill(&entry, x.Masker)
	case x.verdict.By == api.ByAgent:
		answerRecord{decidedBy: gate.DecidedBy(x.verdict), by: api.AnsweredByAgent, in: entry.Client}.fill(&entry, x.Masker)
	case x.verdict.Action != "":
		entry.DecidedBy = gate.DecidedBy(x.verdict)
	}
	if rule := x.verdict.Rule; rule != nil {
		entry.Reason = excerpt(x.Masker, rule.Reason)
	}
	return entry
}

// audit records how the call ended, before the client has the answer.
func (x *exchange) audit(err error) {
	entry := x.entry()
	entry.DecidedBy = cmp.Or(entry.DecidedBy, "the call could not be judged")
	var result mcpwire.Result
	if x.result != nil {
		result = *x.result
	}
	switch {
	case errors.Is(err, context.Canceled):
		entry.Result = api.ResultCancelled
	case err != nil:
		entry.Result, entry.Error = api.ResultError, excerpt(x.Masker, err.Error())
		result = mcpwire.Result{Raw: mcpwire.ToolError(err.Error())}
		if x.permit == nil {
			cause, _, _ := strings.Cut(entry.Error, "\n")
			entry.DecidedBy += "; not sent: " + cause
		}
	case x.permit == nil:
		entry.Result = api.ResultDenied
	case x.result.IsToolError():
		entry.Result, entry.Error = api.ResultToolError, excerpt(x.Masker, x.result.FirstText())
	default:
		entry.Result = api.ResultOK
	}
	x.record(x.scope.Snapshot().Config, entry, x.Request, result)
}

// record puts a call that has ended in the activity store, and then in the audit log.
func (d *Dispatcher) record(settings *config.Config, entry api.AuditEntry, request Request, result mcpwire.Result) {
	d.Activity.End(entry, request.arguments(), result)
	if !settings.Audit.Enabled {
		return
	}
	if settings.Audit.Arguments {
		entry.Arguments = d.Masker.MaskJSON(request.Params.Get("arguments"))
	}
	d.Audit(entry)
}

// excerpt masks before it cuts, since part of a secret could no longer be found.
func excerpt(masker *secret.Masker, text string) string {
	return fmt.Sprintf("%.200s", masker.Mask(text))
}

// answerRecord is what the audit log says of a question.
type answerRecord struct{ decidedBy, by, in, note string }

func recordAnswer(answer approval.Answer) answerRecord {
	record := answerRecord{decidedBy: string(answer.Refusal), by: api.AnsweredByNobody, in: answer.By, note: answer.Note}
	switch {
	case answer.ByScript:
		record.decidedBy, record.by = "a command with no terminal: "+cmp.Or(answer.Choice, api.AnswerDeny), api.AnsweredByScript
	case answer.Choice != "":
		record.decidedBy, record.by = fmt.Sprintf("the user, in %s: %s", answer.By, answer.Choice), api.AnsweredByUser
	case answer.FromUser():
		record.by = api.AnsweredByUser
	case answer.Refusal == gate.AgentRefused:
		record.by = api.AnsweredByAgent
	}
	return record
}

func (r answerRecord) fill(entry *api.AuditEntry, masker *secret.Masker) {
	entry.DecidedBy, entry.AnsweredBy = masker.Mask(r.decidedBy), r.by
	entry.AnsweredIn, entry.Note = masker.Mask(r.in), excerpt(masker, r.note)
}

// traceParent is W3C's form: version, trace id, parent id and flags.
var traceParent = lazyregexp.New(`^[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}`)

func (d *Dispatcher) newEntry(at project.Location, client string, request Request, began time.Time) api.AuditEntry {
	entry := api.AuditEntry{
		Time: began, Project: at.Root, Workspace: at.Workspace,
		Client: d.Masker.Mask(client), Instance: d.Masker.Mask(request.Server), Tool: d.Masker.Mask(request.Params.Text("name")),
		ByUser: request.ByUser, Verdict: api.Deny, DurationMs: float64(time.Since(began).Microseconds()) / 1000,
	}
	entry.Conversation, entry.Turn = d.Masker.Mask(request.Conversation), d.Masker.Mask(request.Turn)
	if match := traceParent().FindStringSubmatch(request.Params.Object("_meta").Text("traceparent")); match != nil {
		entry.TraceID = match[1]
	}
	return entry
}

// AuditHidden records the call of a tool that a rule hides. The client is told that there is no such tool.
func (d *Dispatcher) AuditHidden(scope Scope, request Request) {
	x := d.newExchange(scope, request)
	var err error
	if x.server, err = scope.Snapshot().Find(request.Server); err == nil {
		x.tool = &pins.Tool{Name: request.Params.Text("name")}
		x.describe()
		x.verdict = scope.Snapshot().Policy().Explain(x.call)
	}
	x.audit(err)
}

// AuditUnreachable records a call whose turn began at a location that can no longer be reached, so that it has no Scope.
func (d *Dispatcher) AuditUnreachable(settings *config.Config, at project.Location, request Request) {
	entry := d.newEntry(at, request.Caller.Client().Name, request, d.Activity.Start())
	entry.DecidedBy, entry.Result = "the turn's engine was retired", api.ResultError
	d.record(settings, entry, request, mcpwire.Result{})
}
