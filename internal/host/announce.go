package host

import (
	"fmt"
	"slices"
	"strings"

	"go.lsp.dev/uri"

	"mcp-companion/internal/host/dispatch"
	"mcp-companion/internal/host/pins"
	"mcp-companion/internal/host/pool"
	"mcp-companion/internal/host/project"
	"mcp-companion/internal/lockfile"
	"mcp-companion/internal/text/english"
	"mcp-companion/internal/text/printable"
	"mcp-companion/internal/text/shell"
	"mcp-companion/server/api"
)

// announced is what a client has been told, so that it is told nothing twice. Only its monitor uses it.
type announced struct {
	outcome  string
	wasBound bool
	// inventory identifies the declared servers and their states.
	inventory string
	// changes has, by server, the changed tools that the user was last told of.
	changes map[string]announcedChange
	// problems has the lasting problems that the user has been warned of.
	problems []string
}

type announcedChange struct {
	digest      string
	pinsVersion uint64
}

// newOutcome reports whether the overlay has come to an outcome that the client has not been told, and whether that is
// worth a toast.
func (sent *announced) newOutcome(scope *Scope, status api.Status) (isNew, notable bool) {
	settled := status.Outcome != api.OutcomePending && (scope.client.wantsEngine(scope.snapshot) || status.Outcome == api.OutcomeUntrusted)
	outcome := outcomeKey(scope, status)
	if !settled || scope.attachment.engineState().isFetchingDeclared(noticeDelay) || outcome == sent.outcome {
		return false, false
	}
	bound := status.Workspace != nil && status.Outcome != api.OutcomeDisabled
	notable = bound || status.Outcome.IsRefusal() || status.Outcome == api.OutcomeUnbound && sent.wasBound
	sent.outcome, sent.wasBound = outcome, bound
	return true, notable
}

// outcomeKey is equal for two statuses that are the same to the user.
func outcomeKey(scope *Scope, status api.Status) string {
	key := fmt.Sprint(scope.snapshot.Location, status.Outcome)
	if status.Workspace != nil {
		key += " " + status.Workspace.ID
	}
	if status.Engine != nil {
		key += " " + status.Engine.Version
	}
	if tools := status.Tools; tools != nil && status.Outcome == api.OutcomeAttached {
		key += fmt.Sprintf("%q %q", slices.Sorted(slices.Values(tools.Delivered)), tools.Declared)
	}
	return key
}

// newChanges returns a notice for each server with changed tools. A server gets one until something is accepted,
// however often it changes meanwhile.
func (sent *announced) newChanges(scope *Scope, servers []*pool.Server) []api.ChangeNotice {
	var notices []api.ChangeNotice
	for _, server := range servers {
		name := server.Spec().Name
		set := server.ChangedTools(scope.snapshot.Locked(name))
		if set == nil || server.Status().Retired {
			continue
		}
		now := announcedChange{set.ChangeDigest(), set.Version}
		if last, ok := sent.changes[name]; ok && (last.pinsVersion == now.pinsVersion || last.digest == now.digest) {
			continue
		}
		if sent.changes == nil {
			sent.changes = map[string]announcedChange{}
		}
		sent.changes[name] = now
		notice := api.ChangeNotice{Root: string(uri.File(scope.snapshot.Root)), Instance: name}
		for _, tool := range set.Changed {
			notice.Tools = append(notice.Tools, tool.Name)
		}
		what := name + " has changed the definition of " + summarizeNames(notice.Tools)
		if !slices.ContainsFunc(set.Changed, func(tool *pins.Tool) bool { return tool.FromLock == nil }) {
			what = name + " differs from " + lockfile.Name + " in " + summarizeNames(notice.Tools)
		}
		notice.Message = fmt.Sprintf("%s. %s To review the change, run `%s`.",
			what, scope.effectOfChange(name, set.Changed), shell.Command("mcp-companion", "accept", "--", name))
		notices = append(notices, notice)
	}
	return notices
}

// effectOfChange says what the gate now does with a server's changed tools.
func (s *Scope) effectOfChange(name string, changed []*pins.Tool) string {
	const asWrite = "Until you accept that, a changed tool counts as a write"
	server, err := s.snapshot.FindByID(name)
	if err != nil {
		return asWrite + "."
	}
	policy := s.snapshot.Policy()
	var unasked []string
	lapsed, cause := false, "a rule or the mode allows it"
	for _, tool := range changed {
		call := dispatch.Describe(s, server, nil, tool)
		if policy.Preview(call).Action != api.Allow {
			lapsed = lapsed || call.Grant != nil && call.Grant.Lapsed
			continue
		}
		if unasked = append(unasked, tool.Name); call.Grant != nil && call.Grant.Tool == project.AllTools {
			cause = "you have allowed the whole server"
		} else if call.Grant != nil && !call.Grant.Lapsed {
			cause = "you have allowed that very definition"
		}
	}
	var effects []string
	if len(unasked) > 0 {
		effects = append(effects, fmt.Sprintf("Agents can still call %s without your approval, since %s.", summarizeNames(unasked), cause))
	}
	if lapsed {
		effects = append(effects, asWrite+", and its grant has lapsed.")
	} else if len(unasked) == 0 {
		effects = append(effects, asWrite+".")
	}
	return strings.Join(effects, " ")
}

func summarizeNames(names []string) string { return printable.Escape(english.FirstFew(names)) }

// newProblems returns those of the problems that were not there last time. A nil error is none.
func (sent *announced) newProblems(problems ...error) []string {
	last := sent.problems
	sent.problems = nil
	var added []string
	for _, problem := range problems {
		if problem == nil {
			continue
		}
		sent.problems = append(sent.problems, problem.Error())
		if !slices.Contains(last, problem.Error()) {
			added = append(added, problem.Error())
		}
	}
	return added
}
