package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcp-companion/server/api"
)

// pollInterval is how soon a waiting reader notices what another process wrote.
const pollInterval = 250 * time.Millisecond

// Read returns the entries of a project, given as its root's path, that params select. With no After they are the
// newest ones. With After they are the next ones, so that a reader who follows the log misses none.
func (l *Log) Read(ctx context.Context, project string, params api.AuditParams) (api.AuditPage, error) {
	selected, err := newSelection(project, params)
	if err != nil {
		return api.AuditPage{}, err
	}
	at, err := parseCursor(params.After)
	if err != nil {
		return api.AuditPage{}, err
	}
	for {
		grown := l.appended.Next()
		if at, err = l.readFrom(at, selected); err != nil {
			return api.AuditPage{}, fmt.Errorf("cannot read the audit log: %w", err)
		}
		if len(selected.entries) > 0 || !params.Wait {
			return api.AuditPage{Entries: selected.entries, Next: at.String()}, nil
		}
		select {
		case <-grown:
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return api.AuditPage{}, ctx.Err()
		}
	}
}

// Backward visits the entries of a project from the last line up, until visit returns false. It returns the position
// after the last line, for Read.
func (l *Log) Backward(project string, visit func(api.AuditEntry) bool) (next string, err error) {
	selected, _ := newSelection(project, api.AuditParams{}) // These params are valid.
	selected.take = visit
	at, err := l.readFrom(nil, selected)
	if err != nil {
		return "", fmt.Errorf("cannot read the audit log: %w", err)
	}
	return at.String(), nil
}

// readFrom fills the selection forwards from a cursor or, without one, backwards from the end.
func (l *Log) readFrom(from cursor, selected *selection) (cursor, error) {
	generations, err := openGenerations(l.path)
	if err != nil {
		return nil, err
	}
	defer closeGenerations(generations)
	next := cursor{}
	if from == nil {
		for _, g := range slices.Backward(generations) {
			if next[g.id], err = g.backward(selected.hasRoom, selected.addLine); err != nil {
				return nil, err
			}
		}
		slices.Reverse(selected.entries)
		return next, nil
	}
	for _, g := range generations {
		if next[g.id], err = g.forward(from[g.id], selected.hasRoom, selected.addLine); err != nil {
			return nil, err
		}
	}
	return next, nil
}

// cursor holds how far each generation has been read. It takes both, since a writer that has not yet seen a rotation
// still adds to the older one.
type cursor map[uint64]int64

const cursorStart = "at"

func (c cursor) String() string {
	parts := make([]string, 0, len(c))
	for id, offset := range c {
		parts = append(parts, fmt.Sprintf(".%x-%d", id, offset))
	}
	slices.Sort(parts)
	return cursorStart + strings.Join(parts, "")
}

func parseCursor(text string) (cursor, error) {
	if text == "" {
		return nil, nil
	}
	c := cursor{}
	for _, part := range strings.Split(text, ".")[1:] {
		var id, offset uint64
		if _, err := fmt.Sscanf(part, "%x-%d", &id, &offset); err == nil && offset < 1<<62 {
			c[id] = int64(offset)
		}
	}
	if c.String() != text {
		return nil, api.Invalid("%q is not a valid position in the audit log; send the `next` of an earlier page as `after`", text)
	}
	return c, nil
}
