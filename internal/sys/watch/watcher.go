// Package watch tells its subscribers when files may have changed. It follows paths, not inodes, so it sees atomic
// saves, changed links, and folders that appear later or are made again. Where the system has no watches, it polls.
package watch

import (
	"sync"
	"time"

	"mcp-companion/internal/sys/notify"
)

// timings holds the intervals of a Watcher.
type timings struct {
	// warmUp is how long a new watcher polls, every warmUpPoll, before it asks for watches. A process that holds inotify
	// watches takes tens of milliseconds to exit, which a short command should not pay.
	warmUp, warmUpPoll time.Duration
	// coalesce lets the events of one save arrive together.
	coalesce time.Duration
	// poll is for files that have no watch.
	poll time.Duration
	// sweep is for all files: network file systems accept watches and then stay silent.
	sweep time.Duration
}

// Watcher serves any number of subscriptions with one instance of the system's watcher.
type Watcher struct {
	timings timings
	open    func(wake notify.Signal) (*events, error)
	wake    notify.Signal
	stop    func()
	done    chan struct{}

	mu     sync.Mutex
	files  map[string]*file
	events *events
}

type file struct {
	mark        Mark
	watched     bool
	subscribers map[*Subscription]bool
}

// New starts a watcher.
func New() *Watcher {
	return start(timings{
		warmUp: time.Second, warmUpPoll: 10 * time.Millisecond, coalesce: 2 * time.Millisecond,
		poll: 75 * time.Millisecond, sweep: 2 * time.Second,
	}, openEvents)
}

func start(timings timings, open func(notify.Signal) (*events, error)) *Watcher {
	stopped := make(chan struct{})
	w := &Watcher{
		timings: timings, open: open, files: map[string]*file{},
		wake: notify.NewSignal(), stop: sync.OnceFunc(func() { close(stopped) }), done: make(chan struct{}),
	}
	go w.run(stopped)
	return w
}

// Close ends the watcher. No subscription is signalled afterwards.
func (w *Watcher) Close() {
	w.stop()
	<-w.done
}

func (w *Watcher) run(stopped <-chan struct{}) {
	defer close(w.done)
	defer w.closeEvents()
	warm, swept := time.After(w.timings.warmUp), time.Now()
	timer := time.NewTimer(w.timings.warmUpPoll)
	defer timer.Stop()
	for {
		select {
		case <-stopped:
			return
		case <-warm:
			warm = nil
			w.openEvents()
		case <-w.wake:
			time.Sleep(w.timings.coalesce)
		case <-timer.C:
		}
		sweep := time.Since(swept) >= w.timings.sweep
		if sweep {
			swept = time.Now()
		}
		switch polling := w.check(sweep); {
		case warm != nil:
			timer.Reset(w.timings.warmUpPoll)
		case polling:
			timer.Reset(w.timings.poll)
		default:
			timer.Reset(w.timings.sweep - time.Since(swept))
		}
	}
}

// check signals the subscribers of each file that changed, and reports whether any file has to be polled.
func (w *Watcher) check(sweep bool) (polling bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var touched map[string]bool
	if w.events != nil {
		touched = w.events.take()
	}
	for path, f := range w.files {
		if f.watched && !touched[path] && (!sweep || !f.differs(Stamp(path))) {
			continue
		}
		if f.watched || sweep {
			w.follow(path, f)
		}
		f.report(Stamp(path), touched[path])
		polling = polling || !f.watched
	}
	return polling
}

// report signals a touched file even if it is as before: a subscriber may have read it while it was not.
func (f *file) report(mark Mark, touched bool) {
	if touched || f.differs(mark) {
		f.mark = mark
		for s := range f.subscribers {
			s.changed.Send()
		}
	}
}

// differs does not count a stat that keeps failing, which would signal at every poll.
func (f *file) differs(mark Mark) bool { return mark != f.mark && (!mark.failed || !f.mark.failed) }

func (w *Watcher) follow(path string, f *file) {
	f.watched = w.events != nil && w.events.follow(path)
}

func (w *Watcher) openEvents() {
	events, err := w.open(w.wake)
	if err != nil {
		return // Polling goes on.
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.events = events
	for path, f := range w.files {
		w.follow(path, f)
		f.report(Stamp(path), false)
	}
}

func (w *Watcher) closeEvents() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.events != nil {
		w.events.close()
		w.events = nil
	}
}
