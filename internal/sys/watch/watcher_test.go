package watch

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"go.uber.org/goleak"

	"mcp-companion/internal/sys/atomicfile"
	"mcp-companion/internal/sys/notify"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	never   = time.Hour
	timeout = time.Minute
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

func link(t *testing.T, target, path string) {
	if err := os.Symlink(target, path+".new"); err != nil {
		t.Skipf("no symbolic links here: %v", err)
	}
	must(t, os.Rename(path+".new", path))
}

// onEvents returns a watcher that never polls, so that only an event can signal.
func onEvents(t testing.TB) *Watcher {
	if runtime.GOOS != "linux" {
		t.Skip("this system is polled")
	}
	w := start(timings{warmUp: never, warmUpPoll: never, coalesce: 2 * time.Millisecond, poll: never, sweep: never}, openEvents)
	w.openEvents()
	t.Cleanup(w.Close)
	return w
}

func onPolling(t testing.TB) *Watcher {
	refuse := func(notify.Signal) (*events, error) { return nil, errors.New("too many open files") }
	w := start(timings{warmUpPoll: never, poll: time.Millisecond, sweep: never}, refuse)
	t.Cleanup(w.Close)
	return w
}

// sees does what a subscriber does, and returns once it has read want; "" stands for no file.
func sees(t testing.TB, s *Subscription, path, want string) {
	t.Helper()
	for {
		select {
		case <-s.C:
		case <-time.After(timeout):
			t.Fatalf("no signal led to %q", want)
		}
		if text, _ := os.ReadFile(path); string(text) == want {
			return
		}
	}
}

var stories = map[string]func(t *testing.T, dir string, s *Subscription){
	"saves": func(t *testing.T, dir string, s *Subscription) {
		path := filepath.Join(dir, "file")
		s.Set([]string{path})
		for _, text := range []string{"1", "2"} {
			write(t, path, text)
			sees(t, s, path, text)
			must(t, atomicfile.Write(path, []byte("atomic"+text), 0o644))
			sees(t, s, path, "atomic"+text)
		}
		must(t, os.Remove(path))
		sees(t, s, path, "")
	},
	"folders come and go": func(t *testing.T, dir string, s *Subscription) {
		path := filepath.Join(dir, "a", "b", "file")
		s.Set([]string{path})
		for _, text := range []string{"1", "2", "3"} {
			write(t, path, text)
			sees(t, s, path, text)
			must(t, os.RemoveAll(filepath.Join(dir, "a")))
		}
	},
	"a folder is swapped": func(t *testing.T, dir string, s *Subscription) {
		path := filepath.Join(dir, "a", "file")
		write(t, path, "old")
		write(t, filepath.Join(dir, "b", "file"), "new")
		s.Set([]string{path})
		must(t, os.Rename(filepath.Join(dir, "a"), filepath.Join(dir, "away")))
		must(t, os.Rename(filepath.Join(dir, "b"), filepath.Join(dir, "a")))
		sees(t, s, path, "new")
		write(t, path, "newer")
		sees(t, s, path, "newer")
	},
	"a linked file": func(t *testing.T, dir string, s *Subscription) {
		path, first, second := filepath.Join(dir, "file"), filepath.Join(dir, "x", "f"), filepath.Join(dir, "y", "f")
		link(t, filepath.Join("x", "f"), path)
		s.Set([]string{path})
		write(t, first, "1")
		sees(t, s, path, "1")
		write(t, second, "2")
		link(t, second, path)
		sees(t, s, path, "2")
		write(t, second, "3")
		sees(t, s, path, "3")
	},
	"a linked folder": func(t *testing.T, dir string, s *Subscription) {
		path := filepath.Join(dir, "current", "file")
		write(t, filepath.Join(dir, "v1", "file"), "1")
		write(t, filepath.Join(dir, "v2", "file"), "2")
		link(t, "v1", filepath.Join(dir, "current"))
		s.Set([]string{path})
		link(t, "v2", filepath.Join(dir, "current"))
		sees(t, s, path, "2")
	},
	"a link to itself": func(t *testing.T, dir string, s *Subscription) {
		path := filepath.Join(dir, "file")
		link(t, "file", path)
		s.Set([]string{path})
		must(t, os.Remove(path))
		write(t, path, "1")
		sees(t, s, path, "1")
	},
}

