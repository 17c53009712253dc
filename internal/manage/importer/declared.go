package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcp-companion/internal/host/project"
	"mcp-companion/internal/text/shell"
	"mcp-companion/registry"
	"mcp-companion/server/api"
)

// declaredCandidate is an entry of the binding that is being synced.
type declaredCandidate struct {
	*candidate
	plan *plan
	// now is how things stand before the sync, and record what the sync stores.
	now    project.Declared
	record registry.Declaration
	// choice is the one that this request makes, if any.
	choice api.DeclaredChoice
	edited bool
}

// The answers about a declared entry, beside choiceAcceptEntry, and what each stores.
const (
	choiceAcceptEntry = "Accept"
	choiceKeepMine    = "Keep Mine"
	choiceUseProjects = "Use the Project's"
	choiceDecline     = "Decline for Good"
)

var storedChoices = map[string]api.DeclaredChoice{choiceKeepMine: api.ChoiceOverride, choiceUseProjects: api.ChoiceShadow, choiceDecline: api.ChoiceDecline}

func newDeclaredCandidate(p *plan, d project.Declared) *declaredCandidate {
	c := &declaredCandidate{plan: p, now: d, record: d.Record, edited: d.Synced != nil && d.Record.IsEdited(d.Synced)}
	c.candidate = &candidate{project: d.Record.Project, FileEntry: api.FileEntry{
		Key: d.Key, At: d.Entry.KeyAt, Project: true, Result: api.ImportSkipped,
		Instance: api.Instance{Name: d.Key, Source: api.SourceFile},
		Declared: &api.DeclaredEntry{State: d.State},
	}}
	c.Declared.Choices = c.possibleChoices()
	if d.Entry.Err() != nil {
		return c
	}
	c.Instance, c.Declared.Hash = asShown(project.Template(d.Entry)), d.Entry.Hash()
	c.Instance.Name, c.Instance.Source = d.Key, api.SourceFile
	for _, name := range d.Entry.Variables() {
		c.Reads = append(c.Reads, "$"+name)
	}
	c.Reads = append(c.Reads, d.Entry.Paths()...)
	return c
}

func (c *declaredCandidate) possibleChoices() (choices []api.DeclaredChoice) {
	switch c.now.State {
	case api.DeclaredConflict:
		choices = append(choices, api.ChoiceOverride, api.ChoiceShadow)
	case api.DeclaredChanged:
		choices = append(choices, api.ChoiceOverride)
	}
	if c.record.Choice != "" || c.record.Shadows != "" || c.edited {
		choices = append(choices, api.ChoiceReset)
	}
	if c.record.Choice != api.ChoiceDecline {
		choices = append(choices, api.ChoiceDecline)
	}
	return choices
}

// choose applies a choice to the record. It is stored even if the entry is not, unless that is what it is about.
func (c *declaredCandidate) choose(choice api.DeclaredChoice) {
	switch c.choice = choice; choice {
	case api.ChoiceDecline, api.ChoiceOverride:
		c.record.Choice = choice
	case api.ChoiceShadow:
		c.record.Choice, c.record.Shadows = "", c.now.SameName.Name
	case api.ChoiceReset:
		if c.record.Choice != "" || c.record.Shadows != "" {
			c.note("your earlier choice about it is undone")
		}
		c.record.Choice, c.record.Shadows = "", ""
	}
}

func (c *declaredCandidate) evaluate() {
	c.choose(c.plan.sync.params.Choices[c.Key])
	c.decide()
	stored := c.now.Record
	if c.Refused && c.choice == api.ChoiceShadow {
		c.record = stored
	}
	if !c.accepted() && (c.record.Choice != stored.Choice || c.record.Shadows != stored.Shadows) {
		c.plan.choices = append(c.plan.choices, registry.Entry{Declaration: &c.record})
	}
}

func (c *declaredCandidate) decide() {
	now, undo := c.now, project.SyncCommand(api.ChoiceReset, c.Key)
	// The user's own instance has the name, unless the user has given that up.
	own := now.SameName
	if own != nil && own.Name == c.record.Shadows {
		own = nil
	}
	switch problem := cmp.Or(now.Entry.Err(), c.plan.Managed(c.Key)); {
	case c.record.Choice == api.ChoiceDecline:
		c.Reason = fmt.Sprintf("you declined it; `%s` undoes that", undo)
	case problem != nil:
		c.refuse(api.ImportSkipped, "%v", problem)
		if now.Server != nil {
			c.note("the version that you accepted is still served")
		}
	case now.Equivalent != nil && c.choice != api.ChoiceShadow:
		c.keep(now.Equivalent, "your own instance "+now.Equivalent.Name+" has the same launch")
	case own != nil && c.record.Choice == api.ChoiceOverride:
		c.compareWith(own)
		c.Reason = fmt.Sprintf("you keep your own instance %s; `%s` undoes that", own.Name, undo)
	case own != nil:
		c.conflict(own)
	case now.Synced != nil && (c.record.Choice == api.ChoiceOverride || c.edited && c.choice != api.ChoiceReset):
		c.compareWith(now.Synced)
		c.Reason = fmt.Sprintf("you keep your own version; `%s` offers the project's", undo)
		if c.record.Hash != c.Declared.Hash {
			c.note("the entry has changed since you accepted it")
		}
	default:
		c.offer()
	}
}

// keep reports an entry that an instance delivers already.
func (c *declaredCandidate) keep(instance *registry.Instance, reason string) {
	c.Result, c.Reason, c.Stored, c.Instance.Name = api.ImportSame, reason, true, instance.Name
	if c.now.State == api.DeclaredDeclined && c.now.Record.Choice == "" {
		c.note("%s", c.now.Detail)
	}
	if instance != c.now.Synced && slices.ContainsFunc(c.now.Entry.Secrets, c.isGiven) {
		c.note("it keeps its own secrets; `%s` changes them", shell.Command("mcp-companion", "edit", instance.Name))
	}
}

