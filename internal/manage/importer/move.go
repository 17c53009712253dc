package importer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"mcp-companion/internal/manage/connect"
	"mcp-companion/internal/manage/editlock"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/advice"
	"mcp-companion/internal/text/shell"
	"mcp-companion/registry"
	"mcp-companion/server/api"
	"mcp-companion/workspace/idefile"
)

// maxParallelStarts limits how many servers are verified at once.
const maxParallelStarts = 4

const keptForGit = "git tracks its file, so others may rely on it"

func (p *plan) requirements(c *candidate) connect.Requirements {
	return connect.Requirements{InProject: c.project != "", Variables: p.Variables(c.target.instance)}
}

// readersOf returns the clients that start an entry.
func (p *plan) readersOf(c *candidate, all []connect.File) []*idefile.Client {
	if p.readers[c.file.Path] == nil {
		p.readers[c.file.Path] = p.Readers(c.file, all)
	}
	return p.readers[c.file.Path]
}

// move removes each entry from its file if that is safe. It returns the files that git tracks.
func (p *plan) move(ctx context.Context, all []connect.File) (tracked []string) {
	var paths []string
	byFile := map[string][]*candidate{}
	for _, c := range p.candidates {
		if c.accepted() && c.Kept == "" {
			c.Kept = p.reasonToKeep(ctx, c, all)
		}
		if path := c.file.Path; c.accepted() && c.Kept == "" {
			if byFile[path] == nil {
				paths = append(paths, path)
			}
			byFile[path] = append(byFile[path], c)
		}
	}
	for _, path := range paths {
		if !connect.IsTracked(ctx, path, p.Env) {
			continue
		}
		tracked = append(tracked, path)
		for _, c := range byFile[path] {
			if !p.params.AllTracked && !slices.Contains(p.params.Tracked, path) {
				c.Kept = keptForGit
				if !p.params.Ask {
					c.Kept += "; confirm that on a terminal, or pass --tracked"
				}
			}
			if c.Secrets > 0 {
				c.note("its secret may be in git's history; replace the secret")
			}
		}
	}
	if p.params.DryRun {
		return tracked
	}
	p.verify(ctx, all)
	p.rewriteRules(ctx, all)
	for _, path := range paths {
		ready := slices.DeleteFunc(byFile[path], func(c *candidate) bool { return c.Kept != "" })
		if len(ready) == 0 || ctx.Err() != nil {
			continue
		}
		err := p.removeUnderLock(ctx, ready)
		for _, c := range ready {
			if c.Moved = err == nil; err != nil {
				c.Kept = err.Error()
			} else if len(c.entry.Files) > 0 {
				c.note("the registry has its own copy of what it read from %s", c.entry.Files[0])
			}
		}
	}
	return tracked
}

// reasonToKeep says why an entry must stay in its file, as far as that is known without starting it.
func (p *plan) reasonToKeep(ctx context.Context, c *candidate, all []connect.File) string {
	instance := c.target.instance
	switch {
	case c.Client == "":
		return "its file belongs to no known client, so the client may not be connected; delete the entry by hand"
	case !c.Instance.Enabled || !instance.Enabled:
		return "it is off, so it cannot be tested; enable it, or delete the entry by hand"
	case !p.appliesHere(c.entry):
		return fmt.Sprintf("it belongs to another project; run `%s`", shell.Command("mcp-companion", "import", "--move", "-C", c.entry.Project))
	case !isEverywhere(instance) && !slices.Contains(instance.Projects, c.project):
		return fmt.Sprintf("the instance %s is limited to fewer projects or workspaces than this entry; if that is intended, delete the entry by hand", instance.Name)
	case instance.Restricted():
		return fmt.Sprintf("the instance %s is not served to every client in every project; if that is intended, delete the entry by hand", instance.Name)
	}
	return p.checkReaders(ctx, c, all)
}

// checkReaders names the first client that reads the entry's file and could not get the server from the companion.
func (p *plan) checkReaders(ctx context.Context, c *candidate, all []connect.File) (reason string) {
	for _, client := range p.readersOf(c, all) {
		if p.params.DryRun && slices.ContainsFunc(p.params.connections, func(agreed api.Connection) bool { return agreed.Client == client.ID }) {
			continue
		}
		if err := p.Check(ctx, client, all, p.requirements(c)); err != nil {
			if reason == "" {
				text := advice.Sprintf("%v; run %s", err, advice.Command("connect", client.ID))
				reason, c.Commands = text.Words, text.Commands
			}
			if !slices.Contains(p.blocking, client) {
				p.blocking = append(p.blocking, client)
			}
		}
	}
	return reason
}

// connect is connect.Run for a registry that also has the instances of this import.
func (p *plan) connect(ctx context.Context, params api.ConnectParams) (api.Connection, error) {
	var planned []*registry.Instance
	for _, target := range p.targets {
		planned = append(planned, target.instance)
	}
	return connect.Run(ctx, p.Environment, params, planned...)
}

