// Package pipeio reads and writes pipes and sockets without waking Go's system monitor. The first ordinary system call
// after a pause wakes that thread, which then polls every 20 µs. In a process that only passes a line on, this costs
// more than the work.
package pipeio

import (
	"io"
	"syscall"
)

// File is a pipe or a socket.
type File interface {
	io.ReadWriter
	syscall.Conn
}
