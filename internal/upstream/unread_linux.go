package upstream

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// unreadCounter reports how much of its input a process has not read, even after its exit. That distinguishes a slow or
// failed start from a server that read the probe and then ignored it or crashed. It holds the pipe open until closed.
type unreadCounter struct {
	mu sync.Mutex
	fd int
}

func newUnreadCounter(pipe *os.File) *unreadCounter {
	c := &unreadCounter{fd: -1}
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { c.fd, _ = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	}
	return c
}

func (c *unreadCounter) unread() (bytes int, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	count, err := unix.IoctlGetUint32(c.fd, unix.TIOCINQ)
	return int(count), err == nil
}

func (c *unreadCounter) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = unix.Close(c.fd)
	c.fd = -1
}
