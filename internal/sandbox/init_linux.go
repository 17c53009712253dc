package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"mcp-companion/internal/sandbox/netbridge"
)

// initName is the name under which the program runs itself as a sandbox's first process.
const initName = "mcp-companion-sandbox"

// The descriptors that the first process inherits.
const (
	controlFD = 3 + iota
	requestsFD
)

// This is not left to main, so that it holds for every program that can call Start, a test too.
func init() {
	if len(os.Args) == 1 && os.Args[0] == initName {
		// os.Exit would give the race detector time to linger.
		syscall.Exit(runInit())
	}
}

func runInit() int {
	control := os.NewFile(controlFD, "control")
	var s setup
	if err := gob.NewDecoder(control).Decode(&s); err != nil {
		return 1
	}
	results := gob.NewEncoder(control)
	report := func(err error) {
		var o startResult
		if err != nil {
			o.Text = err.Error()
			o.Errno, _ = errors.AsType[syscall.Errno](err)
			_, o.InProgram = errors.AsType[programError](err)
		}
		_ = results.Encode(o)
	}
	if s.FilesOnly {
		report(s.execServer(func() { report(nil) }))
		return 1
	}
	server, err := s.forkServer()
	report(err)
	if err != nil || len(s.Command) == 0 {
		return 1
	}
	// The server must be the only one to hold its pipes, or neither end would see the other close.
	_, _, _ = control.Close(), os.Stdin.Close(), os.Stdout.Close()
	return supervise(server)
}

type programError struct{ error }

func (e programError) Unwrap() error { return e.error }

// execServer makes this process the server. It returns only on failure.
func (s *setup) execServer(confined func()) error {
	runtime.LockOSThread()
	if err := linkIntoHome(s.Layout); err != nil {
		return err
	}
	if err := s.confineThread(); err != nil {
		return err
	}
	confined()
	return programError{syscall.Exec(s.Command[0], s.Command, s.Env)}
}

// forkServer builds the sandbox, and starts the server in it.
func (s *setup) forkServer() (pid int, err error) {
	// The server runs as the same user, and could otherwise take this process over, with its privileges and sockets.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return 0, err
	}
	// The host signals the whole session, so the server gets its own. Ignoring them would be inherited.
	signal.Notify(make(chan os.Signal, 1), unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	if err := buildRoot(s.Layout); err != nil {
		return 0, err
	}
	if err := netbridge.Open(os.NewFile(requestsFD, "requests")); err != nil {
		return 0, fmt.Errorf("setting up the network: %w", err)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		// The thread is never unlocked, so it ends with this goroutine, and no other code runs confined.
		runtime.LockOSThread()
		if err = s.confineThread(); err != nil || len(s.Command) == 0 {
			return
		}
		if pid, err = syscall.ForkExec(s.Command[0], s.Command, &syscall.ProcAttr{Env: s.Env, Files: []uintptr{0, 1, 2}}); err != nil {
			err = programError{err}
		}
	}()
	<-done
	// The server's limits were set on this process, which needs two descriptors for each of its connections.
	var files unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &files) == nil {
		_ = unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: files.Max, Max: files.Max})
	}
	return pid, err
}

// confineThread restricts the calling thread, and whatever it starts, for good.
func (s *setup) confineThread() error {
	if err := os.Chdir(s.Layout.Dir); err != nil {
		return err
	}
	// The host may have inherited descriptors from a shell.
	if err := unix.CloseRange(controlFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return os.NewSyscallError("close_range", err)
	}
	// With this, not even root gets capabilities back from exec.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	if s.ABI >= abiRename {
		if err := s.applyLandlock(); err != nil {
			return fmt.Errorf("applying Landlock: %w", err)
		}
	}
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return os.NewSyscallError("capset", err)
	}
	if s.Attributes.Known {
		s.Attributes.Apply()
	}
	return applySeccomp(!s.FilesOnly || s.ABI >= abiUnixSockets)
}

// supervise collects processes until the server has exited, and returns its exit code. When this process exits, the
// kernel kills the rest, so they are first given a moment to end by themselves.
func supervise(server int) (code int) {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		if errors.Is(err, unix.ECHILD) {
			return code
		}
		if pid != server {
			continue
		}
		if code = status.ExitStatus(); status.Signaled() {
			// A first process cannot die of a signal of its own, so it reports one as a shell does.
			code = 128 + int(status.Signal())
		}
		// This reaches only the sandbox's own processes.
		_ = unix.Kill(-1, unix.SIGTERM)
		exitCode := code
		time.AfterFunc(time.Second, func() { syscall.Exit(exitCode) })
	}
}
