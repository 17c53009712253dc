package daemon

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// runDir holds the locks and sockets of a home's hosts. Only the user has access to it.
type runDir string

const (
	lockSuffix   = ".lock"
	socketSuffix = ".sock"
	// startLock is held by the client that starts or stops a host.
	startLock = "start"
)

func runDirOf(home string) runDir { return runDir(filepath.Join(home, "run")) }

func (d runDir) path(name string) string { return filepath.Join(string(d), name) }

// prepare makes the folder, or checks the one that is there.
func (d runDir) prepare() error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	return makePrivate(string(d))
}

// lock waits for a lock until ctx ends.
func (d runDir) lock(ctx context.Context, name string) (*flock.Flock, error) {
	lock := flock.New(d.path(name), flock.SetPermissions(0o600))
	if locked, err := lock.TryLock(); locked || err != nil {
		return lock, err
	}
	// The system wakes a blocked waiter at once, where TryLockContext would poll.
	result := make(chan error)
	go func() {
		select {
		case result <- lock.Lock():
		case <-ctx.Done():
			_ = lock.Unlock()
		}
	}()
	select {
	case err := <-result:
		return lock, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// maxAddress is the longest socket path that every system takes; macOS has the least room.
const maxAddress = 103

// withAddress gives use a path to a slot's socket that fits into a socket address.
func (d runDir) withAddress(slot string, use func(*net.UnixAddr) error) error {
	path := d.path(slot + socketSuffix)
	if len(path) > maxAddress {
		short, release, err := shorten(string(d))
		if err != nil {
			return fmt.Errorf("%s is too long for a socket, and no shorter path could be made: %w", path, err)
		}
		defer release()
		path = filepath.Join(short, slot+socketSuffix)
	}
	return use(&net.UnixAddr{Net: "unix", Name: path})
}

// listen requires the slot's lock, so any existing socket is stale.
func (d runDir) listen(slot string) (listener *net.UnixListener, err error) {
	_ = os.Remove(d.path(slot + socketSuffix))
	err = d.withAddress(slot, func(address *net.UnixAddr) error {
		if listener, err = net.ListenUnix("unix", address); err == nil {
			listener.SetUnlinkOnClose(false)
		}
		return err
	})
	return listener, err
}

func (d runDir) dial(slot string) (conn *net.UnixConn, err error) {
	err = d.withAddress(slot, func(address *net.UnixAddr) error {
		conn, err = net.DialUnix("unix", nil, address)
		return err
	})
	return conn, err
}
