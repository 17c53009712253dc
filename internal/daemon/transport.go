package daemon

import (
	"bufio"
	"errors"
	"io"
	"net"
	"syscall"
	"time"

	"mcp-companion/internal/sys/pipeio"
)

// endpoint is a socket, or one end of a pipe.
type endpoint interface {
	io.ReadWriteCloser
	syscall.Conn
	SetDeadline(time.Time) error
}

// transport carries a stream: on the socket itself, or on two pipes that were sent with the hello.
type transport struct {
	input, output endpoint
	reader        *bufio.Reader
	writer        io.Writer
}

func newTransport(input, output endpoint) transport {
	return transport{input, output, bufio.NewReader(pipeio.Direct(input)), pipeio.Direct(output)}
}

func (w transport) closeWrite() error {
	if socket, ok := w.output.(*net.UnixConn); ok {
		return socket.CloseWrite()
	}
	return w.output.Close()
}

func (w transport) close() {
	_, _ = w.input.Close(), w.output.Close()
}

// interrupt fails every read and write, present and future, and closes nothing.
func (w transport) interrupt() error {
	return errors.Join(w.input.SetDeadline(pastDeadline), w.output.SetDeadline(pastDeadline))
}

var pastDeadline = time.Unix(1, 0)
