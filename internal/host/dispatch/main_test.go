package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"mcp-companion/gate"
	"mcp-companion/internal/config"
	"mcp-companion/internal/host/activity"
	"mcp-companion/internal/host/approval"
	"mcp-companion/internal/host/launch"
	"mcp-companion/internal/host/pool"
	"mcp-companion/internal/host/pool/pooltest"
	"mcp-companion/internal/host/project"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/realpath"
	"mcp-companion/internal/sys/tasks"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/internal/text/textfile"
	"mcp-companion/internal/upstream"
	"mcp-companion/registry"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
)

const (
	configPath  = "home/config.json"
	bindingPath = "app/" + workspace.BindingFile

	modeAuto  = `"mode":"auto"`
	denyWrite = `"rules":[{"action":"deny","tool":"write"}]`
	askWrite  = `"rules":[{"action":"ask","tool":"write"}]`
	boundProd = `"workspace":"prod","engine":"none"`
	boundDev  = `"workspace":"dev","engine":"none"`

	token = "tok-5f0c9e1d77ab"
)

// fixture is a dispatcher with a real loader, pool and queue. Its project is bound to prod, in the default mode, and has
// the fake server db with the tools read and write. Nothing watches the files, so only the stages notice a change.
type fixture struct {
	*testing.T
	*Dispatcher
	dir     string
	env     environ.Env
	project *project.Project
	holder  *pool.Holder
	dialer  *pooltest.Dialer
	db      *pooltest.Server
	// editor is nil where there is nobody to ask. Its questions go to prompts.
	editor    *approval.Approver
	prompts   chan prompt
	agentAsks bool
	// onCall, if set, runs once the server has a call, and gives its result.
	onCall func(ctx context.Context, caller mcpwire.Caller) (json.RawMessage, error)
	// onSpec, if set, runs before a spec is resolved.
	onSpec    func(ctx context.Context, server *project.Server) error
	failReads atomic.Bool
	saves     atomic.Int64

	// mu guards the rest.
	mu       sync.Mutex
	specs    map[string]*launch.Spec
	entries  []api.AuditEntry
	warnings []string
}

type prompt struct {
	approval.Question
	answer chan<- string
}

// withFixture runs a test under synctest, and then checks that no lease is left.
func withFixture(t *testing.T, test func(f *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		test(f)
		f.holder.Close(func(*launch.Spec) bool { return false })
		time.Sleep(time.Hour)
		if open := f.dialer.Open(); len(open) > 0 {
			t.Errorf("%d servers still run, so a lease was not released", len(open))
		}
	})
}

func newFixture(t *testing.T) *fixture {
	dir, err := realpath.Resolve(t.TempDir())
	f := &fixture{T: t, dir: dir, prompts: make(chan prompt, 8), specs: map[string]*launch.Spec{}}
	f.must(err)
	home, log := f.path("home"), slog.New(slog.DiscardHandler)
	f.env = environ.New([]string{"HOME=" + home, "USERPROFILE=" + home, "MCP_COMPANION_KEYCHAIN=0"})
	f.Dispatcher = &Dispatcher{Registry: registry.New(home), Masker: new(secret.Masker), Tasks: tasks.NewGroup(log), Audit: f.record, Warn: f.warn}
	f.Activity = new(activity.Store)
	f.OffersDir, f.Shared = f.path("home/offered"), true
	t.Cleanup(f.Tasks.Close)
	f.Registry.Adopt(f.env)
	f.Masker.Add(token)
	engines := workspace.NewEngines(workspace.Options{Home: home})
	t.Cleanup(engines.Close)
	loader := project.NewLoader(project.LoaderOptions{
		ConfigPath: f.path(configPath), Registry: f.Registry, Engines: engines, Masker: f.Masker, ReadFile: f.read,
		OnChange: func() { f.Pool.Sweep() },
	})
	f.MasksResults = loader.MasksResults
	f.dialer = &pooltest.Dialer{NameOf: func(launch upstream.Launch) string { return launch.Args[0].Reveal() }}
	f.Pool = pool.New(pool.Options{
		Dial: f.dial, Settings: loader, Registry: f.Registry, Tasks: f.Tasks, Log: log, Masker: f.Masker, Warn: f.warn, LogDir: t.TempDir(),
		NewGuard: f.newGuard,
	})
	f.holder = f.Pool.NewHolder(pool.HolderOptions{})
	f.Approvals = approval.NewQueue(f.Tasks, 0, func(string) []*approval.Approver { return nil })
	f.editor = &approval.Approver{Name: "editor", Approve: f.ask}

	f.save(bindingPath, boundProd)
	for _, id := range []string{"prod", "dev"} {
		f.must(f.Registry.Trust(f.path("app"), "none", api.Workspace{ID: id}))
	}
	f.db = f.add(api.Patch{Name: "db"})
	f.project, err = loader.Open(project.Options{Dir: f.path("app"), Env: f.env})
	f.must(err)
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) path(name string) string { return filepath.Join(f.dir, filepath.FromSlash(name)) }
func (f *fixture) moveProject()            { f.must(os.Rename(f.path("app"), f.path("renamed"))) }

