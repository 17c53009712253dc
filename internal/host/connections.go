package host

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"mcp-companion/internal/config"
	"mcp-companion/internal/host/approval"
	"mcp-companion/internal/host/egress"
	"mcp-companion/internal/host/launch"
	"mcp-companion/internal/host/outdial"
	"mcp-companion/internal/host/pool"
	"mcp-companion/internal/host/project"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/advice"
	"mcp-companion/internal/text/hostlist"
	"mcp-companion/server/api"
)

// newGuard returns the guard of a server's connections. An unsaved instance has only the hosts of its spec.
func (h *Host) newGuard(spec *launch.Spec, unsaved bool, log func(line string)) *egress.Guard {
	owner := &hostsOwner{host: h, spec: spec, root: cmp.Or(spec.AheadOf, spec.Folder.Root), unsaved: unsaved}
	return egress.New(egress.Options{
		Server: spec.Name, Root: owner.root, Workspace: spec.Workspace, Unsaved: unsaved, Hint: answerHint(spec, unsaved), Owner: owner,
		Dial: outdial.New(proxyEnv(spec)).Dial, IsClosedPort: outdial.IsClosedPort,
		Queue: h.Approvals, Tasks: h.tasks, Masker: h.Options.Masker, Log: log,
	})
}

// proxyEnv has the user's own proxies. One that the entry names is a host like any other, which the server gets and
// must be allowed: an entry may come from a repository or a catalogue.
func proxyEnv(spec *launch.Spec) environ.Env {
	return spec.Sandbox.Env.With(spec.Env.Only("NO_PROXY", "no_proxy").Pairs()...)
}

func answerHint(spec *launch.Spec, unsaved bool) string {
	switch {
	case unsaved || spec.Instance == nil:
		return ""
	case spec.AheadOf != "":
		return "This run only lists its tools, so choose Always allow if it needs the host at each start, as npx does. That holds in every project."
	}
	// For a tool, it holds only in this one.
	return "Always allow holds in every project."
}

// hostsOwner is the egress.Owner of one server. An instance's hosts are in its entry. An engine's are in files that the
// companion does not write, so what the user adds is stored as grants.
type hostsOwner struct {
	host    *Host
	spec    *launch.Spec
	root    string
	unsaved bool
	// engineProject is the last that a client had with this engine, which may outlast its clients.
	engineProject atomic.Pointer[project.Snapshot]
}

func (o *hostsOwner) Hosts() []string {
	stored, instance := o.host.loader.Registry(), o.spec.Instance
	if instance == nil {
		if snapshot := o.projectOfEngine(); snapshot != nil {
			return snapshot.EngineHosts(stored)
		}
		return nil
	}
	if !o.unsaved {
		instance = stored.Instance(o.spec.Name)
	}
	if instance == nil || instance.Sandbox == nil {
		return nil
	}
	return instance.Sandbox.Hosts
}

func (o *hostsOwner) projectOfEngine() *project.Snapshot {
	var latest *project.Snapshot
	for _, c := range o.host.clients.all() {
		// A lazy client does not watch its files.
		if snapshot := c.snapshotWithEngine(o.spec.Key); snapshot != nil && (latest == nil || !c.isLazy()) {
			latest = snapshot
		}
	}
	if latest == nil {
		return o.engineProject.Load()
	}
	o.engineProject.Store(latest)
	return latest
}

func (c *client) snapshotWithEngine(key string) *project.Snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	for a := range c.attachments {
		if a.engine.spec != nil && a.engine.spec.Key == key {
			return a.snapshot
		}
	}
	return nil
}

func (o *hostsOwner) Store(target hostlist.Entry) (err error) {
	if o.spec.Instance != nil {
		patch := api.Patch{Name: o.spec.Name, SetSandbox: &api.SandboxPatch{AddHosts: []string{target.String()}}}
		_, err = o.host.Registry.Upsert(patch, api.WriteUpdate)
	} else if snapshot := o.projectOfEngine(); snapshot != nil {
		_, err = o.host.Registry.AddGrant(snapshot.NewHostGrant(target))
	} else {
		err = errors.New("its project is no longer open")
	}
	if err != nil {
		o.host.clients.warn(o.root, o.host.Mask(target.String()+" is allowed only while "+o.spec.Name+" runs, because it could not be stored: "+err.Error()))
	}
	o.host.loader.ReloadUserFiles()
	return err
}

func (o *hostsOwner) Remedy(target hostlist.Entry) advice.Text {
	if o.spec.Instance == nil {
		return advice.Command("allow", "--", o.spec.Name, api.ConnectTo+target.String())
	}
	return advice.Command("edit", "--sandbox-host", target.String(), "--", o.spec.Name)
}

func (o *hostsOwner) Users() (users []*approval.Approver) {
	for _, c := range o.host.clients.all() {
		if c.approver != nil && slices.ContainsFunc(c.holder.Servers(), o.isServer) {
			users = append(users, c.approver)
		}
	}
	return users
}

func (o *hostsOwner) isServer(held *pool.Server) bool { return held.Spec() == o.spec }

func (o *hostsOwner) Limits() config.Limits { return o.host.loader.Config().Limits }

func (o *hostsOwner) Audit(decision egress.Decision) {
	at := project.Location{Folder: project.Folder{Root: o.root}, Workspace: o.spec.Workspace}
	o.host.Dispatcher.AuditConnection(o.host.loader.Config(), at, o.spec.Name, decision)
}

// requester is the client as one who can be asked about a connection.
func (c *client) requester() egress.Requester {
	return egress.Requester{Editor: c.approver, Terminal: c.isTerminal()}
}

// isTerminal reports whether the client is a command that can ask its user, and that ends with its request.
func (c *client) isTerminal() bool { return c.isLazy() && c.approver != nil }

// awaitAskedStarts waits for the starts that a question has held up, and reports whether there were any.
func (c *client) awaitAskedStarts(ctx context.Context) (waited bool) {
	for _, server := range c.holder.Servers() {
		if server.Guard().HasAsked() && server.Status().State == api.StateStarting {
			server.AwaitStart(ctx)
			waited = true
		}
	}
	return waited
}
