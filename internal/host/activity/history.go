package activity

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcp-companion/gate/audit"
	"mcp-companion/internal/callview"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/notify"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/server/api"
)

const (
	defaultLimit = 100
	maxLimit     = 1000
	// pollInterval is how soon a waiting reader notices a call that another process has logged.
	pollInterval = 500 * time.Millisecond
	// logDisorder is how far the lines of the log may be out of the order in which their calls ended.
	logDisorder = 5 * time.Second
)

// History has one project's calls: those in memory, and those that only the audit log still has.
type History struct {
	// Project is the path of its root.
	Project string
	Store   *Store
	Log     *audit.Log
	Masker  *secret.Masker
}

// ID returns the id of the call that began at start, a time that its line in the audit log has too.
func ID(start time.Time) string { return strconv.FormatInt(start.UnixNano(), 36) }

func parseID(id string) (time.Time, error) {
	nanoseconds, err := strconv.ParseInt(id, 36, 64)
	if err != nil {
		return time.Time{}, api.Invalid("%q is not the id of a call; `mcp-companion activity` lists the ids", id)
	}
	return time.Unix(0, nanoseconds), nil
}

// List returns a page of calls.
func (h History) List(ctx context.Context, params api.ActivityParams) (api.ActivityPage, error) {
	filter, err := newFilter(params.ActivityFilter)
	switch {
	case err != nil:
		return api.ActivityPage{}, err
	case params.Limit < 0 || params.Limit > maxLimit:
		return api.ActivityPage{}, api.Invalid("the limit is %d; give a number from 1 to %d", params.Limit, maxLimit)
	case params.After != "" && params.Before != "":
		return api.ActivityPage{}, api.Invalid("give before for older calls, or after for newer ones, but not both")
	case params.After != "":
		return h.follow(ctx, filter, params.After)
	case params.Before != "":
		if filter.before, err = parseID(params.Before); err != nil {
			return api.ActivityPage{}, err
		}
	}
	if params.Limit == 0 {
		params.Limit = defaultLimit
	}
	return h.newest(filter, params.Limit)
}

func (h History) newest(filter filter, limit int) (api.ActivityPage, error) {
	// One more than the limit shows whether there are older calls.
	var logged []api.ActivityCall
	position, err := h.Log.Backward(h.Project, func(entry api.AuditEntry) bool {
		if len(logged) > limit && endedBefore(entry, logged[limit].Time) {
			return false
		}
		if call := h.describe(fromLog(entry)); filter.matches(call) {
			at, _ := slices.BinarySearchFunc(logged, call, latestFirst)
			logged = slices.Insert(logged, at, call)[:min(len(logged), limit)+1]
		}
		return true
	})
	if err != nil {
		return api.ActivityPage{}, err
	}
	held := h.Store.read(h.Project)
	calls := merge(h.matching(filter, held.ended), logged)
	return api.ActivityPage{
		Running: h.matching(filter, held.running), Calls: calls[:min(len(calls), limit)], More: len(calls) > limit,
		Next: cursor{held.version, position}.String(),
	}, nil
}

// endedBefore reports whether an entry of the log, and so every one above it, began before a time.
func endedBefore(entry api.AuditEntry, t time.Time) bool {
	return entry.Time.Add(time.Duration(entry.DurationMs*float64(time.Millisecond)) + logDisorder).Before(t)
}

// follow waits until something has changed since a page.
func (h History) follow(ctx context.Context, filter filter, after string) (api.ActivityPage, error) {
	from, err := parseCursor(after)
	if err != nil {
		return api.ActivityPage{}, err
	}
	wake := notify.NewSignal()
	defer h.Store.changed.Subscribe(h.Project, wake)()
	for {
		// A call reaches the store before the log, so in this order the store has every new line of this process.
		logged, err := h.Log.Read(ctx, h.Project, api.AuditParams{After: from.position, Limit: maxLimit})
		if err != nil {
			return api.ActivityPage{}, err
		}
		held := h.Store.read(h.Project)
		ended := held.endedSince(from.version, logged.Entries)
		from.position = logged.Next
		if len(ended) > 0 || held.forgotten > from.version || slices.ContainsFunc(held.running, func(call *record) bool { return call.version > from.version }) {
			next := cursor{held.version, from.position}
			return api.ActivityPage{Running: h.matching(filter, held.running), Calls: h.matching(filter, ended), Next: next.String()}, nil
		}
		from.version = held.version
		select {
		case <-wake:
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return api.ActivityPage{}, ctx.Err()
		}
	}
}

// endedSince returns the calls that have ended after a version, and those of the log's new entries that the store lacks.
func (c contents) endedSince(version uint64, logged []api.AuditEntry) (ended []*record) {
	held := map[int64]bool{}
	for _, call := range c.ended {
		held[call.entry.Time.UnixNano()] = true
		if call.version > version {
			ended = append(ended, call)
		}
	}
	for _, entry := range logged {
		if !held[entry.Time.UnixNano()] {
			ended = append(ended, fromLog(entry))
		}
	}
	return ended
}

// fromLog has the arguments if the log does. In the place of very large ones, the log has a string.
func fromLog(entry api.AuditEntry) *record {
	call := &record{entry: entry}
	if strings.HasPrefix(string(entry.Arguments), "{") {
		call.arguments.json = entry.Arguments
	}
	call.entry.Arguments = nil
	return call
}

func (h History) describe(call *record) api.ActivityCall {
	call.summarize.Do(func() {
		if arguments := h.mask(call.arguments); arguments.json != nil {
			call.summary, _ = callview.Summary(h.relativePaths(arguments.json))
		}
	})
	// The masker may have learnt a secret since the summary was made.
	return api.ActivityCall{AuditEntry: call.entry, ID: ID(call.entry.Time), Summary: h.Masker.MaskPrompt(call.summary)}
}

// relativePaths shortens the paths inside the project, whose common start would fill a list's rows.
func (h History) relativePaths(arguments json.RawMessage) json.RawMessage {
	opening := func(folder string) []byte {
		return bytes.TrimSuffix(rawjson.Quote(folder+string(filepath.Separator)), []byte(`"`))
	}
	return bytes.ReplaceAll(arguments, opening(h.Project), opening("."))
}

func (h History) matching(filter filter, records []*record) []api.ActivityCall {
	calls := []api.ActivityCall{}
	for _, record := range records {
		if call := h.describe(record); filter.matches(call) {
			calls = append(calls, call)
		}
	}
	slices.SortFunc(calls, latestFirst)
	return calls
}

func latestFirst(a, b api.ActivityCall) int { return b.Time.Round(0).Compare(a.Time) }

// merge keeps the store's version of a call that both have.
func merge(held, logged []api.ActivityCall) []api.ActivityCall {
	calls := slices.Concat(held, logged)
	slices.SortStableFunc(calls, latestFirst)
	return slices.CompactFunc(calls, func(a, b api.ActivityCall) bool { return a.ID == b.ID })
}

// cursor is how far a reader has come in the store and in the log.
type cursor struct {
	version  uint64
	position string
}

func (c cursor) String() string { return fmt.Sprintf("%d:%s", c.version, c.position) }

func parseCursor(text string) (c cursor, err error) {
	if _, err := fmt.Sscanf(text, "%d:%s", &c.version, &c.position); err != nil {
		return c, api.Invalid("%q is not a valid position; send the `next` of an earlier page as `after`", text)
	}
	return c, nil
}
