// Package activity shows what agents have done. Its Store holds the running and the recent calls in memory, with their
// arguments and results, and its History puts those together with the audit log.
package activity

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	"mcp-companion/internal/config"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/sys/notify"
	"mcp-companion/server/api"
)

// These bound the calls that have ended. One that runs costs nothing, since its request holds the arguments anyway.
const (
	maxCalls = 1000
	maxBytes = 16 << 20
)

// record is a call at one moment. The store replaces it as the call goes on, so a reader needs no lock.
type record struct {
	// entry is masked already. The payloads are masked as they are read, which keeps that work out of the call's path.
	entry             api.AuditEntry
	arguments, result payload
	version           uint64
	ended             time.Time

	summarize sync.Once
	summary   string
}

func (r *record) size() int {
	e := &r.entry
	// An agent chooses these names, and so their length.
	names := len(e.Client) + len(e.Instance) + len(e.Tool) + len(e.Conversation) + len(e.Turn) + len(e.DecidedBy) + len(e.AnsweredIn)
	return names + len(r.arguments.json) + len(r.result.json)
}

// Store holds calls in memory. It is safe for concurrent use, and holds nothing until it is configured.
type Store struct {
	// changed has a topic for each project's root.
	changed notify.Topics

	// mu guards the rest.
	mu        sync.Mutex
	settings  config.Activity
	lastStart time.Time
	// running goes by a call's start in nanoseconds.
	running map[int64]*record
	// ended is in the order in which the calls ended, and bytes is the sum of their sizes.
	ended []*record
	bytes int
	// version counts the changes, and forgotten is the latest of which no record is left.
	version, forgotten uint64
	expiry             *time.Timer
}

// Configure applies the user's settings. Turning the store off empties it.
func (s *Store) Configure(settings config.Activity) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if settings.Enabled != s.settings.Enabled {
		s.version++
		s.running, s.ended, s.bytes, s.forgotten = map[int64]*record{}, nil, 0, s.version
	}
	s.settings = settings
	s.expireLocked()
}

// Close empties the store, and keeps it empty.
func (s *Store) Close() { s.Configure(config.Activity{}) }

// Start returns the time at which a call begins now. That time identifies the call, so no two get the same one, however
// coarse the clock is.
func (s *Store) Start() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	// A clock that was set back is not waited for.
	if behind := s.lastStart.UnixNano() - now.UnixNano(); behind >= 0 && behind < int64(time.Millisecond) {
		now = now.Add(time.Duration(behind + 1))
	}
	s.lastStart = now
	return now
}

// Update shows a call that is under way. The arguments must stay unchanged until End.
func (s *Store) Update(entry api.AuditEntry, arguments json.RawMessage) {
	defer s.changed.Send(entry.Project)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.settings.Enabled {
		return
	}
	s.version++
	s.running[entry.Time.UnixNano()] = &record{entry: entry, arguments: payload{json: arguments}, version: s.version}
}

// End keeps a call that has ended, with a copy of its arguments and of its result, if it has one.
func (s *Store) End(entry api.AuditEntry, arguments json.RawMessage, result mcpwire.Result) {
	if s.enabled() {
		s.add(&record{entry: entry, arguments: keep(arguments, nil), result: keep(result.Raw, result.Fields())})
	}
	s.changed.Send(entry.Project)
}

func (s *Store) enabled() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings.Enabled
}

func (s *Store) add(call *record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.settings.Enabled {
		return
	}
	delete(s.running, call.entry.Time.UnixNano())
	s.version++
	call.version, call.ended = s.version, time.Now()
	s.ended, s.bytes = append(s.ended, call), s.bytes+call.size()
	for len(s.ended) > maxCalls || s.bytes > maxBytes {
		s.dropOldestLocked()
	}
	if s.expiry == nil {
		s.expireLocked()
	}
}

func (s *Store) dropOldestLocked() {
	oldest := s.ended[0]
	s.ended[0] = nil
	s.ended, s.bytes, s.forgotten = s.ended[1:], s.bytes-oldest.size(), oldest.version
}

func (s *Store) expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expireLocked()
}

// expireLocked drops the calls that are too old, and sets the timer for the next.
func (s *Store) expireLocked() {
	if s.expiry != nil {
		s.expiry.Stop()
		s.expiry = nil
	}
	for len(s.ended) > 0 {
		// Round drops the monotonic reading, which stands still while a laptop sleeps.
		if left := s.settings.Keep - time.Since(s.ended[0].ended.Round(0)); left > 0 {
			s.expiry = time.AfterFunc(left, s.expire)
			return
		}
		s.dropOldestLocked()
	}
}

// contents is what the store has of one project at one moment.
type contents struct {
	running, ended     []*record
	version, forgotten uint64
	settings           config.Activity
}

func (s *Store) read(project string) contents {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expireLocked()
	c := contents{version: s.version, forgotten: s.forgotten, settings: s.settings}
	for _, call := range s.running {
		if call.entry.Project == project {
			c.running = append(c.running, call)
		}
	}
	c.ended = slices.DeleteFunc(slices.Clone(s.ended), func(call *record) bool { return call.entry.Project != project })
	return c
}
