package host

import (
	"context"
	"time"

	"mcp-companion/internal/host/approval"
	"mcp-companion/internal/host/project"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
)

// EditorEvents is how an editor hears of one project. Approve may be called at any time; the others are called one at
// a time, and may block without holding up another client.
type EditorEvents interface {
	// Outcome gives each outcome once. It is notable if it is worth a toast.
	Outcome(status api.Status, notable bool)
	// Starting names the engine's start that is under way, or is "" when there is none any more.
	Starting(title string)
	// Changed says that instances, their states, their tools or the verdicts on those may have changed.
	Changed(root string)
	ToolsChanged(notice api.ChangeNotice)
	// Declared gives the declared servers at first, and whenever they or their states change.
	Declared(inventory api.ServerInventory)
	QueueChanged(change api.QueueChange)
	Warn(text string)
	Approve(ctx context.Context, question approval.Question) (approval.Reply, error)
}

// EditorOptions is what an editor said of itself.
type EditorOptions struct {
	Name string
	// Lazy starts nothing until a request needs it, and announces nothing.
	Lazy bool
	// CanAsk says that it can put a question to its user: about its own calls and, with AnswersAll, about any agent's
	// in the project. An Inbox is asked about every project.
	CanAsk, AnswersAll, Inbox bool
	// ShowsQueue has it told of the waiting calls by QueueChanged, and never asked by Approve.
	ShowsQueue bool
	// Provides is the id of the client to which it serves the companion itself.
	Provides string
}

// Editor is an editor's connection to one project: its status, turns and calls. Package manage adds the rest of the
// editor protocol.
type Editor struct{ client *client }

// OpenEditor joins the project of dir.
func (h *Host) OpenEditor(stream Stream, dir string, options EditorOptions, events EditorEvents) (*Editor, error) {
	c, err := h.newClient(stream, clientOptions{dir: dir, editor: &options})
	if err != nil {
		return nil, err
	}
	switch {
	case options.ShowsQueue:
		c.queue = h.Approvals.Watch(options.Name, options.AnswersAll, c.wake)
		c.approver = &c.queue.Approver
	case options.CanAsk:
		c.approver = &approval.Approver{Name: options.Name, Approve: events.Approve}
	}
	var live announcer
	if !options.Lazy {
		live = &editorAnnouncer{events: events}
	}
	c.connect(live)
	return &Editor{c}, nil
}

// WithEnv joins the same project once more, as a lazy editor with another environment.
func (e *Editor) WithEnv(env environ.Env) (*Editor, error) {
	stream := e.client.stream
	stream.Env = env
	return e.client.host.OpenEditor(stream, e.client.project.Dir(), EditorOptions{Name: e.client.editor.Name, Lazy: true}, nil)
}

// Close leaves the project.
func (e *Editor) Close() { e.client.close() }

// LastSnapshot returns the project as it was last read, without reading a file.
func (e *Editor) LastSnapshot() *project.Snapshot { return e.client.lastSnapshot() }

// Snapshot returns the project as it is now.
func (e *Editor) Snapshot() *project.Snapshot { return e.client.current() }

// ReloadProject is Snapshot, but also notices a new repository or another account of the engine.
func (e *Editor) ReloadProject() *project.Snapshot { return e.client.reload() }

// ReloadAndProbe is ReloadProject, and also looks for the engine's program again.
func (e *Editor) ReloadAndProbe() *project.Snapshot { return e.client.reloadAndProbe() }

// Root returns the path of the project's root.
func (e *Editor) Root() string { return e.LastSnapshot().Root }

// Overlay returns the overlay as it stands, without reading a file.
func (e *Editor) Overlay() workspace.Overlay {
	a := e.client.retainAttached()
	defer a.release()
	return a.overlay()
}

// Acquire begins a request that belongs to no turn.
func (e *Editor) Acquire() *Scope { return e.client.acquire() }

// AcquireIn begins a request in one of the editor's turns, or in none for "".
func (e *Editor) AcquireIn(turn string) (*Scope, error) {
	return e.client.acquireIn(turnID{id: turn}, time.Now())
}

// ForgetSpecs has an instance resolved afresh at its next use.
func (e *Editor) ForgetSpecs(name string) { e.client.forgetSpecs(name) }

// Status reads the project's state. It starts and retries nothing.
func (e *Editor) Status(ctx context.Context) (api.Status, error) {
	e.ReloadProject()
	scope := e.Acquire()
	defer scope.Release()
	scope.ResolveInstances(ctx, func(string) bool { return true })
	return scope.completeStatus(scope.Overlay().Status()), nil
}

// Settle reads the binding again, retries a refusal, and returns the status once the engine is attached or refused.
func (e *Editor) Settle(ctx context.Context) (api.Status, error) {
	c := e.client
	c.reloadAndProbe()
	for {
		if err := c.startEngine(ctx, true); err != nil {
			return api.Status{}, err
		}
		if err := c.await(ctx, func() bool { return !c.attached.engine.isFetchingDeclared(workspace.DeclaredWait) }); err != nil {
			return api.Status{}, err
		}
		// After a re-link meanwhile, there is another engine to wait for.
		if status, err := e.Status(ctx); err != nil || status.Outcome != api.OutcomePending {
			return status, err
		}
	}
}
