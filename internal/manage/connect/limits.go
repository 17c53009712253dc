package connect

import (
	"strconv"
	"time"

	"mcp-companion/internal/manage/connect/dialect"
	"mcp-companion/internal/text/advice"
	"mcp-companion/internal/text/jsonc"
)

// longestWait is how long a client should wait for a call: for the user's answer, and then for the tool.
func (e Environment) longestWait() time.Duration { return e.Config.Limits.Approval + 10*time.Minute }

// limitsForEntry has the client wait for the companion as long as for any of its servers, and while the companion asks.
func (p *plan) limitsForEntry() error {
	var longest, asking time.Duration
	for _, entry := range p.serverEntries() {
		if !entry.Companion && entry.Skip == "" {
			longest = max(longest, entry.CallTimeout)
		}
	}
	// Under agent too, the companion asks about a changed tool and under a rule.
	if p.result.Approvals != "" {
		asking = p.longestWait()
	}
	return p.raiseLimits(longest, asking)
}

// raiseLimits takes the limit of a server's entry, which is recorded since a move takes that entry away.
func (p *plan) raiseLimits(ofEntry, asking time.Duration) error {
	p.edits.stored.CallTimeout = max(p.edits.stored.CallTimeout, ofEntry)
	if err := p.raise(p.dialect.Limit, max(p.edits.stored.CallTimeout, asking)); err != nil {
		return err
	}
	var start time.Duration
	for _, instance := range p.instances {
		if instance.Required { // the first list waits for it
			start = max(start, instance.StartTimeout)
		}
	}
	return p.raise(p.dialect.StartLimit, start)
}

func (p *plan) raise(limit dialect.Limit, wanted time.Duration) error {
	if limit.Key == "" {
		return nil
	}
	if limit.Max > 0 {
		wanted = min(wanted, limit.Max)
	}
	entry := p.main.Root.Find(p.place.Path...)
	set := entry.Get(limit.Key).Text()
	if limit.Variable != "" && set == "" {
		if set = p.Env.Get(limit.Variable); set == "" {
			return nil
		}
	}
	present := float64(limit.Default)
	if units, err := strconv.ParseFloat(set, 64); err == nil {
		present = units * float64(limit.Unit)
	}
	if present >= float64(wanted) {
		return nil
	}
	if entry == nil {
		return advice.Errorf("%s is to be raised, but only a project's file has the companion; run %s", limit.Key, connectCommand(p.client, ""))
	}
	return p.putInEntry(limit.Key, jsonc.Encode(int64((wanted+limit.Unit-1)/limit.Unit)))
}
