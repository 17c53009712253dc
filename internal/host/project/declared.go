package project

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/portable"
	"mcp-companion/internal/text/shell"
	"mcp-companion/registry"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
)

// Declared is an entry of the project's binding, and what the user has made of it.
type Declared struct {
	api.DeclaredServer
	Entry *workspace.Declared
	// Server is what is served for the entry, or nil.
	Server *Server

	Record registry.Declaration
	// Synced is the instance that sync made of some version of the entry, or nil.
	Synced *registry.Instance
	// SameName is the user's own instance that goes by the key here, or would but for Synced. It may be nil.
	SameName *registry.Instance
	// Equivalent is the user's own instance that has the entry's launch and so delivers it, or nil.
	Equivalent *registry.Instance
}

// Declared returns the entries of the project's own binding, in its order. The result must not be changed.
func (s *Snapshot) Declared() []Declared { return s.servers.declared }

// declaredEntries are those of the last version that parsed, so that a merge conflict changes nothing.
func (s *Snapshot) declaredEntries() []*workspace.Declared { return s.bindings[s.own].value.declared }

// SyncCommand returns the command that makes a choice about a key.
func SyncCommand(choice api.DeclaredChoice, key string) string {
	return shell.Command("mcp-companion", "sync", "--"+string(choice), key)
}

// withheldByBinding says why an instance that sync made is not served in this worktree. Its State is empty if it is.
func (s *Snapshot) withheldByBinding(instance *registry.Instance) api.InstanceState {
	switch record := s.Registry.DeclarationOf(instance); {
	case record == nil:
		return api.InstanceState{}
	case slices.ContainsFunc(s.declaredEntries(), func(entry *workspace.Declared) bool { return entry.Key == record.Key }):
		if record.Choice == api.ChoiceDecline {
			return api.InstanceState{State: api.StateDisabled, Detail: declinedDetail(record.Key)}
		}
		if record.IsForAnotherFolder(instance, s.MainRootID) {
			return api.InstanceState{State: api.StateOutOfScope, Detail: anotherFolderDetail}
		}
		return api.InstanceState{}
	case s.BindingErr() != nil:
		return api.InstanceState{State: api.StateOutOfScope, Detail: "the binding that declared it cannot be read; correct " + workspace.BindingFile}
	default:
		return api.InstanceState{State: api.StateOutOfScope,
			Detail: "the binding does not declare " + record.Key + " here; its secrets, rules and pins are kept for the branches that do"}
	}
}

const (
	runSync             = "; run `mcp-companion sync`"
	anotherFolderDetail = "you accepted it in an earlier folder at this path" + runSync
)

func declinedDetail(key string) string {
	return fmt.Sprintf("you declined it; `%s` undoes that", SyncCommand(api.ChoiceReset, key))
}

// rank orders the instances that want one name. One that sync made comes last, unless the user chose it over the best of
// their own, which own has by name.
func (s *Snapshot) rank(instance *registry.Instance, own map[string]*registry.Instance) int {
	record, rival := s.Registry.DeclarationOf(instance), own[instance.ServedName()]
	switch {
	case record == nil:
		return s.match(instance)
	case rival != nil && rival.Name == record.Shadows:
		return matchProject + 1
	default:
		return noMatch
	}
}

// ownByName returns, of instances in the order of precedence, the first of the user's own for each name.
func (s *Snapshot) ownByName(instances []*registry.Instance) map[string]*registry.Instance {
	own := map[string]*registry.Instance{}
	for _, instance := range slices.Backward(instances) {
		if s.Registry.DeclarationOf(instance) == nil {
			own[instance.ServedName()] = instance
		}
	}
	return own
}

// addDeclared finds the state of each entry, once the set is complete.
func (set *serverSet) addDeclared(s *Snapshot, own map[string]*registry.Instance) {
	for _, entry := range s.declaredEntries() {
		d := Declared{DeclaredServer: api.DeclaredServer{Key: entry.Key}, Entry: entry, SameName: own[entry.Key]}
		d.Record, d.Synced = s.Registry.Declaration(s.MainRoot, entry.Key)
		if d.Synced != nil && d.Synced.ServedName() != d.Key {
			d.SameName = nil // the user has given it another alias, so both are served
		}
		if entry.Err() == nil {
			d.Equivalent = set.findEquivalent(s, &d)
		}
		set.judge(s, &d)
		if d.Server != nil {
			d.Instance = d.Server.ID
		}
		set.declared = append(set.declared, d)
	}
}

// serverOf returns nil for an instance that is nil, or not served.
func (set *serverSet) serverOf(instance *registry.Instance) *Server {
	for _, server := range slices.Concat(set.sorted, set.alternates) {
		if instance != nil && server.Instance == instance {
			return server
		}
	}
	return nil
}

