package daemon

import (
	"context"
	"io"
)

// Local serves a stream inside this process. Close returns when the handler has.
func Local(handle Handler, stream Stream) Conn {
	fromClient, toHost := io.Pipe()
	fromHost, toClient := io.Pipe()
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan struct{})
	go func() {
		defer close(served)
		defer cancel()
		err := handle(ctx, stream, &localHostConn{fromClient, toClient})
		_ = fromClient.Close()
		_ = toClient.CloseWithError(err)
	}()
	return &localConn{fromHost, toHost, cancel, served}
}

// localHostConn leaves its output open when it is closed, so that the client still gets the handler's error.
type localHostConn struct {
	io.ReadCloser
	io.Writer
}

type localConn struct {
	input  *io.PipeReader
	output *io.PipeWriter
	cancel context.CancelFunc
	served <-chan struct{}
}

func (c *localConn) Read(p []byte) (int, error)  { return c.input.Read(p) }
func (c *localConn) Write(p []byte) (int, error) { return c.output.Write(p) }
func (c *localConn) CloseWrite() error           { return c.output.Close() }

func (c *localConn) Close() error {
	_ = c.output.Close()
	_ = c.input.Close()
	c.cancel()
	<-c.served
	return nil
}
