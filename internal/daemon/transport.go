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

func (t transport) closeWrite() error {
	if socket, ok := t.output.(*net.UnixConn); ok {
		return socket.CloseWrite()
	}
	return t.output.Close()
}

func (t transport) close() {
	_, _ = t.input.Close(), t.output.Close()
}

// interrupt fails every read and write, present and future, and closes nothing.
func (t transport) interrupt() error {
	return errors.Join(t.input.SetDeadline(pastDeadline), t.output.SetDeadline(pastDeadline))
}

var pastDeadline = time.Unix(1, 0)
