package importer

import (
	"cmp"
	"fmt"
	"slices"

	"mcp-companion/internal/text/shell"
	"mcp-companion/registry"
	"mcp-companion/server/api"
)

// conflict handles an entry whose name another server has: as the user has answered, or else by refusing it.
func (p *plan) conflict(c *candidate, existing *target) {
	name := existing.instance.Name
	patch, _, err := p.resolve(c, nil)
	patch.Name = name
	var instance *registry.Instance
	if err == nil {
		_, instance, err = p.Stored.Compare(patch)
	}
	if err != nil && len(c.entry.Inputs) == 0 {
		c.refuse(api.ImportSkipped, "%v", err)
		return
	}
	holder := "the instance " + name
	if existing.definedBy != nil {
		holder = name + " in " + existing.definedBy.file.Path
	}
	if record := p.Stored.DeclarationOf(existing.instance); record != nil {
		holder += ", which the binding of " + record.Project + " declares,"
	}
	cause := holder + " has another " + difference(instance, existing.instance)
	replaceable := p.isReplaceable(existing.instance)

	if !p.params.AskConflicts {
		remedy := fmt.Sprintf("`%s` keeps both", c.importCommand("--as", "NAME"))
		if replaceable {
			remedy = "--replace overwrites it, and " + remedy
		}
		c.refuse(api.ImportConflict, "%s; %s", cause, remedy)
		return
	}
	question := p.conflictQuestion(c, existing.instance, cause, replaceable)
	switch answer := p.params.Answers[question.ID]; {
	case answer == choiceKeepInstance && slices.Contains(question.Choices, answer):
		p.mapTo(c, existing)
	case answer == choiceReplace && replaceable:
		p.create(c, name, existing.instance)
	case answer == choiceKeepBoth:
		c.keepsBoth = true
		p.create(c, p.freeName(p.servedName(c)), nil)
	default:
		c.refuse(api.ImportConflict, "%s", cause)
		question.Entries = []api.FileEntry{c.FileEntry}
		p.questions = append(p.questions, question)
	}
}

// isReplaceable is false for an instance that another entry of this import maps to, or that a binding declares.
func (p *plan) isReplaceable(instance *registry.Instance) bool {
	return p.targets[instance.Name] == nil && p.Stored.DeclarationOf(instance) == nil
}

func (p *plan) conflictQuestion(c *candidate, existing *registry.Instance, cause string, replaceable bool) api.ImportQuestion {
	question := api.ImportQuestion{
		ID:   fmt.Sprintf("conflict %q %q %q", c.file.Path, c.entry.Project, c.Key),
		Kind: api.QuestionConflict, Choices: []string{choiceKeepBoth},
		Message: fmt.Sprintf("The name of %s is taken: %s.\n%s imports this entry as %s.", c.Key, cause, choiceKeepBoth, p.freeName(p.servedName(c))),
	}
	if replaceable {
		question.Choices = append(question.Choices, choiceReplace)
		question.Message += " " + choiceReplace + " overwrites the instance, secrets included"
		if c.project != "" && !slices.Equal(existing.Projects, []string{c.project}) {
			question.Message += ", and limits it to this project"
		}
		question.Message += "."
	}
	if p.params.Ask && p.isOriginOf(c, existing.Name) && !isForOtherProjects(existing, c.project) {
		question.Choices = slices.Insert(question.Choices, 0, choiceKeepInstance)
		question.Message += "\nThe instance was imported from this entry, and edited since. " + choiceKeepInstance + " lets a move remove the entry."
	}
	return question
}

// importCommand is the command that imports this entry alone.
func (c *candidate) importCommand(flags ...string) string {
	return shell.Command(append([]string{"mcp-companion", "import", c.file.Path, "--only", c.Key}, flags...)...)
}

// difference names the first field in which two instances launch differently, and never its value. a may be nil.
func difference(a, b *registry.Instance) string {
	if a == nil {
		return "launch"
	}
	return cmp.Or(a.ImportDifference(b), "launch")
}
