package connect

import (
	"context"
	"slices"
	"strings"

	"mcp-companion/internal/manage/connect/dialect"
	"mcp-companion/internal/manage/connect/journal"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/toolname"
	"mcp-companion/internal/toolsearch"
	"mcp-companion/server/api"
)

// anyTool stands for a tool of the companion that no rule names.
const anyTool = anyServer + toolname.Separator + anyServer

// decide returns the client's rule for a tool of the companion in this project, or nil.
func (p *plan) decide(rules []dialect.Rule, name string) *dialect.Rule {
	return p.dialect.Decide(rules, p.Root, p.place.Key(), name)
}

// prompts reports whether the client asks under a rule, which may be nil.
func (p *plan) prompts(rule *dialect.Rule) bool {
	return rule == nil && p.dialect.Asks || rule != nil && rule.Action == api.Ask
}

// isSwitchedIn reports whether switchOff reaches a project or, with none, all of them.
func (p *plan) isSwitchedIn(project string) bool {
	return p.dialect.Off != nil && (!p.dialect.OffPerProject || slices.Contains(p.roots(), project))
}

// gateMayAsk is false in the modes that deny by default. A rule beats the mode, so there an ask rule would loosen it.
func (e Environment) gateMayAsk() bool {
	return e.Config.Mode != "read-only" && e.Config.Mode != "deny"
}

// switchOff turns the client's prompt for the companion's tools off.
func (p *plan) switchOff(ctx context.Context) error {
	if byHand := p.dialect.ByHand; byHand != "" {
		p.note("To switch off the prompt of %s itself: %s.", p.client.Name, byHand)
	}
	if err := p.allowAll(); err != nil {
		return err
	}
	if p.gateMayAsk() {
		if err := p.removeAskRules(ctx); err != nil {
			return err
		}
	}
	return p.allowEach()
}

