package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"

	"mcp-companion/internal/lsprpc"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/server/api"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// app is what all commands share.
type app struct {
	// dir is the folder of -C or else the working folder. It is absolute by the time that a command runs.
	dir  string
	json bool

	stdin          io.Reader
	stdout, stderr io.Writer

	// conn is the stream to the host, opened by the first request.
	conn *lsprpc.Conn
	// cancelPrompts ends any approval prompt on the terminal.
	cancelPrompts context.CancelFunc
	// approving admits one of the host's questions at a time.
	approving sync.Mutex
	// unanswered is the read of a question that was withdrawn.
	unanswered atomic.Pointer[typedLine]
	// showLoginPage is set by the one command whose request brings a page.
	showLoginPage func(api.LoginURL)
}

// errReported fails a command that has already said why.
var errReported = errors.New("the command failed")

// usageError is an error in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// run executes a command line and returns the exit code.
func (a *app) run(ctx context.Context, args []string) int {
	results := &checkedWriter{Writer: a.stdout}
	a.stdout = results
	root := a.rootCommand()
	// Whatever fails before a command starts was refused by the parser.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
			return err
		}
		started = true
		if cmd.Name() == "version" || cmd.Hidden {
			return nil
		}
		return a.findDir()
	}
	if asksForVersion(root, args) {
		args = []string{"version"}
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	a.disconnect()
	err = cmp.Or(err, results.err)

	_, misused := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
	case misused || !started:
		a.warnf("mcp-companion: %v\nRun `%s --help` for usage.", err, cmd.CommandPath())
		return exitUsage
	case ctx.Err() != nil:
		a.warnf("mcp-companion: interrupted")
	case isNoSuchInstance(err, cmd.Flags().Args()):
		a.warnf("mcp-companion: %v; `mcp-companion list` shows the names", err)
	default:
		a.warnf("mcp-companion: %v", err)
	}
	return exitFailure
}

func (a *app) findDir() error {
	// Cursor leaves the variable as it is when no folder is open.
	if a.dir == "${workspaceFolder}" {
		a.dir = ""
	}
	// No shell expands the ~ in a client's config.
	dir, err := filepath.Abs(proc.Absolute(a.dir, environ.New(os.Environ()), ""))
	if err != nil {
		return fmt.Errorf("the working folder cannot be found (%w); go to another one, or name one with -C", err)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a folder; give -C a project's folder", dir)
	}
	a.dir = dir
	return nil
}

// absolute resolves a relative path against the folder of -C, as git does.
func (a *app) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(a.dir, path)
}
