package watch

import "mcp-companion/internal/sys/notify"

// Subscription is one subscriber's set of files.
type Subscription struct {
	// C receives a value when one of the files may have changed. Signals that are not read in time merge into one.
	C <-chan struct{}

	changed notify.Signal
	watcher *Watcher
	paths   map[string]bool // guarded by watcher.mu
}

// Subscribe returns a subscription with no files.
func (w *Watcher) Subscribe() *Subscription {
	changed := notify.NewSignal()
	return &Subscription{C: changed, changed: changed, watcher: w}
}

// Set replaces the files, given by absolute paths that need not exist. Every change after it returns is signalled, so
// read the files after the call.
func (s *Subscription) Set(paths []string) {
	w := s.watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	wanted := make(map[string]bool, len(paths))
	for _, path := range paths {
		wanted[path] = true
		w.add(path, s)
	}
	for path := range s.paths {
		if !wanted[path] {
			w.remove(path, s)
		}
	}
	s.paths = wanted
}

// Close stops watching the files. It leaves C open.
func (s *Subscription) Close() { s.Set(nil) }

func (w *Watcher) add(path string, s *Subscription) {
	f := w.files[path]
	if f == nil {
		f = &file{subscribers: map[*Subscription]bool{}}
		w.files[path] = f
		w.follow(path, f)
		f.mark = Stamp(path)
		if !f.watched {
			w.wake.Send() // The loop may be asleep until its next sweep.
		}
	}
	f.subscribers[s] = true
}

func (w *Watcher) remove(path string, s *Subscription) {
	f := w.files[path]
	delete(f.subscribers, s)
	if len(f.subscribers) > 0 {
		return
	}
	delete(w.files, path)
	if w.events != nil {
		w.events.forget(path)
	}
}