// save gives each save a time of its own, since a stamp cannot tell by synctest's clock that a file is new.
func (f *fixture) save(name string, members ...string) {
	f.must(os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
	f.must(os.WriteFile(f.path(name), []byte("{"+strings.Join(members, ",")+"}"), 0o600))
	f.must(os.Chtimes(f.path(name), time.Time{}, time.Unix(1e9+f.saves.Add(1), 1)))
}

func (f *fixture) read(path string) ([]byte, error) {
	if f.failReads.Load() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: syscall.EMFILE}
	}
	return textfile.Read(path)
}

// add stores an instance, whose fake server has the tools read and write. Its program exists, and is never run.
func (f *fixture) add(patch api.Patch) *pooltest.Server {
	program, err := os.Executable()
	f.must(err)
	patch.Command, patch.Args = &program, []string{patch.Name}
	f.edit(patch)
	return f.dialer.Server(patch.Name).SetTools(pooltest.ReadOnlyTool("read"), pooltest.Tool("write"))
}

func (f *fixture) edit(patch api.Patch) {
	_, err := f.Registry.Upsert(patch, api.WriteMerge)
	f.must(err)
}

// store stores a decision about db as the commands allow and deny do.
func (f *fixture) store(action api.Action, tool string) {
	_, err := f.Registry.AddGrant(registry.Grant{Grant: api.Grant{Action: action, Instance: "db", Tool: tool, Project: f.path("app"), Workspace: "prod"}})
	f.must(err)
}

func (f *fixture) record(entry api.AuditEntry) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.entries = append(f.entries, entry)
}

func (f *fixture) warn(_, text string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.warnings = append(f.warnings, text)
}

// ask takes an answer as "CHOICE" or "CHOICE: NOTE".
func (f *fixture) ask(ctx context.Context, question approval.Question) (approval.Reply, error) {
	answer := make(chan string, 1)
	f.prompts <- prompt{question, answer}
	select {
	case choice := <-answer:
		choice, note, _ := strings.Cut(choice, ": ")
		return approval.Reply{Choice: choice, Note: note}, nil
	case <-ctx.Done():
		return approval.Reply{}, ctx.Err()
	}
}

func (f *fixture) dial(ctx context.Context, launch upstream.Launch, options upstream.Options) (pool.Session, error) {
	fake, err := f.dialer.Dial(ctx, launch, options)
	if err != nil {
		return nil, err
	}
	return session{fake, f}, nil
}

// session adds fixture.onCall to a fake session.
type session struct {
	pool.Session
	f *fixture
}

func (s session) CallTool(ctx context.Context, permit *gate.Permit, tool json.RawMessage, params rawjson.Object, caller mcpwire.Caller) (mcpwire.Result, error) {
	result, err := s.Session.CallTool(ctx, permit, tool, params, caller)
	if err == nil && s.f.onCall != nil {
		raw, err := s.f.onCall(ctx, caller)
		return mcpwire.Result{Raw: raw}, err
	}
	return result, err
}

// scope keeps a request where it began, as the host's does.
type scope struct {
	f                *fixture
	origin, snapshot *project.Snapshot
}

func (f *fixture) scope() *scope {
	snapshot := f.project.Snapshot()
	return &scope{f, snapshot, snapshot}
}

func (s *scope) Snapshot() *project.Snapshot { return s.snapshot }
func (s *scope) Reload()                     { s.snapshot = s.f.project.Snapshot().At(s.origin, s.origin.Rules()) }
func (s *scope) Client() Client {
	return Client{Holder: s.f.holder, Home: s.f.env.Home(), Editor: s.f.editor, IsAgent: true, AgentAsks: s.f.agentAsks}
}

func (*scope) UnprobedEngine(context.Context) *launch.Spec { return nil }

func (s *scope) KnownSpec(server *project.Server) *launch.Spec {
	s.f.mu.Lock()
	defer s.f.mu.Unlock()
	if spec := s.f.specs[server.ID]; spec != nil && (server.Instance == nil || spec.IsFrom(server.Instance, config.Default())) {
		return spec
	}
	return nil
}

func (s *scope) Spec(ctx context.Context, server *project.Server) (*launch.Spec, error) {
	if s.f.onSpec != nil {
		if err := s.f.onSpec(ctx, server); err != nil {
			return nil, err
		}
	}
	spec, err := s.resolve(ctx, server)
	s.f.mu.Lock()
	defer s.f.mu.Unlock()
	s.f.specs[server.ID] = spec
	return spec, err
}

