package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"
)

// defaultTimeout is long enough for a host that is shutting down to kill its slowest server.
const defaultTimeout = 10 * time.Second

// Client reaches the background hosts of one home folder.
type Client struct {
	// Home is an absolute path.
	Home    string
	Version string
	// Command is the program, with arguments, that passes any further arguments to Main.
	Command []string
	// Timeout is how long a host may take to start or to answer; zero means ten seconds.
	Timeout time.Duration
	// OnBeside, if set, is called when Dial opens a stream to a second host while the main one has another version.
	OnBeside func(version string, pid int)
}

// errNoHost means that no host will serve at a slot unless one is started.
var errNoHost = errors.New("no host is running")

var errIncompatible = errors.New("the running host has a version, rights or resource limits that cannot serve this client")

// Dial opens a stream, and first starts a host if there is none that can serve it.
func (c Client) Dial(ctx context.Context, stream Stream) (Conn, error) {
	run := runDirOf(c.Home)
	if err := run.prepare(); err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, c.timeout())
	defer cancel()
	conn, err := c.connectAny(limited, run, stream)
	switch {
	case err == nil:
		if conn.slot != mainSlot {
			c.reportMainHost(ctx, run)
		}
		return conn, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		return nil, fmt.Errorf("no host answered within %v; `mcp-companion stop` ends one that hangs", c.timeout())
	}
	return nil, err
}

// DialRunning opens a stream to a host that already runs. It starts none, and creates no file.
func (c Client) DialRunning(ctx context.Context, stream Stream) (Conn, error) {
	conn, err := connectRunning(ctx, runDirOf(c.Home), c.slots(stream), newHello(c.Version, stream))
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// slots lists the hosts that may serve a stream, the most widely shared first.
func (c Client) slots(stream Stream) []string {
	return []string{mainSlot, sideSlot(c.Version), limitsSlot(c.Version, stream.Process)}
}

// connectRunning prefers a side host, since the other clients like this one are there.
func connectRunning(ctx context.Context, run runDir, slots []string, hello clientHello) (conn *clientConn, err error) {
	for _, slot := range slices.Backward(slots) {
		if conn, err = connect(ctx, run, slot, hello); err == nil || ctx.Err() != nil {
			break
		}
	}
	return conn, err
}

func (c Client) connectAny(ctx context.Context, run runDir, stream Stream) (conn *clientConn, err error) {
	hello, slots := newHello(c.Version, stream), c.slots(stream)
	if conn, err = connectRunning(ctx, run, slots[1:], hello); err == nil || ctx.Err() != nil {
		return conn, err
	}
	for _, slot := range slots {
		if conn, err = c.connectOrStart(ctx, run, slot, hello, stream); !errors.Is(err, errIncompatible) {
			break
		}
	}
	return conn, err
}

func (c Client) timeout() time.Duration {
	if c.Timeout == 0 {
		return defaultTimeout
	}
	return c.Timeout
}

func (c Client) connectOrStart(ctx context.Context, run runDir, slot string, hello clientHello, stream Stream) (*clientConn, error) {
	conn, err := connect(ctx, run, slot, hello)
	if !errors.Is(err, errNoHost) {
		return conn, err
	}
	// Clients that arrive together queue here, and all but the first then find the host running.
	lock, err := run.lock(ctx, startLock)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	// A host that was just started can still be stopped, or reach its idle limit, before the client connects.
	const starts = 3
	for started := 0; ; started++ {
		if conn, err = connect(ctx, run, slot, hello); !errors.Is(err, errNoHost) {
			return conn, err
		}
		if started == starts {
			return nil, errors.New("the host exits right after each start; see `mcp-companion logs`")
		}
		if err := c.start(ctx, slot, stream.Env); err != nil {
			return nil, err
		}
	}
}

func connect(ctx context.Context, run runDir, slot string, hello clientHello) (*clientConn, error) {
	socket, err := run.dial(slot)
	if err != nil {
		return nil, errNoHost
	}
	// The hello holds the client's tokens, so the host's user is checked first.
	pid, err := checkPeer(socket)
	if err == nil && !sharesElevation(pid) {
		err = errIncompatible
	}
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	conn, answer, err := handshake(ctx, socket, hello)
	if err == nil && answer.Verdict == accepted {
		conn.slot = slot
		return conn, nil
	}
	_ = socket.Close()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil || answer.Verdict == leaving:
		return nil, errNoHost
	}
	return nil, errIncompatible
}

// handshake returns a stream if the host accepts it. If that stream uses pipes, the socket is closed.
func handshake(ctx context.Context, socket *net.UnixConn, hello clientHello) (*clientConn, hostHello, error) {
	onSocket := newTransport(socket, socket)
	keep := context.AfterFunc(ctx, func() { _ = onSocket.interrupt() })
	line, _ := json.Marshal(hello)
	var answer hostHello
	pipes, err := sendOfferingPipes(socket, append(line, '\n'))
	if err == nil {
		answer, err = readLine[hostHello](onSocket.reader)
	}
	if !keep() {
		err = os.ErrDeadlineExceeded
	}
	if pipes != nil && err == nil && answer.Verdict == accepted && answer.Pipes {
		onSocket.close()
		return &clientConn{transport: *pipes}, answer, nil
	}
	if pipes != nil {
		pipes.close()
	}
	return &clientConn{transport: onSocket}, answer, err
}
