package connect

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"mcp-companion/internal/manage/connect/dialect"
	"mcp-companion/internal/manage/connect/journal"
	"mcp-companion/internal/text/advice"
	"mcp-companion/server/api"
	"mcp-companion/workspace/idefile"
)

// rule is one of the client's own rules, with the tools of the gate that it is about.
type rule struct {
	dialect.Rule
	targets []target
	// tag is for the steps that are made from it.
	tag string
}

// setPermissions makes the client's rules and the gate's fit who asks.
func (p *plan) setPermissions(ctx context.Context) error {
	approvals := p.result.Approvals
	written, unreadable := p.readRules()
	for _, problem := range unreadable {
		if approvals != "" || p.maySearch() {
			return &problem
		}
		p.result.Permissions = append(p.result.Permissions, problem)
	}
	if err := p.checkOtherEntries(); err != nil {
		return err
	}
	p.adviseOnSwitchedOff()
	if err := p.rename(ctx, written); err != nil {
		return err
	}
	// A move does not do this, since it widens access, and only here does the user confirm a diff.
	if err := p.allowReads(ctx); err != nil {
		return err
	}
	var err error
	switch approvals {
	case api.AskedByCompanion:
		err = p.switchOff(ctx)
	case api.AskedByAgent:
		err = p.switchOn(ctx, written)
	}
	if err == nil {
		err = p.allowLookups()
	}
	if err != nil {
		return err
	}
	p.explainSearch()
	p.carried, err = p.carry()
	if approvals == api.AskedByCompanion {
		p.result.Unasked = p.unasked()
	}
	return err
}

// readRules returns the client's rules with the edits so far, and the files whose rules are unknown.
func (p *plan) readRules() (rules []dialect.Rule, unreadable []api.Problem) {
	var seen []*journal.File
	for _, root := range append([]string{""}, p.roots()...) {
		for _, source := range p.ruleFiles(root) {
			file, err := p.edits.open(source.path)
			if slices.Contains(seen, file) {
				continue
			}
			var found []dialect.Rule
			if err == nil {
				seen = append(seen, file)
				found, err = p.dialect.Read(file, root, source.section)
			}
			if err != nil {
				unreadable = append(unreadable, *AsProblem(err))
			}
			for _, rule := range found {
				if p.dialect.Ordered != "" {
					rule.Rank = len(rules)
				}
				rules = append(rules, rule)
			}
		}
	}
	return rules, unreadable
}

type ruleFile struct {
	path    string
	section []string
}

// ruleFiles returns the files of a project or, with no root, of the user. A client with no settings has its rules in its entries.
func (p *plan) ruleFiles(root string) []ruleFile {
	var files []ruleFile
	for _, path := range p.client.SettingsFiles(root, p.Env) {
		files = append(files, ruleFile{path, p.source.Section()})
	}
	if root == "" && p.dialect.OwnRules != "" {
		files = append(files, ruleFile{path: filepath.Join(filepath.Dir(p.main.Path), p.dialect.OwnRules)})
	}
	if p.place.Settings != "" {
		return files
	}
	sources := idefile.UserSources(p.Root, p.Env)
	if root != "" {
		sources = idefile.ProjectSources(root, p.Env)
	}
	for _, source := range sources {
		if source.Client == p.client {
			files = append(files, ruleFile{source.Path, source.Section()})
		}
	}
	return files
}

// translate returns the rules that are about tools of the companion, the strongest first.
func (p *plan) translate(written []dialect.Rule) []rule {
	var rules []rule
	servers, section := p.servers(), p.source.Section()
	trusted := slices.DeleteFunc(slices.Clone(servers), p.meansOtherServer)
	for _, w := range written {
		r := rule{Rule: w, tag: choiceTag}
		if w.Action == api.Allow {
			r.targets = p.targets(w, trusted)
		} else {
			r.targets = p.targets(w, servers)
		}
		if n := len(section); isInside(w.Path, section) && w.Path[n] != p.place.Key() {
			r.tag = entryRuleTag + w.Path[n]
		}
		if len(r.targets) > 0 {
			rules = append(rules, r)
		}
	}
	slices.SortStableFunc(rules, func(a, b rule) int { return cmp.Compare(b.Rank, a.Rank) })
	return rules
}

func isInside(path, parent []string) bool {
	return len(path) > len(parent) && slices.Equal(path[:len(parent)], parent)
}

