package eject

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"mcp-companion/internal/manage/connect/dialect"
	"mcp-companion/internal/manage/connect/journal"
	"mcp-companion/internal/text/glob"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/server/api"
)

// The ways in which a client can be told of a limit. Each returns errNotExpressible where it does not fit.

func (g *guard) switchOff(l limit) error {
	if !l.leavesNothing() {
		return errNotExpressible
	}
	if key, value := g.client.OffSwitch(); key != "" && l.project == "" {
		return g.putInEntry(key, value)
	}
	user, _ := g.client.Target(g.plan.Root, g.plan.Env)
	setting, ok := dialect.SwitchOff(g.client.ID, g.target(l), user.Path)
	if !ok || !g.canLimitTo(l.project) {
		return errNotExpressible
	}
	return g.put(setting)
}

func (g *guard) listAsDenied(l limit) error {
	key := g.client.DenyListKey()
	if key == "" || l.action != api.Deny || l.project != "" || !isExact(l.tool) {
		return errNotExpressible
	}
	tools, err := g.listInEntry(key)
	if err != nil {
		return err
	}
	return g.putInEntry(key, jsonc.Encode(append(tools, l.tool)))
}

// listOthersAsAllowed also leaves out the tools that the server gains later, which the limit might cover.
func (g *guard) listOthersAsAllowed(l limit) error {
	key := g.client.AllowListKey()
	if key == "" || l.action != api.Deny || l.project != "" {
		return errNotExpressible
	}
	tools, err := g.listInEntry(key)
	if err != nil {
		return err
	}
	if len(tools) == 0 || slices.Contains(tools, "*") {
		if tools = g.exceptions(l); l.tool != "*" {
			tools = g.knownTools()
			g.note("%s needs a list of the tools that stay, so it will not get those that the server gains later", g.client.Name)
		}
	}
	// Some clients take an empty list for none.
	if tools = slices.DeleteFunc(tools, l.matches); len(tools) == 0 {
		return errNotExpressible
	}
	return g.putInEntry(key, jsonc.Encode(tools))
}

// addRule writes a rule in the client's settings.
func (g *guard) addRule(l limit) error {
	ordered := g.dialect.Ordered != ""
	if l.stops || !g.canLimitTo(l.project) || len(l.except) > 0 && !ordered && l.action == api.Deny {
		return errNotExpressible
	}
	project := cmp.Or(l.project, g.folder)
	before, err := g.clientRules(project)
	if err != nil {
		return err
	}
	type step struct {
		action api.Action
		tool   string
	}
	steps := []step{{l.action, starsOnly(l.tool)}}
	for _, rule := range before {
		for _, tool := range g.toolsOf(rule, project) {
			switch {
			case ordered && dialect.Stricter(rule.Action, l.action) && mayOverlap(tool, l.tool):
				steps = append(steps, step{rule.Action, tool}) // the last match decides, so it must come again
			case !ordered && dialect.Stricter(l.action, rule.Action) && isExact(tool) && l.matches(tool) && !g.dialect.Globs:
				steps = append(steps, step{l.action, tool}) // a rule about one tool wins over one about all
			}
		}
	}
	for _, tool := range g.exceptions(l) {
		if ordered {
			steps = append(steps, step{cmp.Or(g.decide(before, project, tool), &dialect.Rule{Action: api.Allow}).Action, tool})
		}
	}
	for _, s := range steps {
		setting, ok := dialect.Restrict(g.client.ID, g.target(l), s.action, s.tool)
		if !ok {
			return errNotExpressible
		}
		if err := g.put(setting); err != nil {
			return err
		}
	}
	return nil
}

// canLimitTo reports whether a setting can hold in only that project, if there is one, of those that have the entry.
func (g *guard) canLimitTo(project string) bool { return project == "" || g.dialect.Local != "" }

// exceptions names the tools that a limit leaves out: for a glob, those that are known.
func (g *guard) exceptions(l limit) []string {
	tools := slices.DeleteFunc(slices.Concat(l.except, g.knownTools()), func(tool string) bool {
		return !isExact(tool) || !matches(l.tool, tool) || l.matches(tool)
	})
	return slices.Compact(slices.Sorted(slices.Values(tools)))
}

// starsOnly returns a pattern with no other wildcard than *, which matches all that a glob does.
func starsOnly(pattern string) string {
	if !strings.ContainsAny(pattern, `?[\`) {
		return pattern
	}
	return fixedStart(pattern) + "*"
}

func fixedStart(pattern string) string {
	compiled, _ := glob.Compile(pattern)
	return compiled.Prefix()
}

func (g *guard) target(l limit) dialect.Target {
	t := dialect.Target{File: g.File, Path: g.path, Root: cmp.Or(l.project, g.folder)}
	if files := g.client.SettingsFiles("", g.plan.Env); len(files) > 0 {
		t.Settings = files[0]
	}
	return t
}

func (g *guard) put(setting dialect.Setting) error {
	file, err := g.plan.files.edit(setting.File)
	if err != nil {
		return err
	}
	// Where the order counts, a key that is there must go to the end.
	if key := g.dialect.Ordered; key != "" && setting.Path[0] == key {
		if err := file.Remove("", setting.Place, file.Root.Find(setting.Path...).Raw()); err != nil {
			return err
		}
	}
	return file.Put("", setting.Place, setting.Value)
}

func (g *guard) putInEntry(key string, value json.RawMessage) error {
	return g.put(dialect.Setting{File: g.File, Place: journal.Place{Path: append(slices.Clone(g.path), key)}, Value: value})
}

func (g *guard) listInEntry(key string) (items []string, err error) {
	file, err := g.plan.files.open(g.File)
	if err != nil {
		return nil, err
	}
	list := file.Root.Find(g.path...).Get(key)
	if text := list.Text(); text != "" {
		items = append(items, text)
	}
	for _, item := range list.Items() {
		items = append(items, item.Text())
	}
	return items, nil
}
