package connect

import (
	"context"
	"slices"
	"strings"

	"mcp-companion/internal/manage/connect/dialect"
	"mcp-companion/internal/text/advice"
	"mcp-companion/internal/text/mcpflags"
	"mcp-companion/internal/toolsearch"
	"mcp-companion/server/api"
	"mcp-companion/workspace/idefile"
)

var (
	searchTools = []string{toolsearch.SearchTools, toolsearch.DescribeTools, toolsearch.CallReadTool, toolsearch.CallTool}
	// lookups are those that call nothing.
	lookups = searchTools[:2]
)

// maySearch reports whether the client may be given the search tools, inside which its own rules see nothing.
func (p *plan) maySearch() bool {
	return p.result.Tools == api.ToolsSearch || p.result.Tools == api.ToolsAuto
}

// defaultTools returns the value of --tools that suits the client. entry may be nil.
func (p *plan) defaultTools(entry *idefile.Entry) string {
	if p.dialect.OnDemand {
		return api.ToolsAll
	}
	rules, unreadable := p.readRules()
	obstacles := slices.Concat(unreadable, p.filtersOf(entry), p.deniedSearchTools(rules))
	for _, r := range p.translate(rules) {
		// In the gate, the deny to which this is an exception would hold without it.
		if r.Action == api.Allow && r.Condition != "" {
			obstacles = append(obstacles, api.Problem{Span: r.At, Message: "this rule depends on " + r.Condition + ", which the gate cannot see"})
		}
	}
	if len(obstacles) > 0 {
		p.note("%s is given every tool, since search would not go with its settings: %v", p.client.Name, &obstacles[0])
		return api.ToolsAll
	}
	return api.ToolsAuto
}

// filtersOf returns the lists in the companion's own entry that search would get round or break. entry may be nil.
func (p *plan) filtersOf(entry *idefile.Entry) (found []api.Problem) {
	if entry == nil {
		return nil
	}
	for _, filter := range entry.Rules {
		if !toolsearch.IsSearchTool(filter.Tool) && !slices.Contains(filter.Except, toolsearch.SearchTools) {
			found = append(found, newProblem(filter.At, api.SeverityError,
				"this list of tools cannot see inside %s; replace it with `mcp-companion deny INSTANCE TOOL --hidden`, or run %s",
				toolsearch.CallTool, toolsCommand(p.client, api.ToolsAll)))
		}
	}
	return found
}

// deniedSearchTools returns the rule, if any, that would keep the client from using search.
func (p *plan) deniedSearchTools(rules []dialect.Rule) []api.Problem {
	for _, name := range searchTools {
		if winner := p.decide(rules, name); winner != nil && winner.Action == api.Deny {
			return []api.Problem{newProblem(winner.At, api.SeverityWarning,
				"this rule denies %s, which search needs; leave that tool out of it, or run %s", name, toolsCommand(p.client, api.ToolsAll))}
		}
	}
	return nil
}

func toolsCommand(client *idefile.Client, tools string) advice.Text {
	return advice.Command("connect", client.ID, mcpflags.Tools, tools)
}

// isBypassed reports whether search may get round a rule, because that does not hold for the tools that call all others.
func (p *plan) isBypassed(now []dialect.Rule, r dialect.Rule) bool {
	return p.maySearch() && slices.ContainsFunc([]string{toolsearch.CallReadTool, toolsearch.CallTool}, func(name string) bool {
		winner := p.dialect.Decide(now, r.Project, p.place.Key(), name)
		lifted := r.Action == api.Deny && r.Condition == "" && (winner == nil || winner.Action != api.Deny)
		return lifted || !p.dialect.Matches(r, p.place.Key(), name)
	})
}

