package pipeio

import (
	"io"
	"io/fs"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Direct returns a stream that acts as file does, with its errors and deadlines. The file must be non-blocking, as those of
// os.Pipe and net are.
func Direct(file File) io.ReadWriter {
	raw, err := file.SyscallConn()
	if err != nil {
		return file
	}
	return direct{file, raw}
}

// Inherited is Direct for stdin or stdout. It leaves a terminal or a regular file as it is. A pipe or a socket is
// non-blocking until restore is called, also for any process that shares this end of it.
func Inherited(file *os.File) (stream io.ReadWriter, restore func()) {
	unchanged := func() {}
	if info, err := file.Stat(); err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
		return file, unchanged
	}
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return file, unchanged
	}
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil || unix.SetNonblock(fd, true) != nil {
		_ = unix.Close(fd)
		return file, unchanged
	}
	// Only a new File joins the runtime's poller.
	polled := os.NewFile(uintptr(fd), file.Name())
	return Direct(polled), func() {
		_ = polled.Close()
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETFL, flags)
	}
}

// direct leaves every failure, and the end of input, to file, which meets it again and words it as callers expect.
type direct struct {
	file File
	raw  syscall.RawConn
}

func (d direct) Read(p []byte) (n int, err error) {
	_ = d.raw.Read(func(fd uintptr) (done bool) {
		var errno syscall.Errno
		n, errno = transfer(unix.SYS_READ, fd, p)
		return errno != unix.EAGAIN
	})
	if n == 0 {
		return d.file.Read(p)
	}
	return n, nil
}

func (d direct) Write(p []byte) (written int, err error) {
	_ = d.raw.Write(func(fd uintptr) (done bool) {
		for written < len(p) {
			n, errno := transfer(unix.SYS_WRITE, fd, p[written:])
			if written += n; errno != 0 {
				return errno != unix.EAGAIN
			}
		}
		return true
	})
	if written == len(p) {
		return written, nil
	}
	n, err := d.file.Write(p[written:])
	return written + n, err
}

func transfer(call, fd uintptr, p []byte) (int, syscall.Errno) {
	n, _, errno := unix.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}
