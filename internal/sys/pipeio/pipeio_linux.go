package pipeio

import (
	"fmt"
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
	return direct{file: file, raw: raw}
}

// Inherited is Direct for stdin or stdout, until release is called. It leaves a terminal or a regular file as it is.
//
// It does not rely on the file's non-blocking mode, which belongs to all who share that end: stderr after 2>&1, a shell,
// another child of it. Their writes would fail, and if one of them reset the mode, a raw read would stall the runtime.
func Inherited(file *os.File) (stream io.ReadWriter, release func()) {
	own, isSocket := reopen(file)
	if own == nil {
		return file, func() {}
	}
	raw, _ := own.SyscallConn() // It fails only for a nil file.
	return direct{own, raw, isSocket}, func() { _ = own.Close() }
}

// reopen returns a second File for a pipe or a socket, which the runtime polls, or else nil.
func reopen(file *os.File) (own *os.File, isSocket bool) {
	info, err := file.Stat()
	if err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
		return nil, false
	}
	flags, err := unix.FcntlInt(file.Fd(), unix.F_GETFL, 0)
	if err != nil {
		return nil, false
	}
	if info.Mode()&fs.ModeNamedPipe != 0 {
		// Unlike a duplicate, this has a mode of its own.
		own, _ = os.OpenFile(fmt.Sprint("/proc/self/fd/", file.Fd()), flags&unix.O_ACCMODE|unix.O_NONBLOCK, 0)
		return own, false
	}
	// A socket cannot be opened again. NewFile has it polled only if it is non-blocking at that moment.
	if unix.SetNonblock(int(file.Fd()), true) != nil {
		return nil, false
	}
	defer func() { _, _ = unix.FcntlInt(file.Fd(), unix.F_SETFL, flags) }()
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, false
	}
	return os.NewFile(uintptr(fd), file.Name()), true
}

// direct leaves every failure, and the end of input, to file, which meets it again and words it as callers expect.
type direct struct {
	file File
	raw  syscall.RawConn
	// sharedSocket is set for a socket that may be in blocking mode, so that each call must ask not to wait.
	sharedSocket bool
}

func (d direct) Read(p []byte) (n int, err error) {
	_ = d.raw.Read(func(fd uintptr) (done bool) {
		var errno syscall.Errno
		n, errno = d.transfer(unix.SYS_READ, unix.SYS_RECVFROM, fd, p)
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
			n, errno := d.transfer(unix.SYS_WRITE, unix.SYS_SENDTO, fd, p[written:])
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

func (d direct) transfer(call, socketCall, fd uintptr, p []byte) (int, syscall.Errno) {
	var flags uintptr
	if d.sharedSocket {
		call, flags = socketCall, unix.MSG_DONTWAIT
	}
	n, _, errno := unix.RawSyscall6(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}