func (p *plan) allowAll() error {
	hasAskRule := slices.ContainsFunc(p.rules, func(r rule) bool {
		return r.Action == api.Ask && slices.ContainsFunc(r.targets, func(t target) bool { return !t.stale })
	})
	// Where the last match decides, the new rule would override the ask rules, so the gate must take them.
	if p.dialect.Off == nil || p.dialect.Ordered != "" && (!hasAskRule || !p.gateMayAsk()) {
		return nil
	}
	for _, root := range p.roots() {
		place := p.place
		place.Root = root
		setting := p.dialect.Off(place)
		file, err := p.openFor(setting)
		if err == nil {
			err = file.Put(choiceTag, setting.Place, setting.Value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// allowEach is allowAll for a client whose rules name one tool each.
func (p *plan) allowEach() error {
	if p.dialect.Off != nil || p.dialect.OffFor == nil {
		return nil
	}
	p.note("%s takes a rule for each tool, so connect again after adding a server.", p.client.Name)
	for _, tool := range p.listedTools() {
		if err := p.put(tool.tag, p.dialect.OffFor(p.place, tool.name)); err != nil {
			return err
		}
	}
	return nil
}

// listedTool is a tool under the companion's name for it, with the tag of a step that names it.
type listedTool struct {
	name, tag string
	readOnly  bool
}

// listedTools returns all the tools that the client may be given.
func (p *plan) listedTools() (tools []listedTool) {
	if p.maySearch() {
		for _, name := range searchTools {
			tools = append(tools, listedTool{name, choiceTag, name != toolsearch.CallTool})
		}
	}
	for _, served := range p.servedNames() {
		for _, tool := range p.toolsOf(served) {
			tools = append(tools, listedTool{toolname.Of(served, tool.name), p.toolsTag() + served, tool.readOnly})
		}
	}
	return tools
}

// put writes a setting, unless its key is set already.
func (p *plan) put(tag string, setting dialect.Setting) error {
	file, err := p.openFor(setting)
	if err != nil || !setting.Item && file.Root.Find(setting.Path...) != nil {
		return err
	}
	return file.Put(tag, setting.Place, setting.Value)
}

// removeAskRules goes one rule at a time, since taking one out may uncover another.
func (p *plan) removeAskRules(ctx context.Context) error {
	for {
		asking := p.askingRules()
		i := slices.IndexFunc(asking, func(r rule) bool { return p.isRemovable(ctx, r.Rule) })
		if i < 0 {
			for _, r := range asking {
				p.adviseOn(r, api.SeverityWarning, "%s asks too, because of this rule, which is shared with other tools or people; limit it so that it leaves out %q", p.client.Name, p.place.Key())
			}
			return nil
		}
		if err := p.remove(asking[i].Rule); err != nil {
			return err
		}
	}
}

// askingRules returns the rules that make the client ask about tools of the companion, with the edits so far.
func (p *plan) askingRules() []rule {
	now, _ := p.readRules()
	return slices.DeleteFunc(p.translate(now), func(r rule) bool {
		return r.Action != api.Ask || !slices.ContainsFunc(r.targets, func(t target) bool {
			winner := p.dialect.Decide(now, r.Project, p.place.Key(), t.pattern())
			return !t.stale && (winner == nil || !winner.Beats(r.Rule))
		})
	})
}

// isRemovable reports whether a rule is about the companion's tools alone, in a file that may be edited.
func (p *plan) isRemovable(ctx context.Context, r dialect.Rule) bool {
	own := slices.ContainsFunc(p.dialect.Prefixes(p.place.Key()), func(prefix string) bool {
		return strings.HasPrefix(r.Pattern, prefix)
	})
	return own && !r.Shared && p.mayEdit(ctx, r.File, r.Project)
}

func (p *plan) remove(r dialect.Rule) error {
	file, err := p.edits.open(r.File)
	if err != nil {
		return err
	}
	return file.Remove(choiceTag, r.Place, r.Value)
}

// switchOn makes the client ask about the companion's tools. original has its rules from before this run.
func (p *plan) switchOn(ctx context.Context, original []dialect.Rule) error {
	for _, r := range original {
		if r.Action == api.Allow && dialect.Match(r.Pattern, p.dialect.Name(p.place.Key(), anyTool)) && p.isRemovable(ctx, r) {
			if err := p.remove(r); err != nil {
				return err
			}
		}
	}
	if p.dialect.On != nil {
		if err := p.addPrompt(p.dialect.On(p.place), original); err != nil {
			return err
		}
	}
	now, _ := p.readRules()
	if winner := p.decide(now, anyTool); winner != nil && winner.Action == api.Allow {
		p.advise(winner.At, api.SeverityWarning, "nobody asks before a write, because this setting lets %s run every tool; remove it, or run %s",
			p.client.Name, connectCommand(p.client, api.AskedByCompanion))
	}
	return nil
}

// addPrompt writes the setting that makes a client ask. If that is a rule among others, it also exempts the reads that
// met no prompt before. These go before the user's own rules, which thus still win, but after one that allows everything.
func (p *plan) addPrompt(setting dialect.Setting, original []dialect.Rule) error {
	if p.dialect.Ordered == "" {
		return p.put(choiceTag, setting)
	}
	file, err := p.openFor(setting)
	if err != nil || file.Root.Find(setting.Path...) != nil {
		return err
	}
	parent, key := setting.Path[:len(setting.Path)-1], setting.Path[len(setting.Path)-1]
	now, _ := p.readRules()
	after := ""
	if winner := p.dialect.Decide(now, "", p.place.Key(), anyTool); winner != nil && winner.Action != api.Allow {
		return nil
	} else if winner != nil && winner.File == file.Path && slices.Equal(winner.Path[:len(winner.Path)-1], parent) {
		after = winner.Path[len(parent)]
	}
	if err := file.PutAfter(choiceTag, setting.Path, after, setting.Value); err != nil {
		return err
	}
	p.note("%s also asks about the reads of a server that you add or link later, until you connect again.", p.client.Name)
	after = key
	for _, tool := range p.listedTools() {
		allow, was := p.dialect.OffFor(p.place, tool.name), p.dialect.Decide(original, "", p.place.Key(), tool.name)
		if !tool.readOnly || was != nil && was.Action != api.Allow || file.Root.Find(allow.Path...) != nil {
			continue
		}
		if err := file.PutAfter(tool.tag, allow.Path, after, allow.Value); err != nil {
			return err
		}
		after = allow.Path[len(parent)]
	}
	return nil
}

// openFor opens the file of a setting. Where one word stands for all rules, it becomes an object that says the same.
func (p *plan) openFor(setting dialect.Setting) (*journal.File, error) {
	file, err := p.edits.open(setting.File)
	if err != nil || p.dialect.Ordered == "" {
		return file, err
	}
	if all := file.Root.Get(p.dialect.Ordered); all.Is(jsonc.String) {
		err = file.Put(choiceTag, journal.Place{Path: []string{p.dialect.Ordered}}, jsonc.Encode(map[string]string{"*": all.Text()}))
	}
	return file, err
}

func (e Environment) servedNames() []string {
	names := make([]string, len(e.Tools))
	for i, tool := range e.Tools {
		names[i] = tool.Instance
	}
	slices.Sort(names)
	return slices.Compact(names)
}