func (set *serverSet) findEquivalent(s *Snapshot, d *Declared) *registry.Instance {
	var candidates []*registry.Instance
	if d.SameName != nil && d.SameName.Name != d.Record.Shadows {
		candidates = append(candidates, d.SameName)
	}
	for _, instance := range s.Registry.Instances() {
		goesByKey, served := instance.Name == d.Key || instance.Alias == d.Key, !set.isExcluded(instance)
		disabled := set.excluded[instance.Name].State == api.StateDisabled
		// Under another name, the same program with other secrets is most likely another server.
		eligible := goesByKey && (served || disabled) || served && len(d.Entry.Secrets) == 0
		if eligible && d.Synced == nil && s.Registry.DeclarationOf(instance) == nil {
			candidates = append(candidates, instance)
		}
	}
	for _, instance := range candidates {
		if s.Fits(instance, d.Entry) {
			return instance
		}
	}
	return nil
}

// Fits reports whether an instance has an entry's launch, however share would spell its paths.
func (s *Snapshot) Fits(instance *registry.Instance, entry *workspace.Declared) bool {
	own, template := instance.Masked(), Template(entry)
	// A sandbox that the entry does not ask for makes it no other server.
	template.Sandbox = cmp.Or(template.Sandbox, own.Sandbox)
	// share writes a program that is on PATH by its name alone.
	if (filepath.IsAbs(own.Command) || strings.HasPrefix(own.Command, "~/")) && isProgram(own.Command, template.Command) {
		template.Command = own.Command
	}
	ownTexts := slices.Concat([]string{own.Command, own.Cwd}, own.Args, slices.Collect(maps.Values(own.Env)))
	if own.Sandbox != nil {
		ownTexts = slices.Concat(ownTexts, own.Sandbox.Read, own.Sandbox.Write)
	}
	return instance.Fits(template, func(text string) string {
		if slices.Contains(ownTexts, text) {
			text = s.Folders().TextThroughLinks(text)
		}
		return s.Portable(text)
	})
}

func isProgram(path, name string) bool {
	file := filepath.Base(path)
	return file == name || runtime.GOOS == "windows" && strings.TrimSuffix(file, filepath.Ext(file)) == name
}

// Template returns an entry as an instance, with ${input:NAME} for each secret.
func Template(entry *workspace.Declared) api.Instance {
	references := map[string]string{}
	for _, name := range entry.Secrets {
		references[name] = environ.Input(name)
	}
	template, _ := entry.Instance(references) // these values leave the entry's text as it is
	return template
}

// Portable spells the paths of this machine as an entry does.
func (s *Snapshot) Portable(text string) string { return filepath.ToSlash(s.Folders().Text(text)) }

// Folders returns those that an entry has references for.
func (s *Snapshot) Folders() portable.Folders {
	return portable.Folders{Root: s.Root, MainRoot: s.MainRoot, Home: s.home}
}

func (set *serverSet) judge(s *Snapshot, d *Declared) {
	synced := set.serverOf(d.Synced)
	undo := fmt.Sprintf("; `%s` offers the project's", SyncCommand(api.ChoiceReset, d.Key))
	switch overrides := d.Record.Choice == api.ChoiceOverride; {
	case d.Record.Choice == api.ChoiceDecline:
		d.State, d.Detail = api.DeclaredDeclined, declinedDetail(d.Key)
	case d.Entry.Err() != nil:
		d.State, d.Detail, d.Server = api.DeclaredInvalid, d.Entry.Err().Error(), synced
	case s.Key != "" && d.Key == s.Key:
		d.State, d.Detail = api.DeclaredInvalid, "the workspace's engine holds the key "+s.Key
	case synced != nil && (overrides || d.Record.IsEdited(d.Synced)):
		d.State, d.Detail, d.Server = api.DeclaredOverridden, "your version is served"+undo, synced
	case synced != nil && d.Record.Hash != d.Entry.Hash():
		d.State, d.Detail, d.Server = api.DeclaredChanged, "the version that you accepted is served"+runSync, synced
	case synced != nil && len(d.Synced.Masked().MissingSecrets) > 0:
		d.State, d.Detail = api.DeclaredMissing, "its secrets must be entered again"+runSync
	case synced != nil:
		d.State, d.Server = api.DeclaredServed, synced
	case set.serverOf(d.Equivalent) != nil:
		d.State, d.Server = api.DeclaredServed, set.serverOf(d.Equivalent)
	case d.Record.IsForAnotherFolder(d.Synced, s.MainRootID):
		d.State, d.Detail = api.DeclaredMissing, anotherFolderDetail
	case d.SameName != nil && overrides:
		d.State, d.Detail, d.Server = api.DeclaredOverridden, "your own instance "+d.SameName.Name+" is served"+undo, set.serverOf(d.SameName)
	case d.SameName != nil && d.Equivalent == nil:
		d.State, d.Detail = api.DeclaredConflict, "your own instance "+d.SameName.Name+" has that name, and another launch"+runSync
	case d.Synced != nil || d.Equivalent != nil:
		name := cmp.Or(d.Synced, d.Equivalent).Name
		d.State, d.Detail = api.DeclaredDeclined, cmp.Or(set.excluded[name].Detail,
			fmt.Sprintf("it is disabled; run `%s`", shell.Command("mcp-companion", "enable", name)))
	default:
		d.State, d.Detail = api.DeclaredMissing, "you have not accepted it"+runSync
	}
}
