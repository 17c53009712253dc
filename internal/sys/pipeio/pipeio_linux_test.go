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

// blockingPipe is what a process inherits.
func blockingPipe(t *testing.T) (reader, writer *os.File) {
	var fds [2]int
	if err := unix.Pipe2(fds[:], unix.O_CLOEXEC); err != nil {
		t.Fatal(err)
	}
	reader, writer = os.NewFile(uintptr(fds[0]), "reader"), os.NewFile(uintptr(fds[1]), "writer")
	t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	return reader, writer
}

func TestMoreThanAPipeHoldsArrivesWholeAndThenEnds(t *testing.T) {
	reader, writer := blockingPipe(t)
	input, restoreInput := Inherited(reader)
	defer restoreInput()
	output, restoreOutput := Inherited(writer)
	sent := bytes.Repeat([]byte("0123456"), 1<<18)
	go func() {
		defer writer.Close()
		defer restoreOutput()
		if n, err := output.Write(sent); n != len(sent) || err != nil {
			t.Errorf("wrote %d bytes: %v", n, err)
		}
	}()
	if got, err := io.ReadAll(input); !bytes.Equal(got, sent) || err != nil {
		t.Errorf("read %d of %d bytes: %v", len(got), len(sent), err)
	}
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

func TestOnlyAPipeIsNonBlockingAndOnlyUntilRestored(t *testing.T) {
	pipe, _ := blockingPipe(t)
	regular := must(os.Create(filepath.Join(t.TempDir(), "output")))
	defer regular.Close()
	for file, want := range map[*os.File]bool{pipe: true, regular: false} {
		fd := file.Fd()
		isNonBlocking := func() bool { return must(unix.FcntlInt(fd, unix.F_GETFL, 0))&unix.O_NONBLOCK != 0 }
		_, restore := Inherited(file)
		during := isNonBlocking()
		restore()
		if during != want || isNonBlocking() {
			t.Errorf("%s is non-blocking: %v, and afterwards: %v", file.Name(), during, isNonBlocking())
		}
	}
}
