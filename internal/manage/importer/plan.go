package importer

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"mcp-companion/internal/manage/connect"
	"mcp-companion/registry"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
	"mcp-companion/workspace/idefile"
)

// options are the params of an import, with the user's answers applied.
type options struct {
	api.ImportParams
	// inputsAsked makes a dry run skip the entries that still lack an input, as the real run will.
	inputsAsked bool
	// acceptedLosses holds the lossID of each entry whose losses the user has accepted.
	acceptedLosses []string
	// connections are the edits of clients' files that the user agreed to.
	connections []api.Connection
}

// source plans an import of its entries: those of clients' files, or those that a binding declares.
type source func(options) *plan

// plan is what an import will do. Making it changes nothing.
type plan struct {
	Importer
	// The entries are those of files, unless sync is set.
	files      []connect.File
	sync       *syncRequest
	params     options
	candidates []*candidate
	// targets holds, by name, each instance that an entry of this import maps to.
	targets map[string]*target
	inputs  []api.Input
	// questions holds one for each entry that is refused for its name, if the params ask for those, and for each
	// declared entry that lacks consent.
	questions []api.ImportQuestion
	// choices holds the decisions on declared entries that come with no instance.
	choices []registry.Entry
	// requested holds the ids of inputs.
	requested map[string]bool
	// inputFiles holds the files that use an input, by its id.
	inputFiles map[string][]string
	// blocking holds the clients that keep an entry in its file only because they are not connected. move sets it.
	blocking []*idefile.Client
	// readers caches the clients that read a file, by its path.
	readers map[string][]*idefile.Client
	// rewritten holds the edits that move has made to clients' rules.
	rewritten []api.Connection
}

// candidate is an entry that is being imported, with its report.
type candidate struct {
	api.FileEntry
	// file and entry are zero for a declared entry.
	file  connect.File
	entry *idefile.Entry
	// project is the root of the project that the instance is limited to, or empty.
	project string
	// target is nil unless the entry is accepted.
	target *target
	// keepsBoth is set if the user keeps both of two servers with one name. An alias would shadow the other.
	keepsBoth bool
}

// target is an instance as it will be after the import.
type target struct {
	registry.Entry
	instance *registry.Instance
	// definedBy is the entry that defines it. It is nil for an instance that is stored already.
	definedBy *candidate
}

func (c *candidate) accepted() bool { return c.target != nil }

func (c *candidate) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.Notes, text) {
		c.Notes = append(c.Notes, text)
	}
}

func (c *candidate) refuse(result, format string, args ...any) {
	c.Result, c.Reason, c.Refused = result, fmt.Sprintf(format, args...), true
}

func (im Importer) plan(files []connect.File, params options) *plan {
	p := &plan{Importer: im, files: files, params: params, targets: map[string]*target{}, requested: map[string]bool{}, inputFiles: map[string][]string{}}
	p.readers = map[string][]*idefile.Client{}
	mainRoots := map[string]string{"": ""}
	for _, file := range files {
		for _, entry := range file.Entries {
			if !p.selects(entry) {
				continue
			}
			if _, known := mainRoots[entry.Project]; !known {
				mainRoots[entry.Project] = workspace.MainRoot(entry.Project)
			}
			p.candidates = append(p.candidates, &candidate{file: file, entry: entry, project: mainRoots[entry.Project], FileEntry: api.FileEntry{
				Instance: entry.Masked(), Key: entry.Key, At: entry.KeySpan, Client: file.Client.ID, Project: file.Folder != "",
				Reads: entry.Reads(), Secrets: countSecrets(entry), Result: api.ImportSkipped, Reason: entry.Skip, Companion: entry.Companion,
			}})
			for _, input := range entry.Inputs {
				if !slices.Contains(p.inputFiles[input.ID], file.Path) {
					p.inputFiles[input.ID] = append(p.inputFiles[input.ID], file.Path)
				}
			}
		}
	}
	// Global entries come first, so that a project's copy of one is matched to it.
	for _, scoped := range []bool{false, true} {
		for _, c := range p.candidates {
			if (c.project != "") == scoped {
				p.evaluate(c)
			}
		}
	}
	return p
}

func countSecrets(entry *idefile.Entry) (count int) {
	for _, note := range entry.Notes {
		if note.Code == api.NoteSecret {
			count++
		}
	}
	return count
}

func (p *plan) selects(entry *idefile.Entry) bool {
	if p.Editing != nil && entry.KeySpan.Line != p.Editing.Line {
		return false
	}
	return len(p.params.Keys) == 0 || slices.Contains(p.params.Keys, entry.Key) || slices.Contains(p.params.Keys, entry.Name)
}

