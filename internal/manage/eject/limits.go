package eject

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/manage/connect"
	"mcp-companion/internal/manage/connect/dialect"
	"mcp-companion/internal/sys/realpath"
	"mcp-companion/internal/text/glob"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/internal/text/toolname"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
	"mcp-companion/workspace/idefile"
)

// limit is something that keeps a client from a tool while it goes through the companion.
type limit struct {
	// action is ask or deny.
	action api.Action
	// tool and except are globs.
	tool   string
	except []string
	// project is the folder in which it holds. It is empty if that is everywhere.
	project string
	// conditional is set if it holds only for some calls, which no client can tell from the others.
	conditional bool
	// hidden is set for a stored rule that an import may have made from one of the client's own.
	hidden bool
	// stops is set if the server must not start at all.
	stops bool
	// source says where it is set.
	source string
}

func (l limit) matches(tool string) bool {
	return matches(l.tool, tool) && !slices.ContainsFunc(l.except, func(except string) bool { return matches(except, tool) })
}

func (l limit) leavesNothing() bool {
	return l.action == api.Deny && l.tool == "*" && len(l.except) == 0
}

// String words the limit as a command, as in "deny drop in /work/shop".
func (l limit) String() string {
	verb, what := "deny ", l.tool
	if l.action == api.Ask {
		verb = "ask before "
	}
	if l.stops {
		verb, what = "switch ", "it off"
	} else if what == "*" {
		what = "every tool"
	}
	if len(l.except) > 0 {
		what += " but " + strings.Join(l.except, ", ")
	}
	if l.conditional {
		what += " under a condition"
	}
	if l.project != "" {
		what += " in " + l.project
	}
	return verb + what
}

func matches(pattern, name string) bool {
	compiled, _ := glob.Compile(pattern) // a malformed one matches its own text, as in the gate
	return compiled.Match(name)
}