// rename writes each rule again for the tools' new names. The old one stays, since the client may still start that server.
func (p *plan) rename(ctx context.Context, written []dialect.Rule) error {
	p.rules, p.edits.stored.Projects = p.translate(written), p.roots()
	for _, s := range p.servers() {
		if s.inFile && !p.meansOtherServer(s) {
			p.edits.stored.rememberName(s.key, s.name)
		}
	}
	for _, r := range p.rules {
		for _, t := range r.targets {
			if !t.stale || p.isSuperseded(r) {
				continue
			}
			renamed, err := p.copyRule(ctx, r, p.newNames(t))
			if err != nil {
				return err
			}
			if r.Action == api.Allow && !renamed && p.result.Approvals != api.AskedByCompanion {
				p.adviseOn(r, api.SeverityWarning, "this rule stops matching, and cannot be rewritten here; allow %q when %s asks", p.dialect.Name(p.place.Key(), t.pattern()), p.client.Name)
			}
		}
	}
	return nil
}

// isSuperseded is true, once the companion alone asks, for a rule that the gate takes or that switchOff makes needless.
func (p *plan) isSuperseded(r rule) bool {
	return p.result.Approvals == api.AskedByCompanion &&
		(r.Action == api.Ask && p.gateMayAsk() || r.Action == api.Allow && p.isSwitchedIn(r.Project))
}

// copyRule writes a rule again, for tools of the companion.
func (p *plan) copyRule(ctx context.Context, r rule, names []string) (renamed bool, err error) {
	if r.Rename == nil {
		return false, nil
	}
	for _, name := range names {
		setting := r.Rename(p.place, name)
		if isInside(setting.Path, p.place.Path) && p.main.Root.Find(p.place.Path...) == nil {
			return false, nil // only a project's file has the companion's entry
		}
		if !p.mayEdit(ctx, setting.File, r.Project) {
			if p.dialect.Local == "" {
				return false, nil
			}
			if setting.File = filepath.Join(r.Project, p.dialect.Local); !p.mayEdit(ctx, setting.File, r.Project) {
				return false, nil
			}
		}
		file, err := p.edits.open(setting.File)
		switch {
		case err != nil:
		case !setting.Item && file.Root.Find(setting.Path...) != nil: // the user or a stronger rule has set it
		case p.dialect.Ordered != "":
			err = file.PutAfter(r.tag, setting.Path, r.Path[len(r.Path)-1], setting.Value)
		default:
			err = file.Put(r.tag, setting.Place, setting.Value)
		}
		if err != nil {
			return false, err
		}
		renamed = true
	}
	return renamed, nil
}

// mayEdit is false for a project's file that git tracks, since others rely on it.
func (p *plan) mayEdit(ctx context.Context, path, project string) bool {
	if project == "" || path == p.main.Path || slices.Contains(p.client.SettingsFiles("", p.Env), path) {
		return true
	}
	tracked, known := p.tracked[path]
	if !known {
		tracked = IsTracked(ctx, path, p.Env)
		p.tracked[path] = tracked
	}
	return !tracked
}

// adviseOnSwitchedOff names the settings that keep the client from starting the companion.
func (p *plan) adviseOnSwitchedOff() {
	for _, root := range []string{"", p.Root} {
		permissions, _ := p.client.Permissions(root, p.Env, []string{p.place.Key()}) // readRules reports the problems
		for _, found := range permissions {
			if found.Off && (found.Project == "" || found.Project == p.Root) {
				p.advise(found.At, api.SeverityWarning, "this setting keeps %s from starting %q; change it to allow that server", p.client.Name, found.Key)
			}
		}
	}
}

func newProblem(at api.Span, severity, format string, args ...any) api.Problem {
	return api.Problem{Span: at, Severity: severity, Message: fmt.Sprintf(format, args...), Commands: advice.Commands(args...)}
}

func (p *plan) advise(at api.Span, severity, format string, args ...any) {
	problem := newProblem(at, severity, format, args...)
	if !slices.Contains(p.result.Permissions, problem) {
		p.result.Permissions = append(p.result.Permissions, problem)
	}
}

// adviseOn leaves out the rules of other projects.
func (p *plan) adviseOn(r rule, severity, format string, args ...any) {
	if r.AppliesIn(p.Root) {
		p.advise(r.At, severity, format, args...)
	}
}

// gateCommand returns the command that stores a rule's decision in the gate.
func gateCommand(r rule, t target) advice.Text {
	words := []string{string(r.Action)}
	if r.Action == api.Deny && r.Project == "" {
		words = append(words, "--everywhere")
	}
	return advice.Command(append(words, "--", t.instance, t.tool)...)
}
