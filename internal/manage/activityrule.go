package manage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"mcp-companion/internal/config"
	"mcp-companion/internal/host/activity"
	"mcp-companion/internal/manage/editlock"
	"mcp-companion/internal/sys/atomicfile"
	"mcp-companion/internal/text/glob"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/printable"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/internal/text/textfile"
	"mcp-companion/server/api"
)

// ActivityRule decides the later calls that are like a past one.
func (e *Editor) ActivityRule(ctx context.Context, params api.ActivityRuleParams) (api.ActivityRule, error) {
	call, err := e.history().Find(params.ID)
	if err != nil {
		return api.ActivityRule{}, err
	}
	if !e.serves(call) {
		return api.ActivityRule{}, api.Invalid("no rule would apply, since this project is not served that tool by the companion")
	}
	rule, description, err := ruleFor(call, params)
	if err != nil {
		return api.ActivityRule{}, err
	}
	// A grant lapses when its tool changes, and is easier to take back, so it is used where it can say the same.
	isGrant := rule.When == "" && rule.Action != api.Ask && rule.Tool == call.Tool
	var made api.ActivityRule
	if isGrant {
		made.Description = description + " This is stored with your grants."
		if rule.Action == api.Allow && e.hasStoredDeny(call) {
			made.Description += " You have denied this tool; a deny for the same projects is removed."
		}
	} else {
		if !params.Everywhere {
			rule.When = strings.TrimSuffix("root == "+activity.QuoteCEL(e.Root())+" && "+rule.When, " && ")
		}
		text, _ := rawjson.Indent(jsonc.Encode(rule))
		made = api.ActivityRule{Description: description + " This rule is added to your config.json, and holds in every mode, also if the tool changes.", Text: string(text)}
	}

	grant := api.GrantParams{Instance: call.Instance, Tool: call.Tool, Everywhere: params.Everywhere}
	switch {
	case params.DryRun:
		return made, nil
	case !isGrant:
		err = editlock.Do(ctx, e.host.Home(), func() error { return appendRule(config.Path(e.host.Home()), rule) })
	case rule.Action == api.Allow:
		_, err = e.Allow(ctx, grant)
	default:
		_, err = e.Deny(ctx, grant)
	}
	if err != nil {
		return api.ActivityRule{}, err
	}
	// This wakes the calls that wait for approval.
	e.Snapshot()
	made.Warning = e.overruled(ctx, call, rule.Action)
	return made, nil
}

func (e *Editor) hasStoredDeny(call *activity.Call) bool {
	snapshot := e.Snapshot()
	server, err := findByID(snapshot, call.Instance)
	return err == nil && snapshot.HasDeny(server, call.Tool)
}

// ruleFor returns a rule for every project, and a sentence about it.
func ruleFor(call *activity.Call, params api.ActivityRuleParams) (api.Rule, string, error) {
	effect, known := map[api.Action]string{api.Allow: "run without asking", api.Ask: "wait for your answer", api.Deny: "are denied"}[params.Action]
	if !known {
		return api.Rule{}, "", api.Invalid("action must be allow, ask or deny")
	}
	if call.Tool == "" || call.Tool != strings.TrimSpace(call.Tool) {
		return api.Rule{}, "", api.Invalid("a rule cannot name the tool %q, since it ignores spaces around a name; write one with a glob in config.json", call.Tool)
	}
	if strings.Contains(call.Tool, api.Masked) {
		return api.Rule{}, "", api.Invalid("part of this tool's name is a stored value, so it was recorded masked and a rule would match nothing; " +
			"choose the tool with `mcp-companion allow` or `mcp-companion deny`")
	}
	offered := call.Conditions()
	var labels []string
	for _, when := range params.When {
		at := slices.IndexFunc(offered, func(condition api.RuleCondition) bool { return condition.When == when })
		if at < 0 {
			return api.Rule{}, "", api.Invalid("that condition is not one of this call's, whose arguments may no longer be kept; open the call again")
		}
		labels = append(labels, offered[at].Label)
	}
	subject, place := printable.Escape(fmt.Sprintf("Calls of %s on %s", call.Tool, call.Instance)), "this project"
	if len(labels) > 0 {
		subject += " where " + strings.Join(labels, " and ")
	}
	if params.Everywhere {
		place = "every project"
	}
	rule := api.Rule{Action: params.Action, Instance: glob.Escape(call.Instance), Tool: glob.Escape(call.Tool), When: strings.Join(params.When, " && ")}
	return rule, fmt.Sprintf("%s %s, in %s.", subject, effect, place), nil
}

// appendRule adds a rule to the config, unless it is there. All else in the file stays as it is.
func appendRule(path string, rule api.Rule) error {
	read := func() ([]byte, error) {
		data, err := textfile.Read(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return data, err
	}
	before, err := read()
	if err != nil {
		return err
	}
	settings := config.Parse(path, before)
	if err := settings.Err(); err != nil {
		return fmt.Errorf("the rule was not added, since the config has an error; fix that first: %w", err)
	}
	if slices.ContainsFunc(settings.Rules, func(other api.Rule) bool {
		return other.Action == rule.Action && other.Instance == rule.Instance && other.Tool == rule.Tool && other.When == rule.When && other.Except == nil
	}) {
		return nil
	}
	document, err := jsonc.Parse(path, before)
	if err != nil {
		return err
	}
	edits, err := document.AppendEdits([]string{"rules"}, jsonc.Encode(rule))
	if err != nil {
		return err
	}
	return atomicfile.WriteIf(path, document.File.Apply(edits), 0o600, func() error {
		now, err := read()
		if err == nil && !bytes.Equal(now, before) {
			err = fmt.Errorf("%s %w", path, atomicfile.ErrChanged)
		}
		return err
	})
}

// overruled says why a call would not get the verdict that the user has just chosen for it, or is "".
func (e *Editor) overruled(ctx context.Context, call *activity.Call, action api.Action) string {
	// Nothing overrules a deny, and without all of the arguments the verdict cannot be known.
	arguments := call.Arguments()
	if action == api.Deny || arguments == nil || bytes.Contains(arguments, []byte(api.Masked)) {
		return ""
	}
	again := api.CallParams{Instance: call.Instance, Tool: call.Tool, Arguments: arguments}
	verdict, err := e.Explain(ctx, api.ExplainParams{CallParams: again, Client: call.Client})
	if err != nil || verdict.Action == action {
		return ""
	}
	return fmt.Sprintf("The verdict on this call is still %q. %s", verdict.Action, verdict.Reason)
}