func (p *plan) evaluate(c *candidate) {
	entry := c.entry
	if c.project != "" {
		c.Instance.Projects = []string{c.project}
	}
	for _, name := range []string{entry.Key, entry.Name, c.Instance.Alias, p.params.As} {
		if err := p.Managed(name); name != "" && err != nil && p.appliesHere(entry) && !entry.Tombstone && !entry.Companion {
			c.Instance.State = api.StateShadowed
			c.refuse(api.ImportSkipped, "%v", err)
			return
		}
	}
	switch {
	case entry.Skip != "":
		return
	case registry.StartsCompanion(c.Instance.Command, c.Instance.Args):
		c.Reason, c.Companion = "it starts the companion itself", true
		return
	case slices.Contains(p.params.Except, api.EntryKey{File: c.At.File, Key: c.Key}):
		c.Reason = "you left it out"
		return
	case c.Project && !p.params.Project:
		c.refuse(api.ImportSkipped, "it is in a project's file, and needs your consent; review it with --dry-run, then pass --yes or name the file")
		return
	}
	p.assignName(c)
	if !c.accepted() {
		return
	}
	p.keepRoots(c)
	if c.Instance.Name = c.target.instance.Name; c.Instance.Name != entry.Key && c.Result != api.ImportSame {
		c.note("%q is imported as %s", entry.Key, c.Instance.Name)
	}
	for _, note := range entry.Notes {
		if note.Code != api.NoteSecret && (note.Code != api.NoteImport || c.Result != api.ImportSame || p.params.Move) {
			c.note("%s", note.Message)
		}
	}
	c.reportKeys()
	p.carrySettings(c)
	p.compareSandbox(c)
	if c.Instance.MissingSecrets = c.target.instance.Masked().MissingSecrets; len(c.Instance.MissingSecrets) > 0 {
		c.note("%v", c.target.instance.Err())
	}
	for _, rule := range entry.Rules {
		p.deny(c, rule.Tool, rule.Except, c.project)
	}
}

// deny adds a hidden deny rule. For a new instance it applies everywhere, since the instance may gain projects later.
func (p *plan) deny(c *candidate, tool string, except []string, project string) {
	storedEverywhere := slices.ContainsFunc(p.Stored.GrantsOf(c.target.instance.Name), func(g registry.Grant) bool {
		return g.Action == api.Deny && g.Hidden && g.Project == "" && g.Tool == tool && sameNames(g.Except, except)
	})
	if storedEverywhere || project == c.project && c.target.definedBy == c {
		project = ""
	}
	c.target.Rules = append(c.target.Rules, registry.Grant{Grant: api.Grant{Tool: tool, Except: except, Project: project, Hidden: true}})
	what := tool
	if tool == "*" {
		what = "every tool"
	}
	if len(except) > 0 {
		what += " except " + strings.Join(except, ", ")
	}
	if project != "" {
		what += " in " + project
	}
	c.note("denied and hidden: %s (for every client)", what)
}

func sameNames(a, b []string) bool {
	set := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	return slices.Equal(set(a), set(b))
}

// resolve returns the entry with its files read and its inputs answered, and the inputs that are left.
func (p *plan) resolve(c *candidate, known map[string]string) (patch api.Patch, missing []api.Input, err error) {
	answers := map[string]string{}
	for _, input := range c.entry.Inputs {
		id := input.ID
		// An answer that is meant for one file must not go to another's server.
		if len(p.inputFiles[id]) > 1 {
			input.ID += "@" + c.file.Path
		}
		if answer := cmp.Or(p.params.Inputs[input.ID], known[id]); answer != "" {
			answers[id] = answer
		} else {
			missing = append(missing, input)
		}
	}
	patch, err = c.entry.Resolve(p.Env, answers)
	if c.project != "" {
		patch.Projects = []string{c.project}
	}
	return patch, missing, err
}

func (p *plan) requestInputs(c *candidate, missing []api.Input) {
	for _, input := range missing {
		if !p.requested[input.ID] {
			p.requested[input.ID] = true
			input.Description = fmt.Sprintf("%s (for %s in %s)", input.Description, c.Key, c.file.Path)
			p.inputs = append(p.inputs, input)
		}
	}
}

// writes returns what must go to the registry, so that an import of nothing new writes nothing.
func (p *plan) writes() []registry.Entry {
	entries := slices.Clone(p.choices)
	written := map[*target]bool{}
	for _, c := range p.candidates {
		if c.accepted() && !written[c.target] && (c.target.definedBy != nil || c.target.Replace || len(c.target.Rules) > 0) {
			entries, written[c.target] = append(entries, c.target.Entry), true
		}
	}
	return entries
}

// digestKey keeps a digest from leaking the secrets that it covers.
var digestKey = []byte(rand.Text())

// digest identifies what a user agrees to: the entries, whatever the answers and the options. It leaves out the
// companion's own, so that a client can be connected between an import and its move.
func (p *plan) digest() string {
	hash := hmac.New(sha256.New, digestKey)
	encoder := json.NewEncoder(hash)
	for _, c := range p.candidates {
		if c.Declared != nil {
			_ = encoder.Encode([]string{c.Key, c.Declared.Hash})
		}
		if c.Declared != nil || c.entry.Companion {
			continue
		}
		_ = encoder.Encode([]string{c.file.Path, c.Key, c.project, c.entry.Skip})
		_ = encoder.Encode(c.entry.Patch())
		_ = encoder.Encode(c.Reads)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}
