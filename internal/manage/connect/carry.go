package connect

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mcp-companion/internal/config"
	"mcp-companion/internal/manage/connect/dialect"
	"mcp-companion/internal/manage/connect/journal"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/registry"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
	"mcp-companion/workspace/idefile"
)

// carry writes the client's ask and deny rules into config.json: all of them where the companion alone asks, and
// otherwise those that no longer hold in the client, or that search would get round. It returns what it wrote.
func (p *plan) carry() (carried []api.Rule, err error) {
	now, _ := p.readRules()
	for _, r := range p.rules {
		for _, t := range r.targets {
			if p.result.Approvals != api.AskedByAgent && t.stale {
				p.adviseOnGate(r, t)
			}
			if r.Action != api.Allow {
				rules := p.rulesToCarry(now, r, t)
				if err := p.writeToGate(r.tag, rules); err != nil {
					return nil, err
				}
				carried = append(carried, rules...)
			}
		}
	}
	return carried, nil
}

func (p *plan) rulesToCarry(now []dialect.Rule, r rule, t target) []api.Rule {
	// The gate cannot see what a condition depends on, so the user decides each call.
	asks := r.Action == api.Ask || r.Condition != ""
	lapses, bypassed := t.stale && !p.stillHolds(now, r, t), p.isBypassed(now, r.Rule)
	always := lapses || p.result.Approvals == api.AskedByCompanion
	switch {
	case !always && !bypassed:
		return nil
	case !asks:
		return p.gateRules(r, t, api.Deny)
	case p.gateMayAsk() && always:
		return p.gateRules(r, t, api.Ask)
	case p.gateMayAsk():
		return p.gateRules(r, t, api.Ask, "searched") // the client still asks about a tool that is listed
	case bypassed && !lapses && p.Config.Mode == "read-only":
		return p.gateRules(r, t, api.Ask, "searched", "annotations.readOnlyHint")
	case lapses || bypassed:
		p.adviseOn(r, api.SeverityWarning, "this rule stops matching, and in the gate it would loosen the mode %s; deny the tool if it must not run unasked", p.Config.Mode)
	}
	return nil
}

func (p *plan) writeToGate(tag string, rules []api.Rule) error {
	for _, rule := range rules {
		if err := p.put(tag, dialect.Setting{File: config.Path(p.Home), Place: journal.Place{Path: []string{"rules"}, Item: true}, Value: jsonc.Encode(rule)}); err != nil {
			return err
		}
	}
	return nil
}

const carriedPrefix = "Carried over from the settings of "

func (p *plan) carriedReason() string { return carriedPrefix + p.client.Name }

// CarriedFrom returns the client from whose settings connect copied a rule, or nil.
func CarriedFrom(rule api.Rule) *idefile.Client {
	for _, client := range idefile.Clients() {
		if rule.Reason == carriedPrefix+client.Name {
			return client
		}
	}
	return nil
}

// adviseOnGate says what a rule of the client does not do in the gate.
func (p *plan) adviseOnGate(r rule, t target) {
	stored := slices.ContainsFunc(p.Stored.GrantsOf(t.instance), func(g registry.Grant) bool {
		return g.Action == r.Action && g.Tool == t.tool && len(g.Except) == 0 && (g.Project == "" || r.Project != "" && g.Project == workspace.MainRoot(p.Root))
	})
	runsUnasked := slices.ContainsFunc(p.toolsOf(t.served), func(tool knownTool) bool { return tool.name == t.tool && tool.Verdict == api.Allow })
	switch {
	case r.Action == api.Allow && !stored && !runsUnasked:
		p.adviseOn(r, api.SeverityInfo, "the companion still asks before a write that this rule allows; %s grants it", gateCommand(r, t))
	case r.Action != api.Deny || p.result.Approvals != "" || p.maySearch():
	case stored:
		p.adviseOn(r, api.SeverityInfo, "this rule denies %s of %s, and the companion denies that too", t.tool, t.instance)
	default:
		p.adviseOn(r, api.SeverityInfo, "only %s goes by this rule; %s denies it to every client", p.client.Name, gateCommand(r, t))
	}
}

