package importer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcp-companion/internal/host/project"
	"mcp-companion/internal/text/shell"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
)

// syncRequest is the source of a plan whose entries are those of the project's binding.
type syncRequest struct {
	params  api.SyncParams
	project *project.Snapshot
}

// Sync is Import for the servers that the project's binding declares. The snapshot must be that of Stored.
func (im Importer) Sync(ctx context.Context, snapshot *project.Snapshot, params api.SyncParams) (api.ImportReport, error) {
	if err := snapshot.BindingErr(); err != nil {
		return api.ImportReport{}, fmt.Errorf("nothing was synced, since the binding cannot be read: %w", err)
	}
	if err := im.Config.Err(); err != nil {
		return api.ImportReport{}, fmt.Errorf("nothing was synced, since your allow rules, which an entry must not take over, are not known: %w", err)
	}
	request := &syncRequest{params, snapshot}
	if err := request.check(); err != nil {
		return api.ImportReport{}, err
	}
	// Each entry has a question of its own, so there is none about the project's entries together.
	return im.importFrom(ctx, func(with options) *plan { return im.planDeclared(request, with) }, api.ImportParams{
		Project: true, AskConflicts: true, DryRun: params.DryRun, Inputs: params.Inputs,
		Ask: params.Ask && !params.DryRun, Answers: params.Answers, Digest: params.Digest,
	})
}

func (r *syncRequest) find(key string) (project.Declared, error) {
	all := r.project.Declared()
	if i := slices.IndexFunc(all, func(d project.Declared) bool { return d.Key == key }); i >= 0 {
		return all[i], nil
	}
	return project.Declared{}, api.NotFound("the binding declares no server %.70q; `mcp-companion sync --dry-run` lists them", key)
}

// check refuses params that do not fit the entries.
func (r *syncRequest) check() error {
	for _, key := range r.params.Keys {
		if _, err := r.find(key); err != nil {
			return err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(r.params.Accept)) {
		if d, err := r.find(key); err != nil || d.Entry.Hash() != r.params.Accept[key] {
			return fmt.Errorf("the entry %.70q was changed since it was shown, so nothing was synced; try again", key)
		}
	}
	var problems []error
	for _, key := range slices.Sorted(maps.Keys(r.params.Choices)) {
		problems = append(problems, r.checkChoice(key, r.params.Choices[key]))
	}
	for _, id := range slices.Sorted(maps.Keys(r.params.Inputs)) {
		problems = append(problems, r.checkInput(id, r.params.Inputs[id]))
	}
	return cmp.Or(problems...)
}

func (r *syncRequest) checkChoice(key string, choice api.DeclaredChoice) error {
	switch d, err := r.find(key); {
	case err != nil:
		return err
	case choice == api.ChoiceOverride && d.Synced == nil && d.SameName == nil:
		return api.Invalid("you have no instance to keep in place of %s; sync it and then edit it, or add one of that name first", key)
	case choice == api.ChoiceShadow && d.SameName == nil:
		return api.Invalid("none of your own instances is served as %s here; run `mcp-companion sync` without that choice", key)
	case !slices.Contains([]api.DeclaredChoice{api.ChoiceDecline, api.ChoiceOverride, api.ChoiceShadow, api.ChoiceReset}, choice):
		return api.Invalid("the choice %.70q is not known; use decline, override, shadow or reset", choice)
	}
	return nil
}

// checkInput quotes no id, since a secret may have been given in its place.
func (r *syncRequest) checkInput(id, value string) error {
	var known []string
	for _, d := range r.project.Declared() {
		for _, name := range d.Entry.Secrets {
			known = append(known, inputID(d.Key, name))
		}
	}
	switch {
	case len(known) == 0:
		return api.Invalid("an input was given, but no declared server takes a secret; leave it out")
	case !slices.Contains(known, id):
		return api.Invalid("an input names none of the declared secrets; use one of %s", strings.Join(known, ", "))
	case strings.Contains(value, api.Masked):
		return api.Invalid("the value of %s holds %s, which only stands for a secret; give the real value", id, api.Masked)
	}
	return nil
}

func inputID(key, name string) string { return key + "." + name }

func (im Importer) planDeclared(request *syncRequest, params options) *plan {
	p := &plan{Importer: im, sync: request, params: params, targets: map[string]*target{}}
	for _, d := range request.project.Declared() {
		if keys := request.params.Keys; len(keys) > 0 && !slices.Contains(keys, d.Key) {
			continue
		}
		c := newDeclaredCandidate(p, d)
		p.candidates = append(p.candidates, c.candidate)
		c.evaluate()
	}
	return p
}

// finishSync completes the report.
func (p *plan) finishSync(report api.ImportReport) api.ImportReport {
	for _, c := range p.candidates {
		report.Entries = append(report.Entries, c.FileEntry)
	}
	snapshot := p.sync.project
	report.Problems = snapshot.BindingFile().Problems
	for _, instance := range p.Stored.Instances() {
		record := p.Stored.DeclarationOf(instance)
		if record == nil || record.Project != snapshot.MainRoot {
			continue
		}
		if _, err := p.sync.find(record.Key); err != nil {
			report.Notes = append(report.Notes, fmt.Sprintf("%s is no longer in this worktree's %s, and is not served here. "+
				"It keeps its secrets, rules and pins until you run `%s`.", record.Key, workspace.BindingFile, shell.Command("mcp-companion", "remove", instance.Name)))
		}
	}
	return report
}
