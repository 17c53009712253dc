package connect

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/config"
	"mcp-companion/internal/manage/connect/dialect"
	"mcp-companion/internal/manage/connect/journal"
	"mcp-companion/internal/sys/atomicfile"
	"mcp-companion/registry"
	"mcp-companion/server/api"
	"mcp-companion/workspace/idefile"
)

// Tags of the journal's steps. A step is kept for as long as what it was made from is out of sight.
const (
	choiceTag = "choice"
	// entryRuleTag is followed by the key of the server in whose entry the rule was. A move takes that entry away.
	entryRuleTag = "rule in "
)

// plan is one run of connect for one client. It writes nothing before save.
type plan struct {
	Environment
	client    *idefile.Client
	dialect   *dialect.Dialect
	instances []*registry.Instance
	edits     *edits
	// source is the file that has the entry, and main its content.
	source idefile.Source
	main   *journal.File
	place  dialect.Target

	// clientFlag is the entry's --client. Its other flags are in result.
	clientFlag string
	// program starts the companion. install is set if it is a copy that is missing or old.
	program string
	install bool
	// entryDiff shows the edit of the entry that the journal does not have. If wholeEntry is set, it shows all of it.
	entryDiff    string
	wholeEntry   bool
	entryReceipt json.RawMessage

	// rulesOnly leaves out the edits that depend on the shell.
	rulesOnly bool

	// rules are the client's own, from before this run.
	rules []rule
	// carried are the rules that this run writes into the gate.
	carried []api.Rule
	// tracked caches whether git tracks a file.
	tracked map[string]bool

	result api.Connection
}

func (e Environment) newPlan(client *idefile.Client, planned []*registry.Instance) (*plan, error) {
	source, ok := e.target(client)
	if !ok {
		return nil, fmt.Errorf("the user config of %s cannot be found; set HOME (USERPROFILE on Windows)", client.Name)
	}
	p := &plan{
		Environment: e, client: client, dialect: dialect.Of(client), instances: slices.Concat(e.Stored.Instances(), planned), source: source,
		place:  dialect.Target{File: source.Path, Path: append(source.Section(), idefile.CompanionKey), Root: e.Root},
		result: api.Connection{Client: client.ID, File: source.Path}, tracked: map[string]bool{},
	}
	if files := client.SettingsFiles("", e.Env); len(files) > 0 {
		p.place.Settings = files[0]
	}
	var err error
	if p.edits, err = loadEdits(e.editsPath(client)); err != nil {
		return nil, err
	}
	p.main, err = p.edits.open(source.Path)
	return p, err
}

func (p *plan) entryReceiptPath() string {
	return filepath.Join(p.Home, "connected", p.client.ID+".json")
}

func (p *plan) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.result.Notes, note) {
		p.result.Notes = append(p.result.Notes, note)
	}
}

// toolsTag is followed by the name of a server whose tools the step names one by one. Another project may not have it.
func (p *plan) toolsTag() string { return p.result.Approvals + " for " }

// revert takes back the steps that this run can make again.
func (p *plan) revert() error {
	servers := p.servers()
	selected := func(tag string) bool {
		if key, ok := strings.CutPrefix(tag, entryRuleTag); ok {
			return slices.ContainsFunc(servers, func(s server) bool { return s.key == key && s.inFile })
		}
		if name, ok := strings.CutPrefix(tag, p.toolsTag()); ok {
			return len(p.toolsOf(name)) > 0
		}
		return tag != variablesTag
	}
	for _, path := range p.edits.recorded() {
		file, err := p.edits.open(path)
		if err == nil {
			err = file.Revert(selected)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fileDiff is empty for a file that is to stay as it is, even if taking steps back and making them again has moved text.
func (p *plan) fileDiff(file *journal.File) string {
	var diff string
	switch {
	case file != p.main:
		diff = file.Diff(nil)
	case p.wholeEntry:
		diff = p.entryDiff + file.Diff(p.place.Path)
	default:
		diff = p.entryDiff + file.Diff(nil)
	}
	if key := p.dialect.Ordered; diff == "" && key != "" && file.Differs(key) {
		return "  The companion's rules move within " + key + ", where the last match decides.\n"
	}
	return diff
}

func (p *plan) diff() string {
	var diff strings.Builder
	for _, file := range p.edits.files {
		lines := p.fileDiff(file)
		if lines != "" && file != p.main {
			diff.WriteString(file.Path + "\n")
		}
		diff.WriteString(lines)
	}
	return diff.String()
}

func (p *plan) save(undo bool) error {
	changed := slices.DeleteFunc(slices.Clone(p.edits.files), func(f *journal.File) bool { return !f.Changed() || p.fileDiff(f) == "" })
	// The side that is to ask is set up before the other stops.
	order := map[string]int{config.Path(p.Home): -2, p.main.Path: -1}
	slices.SortStableFunc(changed, func(a, b *journal.File) int { return order[a.Path] - order[b.Path] })
	if p.result.Approvals != api.AskedByCompanion {
		slices.Reverse(changed)
	}
	if p.install {
		if err := copyProgram(p.Executable, p.program); err != nil {
			return err
		}
	}
	if err := p.edits.save(changed, undo); err != nil {
		return err
	}
	// Without this receipt an undo still works, and at worst leaves an empty section.
	if undo {
		_ = os.Remove(p.entryReceiptPath())
	} else if p.entryReceipt != nil {
		_ = writePrivate(p.entryReceiptPath(), p.entryReceipt)
	}
	return nil
}

func writePrivate(path string, data []byte) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), atomicfile.Write(path, data, 0o600))
}