// stillHolds reports whether the client, with its rules as they are now, is as strict about the target as r was.
func (p *plan) stillHolds(now []dialect.Rule, r rule, t target) bool {
	if r.Condition != "" {
		// Only a rule of the same kind could tell.
		return slices.ContainsFunc(now, func(other dialect.Rule) bool {
			return other.Condition == r.Condition && other.Action == r.Action && dialect.Match(other.Pattern, p.dialect.Name(p.place.Key(), t.pattern()))
		})
	}
	names := p.newNames(t)
	if r.Action == api.Deny || len(names) == 0 {
		names = append(names, t.pattern()) // it stands for the tools that are not known
	}
	for _, name := range names {
		switch winner := p.dialect.Decide(now, r.Project, p.place.Key(), name); {
		case winner == nil && r.WritesOnly: // that is the client's default
		case winner == nil, winner.WritesOnly && !r.WritesOnly, dialect.Stricter(r.Action, winner.Action) && !p.wasException(r, t, name):
			return false
		}
	}
	return true
}

// wasException reports whether a laxer rule already won over r for a tool that has that new name.
func (p *plan) wasException(r rule, t target, name string) bool {
	return slices.ContainsFunc(p.exceptions(r, t), func(other target) bool { return dialect.Match(other.pattern(), name) })
}

// exceptions returns the tools that laxer rules take out of a target.
func (p *plan) exceptions(r rule, t target) []target {
	var found []target
	for _, other := range p.rules {
		if !dialect.Stricter(r.Action, other.Action) || !other.Beats(r.Rule) || other.Condition != "" || !other.AppliesIn(r.Project) {
			continue
		}
		for _, o := range other.targets {
			// A rule about the companion alone never met one about the server that the client started.
			met := !t.stale || o.stale || dialect.Match(other.Pattern, p.dialect.Name(anyServer, o.tool))
			if met && (o.instance == "" || t.instance == "" || o.instance == t.instance) {
				found = append(found, o)
			}
		}
	}
	return found
}

// gateRules returns the rules that make the gate as strict about a target as r makes the client, where when holds.
func (p *plan) gateRules(r rule, t target, action api.Action, when ...string) []api.Rule {
	except := map[string][]string{t.instance: nil}
	exceptions := p.exceptions(r, t)
	for _, o := range exceptions {
		if t.instance == "" {
			except[o.instance] = nil
		}
	}
	for instance := range except {
		for _, o := range exceptions {
			if o.instance == "" || o.instance == instance {
				except[instance] = append(except[instance], o.tool)
			}
		}
	}
	instances := slices.Sorted(maps.Keys(except))
	var found []api.Rule
	for _, instance := range instances {
		if slices.ContainsFunc(except[instance], func(tool string) bool { return dialect.Match(tool, t.tool) }) {
			continue
		}
		gateRule := api.Rule{Action: action, Instance: escapeGlob(instance), Tool: escapeGlob(t.tool), Reason: p.carriedReason()}
		for _, tool := range except[instance] {
			if strings.Contains(t.tool, "*") && (strings.Contains(tool, "*") || dialect.Match(t.tool, tool)) {
				gateRule.Except = append(gateRule.Except, escapeGlob(tool))
			}
		}
		conditions := slices.Concat(when, p.conditions(r, t, action))
		if instance == "" && len(instances) > 1 {
			conditions = append(conditions, "!(instance in "+celList(instances[1:])+")")
		}
		gateRule.When = strings.Join(conditions, " && ")
		gateRule.Hidden = gateRule.Action == api.Deny && gateRule.When == ""
		found = append(found, gateRule)
	}
	return found
}

func (p *plan) conditions(r rule, t target, action api.Action) (conditions []string) {
	if r.Project != "" {
		conditions = append(conditions, fmt.Sprintf("inside(root, %s)", celString(r.Project)))
	}
	if r.WritesOnly {
		conditions = append(conditions, "!annotations.readOnlyHint")
	}
	switch {
	case t.instance == "" && p.dialect.Caller != "":
		// A rule that names no server says how the user wants this client to behave, and would cripple the others.
		conditions = append(conditions, "client in "+celList(slices.Compact([]string{p.client.ID, p.dialect.Caller})))
	case action == api.Ask:
		// Another agent would ask twice. An unknown name may be this client's, so there the rule holds.
		conditions = append(conditions, "!(client in "+celList(p.dialect.OtherCallers())+")")
	}
	return conditions
}

// escapeGlob leaves only * special.
var escapeGlob = strings.NewReplacer(`\`, `\\`, "?", `\?`, "[", `\[`).Replace

// celString uses single quotes, which need no escape in JSON.
func celString(text string) string {
	quoted := strconv.Quote(text)
	return "'" + strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\'`) + "'"
}

func celList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = celString(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
