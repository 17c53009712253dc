package daemon

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"
)

// How a stream can end, other than by io.EOF or the handler's error.
var (
	ErrLost    = errors.New("the mcp-companion host died")
	ErrStopped = errors.New("the mcp-companion host was stopped")
)

// Conn is a client's end of a stream. Read ends with io.EOF if the handler returned nil, and else with its error,
// ErrLost or ErrStopped.
type Conn interface {
	io.ReadWriteCloser
	// CloseWrite ends the host's input and leaves its output open.
	CloseWrite() error
}

// trailer is the last thing that a host writes, after a NUL, which neither protocol can contain. A stream that ends
// without one means that the host died.
type trailer struct {
	Stopped bool   `json:"stopped,omitzero"`
	Error   string `json:"error,omitzero"`
}

const trailerMark = 0

// clientConn is a client's end of a stream. It strips the trailer.
type clientConn struct {
	transport
	slot  string
	ended error
}

func (c *clientConn) Read(p []byte) (int, error) {
	if c.ended != nil {
		return 0, c.ended
	}
	n, err := c.reader.Read(p)
	if mark := bytes.IndexByte(p[:n], trailerMark); mark >= 0 {
		c.ended = readTrailer(io.MultiReader(bytes.NewReader(p[mark+1:n]), c.reader))
		n = mark
	} else if err != nil {
		c.ended = ErrLost
	}
	if n > 0 {
		return n, nil
	}
	return 0, c.ended
}

func readTrailer(source io.Reader) error {
	var last trailer
	switch err := json.NewDecoder(source).Decode(&last); {
	case err != nil:
		return ErrLost
	case last.Stopped:
		return ErrStopped
	case last.Error != "":
		return errors.New(last.Error)
	}
	return io.EOF
}

func (c *clientConn) Write(p []byte) (int, error) { return c.writer.Write(p) }
func (c *clientConn) CloseWrite() error           { return c.closeWrite() }

func (c *clientConn) Close() error {
	c.close()
	return nil
}

// hostConn is a handler's end of a stream. Closing it leaves the transport open for the trailer.
type hostConn struct {
	transport
	closed atomic.Bool
}

func (c *hostConn) Read(p []byte) (int, error) {
	n, err := c.reader.Read(p)
	if err != nil {
		err = io.EOF // Any read error means that the client has gone.
	}
	return n, err
}

func (c *hostConn) Write(p []byte) (int, error) {
	if c.closed.Load() {
		return 0, net.ErrClosed
	}
	return c.writer.Write(p)
}

func (c *hostConn) Close() error {
	if c.closed.Swap(true) {
		return nil
	}
	return c.interrupt()
}

func (c *hostConn) writeTrailer(last trailer) {
	c.closed.Store(true)
	encoded, _ := json.Marshal(last)
	_ = c.output.SetDeadline(time.Now().Add(time.Second))
	_, _ = c.output.Write(append([]byte{trailerMark}, encoded...))
}

// maxHello is larger than any system allows a process's environment to be.
const maxHello = 16 << 20

// readLine decodes a hello or its reply, and leaves what follows in reader.
func readLine[T clientHello | hostHello](reader *bufio.Reader) (T, error) {
	var (
		value T
		line  []byte
	)
	for {
		part, err := reader.ReadSlice('\n')
		if line = append(line, part...); err == nil {
			err = json.Unmarshal(line, &value)
			return value, err
		}
		if !errors.Is(err, bufio.ErrBufferFull) || len(line) > maxHello {
			return value, err
		}
	}
}