func isExact(pattern string) bool { return !strings.ContainsAny(pattern, `*?[\`) }

// limits returns all that limits the instance where the entry applies, with the denials last.
func (g *guard) limits() ([]limit, error) {
	p, instance := g.plan, g.instance
	var all []limit
	for _, root := range instance.DisabledProjects {
		all = append(all, limit{action: api.Deny, tool: "*", project: root, stops: true, source: "it is disabled there"})
	}
	for _, stored := range p.Stored.GrantsOf(instance.Name) {
		if stored.Action == api.Deny {
			all = append(all, limit{
				action: api.Deny, tool: stored.Tool, except: stored.Except, project: stored.Project, hidden: stored.Hidden, source: "the stored rule " + stored.ID,
			})
		}
	}
	all = slices.Concat(all, g.ruleLimits(p.Config.Rules, ""), g.modeLimits())
	for _, path := range workspace.BindingPaths(cmp.Or(g.Project, p.Root)) {
		binding := workspace.ReadBinding(path)
		if err := binding.Err(); err != nil {
			return nil, fmt.Errorf("the project's rules are not known: %w", err)
		}
		all = append(all, g.ruleLimits(binding.Rules, filepath.Dir(path))...)
	}
	own, err := g.clientLimits()
	if err != nil {
		return nil, err
	}
	var applying []limit
	for _, l := range append(all, own...) {
		switch {
		case g.Project == "":
		case l.project == "", realpath.Contains(l.project, g.folder), realpath.Contains(l.project, workspace.MainRoot(g.Project)):
			l.project = ""
		case !realpath.Contains(g.Project, l.project):
			continue
		}
		applying = append(applying, l)
	}
	slices.SortStableFunc(applying, func(a, b limit) int { return cmp.Compare(a.action, b.action) })
	return applying, nil
}

func (g *guard) isAbout(rule api.Rule) bool {
	pattern := strings.TrimSpace(rule.Instance)
	// As in the gate, no allow rule matches an alias that a repository chose.
	byAlias := g.instance.Alias != "" && (rule.Action != api.Allow || g.plan.Stored.DeclarationOf(g.instance) == nil)
	return matches(pattern, g.instance.Name) || byAlias && matches(pattern, g.instance.Alias)
}

func (g *guard) ruleLimits(rules []api.Rule, project string) (limits []limit) {
	for _, rule := range rules {
		// The client still has the rules that connect copied from it. Of another's, only a denial of one server was for all.
		if from := connect.CarriedFrom(rule); from == g.client || from != nil && (rule.Action != api.Deny || rule.Instance == "") {
			continue
		}
		if rule.Action != api.Allow && g.isAbout(rule) {
			limits = append(limits, limit{
				action: rule.Action, tool: cmp.Or(strings.TrimSpace(rule.Tool), "*"), except: rule.Except, project: project,
				conditional: rule.When != "", source: fmt.Sprintf("the rule at %s:%d", rule.At.File, rule.At.Line),
			})
		}
	}
	return limits
}

// modeLimits is empty for the modes that only ask, since the client then asks in its own way.
func (g *guard) modeLimits() []limit {
	mode := g.plan.Config.Mode
	if mode != "read-only" && mode != "deny" {
		return nil
	}
	l := limit{action: api.Deny, tool: "*", source: "the mode " + mode}
	known := g.knownTools()
	for _, rule := range g.plan.Config.Rules {
		if rule.Action != api.Allow || rule.When != "" || !g.isAbout(rule) {
			continue
		}
		allowed := limit{tool: cmp.Or(strings.TrimSpace(rule.Tool), "*"), except: rule.Except}
		switch {
		case len(allowed.except) > 0:
			l.except = append(l.except, slices.DeleteFunc(slices.Clone(known), func(tool string) bool { return !allowed.matches(tool) })...)
		case allowed.tool == "*":
			return nil
		default:
			l.except = append(l.except, allowed.tool)
		}
	}
	for _, raw := range g.plan.tools[g.instance.Name] {
		tool, _ := rawjson.ParseObject(raw)
		if mode == "read-only" && string(tool.Object("annotations").Get("readOnlyHint")) == "true" {
			l.except = append(l.except, tool.Text("name"))
		}
	}
	l.except = slices.Compact(slices.Sorted(slices.Values(l.except)))
	return []limit{l}
}

// knownTools returns the names of the instance's tools as they were last listed.
func (g *guard) knownTools() (names []string) {
	for _, raw := range g.plan.tools[g.instance.Name] {
		names = append(names, toolname.Own(raw))
	}
	return names
}

// clientLimits returns what the client itself has set for the tools under the names that the companion gives them.
func (g *guard) clientLimits() (limits []limit, err error) {
	// The user's own rules outlast a disconnect.
	companion := cmp.Or(g.plan.companionEntry(g.client), &idefile.Entry{Key: idefile.CompanionKey})
	served := g.instance.ServedName() + toolname.Separator
	for _, filter := range companion.Rules {
		for _, tool := range dialect.Rest(filter.Tool, served) {
			l := limit{action: api.Deny, tool: tool, source: "the companion's entry"}
			for _, except := range filter.Except {
				l.except = append(l.except, dialect.Rest(except, served)...)
			}
			if tool != "" {
				limits = append(limits, l)
			}
		}
	}
	rules, err := g.clientRules(g.plan.Root, g.folder)
	// A rule about all of the companion is the choice of who asks, which ends with the connection.
	toolOf := func(rule dialect.Rule) (string, bool) {
		for _, prefix := range g.dialect.Prefixes(companion.Key) {
			if tool, ok := strings.CutPrefix(rule.Pattern, prefix+served); ok && tool != "" && rule.Condition == "" && !rule.WritesOnly {
				return tool, true
			}
		}
		return "", false
	}
	for _, rule := range rules {
		tool, ok := toolOf(rule)
		if !ok || rule.Action == api.Allow || g.hasSameRule(rules, rule, tool) {
			continue
		}
		l := limit{action: rule.Action, tool: tool, project: rule.Project, source: fmt.Sprintf("the rule at %s:%d", rule.At.File, rule.At.Line)}
		for _, other := range rules {
			if except, ok := toolOf(other); ok && dialect.Stricter(rule.Action, other.Action) && other.Beats(rule) && other.AppliesIn(rule.Project) {
				l.except = append(l.except, except)
			}
		}
		if !slices.ContainsFunc(l.except, func(except string) bool { return dialect.Match(except, tool) }) {
			limits = append(limits, l)
		}
	}
	return limits, err
}

// hasSameRule reports whether the client has the same rule under the entry's own name. connect then made the one from the other.
func (g *guard) hasSameRule(rules []dialect.Rule, rule dialect.Rule, tool string) bool {
	return slices.ContainsFunc(rules, func(other dialect.Rule) bool {
		return other.Action == rule.Action && other.AppliesIn(rule.Project) && slices.Contains(g.toolsOf(other, rule.Project), tool)
	})
}