func (s *scope) resolve(ctx context.Context, server *project.Server) (*launch.Spec, error) {
	client, at := launch.Client{Env: s.f.env}, s.snapshot.Location
	if server.Instance == nil {
		return launch.Engine(client, at, workspace.Overlay{Launch: &workspace.Launch{Args: []string{server.ID}, Dir: at.Root}}), nil
	}
	return launch.Resolver{Registry: s.f.Registry, Masker: s.f.Masker}.Instance(ctx, client, at, server)
}

// caller is an agent that cannot be asked for an approval.
type caller struct {
	// onInput runs while the user answers a server's question.
	onInput    func()
	name       string
	connection uint64
}

func (c caller) Client() *mcpwire.Client {
	return &mcpwire.Client{Name: cmp.Or(c.name, "agent"), Agent: c.connection}
}

func (caller) Notify(string, json.RawMessage) {}

func (caller) Ask(context.Context, string, json.RawMessage) (json.RawMessage, error) {
	return nil, errors.ErrUnsupported
}

func (c caller) Input(context.Context, json.RawMessage) (json.RawMessage, error) {
	c.onInput()
	return json.RawMessage(`{}`), nil
}

func toolCall(server, tool, arguments string) Request {
	params := rawjson.Object{{Name: "name", Value: rawjson.Quote(tool)}, {Name: "arguments", Value: []byte(arguments)}}
	return Request{Method: mcpwire.MethodCallTool, Server: server, Params: params, Caller: caller{}}
}

type response struct {
	result *mcpwire.Result
	err    error
}

func (r response) String() string {
	if r.result == nil {
		return fmt.Sprint("error: ", r.err)
	}
	return string(r.result.Raw)
}

// start returns once a request has ended or waits.
func (f *fixture) start(ctx context.Context, request Request) <-chan response {
	scope, done := f.scope(), make(chan response, 1)
	go func() {
		result, err := f.Do(ctx, scope, request)
		done <- response{result, err}
	}()
	synctest.Wait()
	return done
}

func (f *fixture) do(request Request) response { return <-f.start(f.Context(), request) }
func (f *fixture) call(tool string) response   { return f.do(toolCall("db", tool, `{}`)) }

func (f *fixture) startCall(tool string) <-chan response {
	return f.start(f.Context(), toolCall("db", tool, `{}`))
}

// prompt returns the question that the editor shows now.
func (f *fixture) prompt() prompt {
	f.Helper()
	synctest.Wait()
	if len(f.prompts) != 1 {
		f.Fatalf("the editor has %d questions, want one", len(f.prompts))
	}
	return <-f.prompts
}

func (f *fixture) expectDone(r response) {
	f.Helper()
	if r.err != nil || r.String() != pooltest.Result {
		f.Errorf("got %s, want the server's result", r)
	}
}

func (f *fixture) expectDenied(r response, reason string) {
	f.Helper()
	if r.err != nil || !r.result.IsToolError() || !strings.Contains(r.String(), reason) {
		f.Errorf("got %s, want a denial with %q", r, reason)
	}
}

func (f *fixture) expectError(r response, part string) {
	f.Helper()
	if r.result != nil || r.err == nil || !strings.Contains(r.err.Error(), part) {
		f.Errorf("got %s, want an error with %q", r, part)
	}
}

// expectSent takes every call that has reached a server, as "SERVER TOOL".
func (f *fixture) expectSent(want ...string) {
	f.Helper()
	var sent []string
	for _, call := range f.dialer.Calls() {
		sent = append(sent, call.Server+" "+call.Tool)
	}
	if !slices.Equal(sent, want) {
		f.Errorf("the servers got %q, want %q", sent, want)
	}
}

func (f *fixture) takeEntries() []api.AuditEntry {
	f.mu.Lock()
	defer f.mu.Unlock()
	entries := f.entries
	f.entries = nil
	return entries
}

// expectEntry checks that one entry was written since the last check. decidedBy is the start of that field.
func (f *fixture) expectEntry(verdict api.Action, result, decidedBy string) api.AuditEntry {
	f.Helper()
	entries := f.takeEntries()
	if len(entries) != 1 {
		f.Fatalf("the audit log has %+v, want one entry", entries)
	}
	if e := entries[0]; e.Verdict != verdict || e.Result != result || !strings.HasPrefix(e.DecidedBy, decidedBy) {
		f.Errorf("the entry has %s, %s, by %q; want %s, %s, by %q", e.Verdict, e.Result, e.DecidedBy, verdict, result, decidedBy)
	}
	return entries[0]
}
