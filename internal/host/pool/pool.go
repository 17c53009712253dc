// Package pool runs servers: it starts one when it is needed, restarts it by its policy, keeps its lists, and stops it
// when nobody has a lease on it. It knows no client, no turn and no rule.
//
// Locks are taken in the order Holder.mu, Server.mu, Pool.mu. None is held across I/O or a callback.
package pool

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"mcp-companion/gate"
	"mcp-companion/internal/config"
	"mcp-companion/internal/host/egress"
	"mcp-companion/internal/host/launch"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/notify"
	"mcp-companion/internal/sys/tasks"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/internal/upstream"
	"mcp-companion/internal/upstream/cache"
	"mcp-companion/registry"
)

// ErrClosed is the error of a request that the host's shutdown cut short.
var ErrClosed = errors.New("the companion's host is stopping; try again")

// Session is a connection to a server. *upstream.Session documents the methods.
type Session interface {
	Info() mcpwire.ServerInfo
	PID() int
	SpeaksBothEras(ctx context.Context) bool
	List(ctx context.Context, kind mcpwire.ListKind) (*upstream.List, error)
	HasUndeclaredTools(ctx context.Context) bool
	Expire()
	CallTool(ctx context.Context, permit *gate.Permit, definition json.RawMessage, params rawjson.Object, caller mcpwire.Caller) (mcpwire.Result, error)
	Request(ctx context.Context, method string, params rawjson.Object, caller mcpwire.Caller) (mcpwire.Result, error)
	Subscribe(ctx context.Context, uri string) error
	Unsubscribe(ctx context.Context, uri string) error
	Done() <-chan struct{}
	Err() error
	Close()
}

// Dialer starts or reaches a server, and completes the handshake.
type Dialer func(ctx context.Context, launch upstream.Launch, options upstream.Options) (Session, error)

// Dial is the Dialer of real servers.
func Dial(ctx context.Context, launch upstream.Launch, options upstream.Options) (Session, error) {
	session, err := upstream.Connect(ctx, launch, options)
	if err != nil {
		return nil, err
	}
	return session, nil
}

// Settings gives the user's files as they were last read. Its methods take no lock and do no I/O.
type Settings interface {
	Config() *config.Config
	Registry() *registry.Snapshot
}

// Options sets a pool up.
type Options struct {
	Dial     Dialer
	Settings Settings
	// Registry stores the servers' lists and pins.
	Registry *registry.Registry
	// Tasks runs the servers. Closing it stops them all.
	Tasks  *tasks.Group
	Log    *slog.Logger
	Masker *secret.Masker
	// LogDir keeps the servers' stderr for later hosts.
	LogDir string
	// Warn tells the user of the project at root.
	Warn func(root, text string)
	// NewGuard returns what decides the connections of a confined server. It takes no lock.
	NewGuard func(spec *launch.Spec, unsaved bool, log func(line string)) *egress.Guard
}

// Pool has one Server for each launch key that is in use. It is safe for concurrent use.
type Pool struct {
	options Options
	cache   *cache.Cache
	// byRoot has a topic for each project, sent when one of its servers changes.
	byRoot notify.Topics
	tails  tails
	// saves counts the discoveries that were stored.
	saves atomic.Uint64

	// mu guards current and all.
	mu      sync.Mutex
	current map[string]*Server
	// all also has the retired servers whose requests have not ended.
	all map[*Server]struct{}
}

// New makes an empty pool.
func New(options Options) *Pool {
	return &Pool{options: options, cache: cache.New(cache.DefaultLimit), current: map[string]*Server{}, all: map[*Server]struct{}{}}
}

// Watch sends changed whenever a server of the project at root changes, until cancel is called.
func (p *Pool) Watch(root string, changed notify.Signal) (cancel func()) {
	return p.byRoot.Subscribe(root, changed)
}

// Find returns the server of a spec, or nil if there is none.
func (p *Pool) Find(spec *launch.Spec) *Server {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current[spec.Key]
}

// Get returns the server of a spec, which it adds if need be. It neither starts the server nor keeps it alive.
func (p *Pool) Get(spec *launch.Spec) *Server {
	s, added := p.findOrAdd(spec)
	if added {
		// A request that began before its instance was changed must not bring the old one back. Checking after the
		// insert means that either this check or Sweep sees the change.
		s.applyChange(p.changeOf(spec))
		s.scheduleStop()
	}
	return s
}

func (p *Pool) findOrAdd(spec *launch.Spec) (s *Server, added bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.current[spec.Key]; s != nil {
		return s, false
	}
	s = newServer(p, spec)
	p.current[spec.Key], p.all[s] = s, struct{}{}
	return s, true
}

// remove takes a retired server out of use and, once it is drained, out of the pool.
func (p *Pool) remove(s *Server, drained bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current[s.spec.Key] == s {
		delete(p.current, s.spec.Key)
	}
	if _, present := p.all[s]; present && drained {
		delete(p.all, s)
		s.stderr.Release()
	}
}

// Servers returns the servers whose spec matches, also the retired ones that still have requests.
func (p *Pool) Servers(matches func(*launch.Spec) bool) []*Server {
	return slices.DeleteFunc(p.everyServer(), func(s *Server) bool { return !matches(s.spec) })
}

func (p *Pool) everyServer() []*Server {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.all))
}

// Sweep applies a change of the registry or the config to every server, also to those that no client holds any more.
func (p *Pool) Sweep() {
	for _, s := range p.everyServer() {
		s.applyChange(p.changeOf(s.spec))
	}
}

func (p *Pool) changeOf(spec *launch.Spec) launch.Change {
	return spec.ChangeIn(p.options.Settings.Registry(), p.options.Settings.Config())
}

func (p *Pool) limits() config.Limits { return p.options.Settings.Config().Limits }
