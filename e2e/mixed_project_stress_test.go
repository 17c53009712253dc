//go:build stress && linux

package e2e

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"mcp-companion/internal/testkit"
)

// mixedBranch is what a git branch has in its binding.
type mixedBranch struct {
	name, workspace string
	// team is the version of the declared server team, or "" if the branch declares none.
	team       string
	deniesDrop bool
}

var (
	mixedMain   = mixedBranch{name: "main", workspace: "1", team: "v1"}
	mixedStrict = mixedBranch{name: "strict", workspace: "1", team: "v2", deniesDrop: true}
	// The user never trusts or syncs this branch, which also declares the server extra.
	mixedForeign  = mixedBranch{name: "foreign", workspace: "9", team: "v9", deniesDrop: true}
	mixedBranches = []mixedBranch{
		{name: "next", workspace: "2", team: "v2", deniesDrop: true},
		{name: "plain", workspace: "3"},
		mixedStrict, mixedForeign, mixedMain,
	}
)

func (b mixedBranch) binding() string {
	var declared, rules string
	if b.team != "" {
		declared = fmt.Sprintf(`"team":{"command":"team","args":[%q],"secrets":["TOKEN"]}`, b.team)
	}
	if b == mixedForeign {
		declared += `,"extra":{"command":"extra"}`
	}
	if b.deniesDrop {
		rules = `{"action":"deny","tool":"drop"}`
	}
	return fmt.Sprintf(`{"workspace":%q,"engine":"eng","declaredServers":{%s},"rules":[%s]}`, b.workspace, declared, rules)
}

// mixedState is what the user has made of a project.
type mixedState struct {
	branch mixedBranch
	// accepted is the version of team that was synced last.
	accepted string
	gone     bool
}

// mixedProject is a git repository, with the history of its states.
type mixedProject struct {
	box    *testkit.Sandbox
	editor *testkit.Editor

	mu sync.Mutex
	// A state is added before the change to it begins, and is the one at reached once that has ended.
	states  []mixedState
	reached int
	// unbound has the states on the way to which the binding may have been missing for long enough to count.
	unbound []int
}

// mixedSpan has the first and last of the states that a project may have been in during some time.
type mixedSpan struct{ first, last int }

func newMixedProject(home *testkit.Sandbox, number int) *mixedProject {
	box := home.Project(fmt.Sprint("shop", number))
	box.Git("init")
	for _, branch := range mixedBranches {
		box.Git("checkout", "-b", branch.name)
		box.Write(overlayBinding, branch.binding())
		if branch != mixedForeign {
			box.MustRun("trust")
		}
		box.Git("add", overlayBinding)
		box.Git("commit", "-m", "Bind")
	}
	box.MustRun("sync", "--yes", "--input", "team.TOKEN="+syncedToken)
	return &mixedProject{box: box, states: []mixedState{{branch: mixedMain, accepted: mixedMain.team}}}
}

func (p *mixedProject) now() mixedSpan {
	p.mu.Lock()
	defer p.mu.Unlock()
	return mixedSpan{p.reached, len(p.states) - 1}
}

// since extends a span to the present.
func (p *mixedProject) since(start mixedSpan) mixedSpan { return mixedSpan{start.first, p.now().last} }

// ever reports whether a state of the span fits.
func (p *mixedProject) ever(span mixedSpan, fits func(mixedState) bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.states[span.first:span.last+1], fits)
}

// change records the state that edit makes of the present one, and runs apply to bring it about.
func (p *mixedProject) change(edit func(*mixedState), apply func()) {
	p.mu.Lock()
	next := p.states[p.reached]
	edit(&next)
	p.states = append(p.states, next)
	p.mu.Unlock()
	apply()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reached++
}

func (p *mixedProject) checkout(branch mixedBranch) {
	// Git removes the file and then writes it. The host bridges such a gap only for this long.
	const bridged = 250 * time.Millisecond
	began := time.Now()
	p.change(func(s *mixedState) { s.branch = branch }, func() { p.box.Git("checkout", branch.name) })
	if time.Since(began) >= bridged {
		p.unbound = append(p.unbound, p.reached)
	}
}

// deniesDrop reports whether a rule denied drop throughout the span.
func (p *mixedProject) deniesDrop(span mixedSpan) bool {
	return !p.ever(span, func(s mixedState) bool { return !s.branch.deniesDrop }) &&
		!slices.ContainsFunc(p.unbound, func(state int) bool { return span.first < state && state <= span.last })
}

// sync accepts what the branch declares, but only looks at the foreign one.
func (p *mixedProject) sync() {
	switch branch := p.states[p.reached].branch; {
	case branch == mixedForeign:
		testkit.Contains(p.box.T, p.box.Run("sync").String(), "exit 1", "consent")
	case branch.team == "":
		p.box.MustRun("sync", "--yes")
	default:
		p.change(func(s *mixedState) { s.accepted = branch.team }, func() { p.box.MustRun("sync", "--yes") })
	}
}
