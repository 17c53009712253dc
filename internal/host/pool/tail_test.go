package pool_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcp-companion/internal/host/pool"
	"mcp-companion/internal/host/pool/pooltest"
	"mcp-companion/server/api"
)

func (f *fixture) print(root, name, text string) {
	tail := f.Tail(root, name)
	defer tail.Release()
	_, _ = io.WriteString(tail, text)
}

func (f *fixture) printed(root, name string) string {
	tail := f.Tail(root, name)
	defer tail.Release()
	text, _, _ := tail.Since(0)
	return text
}

func TestTailKeepsTheEnd(t *testing.T) {
	run(t, func(f *fixture) {
		tail := f.Tail(root, "db")
		var all strings.Builder
		for i, size := range []int{10, pool.TailBytes - 10, 1, pool.TailBytes, 3 * pool.TailBytes, 7} {
			_, _ = io.WriteString(io.MultiWriter(tail, &all), strings.Repeat(fmt.Sprint(i), size))
			text, cursor, _ := tail.Since(0)
			equal(f, "the end is kept", text == all.String()[max(0, all.Len()-pool.TailBytes):], true)
			equal(f, "cursor", cursor, int64(all.Len()))
		}
	})
}

func TestTailCanBeFollowed(t *testing.T) {
	run(t, func(f *fixture) {
		tail := f.Tail(root, "db")
		f.print(root, "db", "one\n")
		_, cursor, more := tail.Since(0)
		f.print(root, "db", "two\n")
		<-more
		for from, want := range map[int64]string{cursor: "two\n", 1000: "one\ntwo\n", -1: "one\ntwo\n"} {
			text, _, _ := tail.Since(from)
			equal(f, fmt.Sprint("text after ", from), text, want)
		}
	})
}

func TestTailsOfPastServersAreBounded(t *testing.T) {
	run(t, func(f *fixture) {
		c := f.client()
		f.start(c, spec("db"))
		_, _ = fmt.Fprintln(f.db.Open()[0].Options.Stderr, "last words")
		for i := range 100 {
			f.print(fmt.Sprint("/noisy", i), "db", "text")
		}
		equal(f, "the oldest unused tail", f.printed("/noisy0", "db"), "")
		equal(f, "the newest unused tail", f.printed("/noisy99", "db"), "text")

		c.Drop(c.Hold(spec("db")), false)
		synctest.Wait()
		for i := range 100 {
			f.print(fmt.Sprint("/silent", i), "db", "")
		}
		equal(f, "the tail of a server that has gone", f.printed(root, "db"), "last words\n")
		for i := range 100 {
			f.print(fmt.Sprint("/later", i), "db", "text")
		}
		equal(f, "the same, from its file", f.printed(root, "db"), "last words\n")
	})
}

func TestForgetTails(t *testing.T) {
	run(t, func(f *fixture) {
		f.print(root, "db", "a")
		f.print("/elsewhere", "db", "b")
		f.print(root, "other", "c")
		f.ForgetTails("db")
		equal(f, "what is left", f.printed(root, "db")+f.printed("/elsewhere", "db")+f.printed(root, "other"), "c")
	})
}

func TestStderrAndTheLastFailureOutlastTheHost(t *testing.T) {
	run(t, func(f *fixture) {
		f.masker.Add("a-secret-value")
		f.db.On(pooltest.Dial, func(_ context.Context, session *pooltest.Session) error {
			_, _ = fmt.Fprint(session.Options.Stderr, "bad a-secret-value")
			return errors.New("refused a-secret-value")
		})
		f.wantError(use(f.Context(), f.client(), spec("db")), "did not start")
		f.newPool()
		summary := "db did not start: refused " + api.Masked
		equal(f, "the log", f.printed(root, "db"), "bad "+api.Masked+"\n[mcp-companion "+time.Now().Format(time.DateTime)+"] "+summary+"\n")
		equal(f, "the failure", f.LastFailure(root, "db"), summary)

		f.db.Fail(pooltest.Dial, nil)
		f.start(f.client(), spec("db"))
		equal(f, "the failure after a good start", f.LastFailure(root, "db"), "")
		f.ForgetTails("db")
		f.newPool()
		equal(f, "the log of a removed instance", f.printed(root, "db"), "")
	})
}

func TestTheFilesOfPastServersAreBounded(t *testing.T) {
	run(t, func(f *fixture) {
		for i := range 300 {
			f.ok(os.WriteFile(filepath.Join(f.logDir, fmt.Sprint(i)), nil, 0o600))
		}
		f.db.Fail(pooltest.Dial, errBroken)
		f.wantError(use(f.Context(), f.client(), spec("db")), "did not start")
		files, err := os.ReadDir(f.logDir)
		f.ok(err)
		equal(f, "files", len(files), 256)
	})
}
