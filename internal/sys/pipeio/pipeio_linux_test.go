package pipeio

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// eachKind runs a test on the blocking ends of a pipe, as a shell gives them, and of a pair of sockets, as Node does.
func eachKind(t *testing.T, test func(t *testing.T, reader, writer *os.File)) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		t.Fatal(err)
	}
	for kind, fds := range map[string][2]int{"pipe": pipe, "socket": must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))} {
		reader, writer := os.NewFile(uintptr(fds[0]), "reader"), os.NewFile(uintptr(fds[1]), "writer")
		t.Run(kind, func(t *testing.T) { test(t, reader, writer) })
		_, _ = reader.Close(), writer.Close()
	}
}

func TestMoreThanABufferHoldsArrivesWholeAndThenEnds(t *testing.T) {
	eachKind(t, func(t *testing.T, reader, writer *os.File) {
		input, releaseInput := Inherited(reader)
		defer releaseInput()
		output, releaseOutput := Inherited(writer)
		sent := bytes.Repeat([]byte("0123456"), 1<<18)
		go func() {
			defer writer.Close()
			defer releaseOutput()
			if n, err := output.Write(sent); n != len(sent) || err != nil {
				t.Errorf("wrote %d bytes: %v", n, err)
			}
		}()
		if got, err := io.ReadAll(input); !bytes.Equal(got, sent) || err != nil {
			t.Errorf("read %d of %d bytes: %v", len(got), len(sent), err)
		}
	})
}

func TestErrorsAreTheFilesOwn(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	input, output := Direct(reader), Direct(writer)
	_ = reader.SetDeadline(time.Unix(1, 0))
	if _, err := input.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a read past its deadline: %v", err)
	}
	_ = reader.Close()
	if _, err := input.Read(make([]byte, 1)); !errors.Is(err, os.ErrClosed) {
		t.Errorf("a read of a closed file: %v", err)
	}
	if n, err := output.Write([]byte("x")); n != 0 || !errors.Is(err, unix.EPIPE) {
		t.Errorf("a write that nobody reads: %d, %v", n, err)
	}
}

func TestThoseWhoShareAnEndKeepItsMode(t *testing.T) {
	eachKind(t, func(t *testing.T, _, writer *os.File) {
		output, release := Inherited(writer)
		defer release()
		if _, ok := output.(direct); !ok {
			t.Errorf("the stream is a %T", output)
		}
		if must(unix.FcntlInt(writer.Fd(), unix.F_GETFL, 0))&unix.O_NONBLOCK != 0 {
			t.Error("the shared end has become non-blocking")
		}
	})
}

// Only a call that waits in the runtime's poller can end at a deadline.
func TestNoCallWaitsInTheKernel(t *testing.T) {
	eachKind(t, func(t *testing.T, reader, writer *os.File) {
		open := func(file *os.File) io.ReadWriter {
			stream, release := Inherited(file)
			t.Cleanup(release)
			// Node does this as it starts a child with the same stdio.
			_ = unix.SetNonblock(int(file.Fd()), false)
			_ = stream.(direct).file.(*os.File).SetDeadline(time.Now().Add(20 * time.Millisecond))
			return stream
		}
		if _, err := open(reader).Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("a read with nothing to read: %v", err)
		}
		if _, err := open(writer).Write(make([]byte, 8<<20)); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("a write that is not read: %v", err)
		}
	})
}

func TestOneSocketServesAsInputAndOutput(t *testing.T) {
	fds := must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))
	stdio, agent := os.NewFile(uintptr(fds[0]), "stdio"), os.NewFile(uintptr(fds[1]), "agent")
	defer agent.Close()
	input, releaseInput := Inherited(stdio)
	output, releaseOutput := Inherited(stdio)
	go func() {
		defer stdio.Close()
		defer releaseInput()
		defer releaseOutput()
		_, _ = io.Copy(output, input)
	}()
	must(agent.WriteString("ping"))
	_ = unix.Shutdown(fds[1], unix.SHUT_WR)
	if got, err := io.ReadAll(agent); string(got) != "ping" || err != nil {
		t.Errorf("got back %q: %v", got, err)
	}
}

func TestARegularFileIsLeftAsItIs(t *testing.T) {
	regular := must(os.Create(filepath.Join(t.TempDir(), "output")))
	defer regular.Close()
	output, release := Inherited(regular)
	defer release()
	if output != io.ReadWriter(regular) {
		t.Errorf("the stream is a %T", output)
	}
}
