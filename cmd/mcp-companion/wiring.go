package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"mcp-companion/internal/config"
	"mcp-companion/internal/daemon"
	"mcp-companion/internal/host"
	"mcp-companion/internal/sys/buildinfo"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/proc"
)

// dialer opens streams to the background host or, if that is not available, to one inside this process.
type dialer struct {
	client daemon.Client
	env    environ.Env

	mu sync.Mutex
	// inProcess is nil until this process runs its own host.
	inProcess *service
}

func newDialer() (*dialer, error) { return newDialerAt("") }

// newDialerAt takes the companion's home from the environment if home is "".
func newDialerAt(home string) (*dialer, error) {
	env := environ.New(os.Environ())
	if home != "" {
		env = env.With("MCP_COMPANION_HOME=" + home)
	}
	home, err := config.Home(env)
	if err != nil {
		return nil, err
	}
	client := daemon.Client{Home: home, Version: buildinfo.Version, Command: []string{executable(home), hostCommandName}, OnBeside: warnOfOtherHost}
	return &dialer{client: client, env: env}, nil
}

func warnOfOtherHost(version string, pid int) {
	writeLine(os.Stderr, fmt.Sprintf("mcp-companion: version %s runs beside a host of version %s (pid %d), and they share no servers or approvals; "+
		"update the editors and agents that use the older one, then run `mcp-companion stop`", buildinfo.Version, version, pid))
}

func (d *dialer) stream(dir string, mode daemon.Mode) daemon.Stream {
	return daemon.Stream{Dir: dir, Env: d.env, Process: proc.Current(), Mode: mode}
}

func (d *dialer) dial(ctx context.Context, dir string, mode daemon.Mode) (daemon.Conn, error) {
	stream := d.stream(dir, mode)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.inProcess == nil && d.wantsShared() {
		conn, err := d.client.Dial(ctx, stream)
		if err == nil || ctx.Err() != nil {
			return conn, err
		}
		writeLine(os.Stderr, fmt.Sprintf("mcp-companion: running without the shared host, so no server is shared: %v", err))
	}
	if d.inProcess == nil {
		d.inProcess = openService(host.Options{Home: d.client.Home})
	}
	return daemon.Local(d.inProcess.handle, stream), nil
}

func (d *dialer) wantsShared() bool {
	return !slices.Contains([]string{"0", "false", "off", "no"}, strings.ToLower(d.env.Get("MCP_COMPANION_SHARED")))
}

// close returns when the servers of this process's own host are gone. Its streams must have ended.
func (d *dialer) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.inProcess != nil {
		d.inProcess.close()
	}
	proc.RemoveExecutableCopy()
}

// openEditor opens a stream of the editor protocol. Close ends this process's own host, if it has one.
func openEditor(ctx context.Context, dir string, serve bool) (daemon.Conn, error) {
	d, err := newDialer()
	if err != nil {
		return nil, err
	}
	conn, err := d.dial(ctx, dir, daemon.Mode{Kind: daemon.Editor, Serve: serve})
	if err != nil {
		return nil, err
	}
	return singleStream{conn, sync.OnceFunc(d.close)}, nil
}

// singleStream is the only stream of its dialer.
type singleStream struct {
	daemon.Conn
	closeDialer func()
}

func (s singleStream) Close() error {
	defer s.closeDialer()
	return s.Conn.Close()
}

// executable is this program's own path, through which it starts the host, the reaper and the built-in engine.
// That keeps working if the file is deleted later.
func executable(home string) string {
	path, err := os.Executable()
	if err != nil {
		return os.Args[0]
	}
	proc.KeepExecutable(path, filepath.Join(home, "run", buildinfo.Name+"-"+buildinfo.Version))
	return path
}
