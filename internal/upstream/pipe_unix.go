//go:build unix

package upstream

import (
	"io"
	"syscall"

	"golang.org/x/sys/unix"
)

// rawPipe returns nil unless pipe has a file descriptor.
func rawPipe(pipe io.Writer) syscall.RawConn {
	if file, ok := pipe.(syscall.Conn); ok {
		if raw, err := file.SyscallConn(); err == nil {
			return raw
		}
	}
	return nil
}

// nonBlockingWriter returns a function, not for concurrent use, that writes as much as the pipe takes at once.
func nonBlockingWriter(pipe io.Writer) func([]byte) int {
	raw, flags := rawPipe(pipe), 0
	if raw != nil {
		_ = raw.Control(func(fd uintptr) { flags, _ = unix.FcntlInt(fd, unix.F_GETFL, 0) })
	}
	if flags < 0 || flags&unix.O_NONBLOCK == 0 {
		return func([]byte) int { return 0 }
	}
	// One closure serves every write, so that none allocates.
	var (
		data    []byte
		written int
	)
	write := func(fd uintptr) bool {
		written, _ = unix.Write(int(fd), data)
		return true
	}
	return func(line []byte) int {
		data, written = line, 0
		_ = raw.Write(write) // An error shows again when the rest is written.
		data = nil
		return max(written, 0)
	}
}
