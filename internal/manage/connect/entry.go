package connect

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/manage/connect/journal"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/mcpflags"
	"mcp-companion/server/api"
	"mcp-companion/workspace/idefile"
)

// entries reads the servers in the file that has the companion's entry, with the edits so far.
func (p *plan) entries() (*idefile.File, error) {
	file, err := p.source.Parse(p.main.Data())
	if err == nil {
		file.Missing = p.main.Missing
	}
	return file, err
}

// ownEntry returns the entry that starts the companion in every project, or nil.
func (p *plan) ownEntry(file *idefile.File) *idefile.Entry {
	section := p.main.Root.Find(p.source.Section()...)
	for _, entry := range file.Entries {
		if entry.Connects() && entry.Project == "" && section.Get(entry.Key) != nil {
			return entry
		}
	}
	return nil
}

// approvalsOf returns the value of --approvals in an entry, which may be nil.
func approvalsOf(entry *idefile.Entry) string {
	if entry == nil {
		return ""
	}
	return mcpflags.Value(entry.Masked().Args, mcpflags.Approvals)
}

// readFlags goes by the key and the flags of an entry, which may be nil.
func (p *plan) readFlags(entry *idefile.Entry) {
	if entry == nil {
		return
	}
	args := entry.Masked().Args
	p.place.Path = append(p.source.Section(), entry.Key)
	p.clientFlag, p.result.Tools, p.result.Approvals = mcpflags.Value(args, mcpflags.Client), mcpflags.Value(args, mcpflags.Tools), approvalsOf(entry)
}

// writeEntry adds the entry, or brings it up to date.
func (p *plan) writeEntry() error {
	file, err := p.entries()
	if err != nil {
		return err
	}
	p.program, p.install = p.stablePath()
	start := idefile.Launch{Command: p.program, Env: p.launchEnv()}
	for _, instance := range p.instances {
		start.Pass = append(start.Pass, namedVariables(instance)...)
	}
	before := p.ownEntry(file)
	change, err := file.Connect(start)
	if err != nil {
		return err
	}
	if err := p.main.Replace(change.Data()); err != nil {
		return err
	}
	if file, err = p.entries(); err != nil {
		return err
	}
	entry := p.ownEntry(file)
	if entry == nil {
		return fmt.Errorf("%s is laid out in a way that cannot be edited safely; make the change by hand", p.main.Path)
	}
	p.place.Path = append(p.source.Section(), entry.Key)
	switch {
	case before == nil:
		p.wholeEntry, p.entryReceipt = true, change.Receipt()
		if !p.client.KnowsProject() {
			p.note(`%s does not tell its servers which project is open. To serve it one project's workspace and instances, add "-C" and that folder to the args.`, p.client.Name)
		}
	case len(change.Edits()) > 0:
		// An entry that exists may hold secrets, so it is masked.
		p.entryDiff = "- " + describe(before) + "\n+ " + describe(entry) + "\n"
	case p.install:
		p.entryDiff = "  The program that the entry starts, " + p.program + ", is updated.\n"
	}
	if p.install && len(change.Edits()) > 0 {
		p.note("%s may be moved or deleted, so %s starts a copy, %s. Connect again after an update.", p.Executable, p.client.Name, p.program)
	}
	return p.writeOptions(entry)
}

func (p *plan) writeOptions(entry *idefile.Entry) error {
	if err := p.writeFlags(entry); err != nil {
		return err
	}
	if !p.rulesOnly {
		if err := p.passVariables(entry); err != nil {
			return err
		}
	}
	if key := p.dialect.Required; key != "" && p.main.Root.Find(p.place.Path...).Get(key) == nil {
		if err := p.putInEntry(key, json.RawMessage("true")); err != nil {
			return err
		}
	}
	return p.limitsForEntry()
}

func (p *plan) writeFlags(entry *idefile.Entry) error {
	node, key := p.main.Root.Find(p.place.Path...), "args"
	if node.Get("command").Is(jsonc.Array) {
		key = "command"
	}
	var words, added []string
	for _, item := range node.Get(key).Items() {
		words = append(words, item.Text())
	}
	args := entry.Masked().Args
	for _, flag := range [][2]string{{mcpflags.Client, p.clientFlag}, {mcpflags.Tools, p.result.Tools}, {mcpflags.Approvals, p.result.Approvals}} {
		if name, value := flag[0], flag[1]; value != mcpflags.Value(args, name) {
			_, words = mcpflags.Cut(words, name)
			added = append(added, name, value)
		}
	}
	if len(added) == 0 {
		return nil
	}
	// The journal shows and keeps the old arguments, so they must hold no secret.
	if !slices.Contains(words, "mcp") || !slices.Equal(args, entry.Patch().Args) {
		return &api.Problem{Span: entry.KeySpan, Severity: api.SeverityError, Message: fmt.Sprintf(
			"the arguments of this entry cannot be edited safely; put %s after mcp by hand, and connect again", strings.Join(added, " "))}
	}
	return p.putInEntry(key, jsonc.Encode(append(words, added...)))
}

func (p *plan) putInEntry(key string, value json.RawMessage) error {
	return p.main.Put(choiceTag, journal.Place{Path: append(slices.Clone(p.place.Path), key)}, value)
}

// showEntry shows a new entry as it will be written.
func (p *plan) showEntry() error {
	text, err := p.main.Text(p.place.Path)
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if lines[0] == "{" {
		lines = lines[1 : len(lines)-1]
	}
	p.entryDiff = "+ " + strings.Join(lines, "\n+ ") + "\n"
	return err
}

// removeEntry shows an entry as it is among the present ones, since its flags have been taken back by now.
func (p *plan) removeEntry(present []*idefile.Entry) error {
	file, err := p.entries()
	if err != nil {
		return err
	}
	receipt, _ := os.ReadFile(p.entryReceiptPath())
	change, removed := file.Disconnect(receipt)
	for _, entry := range removed {
		if i := slices.IndexFunc(present, func(e *idefile.Entry) bool { return e.Key == entry.Key && e.Project == entry.Project }); i >= 0 {
			entry = present[i]
		}
		p.entryDiff += "- " + describe(entry) + "\n"
		p.place.Path = append(p.source.Section(), entry.Key)
	}
	if change.Deletes() {
		p.main.Discard()
	}
	p.wholeEntry = len(removed) > 0
	return p.main.Replace(change.Data())
}

const homeVariable = "MCP_COMPANION_HOME"

// launchEnv makes a client use the same registry even if it lacks the shell's variables.
func (e Environment) launchEnv() map[string]string {
	env := map[string]string{}
	if e.Home != e.defaultHome() {
		env[homeVariable] = e.Home
	}
	return env
}

func (e Environment) defaultHome() string { return filepath.Join(e.Env.Home(), ".mcp-companion") }

func describe(entry *idefile.Entry) string {
	masked := entry.Masked()
	text := fmt.Sprintf("%s: %s %s", entry.Key, masked.Command, strings.Join(masked.Args, " "))
	if names := append(slices.Sorted(maps.Keys(masked.Env)), masked.InheritEnv...); len(names) > 0 {
		text += " (with " + strings.Join(names, ", ") + ")"
	}
	return text
}