func (c *declaredCandidate) isGiven(secret string) bool {
	return c.plan.params.Inputs[inputID(c.Key, secret)] != ""
}

// ask returns the user's answer, if it is one of the question's choices. Otherwise the question is left for consent to ask.
func (c *declaredCandidate) ask(kind api.QuestionKind, message string, choices ...string) string {
	id := fmt.Sprintf("%s %s %s", kind, c.Key, c.Declared.Hash)
	if answer := c.plan.params.Answers[id]; slices.Contains(choices, answer) {
		return answer
	}
	c.plan.questions = append(c.plan.questions, api.ImportQuestion{ID: id, Kind: kind, Message: message, Choices: choices, Entries: []api.FileEntry{c.FileEntry}})
	return ""
}

// answered decides again, now that an answer has made a lasting choice.
func (c *declaredCandidate) answered(answer string) {
	c.Result, c.Reason, c.Refused, c.Notes, c.Declared.Inputs, c.Declared.Differences = api.ImportSkipped, "", false, nil, nil, nil
	c.Declared.Loosens = false
	c.choose(storedChoices[answer])
	c.decide()
}

func (c *declaredCandidate) conflict(own *registry.Instance) {
	c.compareWith(own)
	c.refuse(api.ImportConflict, "your own instance %s has that name, and another launch; `%s` keeps yours, `%s` serves the project's here, "+
		"and `%s` makes yours the project's",
		own.Name, project.SyncCommand(api.ChoiceOverride, c.Key), project.SyncCommand(api.ChoiceShadow, c.Key), shell.Command("mcp-companion", "share", own.Name))
	message := fmt.Sprintf("Your own instance %s is served as %s here. Which one should agents get in this project? Yours stays as it is.", own.Name, c.Key)
	if answer := c.ask(api.QuestionConflict, message, choiceKeepMine, choiceUseProjects); answer != "" {
		c.answered(answer)
	}
}

// offer plans the instance, if the user consents to the entry and gives its secrets.
func (c *declaredCandidate) offer() {
	p, synced := c.plan, c.now.Synced
	secrets, missing := c.secrets()
	known := synced != nil && c.record.Hash == c.Declared.Hash && c.record.Template != nil && !c.edited && !c.isInNewFolder()
	if known && len(missing) == 0 && !slices.ContainsFunc(c.now.Entry.Secrets, c.isGiven) {
		c.keep(synced, "you have accepted it")
		return
	}
	planned, err := c.newTarget(secrets)
	if err != nil {
		c.refuse(api.ImportSkipped, "%v", err)
		return
	}
	c.Result, c.Instance.Name, c.Instance.Alias, c.Declared.Inputs = api.ImportAdded, planned.instance.Name, planned.instance.Alias, missing
	if synced != nil {
		c.Result = api.ImportReplaced
	}
	if !known {
		c.explain(planned.instance)
		if !c.hasConsent() {
			return
		}
	}
	p.inputs = append(p.inputs, missing...)
	if len(missing) > 0 && (p.params.inputsAsked || !p.params.DryRun) {
		var flags []string
		for _, input := range missing {
			flags = append(flags, shell.Command("--input", input.ID))
		}
		c.refuse(api.ImportSkipped, "it needs a secret that was not given; run sync on a terminal, or pass %s", strings.Join(flags, " "))
		return
	}
	c.target, p.targets[planned.instance.Name] = planned, planned
}

func (c *declaredCandidate) isInNewFolder() bool {
	return c.record.IsForAnotherFolder(c.now.Synced, c.plan.sync.project.MainRootID)
}

// hasConsent asks if need be. Without consent, the entry has its result.
func (c *declaredCandidate) hasConsent() bool {
	request := c.plan.sync.params
	if request.Yes || request.DryRun || request.Accept[c.Key] == c.Declared.Hash {
		return true
	}
	message, choices := fmt.Sprintf("Accept %s? %s", c.Key, c.howItRuns()), []string{choiceAcceptEntry, choiceDecline}
	if c.Instance.Transport != api.TransportStdio {
		message = fmt.Sprintf("Accept %s? Your agents' calls will go to that address.", c.Key)
	}
	if c.now.Synced != nil && !c.isInNewFolder() {
		message, choices = fmt.Sprintf("Accept the project's version of %s in place of the one that you have?", c.Key), []string{choiceAcceptEntry, choiceKeepMine, choiceDecline}
	}
	if c.Declared.Loosens {
		message = fmt.Sprintf("The project's version of %s loosens its sandbox. Accept it in place of the one that you have?", c.Key)
	}
	switch answer := c.ask(api.QuestionDeclared, message, choices...); answer {
	case choiceAcceptEntry:
		return true
	case "":
		c.refuse(api.ImportSkipped, "it needs your consent; %s", c.howToConsent())
		if c.now.Server != nil {
			c.Reason = "the version that you have is still served. The project's needs your consent; " + c.howToConsent()
		}
	default:
		// The user has not taken the entry, so it shadows nothing new.
		c.record.Shadows = c.now.Record.Shadows
		c.answered(answer)
	}
	return false
}

// howToConsent repeats the request's choice, which takes effect only with the consent.
func (c *declaredCandidate) howToConsent() string {
	command := "mcp-companion sync"
	if c.choice != "" {
		command = project.SyncCommand(c.choice, c.Key)
	}
	if c.plan.sync.params.Ask {
		return fmt.Sprintf("`%s` asks again", command)
	}
	return fmt.Sprintf("run `%s` on a terminal, or add --yes to it", command)
}
