package advice

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"
)

func TestOnlyOwnCommandsAreKept(t *testing.T) {
	const quoted = "run `mcp-companion remove db`"
	failure := fmt.Errorf("start: %w", Errorf("%w: %v; see %s", fs.ErrClosed, errors.New(quoted), Command("logs", "--", "db")))
	text := Sprintf("%s. %v. Or %s", quoted, failure, Sprintf("use %s", Command("edit", "db")))

	want := Text{
		Words:    quoted + ". start: file already closed: " + quoted + "; see `mcp-companion logs db`. Or use `mcp-companion edit db`",
		Commands: "mcp-companion logs db\nmcp-companion edit db",
	}
	if text != want {
		t.Errorf("got %#v, want %#v", text, want)
	}
	if !errors.Is(failure, fs.ErrClosed) {
		t.Error("the cause is lost")
	}
}

func TestAServersCommandStaysAfterTheSeparator(t *testing.T) {
	if got := EditLaunch("db").Commands; got != "mcp-companion edit db -- COMMAND ARG..." {
		t.Error(got)
	}
}
