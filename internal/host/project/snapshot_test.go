package project

import (
	"testing"
	"testing/synctest"
	"time"

	"mcp-companion/internal/text/textfile"
	"mcp-companion/server/api"
)

func TestAtKeepsTheStricterRules(t *testing.T) {
	for name, test := range map[string]struct {
		began, now []string
		want       api.Action
	}{
		"rule removed":           {[]string{boundProd, denyDrop}, []string{boundProd}, api.Deny},
		"rule loosened":          {[]string{boundProd, denyDrop}, []string{boundProd, askDrop}, api.Deny},
		"rule tightened":         {[]string{boundProd, askDrop}, []string{boundProd, denyDrop}, api.Deny},
		"re-linked with no rule": {[]string{boundProd, askDrop}, []string{boundDev}, api.Ask},
		"re-linked with a rule":  {[]string{boundProd}, []string{boundDev, denyDrop}, api.Deny},
		"binding deleted":        {[]string{boundProd, askDrop}, nil, api.Ask},
	} {
		t.Run(name, func(t *testing.T) {
			onMachine(t, func(m *machine) {
				m.save(appBinding, test.began...)
				p := m.open("app")
				origin := p.Snapshot()
				if test.now == nil {
					m.remove(appBinding)
				} else {
					m.save(appBinding, test.now...)
				}
				now := p.Snapshot()
				present := now.Policy().Explain(callOf(now, "drop")).Action
				s := now.At(origin, Rules{})
				m.expect("by the origin's rules", s, "drop", test.want)
				m.expect("by the origin's rules", s, "read", api.Allow)
				m.expect("by the rules that it began under", now.At(now, origin.Rules()), "drop", test.want)
				m.expect("for a new request", now, "drop", present)
				if s.Location != origin.Location {
					m.Errorf("the request has moved to %+v", s.Location)
				}
			})
		})
	}
}

func TestAtAnUnchangedProjectIsTheSnapshotItself(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.save(appBinding, boundProd, askDrop)
		p := m.open("app")
		origin := p.Snapshot()
		if now := p.Reload(); now.At(origin, origin.Rules()) != now {
			m.Error("At made a copy")
		}
	})
}

func TestAtGoesByTheUsersFilesAsTheyAreNow(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.configure(askDrop)
		m.save(appBinding, boundProd)
		p := m.open("app")
		origin := p.Snapshot()
		at := func() *Snapshot { return p.Snapshot().At(origin, origin.Rules()) }
		m.save(appBinding, boundDev)
		m.configure()
		m.expect("with the user's rule removed", at(), "drop", api.Allow)
		m.configure(`"rules":[{"action":"ask","when":"workspace == 'prod'"}]`)
		m.expect("with a rule on the first workspace", at(), "drop", api.Ask)
		m.deny("app")
		m.expect("with a stored deny", at(), "drop", api.Deny)

		m.save(appBinding, boundDev)
		restore := m.failReads(appBinding)
		m.expect("during a failed read", at(), "read", api.Deny)
		restore()
		m.expect("after it", at(), "read", api.Ask)
		m.move("app", "renamed")
		m.expectGone("after a move", at())
	})
}

func TestAtKeepsTheServersOfItsWorkspace(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.add(api.Patch{Name: "prod-db", Alias: new("db"), Workspaces: []string{"prod"}})
		m.add(api.Patch{Name: "dev-db", Alias: new("db"), Workspaces: []string{"dev"}})
		m.save(appBinding, boundProd)
		p := m.open("app")
		origin := p.Snapshot()
		m.save(appBinding, boundDev)
		m.add(api.Patch{Name: "mail"})
		s := p.Snapshot().At(origin, origin.Rules())
		m.expectServers(s, "db=prod-db mail=mail")
		_, err := s.Find("dev-db")
		m.expectError(err, "from the next turn")
	})
}

func TestAtKeepsTheWorkspaceOfAnEnclosingProject(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.configure(`"rules":[{"action":"ask","when":"workspace == 'prod'"}]`)
		m.save(appBinding, boundProd)
		m.save(pkgBinding)
		p := m.open("app/pkg")
		origin := p.Snapshot()
		m.save(appBinding, boundDev)
		now := p.Snapshot()
		m.expect("for a new request", now, "drop", api.Allow)
		m.expect("for one that began in prod", now.At(now, origin.Rules()), "drop", api.Ask)
	})
}

func TestAtSeesADenyStoredAfterTheRootChanged(t *testing.T) {
	onMachine(t, func(m *machine) {
		p := m.open("app/pkg")
		origin := p.Snapshot()
		m.save(pkgBinding)
		m.deny("app/pkg")
		m.expect("at the earlier root", p.Snapshot().At(origin, origin.Rules()), "drop", api.Deny)
	})
}

func TestTurnThatBeganUnderUnknownRulesAllowsNothing(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.save(appBinding, boundProd, denyDrop)
		restore := m.failReads(appBinding)
		p := m.open("app")
		began := p.Snapshot().Rules()
		restore()
		m.save(appBinding, boundProd)
		now := p.Snapshot()
		m.expect("in that turn", now.At(now, began), "drop", api.Deny)
		m.expect("in the next", now, "drop", api.Allow)
	})
}

func TestACallSharesNoCheckThatBeganBeforeIt(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.save(appBinding)
		p := m.open("app")
		// The first check has passed the config, and hangs at the binding.
		m.save(appBinding, boundProd)
		resume := make(chan struct{})
		m.onRead(appBinding, func(path string) ([]byte, error) {
			<-resume
			return textfile.Read(path)
		})
		go p.Snapshot()
		synctest.Wait()

		m.save(configPath, `"mode":"deny"`)
		later := make(chan *Snapshot)
		for range 3 {
			go func() { later <- p.Snapshot() }()
		}
		synctest.Wait()
		close(resume)
		for range 3 {
			m.expect("after the save", <-later, "drop", api.Deny)
		}
	})
}

func TestCallsThatArrivedBeforeACheckShareIt(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.save(appBinding)
		p := m.open("app")
		arrived := time.Now()
		time.Sleep(time.Millisecond)
		p.SnapshotSince(arrived)
		m.save(configPath, `"mode":"deny"`)
		m.expect("a call from before the check", p.SnapshotSince(arrived), "drop", api.Allow)
		m.expect("the next call", p.Snapshot(), "drop", api.Deny)
	})
}
