package upstream

import (
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// writeNow writes to a descriptor that cannot block. As in pollio, the scheduler is not told, which spares a wake-up.
func writeNow(fd uintptr, data []byte) int {
	n, _, errno := unix.RawSyscall(unix.SYS_WRITE, fd, uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)))
	if errno != 0 {
		return 0
	}
	return int(n)
}

// pipeGauge tells how much of its input a process has not read, also after its exit. That tells a slow or failed start
// from a server that read the probe and ignored it or died of it. It holds the pipe open until it is closed.
type pipeGauge struct {
	mu sync.Mutex
	fd int
}

func newPipeGauge(pipe *os.File) *pipeGauge {
	g := &pipeGauge{fd: -1}
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { g.fd, _ = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	}
	return g
}

func (g *pipeGauge) unread() (bytes int, known bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	count, err := unix.IoctlGetUint32(g.fd, unix.TIOCINQ)
	return int(count), err == nil
}

func (g *pipeGauge) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	_ = unix.Close(g.fd)
	g.fd = -1
}