func TestChangesAreSignalled(t *testing.T) {
	for means, watcher := range map[string]func(testing.TB) *Watcher{"events": onEvents, "polling": onPolling} {
		for name, story := range stories {
			t.Run(means+"/"+name, func(t *testing.T) { story(t, t.TempDir(), watcher(t).Subscribe()) })
		}
	}
}

func TestSubscribersShareWatchesAndGetOnlyTheirSignals(t *testing.T) {
	w, dir := onEvents(t), t.TempDir()
	path := filepath.Join(dir, "file")
	stays, leaves, other := w.Subscribe(), w.Subscribe(), w.Subscribe()
	stays.Set([]string{path})
	leaves.Set([]string{path})
	other.Set([]string{filepath.Join(dir, "other")})
	leaves.Close()

	write(t, path, "1")
	sees(t, stays, path, "1")
	stays.Close()
	if len(leaves.C)+len(other.C) > 0 {
		t.Error("a subscriber heard of a file that is not its own")
	}
	other.Close()
	if left := w.events.system.WatchList(); len(left)+len(w.files)+len(w.events.pathsOf) > 0 {
		t.Errorf("with no subscriber, still watching %v", left)
	}
}

func TestEventsReplacePolling(t *testing.T) {
	onEvents(t)
	opened := make(chan struct{})
	w := start(timings{warmUp: 20 * time.Millisecond, warmUpPoll: time.Millisecond, poll: never, sweep: never}, func(wake notify.Signal) (*events, error) {
		defer close(opened)
		return openEvents(wake)
	})
	defer w.Close()
	path, s := filepath.Join(t.TempDir(), "file"), w.Subscribe()
	s.Set([]string{path})
	write(t, path, "1")
	sees(t, s, path, "1")
	<-opened
	write(t, path, "2")
	sees(t, s, path, "2")
}

func TestSweepFindsChangesWithoutEvents(t *testing.T) {
	w := start(timings{warmUp: never, warmUpPoll: time.Millisecond, poll: never, sweep: 5 * time.Millisecond}, openEvents)
	w.openEvents()
	defer w.Close()
	dir, s := t.TempDir(), w.Subscribe()
	path := filepath.Join(dir, "a", "b", "file")
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	s.Set([]string{path})
	if err := os.Rename(filepath.Join(dir, "a"), filepath.Join(dir, "away")); err != nil {
		t.Skipf("a folder above a watched one cannot be moved here: %v", err)
	}
	write(t, path, "1")
	sees(t, s, path, "1")
}

func BenchmarkSaveToSignal(b *testing.B) {
	path, s := filepath.Join(b.TempDir(), "file"), onEvents(b).Subscribe()
	s.Set([]string{path})
	for b.Loop() {
		write(b, path, "text")
		<-s.C
	}
}

func TestAFileThatIsBeingAppendedToHidesNoChangeBesideIt(t *testing.T) {
	dir, s := t.TempDir(), onEvents(t).Subscribe()
	path, appendLine := filepath.Join(dir, "file"), logIn(t, dir)
	s.Set([]string{path})
	for _, text := range []string{"1", "2", "3"} {
		for range 2000 {
			appendLine()
		}
		write(t, path, text)
		appendLine()
		sees(t, s, path, text)
	}
}

func logIn(t testing.TB, dir string) (appendLine func()) {
	log, err := os.Create(filepath.Join(dir, "log"))
	must(t, err)
	t.Cleanup(func() { _ = log.Close() })
	return func() {
		_, err := log.WriteString("line\n")
		must(t, err)
	}
}

func BenchmarkAppendBesideAWatchedFile(b *testing.B) {
	dir := b.TempDir()
	onEvents(b).Subscribe().Set([]string{filepath.Join(dir, "file")})
	appendLine := logIn(b, dir)
	for b.Loop() {
		appendLine()
	}
}
