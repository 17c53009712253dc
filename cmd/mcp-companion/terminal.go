package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/term"

	"mcp-companion/internal/text/textfile"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// interactive reports whether there is a person to ask.
func (a *app) interactive() bool { return isTerminal(a.stdin) && isTerminal(a.stderr) }

// readWithContext gives up on a read when ctx ends. The read itself stays blocked until the process exits.
func readWithContext(ctx context.Context, read func() ([]byte, error)) (string, error) {
	var (
		data []byte
		err  error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		data, err = read()
	}()
	select {
	case <-done:
		return string(data), err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (a *app) readStdin(ctx context.Context) (string, error) {
	text, err := readWithContext(ctx, func() ([]byte, error) { return io.ReadAll(a.stdin) })
	if err != nil {
		return "", err
	}
	// Windows PowerShell writes UTF-16, or a byte-order mark.
	decoded, err := textfile.Decode("stdin", []byte(text))
	if err != nil {
		return "", err
	}
	return string(decoded.Text), nil
}

// typedLine is a line of the terminal, which is there once done is closed.
type typedLine struct {
	text string
	err  error
	done chan struct{}
}

// read reads a byte at a time, so that what is typed ahead stays for the next question.
func (l *typedLine) read(stdin io.Reader) {
	defer close(l.done)
	var line []byte
	for next := make([]byte, 1); next[0] != '\n'; line = append(line, next[0]) {
		if _, err := io.ReadFull(stdin, next); err != nil {
			l.err = errors.New("the input ended before there was an answer")
			return
		}
	}
	l.text = strings.TrimSpace(string(line))
}

// ask reads one line. It takes over the read of a question that was withdrawn, which cannot be ended, unless that has
// had its line.
func (a *app) ask(ctx context.Context, question string) (string, error) {
	line := a.unanswered.Swap(nil)
	if line != nil {
		select {
		case <-line.done:
			line = nil
		default:
		}
	}
	fmt.Fprint(a.stderr, oneLine(question), " ")
	if line == nil {
		line = &typedLine{done: make(chan struct{})}
		go line.read(a.stdin)
	}
	select {
	case <-line.done:
		if line.err != nil {
			fmt.Fprintln(a.stderr)
		}
		return line.text, line.err
	case <-ctx.Done():
		a.unanswered.Store(line)
		fmt.Fprintln(a.stderr)
		return "", ctx.Err()
	}
}

// askSecret reads one line from the terminal without echo.
func (a *app) askSecret(ctx context.Context, question string) (string, error) {
	terminal := int(a.stdin.(*os.File).Fd())
	if state, err := term.GetState(terminal); err == nil {
		// An interrupt would leave the echo off.
		defer func() { _ = term.Restore(terminal, state) }()
	}
	fmt.Fprint(a.stderr, oneLine(question), " ")
	defer fmt.Fprintln(a.stderr)
	return readWithContext(ctx, func() ([]byte, error) { return term.ReadPassword(terminal) })
}

// confirm asks a yes/no question. Anything but yes means no.
func (a *app) confirm(ctx context.Context, question string) bool {
	answer, _ := a.ask(ctx, question+" [y/N]")
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(answer))
}

// errNothingChosen is an empty answer to choose.
var errNothingChosen = errors.New("nothing was chosen, so nothing has changed")

// choose returns the index of one of the options.
func (a *app) choose(ctx context.Context, question string, options []string) (int, error) {
	a.warnf("%s", question)
	for i, option := range options {
		a.warnf("  %d) %s", i+1, oneLine(option))
	}
	for {
		answer, err := a.ask(ctx, fmt.Sprintf("Choose 1-%d, or Enter to cancel:", len(options)))
		if err != nil {
			return 0, err
		}
		if answer == "" {
			return 0, errNothingChosen
		}
		if number, err := strconv.Atoi(answer); err == nil && number >= 1 && number <= len(options) {
			return number - 1, nil
		}
	}
}