// rewriteRules keeps each client's own rules in force for the servers that are about to leave its files.
func (p *plan) rewriteRules(ctx context.Context, all []connect.File) {
	env := p.Environment
	env.Tools = p.KnownTools(ctx)
	for _, client := range idefile.Clients() {
		move := connect.Move{Client: client, Instances: map[string]*registry.Instance{}}
		if p.Editing != nil && p.Editing.Apply != nil {
			move.OpenFile = p.Editing.Path
		}
		var leaving []*candidate
		for _, c := range p.candidates {
			if c.accepted() && c.Kept == "" && slices.Contains(p.readersOf(c, all), client) {
				leaving, move.Instances[c.Key] = append(leaving, c), c.target.instance
				move.CallTimeout = max(move.CallTimeout, c.entry.CallTimeout)
			}
		}
		if len(leaving) == 0 || ctx.Err() != nil {
			continue
		}
		edit, err := connect.RewriteRules(ctx, env, move)
		if err != nil {
			for _, c := range leaving {
				c.Kept = fmt.Sprintf("the rules of %s cannot be rewritten for the companion: %s", client.Name, p.Mask(err.Error()))
			}
		} else if edit.Changed {
			p.rewritten = append(p.rewritten, edit)
		}
	}
}

// connectClients makes the edits that the user agreed to, and returns a note on each.
func (p *plan) connectClients(ctx context.Context) (notes []string) {
	for _, agreed := range p.params.connections {
		_, err := p.connect(ctx, api.ConnectParams{Client: agreed.Client, Digest: agreed.Digest})
		if err == nil {
			notes = append(notes, "Connected "+agreed.Client+". Restart it, or reload its MCP servers.")
			continue
		}
		for _, c := range p.candidates {
			if c.accepted() && c.Client == agreed.Client {
				c.note("could not connect %s: %s", agreed.Client, p.Mask(err.Error()))
			}
		}
	}
	return notes
}

// verify starts each instance with the variables that each client of its entries passes to the companion.
func (p *plan) verify(ctx context.Context, all []connect.File) {
	byName, envs := map[string][]*candidate{}, map[*idefile.Client]environ.Env{}
	for _, c := range p.candidates {
		if c.accepted() && c.Kept == "" {
			byName[c.Instance.Name] = append(byName[c.Instance.Name], c)
			for _, client := range p.readersOf(c, all) {
				if _, known := envs[client]; !known {
					envs[client] = p.EnvOf(client, all)
				}
			}
		}
	}
	var starts errgroup.Group
	starts.SetLimit(maxParallelStarts)
	for name, candidates := range byName {
		starts.Go(func() error {
			// Most clients pass the same of what it uses, and one start then does for all.
			results, used := map[string]error{}, p.Variables(candidates[0].target.instance)
			for _, c := range candidates {
				for _, client := range p.readers[c.file.Path] {
					env := envs[client]
					id := strings.Join(env.ForServer(used).Pairs(), "\x00")
					if _, tried := results[id]; !tried {
						results[id] = p.Verify(ctx, name, env)
					}
					if err := results[id]; err != nil {
						c.Kept, c.Commands = p.describeFailure(err, client, env), advice.Commands(err)
					}
				}
			}
			return nil
		})
	}
	_ = starts.Wait()
}

func (p *plan) describeFailure(err error, client *idefile.Client, env environ.Env) string {
	how := ""
	if !slices.Equal(env.Pairs(), p.Env.Pairs()) {
		how = ", with the variables that " + client.Name + " passes to it"
	}
	return "it failed to list its tools through the companion" + how + ": " + p.Mask(err.Error())
}

// removeUnderLock skips the lock where an editor changes its buffer, which may take as long as its user does.
func (p *plan) removeUnderLock(ctx context.Context, candidates []*candidate) error {
	if p.Editing != nil && p.Editing.Apply != nil {
		return p.remove(candidates)
	}
	return editlock.Do(ctx, p.Home, func() error { return p.remove(candidates) })
}

// remove reads the file again, since starting the servers takes time and a client may have written to it since.
func (p *plan) remove(candidates []*candidate) error {
	file, err := p.read(candidates[0].file.Source)
	if err != nil {
		return err
	}
	var entries []*idefile.Entry
	for _, c := range candidates {
		if entry := file.Find(c.entry); entry != nil {
			entries = append(entries, entry)
		} else if slices.ContainsFunc(file.Entries, func(e *idefile.Entry) bool { return e.Key == c.Key && e.Project == c.entry.Project }) {
			return errors.New("the entry changed during the import, so its file was not edited; try again")
		}
	}
	switch {
	case len(entries) == 0: // already removed, through a link to the same file
		return nil
	case p.Editing != nil && p.Editing.Apply != nil:
		return p.Editing.Apply(file.Remove(entries...).Edits())
	}
	return file.Remove(entries...).Save()
}
