package sandbox

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"mcp-companion/internal/sandbox/netbridge"
	"mcp-companion/internal/sys/proc"
)

// setup is what the first process is told. It travels as gob, since JSON would alter a path that is not UTF-8.
type setup struct {
	Layout    *layout
	FilesOnly bool
	ABI       int
	// Command is empty to see only whether a sandbox can be made.
	Command, Env []string
	Attributes   proc.Attributes
}

// startResult is the first process's answer. It has no Text if the server was started.
type startResult struct {
	Text  string
	Errno syscall.Errno
	// InProgram is set if the sandbox stood, and the server's program could not be run in it.
	InProgram bool
}

func (o *startResult) Error() string { return o.Text }
func (o *startResult) Unwrap() error { return o.Errno }

// Start runs a server inside the sandbox, or not at all. With a nil dial, every connection is refused.
func (c *Config) Start(spec proc.Spec, dial Dialer) (*proc.Process, error) {
	abi := landlockABI(c.Env)
	if c.FilesOnly {
		if err := check(true, abi); err != nil {
			return nil, err
		}
	}
	var requests *net.UnixConn
	var startErr error
	spec.Start = func(cmd *exec.Cmd) error {
		requests, startErr = c.start(cmd, spec, abi)
		return startErr
	}
	process, err := proc.Start(spec)
	if err != nil {
		return nil, cmp.Or(startErr, err)
	}
	if dial == nil || c.FilesOnly {
		_ = requests.Close()
	} else {
		go netbridge.Serve(requests, dial)
	}
	return process, nil
}

func (c *Config) start(cmd *exec.Cmd, spec proc.Spec, abi int) (*net.UnixConn, error) {
	if err := os.MkdirAll(cmp.Or(c.Data, c.CompanionHome), 0o700); err != nil {
		return nil, err
	}
	l, err := c.layout()
	if err != nil {
		return nil, err
	}
	if err := l.makeFolders(); err != nil {
		return nil, err
	}
	for _, note := range l.notes {
		if spec.Stderr != nil {
			fmt.Fprintln(spec.Stderr, "mcp-companion:", note)
		}
	}
	requests, err := startInit(cmd, &setup{
		Layout: l, FilesOnly: c.FilesOnly, ABI: abi, Command: cmd.Args, Env: c.env(l, spec.Env).Pairs(), Attributes: spec.Attributes,
	})
	switch failed, _ := errors.AsType[*startResult](err); {
	case err == nil:
		return requests, nil
	case failed != nil && failed.InProgram:
		return nil, fmt.Errorf("cannot start %s in its sandbox: %w; if its interpreter or libraries lie elsewhere, add their folder with --sandbox-read", spec.Path, failed.Errno)
	default:
		return nil, cmp.Or(check(c.FilesOnly, abi), fmt.Errorf("its sandbox could not be set up: %w", err))
	}
}

// makeFolders makes the private folders and the missing ones.
func (l *layout) makeFolders() error {
	for _, e := range l.Entries {
		if e.Source != "" {
			if err := os.MkdirAll(e.Source, 0o700); err != nil {
				return fmt.Errorf("its private folder cannot be made: %w", err)
			}
		}
	}
	for _, folder := range l.missing {
		// Should a link have appeared meanwhile, this stays in the project, and the sandbox does not follow it.
		project, err := os.OpenRoot(l.project)
		if err == nil {
			err = errors.Join(project.MkdirAll(strings.TrimPrefix(folder, l.project+"/"), 0o755), project.Close())
		}
		if err != nil {
			return fmt.Errorf("its sandbox may write to %s, which cannot be made: %w", folder, err)
		}
	}
	return nil
}

// startInit turns cmd into the first process, and waits until that has started the server. The result carries its
// requests for connections.
func startInit(cmd *exec.Cmd, s *setup) (*net.UnixConn, error) {
	control, theirControl, err := netbridge.Pair(unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	defer control.Close()
	defer theirControl.Close()
	requests, theirRequests, err := netbridge.Pair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	defer theirRequests.Close()

	// This path works also after an update has deleted the program. Nothing of the server's environment applies outside.
	cmd.Path, cmd.Args, cmd.Env, cmd.Dir = "/proc/self/exe", []string{initName}, []string{"GOMAXPROCS=2"}, "/"
	cmd.ExtraFiles = []*os.File{theirControl, theirRequests}
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	if !s.FilesOnly {
		enterNamespaces(cmd.SysProcAttr)
	}
	if err = cmd.Start(); err == nil {
		_ = theirControl.Close()
		if err = sendSetup(control, s); err != nil {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}
	}
	if err != nil {
		_ = requests.Close()
		return nil, err
	}
	return requests, nil
}

func enterNamespaces(attr *syscall.SysProcAttr) {
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWNET
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	// These hold only inside the namespaces, and the server does not get them.
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_NET_BIND_SERVICE}
}

// sendSetup sends the setup, and reads results until the socket closes. A failed exec follows a good one.
func sendSetup(control *net.UnixConn, s *setup) error {
	if err := gob.NewEncoder(control).Encode(s); err != nil {
		return err
	}
	err := errors.New("its first process ended early")
	for results := gob.NewDecoder(control); ; {
		var got startResult
		if results.Decode(&got) != nil {
			return err
		}
		if got.Text != "" {
			return &got
		}
		err = nil
	}
}
