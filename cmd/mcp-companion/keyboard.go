package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"
)

// errQuit is Ctrl-C or Ctrl-D, which a raw terminal passes on as keys, or the end of its input.
var errQuit = errors.New("no answer was given")

// keyboard reads single keys from the terminal. It keeps the input until the process exits.
type keyboard struct {
	// screen turns line feeds into what a raw terminal needs.
	screen  io.Writer
	device  io.Writer
	typed   chan []byte
	restore func()
}

func (a *app) openKeyboard() (*keyboard, error) {
	terminal := int(a.stdin.(*os.File).Fd())
	state, err := term.MakeRaw(terminal)
	if err != nil {
		return nil, fmt.Errorf("the terminal cannot be read key by key: %w", err)
	}
	k := &keyboard{device: a.stderr, typed: make(chan []byte), restore: func() { _ = term.Restore(terminal, state) }}
	k.screen = k.lineEditor(nil, "")
	go func() {
		defer close(k.typed)
		for {
			buffer := make([]byte, 256)
			n, err := a.stdin.Read(buffer)
			if err != nil {
				return
			}
			k.typed <- buffer[:n]
		}
	}()
	return k, nil
}

func (k *keyboard) lineEditor(input io.Reader, prompt string) *term.Terminal {
	return term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{input, k.device}, prompt)
}

func (k *keyboard) printf(format string, args ...any) {
	writeLine(k.screen, fmt.Sprintf(format, args...))
}

// keyOf returns the key of one read, or 0 for pasted text and for the sequence of a key such as an arrow.
func keyOf(typed []byte, open bool) (byte, error) {
	if !open || bytes.ContainsAny(typed, "\x03\x04") {
		return 0, errQuit
	}
	if typed = bytes.TrimRight(typed, "\r\n"); len(typed) != 1 {
		return 0, nil
	}
	return typed[0], nil
}

func (k *keyboard) key(ctx context.Context) (byte, error) {
	select {
	case typed, open := <-k.typed:
		return keyOf(typed, open)
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// dropTypeAhead ignores keys until there is a pause, since they were meant for what the screen showed before.
func (k *keyboard) dropTypeAhead(ctx context.Context) error {
	for {
		pause, cancel := context.WithTimeout(ctx, 400*time.Millisecond)
		_, err := k.key(pause)
		cancel()
		if errors.Is(err, errQuit) {
			return err
		} else if err != nil {
			return ctx.Err()
		}
	}
}

// line reads a line, with echo and editing.
func (k *keyboard) line(ctx context.Context, prompt string) (string, error) {
	input := &typedReader{typed: k.typed, done: ctx.Done()}
	line, err := k.lineEditor(input, prompt).ReadLine()
	if err != nil {
		k.printf("")
	}
	return line, err
}

type typedReader struct {
	typed <-chan []byte
	done  <-chan struct{}
	rest  []byte
}

func (r *typedReader) Read(buffer []byte) (int, error) {
	// An escape sequence with no end has filled the line editor's buffer, and it would go on asking for ever.
	if len(buffer) == 0 {
		return 0, io.ErrShortBuffer
	}
	if len(r.rest) == 0 {
		select {
		case r.rest = <-r.typed:
		case <-r.done:
		}
	}
	if len(r.rest) == 0 {
		return 0, io.EOF
	}
	n := copy(buffer, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
