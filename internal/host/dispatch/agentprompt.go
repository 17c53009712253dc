package dispatch

import (
	"context"
	"encoding/json"
	"time"

	"mcp-companion/gate"
	"mcp-companion/internal/host/approval"
	"mcp-companion/internal/host/project"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/sys/realpath"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/server/api"
)

// HookOf identifies the agent's own prompt that an event is about.
func HookOf(event api.AgentEvent) approval.Hook {
	call := rawjson.Array([]json.RawMessage{rawjson.Quote(event.Server), rawjson.Quote(event.Tool), argumentsOf(event)})
	return approval.Hook{Conversation: event.Conversation, Call: gate.Digest(call)}
}

func argumentsOf(event api.AgentEvent) json.RawMessage {
	if len(event.Arguments) == 0 {
		return json.RawMessage("{}")
	}
	return event.Arguments
}

// AskAgentPrompt puts an agent's own prompt to the editors and inboxes too. It has no stages, since the agent makes the
// call itself; no rule, grant or mode answers it. Without the user's choice there is no verdict.
func (d *Dispatcher) AskAgentPrompt(ctx context.Context, snapshot *project.Snapshot, event api.AgentEvent) (api.AgentDecision, error) {
	began := d.Activity.Start()
	call := gate.Call{
		Client: event.Client, Instance: event.Server, Tool: event.Tool, Arguments: argumentsOf(event), Root: snapshot.Root, Workspace: snapshot.Workspace,
	}
	_, subject := d.forPrompt(snapshot, call)
	if event.Server == "" {
		subject.Files = d.files(snapshot.Root, realpath.Resolver{Dir: snapshot.Root})
	}
	answer, err := d.Approvals.Ask(ctx, approval.Request{
		Call: call, Subject: subject, Hook: new(HookOf(event)), Timeout: snapshot.Config.Limits.Approval, EditorSilence: snapshot.Config.Limits.Approval,
		Question: func(id int) approval.Question {
			shown, _ := d.forPrompt(snapshot, call)
			prompt := gate.Offers{}.Prompt(shown, api.Verdict{Action: api.Ask}, subject.WorkspaceName, id)
			return approval.Question{ID: id, Text: prompt.Message, Question: api.Question{
				Answers: prompt.Choices, MustShow: true, AgentPrompt: true, Why: "The agent asks this in its own prompt too. The first answer counts.",
			}}
		},
		Rejudge:  func() api.Action { return api.Ask },
		Answered: func(string, approval.Question) {},
	})
	var decision api.AgentDecision
	switch {
	case answer.Choice != "":
		decision.Verdict = api.Allow
	case answer.Refusal == gate.Declined && answer.Note != "":
		decision = api.AgentDecision{Verdict: api.Deny, Reason: "The user denied it, and says: " + answer.Note}
	case answer.Refusal == gate.Declined:
		decision = api.AgentDecision{Verdict: api.Deny, Reason: "The user denied it. Do not try it again, or in another way, unless the user asks you to."}
	default:
		return decision, err
	}
	d.auditAgentCall(snapshot, event, began, decision.Verdict, recordAnswer(answer))
	return decision, nil
}

// RefuseAgentCall denies a call that the agent would make itself.
func (d *Dispatcher) RefuseAgentCall(snapshot *project.Snapshot, event api.AgentEvent, decidedBy, reason string) api.AgentDecision {
	d.auditAgentCall(snapshot, event, d.Activity.Start(), api.Deny, answerRecord{decidedBy: decidedBy})
	return api.AgentDecision{Verdict: api.Deny, Reason: reason}
}

// ReportLateDenial corrects the record of a call that the user denied here after allowing it in the agent.
func (d *Dispatcher) ReportLateDenial(snapshot *project.Snapshot, event api.AgentEvent) {
	const why = "it had been allowed in the agent's own prompt before the denial"
	d.auditAgentCall(snapshot, event, d.Activity.Start(), api.Allow, answerRecord{decidedBy: why, by: api.AnsweredByUser, in: event.Client})
	d.Warn(snapshot.Root, "A call that you denied has run, since "+why+". `mcp-companion audit` shows it.")
}

func (d *Dispatcher) auditAgentCall(snapshot *project.Snapshot, event api.AgentEvent, began time.Time, verdict api.Action, answer answerRecord) {
	params := rawjson.Object{{Name: "name", Value: rawjson.Quote(event.Tool)}, {Name: "arguments", Value: argumentsOf(event)}}
	request := Request{Server: event.Server, Params: params, Conversation: event.Conversation, Turn: event.AgentTurn}
	entry := d.newEntry(snapshot.Location, event.Client, request, began)
	entry.Verdict, entry.Result = verdict, api.ResultDenied
	if verdict == api.Allow {
		entry.Result = api.ResultAllowed
	}
	answer.fill(&entry, d.Masker)
	d.record(snapshot.Config, entry, request, mcpwire.Result{})
}
