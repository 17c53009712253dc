// Package egress decides where one confined server may connect: to the hosts that are listed, and to those that the
// user allows when asked. It remembers the answers for as long as the server runs, and words what was refused. Where
// hosts are stored, and who the clients are, is for its Owner.
package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"mcp-companion/internal/config"
	"mcp-companion/internal/host/approval"
	"mcp-companion/internal/host/outdial"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/notify"
	"mcp-companion/internal/sys/tasks"
	"mcp-companion/internal/text/advice"
	"mcp-companion/internal/text/hostlist"
)

// Owner is what a guard needs of the host. Its methods are called with no lock held.
type Owner interface {
	// Hosts returns those that are listed now.
	Hosts() []string
	// Store lists a host for good.
	Store(target hostlist.Entry) error
	// Remedy is the command that does the same.
	Remedy(target hostlist.Entry) advice.Text
	// Users returns the editors and terminals that use the server, and so are asked beside those of the project.
	Users() []*approval.Approver
	Limits() config.Limits
	Audit(Decision)
}

// Decision is a refusal, or a connection that a person has allowed.
type Decision struct {
	Target  hostlist.Entry
	Allowed bool
	// Answer is zero unless there was a question. Why is the cause of a refusal, and Remedy the command that allows it.
	Answer      approval.Answer
	Why, Remedy string
}

// Options sets a guard up.
type Options struct {
	// Server is the server's name, and Root that of its project.
	Server, Root, Workspace string
	// Unsaved is set for a server that has no entry in which to store a host.
	Unsaved bool
	// Hint ends each question. It says what to weigh between the answers.
	Hint  string
	Owner Owner
	// Dial and IsClosedPort are those of package outdial.
	Dial         func(ctx context.Context, target hostlist.Entry, isAllowed func(hostlist.Entry) bool) (*net.TCPConn, error)
	IsClosedPort func(target hostlist.Entry) bool
	Queue        *approval.Queue
	Tasks        *tasks.Group
	Masker       *secret.Masker
	// Log adds a line to the server's own log.
	Log func(line string)
}

// Guard is safe for concurrent use. A nil one stands for a server whose network is open.
type Guard struct {
	options Options
	// unwanted is spent by each question that does not end with an allow, and lines by each line in the logs. Both
	// outlast a run, so that a server gains nothing by exiting.
	unwanted, lines *rate.Limiter
	// changed is sent, under mu, when a question opens or closes.
	changed notify.Broadcast

	// mu guards the rest.
	mu sync.Mutex
	// run ends with the server.
	run      context.Context
	allowed  map[hostlist.Entry]bool
	denied   map[hostlist.Entry]problem
	open     map[hostlist.Entry]*question
	problems map[hostlist.Entry]*problem
	requests []*ClientRequest
	hasAsked bool
	// muted is set while lines are being dropped.
	muted bool
}

// New makes a guard.
func New(options Options) *Guard {
	return &Guard{
		options: options, unwanted: rate.NewLimiter(rate.Every(time.Minute), maxUnwanted), lines: rate.NewLimiter(rate.Every(time.Minute), maxLines),
		open: map[hostlist.Entry]*question{},
	}
}

// Begin forgets the answers of the server's last run. end withdraws this run's questions, and may be called twice.
func (g *Guard) Begin(ctx context.Context) (end func()) {
	if g == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.run, g.hasAsked = ctx, false
	g.allowed, g.denied, g.problems = map[hostlist.Entry]bool{}, map[hostlist.Entry]problem{}, map[hostlist.Entry]*problem{}
	return func() {
		cancel()
		for _, q := range g.questions() {
			<-q.done
		}
	}
}

var errRefused = errors.New("the sandbox refuses this connection")

// Dial is the server's sandbox.Dialer. It needs Begin first.
func (g *Guard) Dial(ctx context.Context, target hostlist.Entry) (conn *net.TCPConn, err error) {
	err = g.options.Tasks.Try(func() (err error) {
		conn, err = g.dial(ctx, target)
		return err
	})
	return conn, err
}

func (g *Guard) dial(ctx context.Context, target hostlist.Entry) (*net.TCPConn, error) {
	// The server chooses the name, which goes into prompts and commands, and must not be stored as a wildcard.
	if address, err := netip.ParseAddr(target.Host); target.Port == 0 || !hostlist.IsName(target.Host) && (err != nil || address.Zone() != "") {
		return nil, errRefused
	}
	if outdial.IsLocalhost(target) {
		target.Host = "localhost"
	}
	if !g.isAllowed(target) {
		if err := g.admit(ctx, target); err != nil {
			return nil, err
		}
	}
	conn, err := g.options.Dial(ctx, target, g.isAllowed)
	switch local, isLocal := errors.AsType[*outdial.LocalError](err); {
	case err == nil:
		g.forget(target)
	case isLocal:
		g.report(g.refusal(target, local.Address, local.Error()))
	case ctx.Err() == nil:
		g.report(problem{target: target, kind: unreachable, why: causeOf(err)})
	}
	return conn, err
}

// causeOf leaves out the addresses of a failed connection, which may differ at each try.
func causeOf(err error) string {
	switch err := err.(type) { //nolint:errorlint // a wrapped one is about a proxy, and says so
	case *net.OpError:
		return err.Err.Error()
	case *net.DNSError:
		if err.IsNotFound {
			return "that name has no address"
		}
		return "that name could not be looked up"
	}
	return err.Error()
}

func (g *Guard) isAllowed(target hostlist.Entry) bool {
	if hostlist.Allows(g.options.Owner.Hosts(), target) {
		return true
	}
	if outdial.IsLocalhost(target) {
		target.Host = "localhost"
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.allowed[target]
}

// HasAsked reports whether the present run has had a question.
func (g *Guard) HasAsked() bool {
	if g == nil {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.hasAsked
}

// WithTimeout is context.WithTimeout, but its clock stands still while a question is open. context.Cause tells whether
// the time ran out.
func (g *Guard) WithTimeout(ctx context.Context, left time.Duration) (context.Context, context.CancelFunc) {
	if g == nil {
		return context.WithTimeout(ctx, left)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for ctx.Err() == nil {
			changed, began := g.changed.Next(), time.Now()
			var expired <-chan time.Time
			if len(g.questions()) == 0 {
				expired = time.After(left)
			}
			select {
			case <-expired:
				cancel(context.DeadlineExceeded)
			case <-changed:
			case <-ctx.Done():
			}
			if expired != nil {
				left -= time.Since(began)
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