// allowLookups keeps a search from adding prompts to a call.
func (p *plan) allowLookups() error {
	if !p.maySearch() || p.dialect.ReadsUnasked {
		return nil
	}
	if p.dialect.OffFor == nil {
		p.note("When %s asks about %s, always allow them: they call nothing.", p.client.Name, strings.Join(lookups, " and "))
		return nil
	}
	now, _ := p.readRules()
	for _, name := range lookups {
		// A rule that names this very tool is the user's word on it.
		if winner := p.dialect.Decide(now, "", p.place.Key(), name); !p.prompts(winner) || winner != nil && !strings.Contains(winner.Pattern, "*") {
			continue
		}
		if err := p.put(choiceTag, p.dialect.OffFor(p.place, name)); err != nil {
			return err
		}
	}
	return nil
}

// allowReads extends each rule that allows a read to call_read_tool, in that rule's own file and project.
func (p *plan) allowReads(ctx context.Context) error {
	if !p.maySearch() || p.dialect.ReadsUnasked || p.result.Approvals == api.AskedByCompanion {
		return nil
	}
	now, _ := p.readRules()
	for _, r := range p.rules {
		if r.Action != api.Allow || r.Condition != "" || !slices.ContainsFunc(r.targets, p.hasRead) {
			continue
		}
		if !p.dialect.Asks || p.dialect.Decide(now, r.Project, p.place.Key(), toolsearch.CallReadTool) != nil {
			continue // it runs unasked already, or a rule of the user's says otherwise
		}
		if slices.ContainsFunc(now, func(other dialect.Rule) bool {
			return other.Action != api.Allow && (r.Project == "" || other.AppliesIn(r.Project)) && p.dialect.Matches(other, p.place.Key(), toolsearch.CallReadTool)
		}) {
			continue // the allow could outrank a rule with a condition, or one of another project, which Decide leaves out
		}
		allowed, err := p.copyRule(ctx, r, []string{toolsearch.CallReadTool})
		if err != nil {
			return err
		}
		if allowed && r.AppliesIn(p.Root) {
			p.note("You allow a tool that only reads. When %s searches for its tools, it reads through one tool, %s, so every read then runs "+
				"with no question, unless a rule of the companion's stops it.", p.client.Name, toolsearch.CallReadTool)
		}
	}
	return nil
}

func (p *plan) hasRead(t target) bool {
	return slices.ContainsFunc(p.toolsOf(t.served), func(tool knownTool) bool { return tool.readOnly && dialect.Match(t.tool, tool.name) })
}

// explainSearch says what search changes in a client that keeps its own prompt.
func (p *plan) explainSearch() {
	if !p.maySearch() {
		return
	}
	now, _ := p.readRules()
	p.result.Permissions = append(p.result.Permissions, p.deniedSearchTools(now)...)
	if p.result.Approvals != api.AskedByAgent {
		return
	}
	p.adviseOnCallTool(now)
	p.note(`When %s searches for its tools, it makes every change through one tool, %s. Do not choose "Always allow" for that one: `+
		"it would allow every tool of every server. To always allow a single tool, keep it listed with `mcp-companion edit INSTANCE --always-list TOOL`.",
		p.client.Name, toolsearch.CallTool)
	if slices.ContainsFunc(now, func(r dialect.Rule) bool { return r.Action != api.Allow }) {
		p.note("%s cannot apply its own ask and deny rules to a tool that it finds by search, so the companion takes them over, "+
			"and a deny then holds for all your agents. Connect again in any other project that has such rules.", p.client.Name)
	}
}

// adviseOnCallTool is for a client that is trusted to ask. A rule that allows every tool has its own warning.
func (p *plan) adviseOnCallTool(rules []dialect.Rule) {
	if winner := p.decide(rules, toolsearch.CallTool); winner != nil && winner.Action == api.Allow && winner != p.decide(rules, anyTool) {
		p.advise(winner.At, api.SeverityWarning, "nobody asks before a write, because this rule allows %s, through which %s reaches every tool; remove it, or run %s",
			toolsearch.CallTool, p.client.Name, connectCommand(p.client, api.AskedByCompanion))
	}
}
