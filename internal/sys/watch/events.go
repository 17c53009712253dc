package watch

import (
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"mcp-companion/internal/sys/notify"

	"github.com/fsnotify/fsnotify"
)

// events turns the system's events on folders into the paths that they may affect.
type events struct {
	system *fsnotify.Watcher
	wake   notify.Signal
	// entriesOf and watches belong to the caller of follow and forget.
	entriesOf map[string][]string
	watches   map[string]int

	// mu is never held during a call to system, which may wait for its events to be read.
	mu sync.Mutex
	// pathsOf maps an entry, and the folder that holds it, to the paths that lead through it.
	pathsOf map[string][]string
	touched map[string]bool
}

func openEvents(wake notify.Signal) (*events, error) {
	if runtime.GOOS != "linux" {
		// macOS would ask the user for access to Desktop and Documents as soon as the home folder is watched. Windows
		// would refuse to rename any folder above a watched one.
		return nil, errors.New("a watch keeps files open on this system")
	}
	system, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	e := &events{
		system: system, wake: wake,
		entriesOf: map[string][]string{}, watches: map[string]int{},
		pathsOf: map[string][]string{}, touched: map[string]bool{},
	}
	go e.read()
	return e, nil
}

func (e *events) read() {
	const pause = 5 * time.Millisecond
	var last fsnotify.Event
	for {
		select {
		case event, open := <-e.system.Events:
			if !open {
				return
			}
			e.mu.Lock()
			paths := e.pathsOf[filepath.Clean(event.Name)]
			e.touch(paths)
			e.mu.Unlock()
			// A log beside a watched file, such as the audit log, would wake this process at every line. inotify
			// merges equal events that wait to be read, so a short pause turns all those lines into one event.
			if event == last && len(paths) == 0 {
				time.Sleep(pause)
			}
			last = event
		case _, open := <-e.system.Errors:
			if !open {
				return
			}
			// Events were lost, so any path may have changed.
			e.mu.Lock()
			for _, paths := range e.pathsOf {
				e.touch(paths)
			}
			e.mu.Unlock()
		}
	}
}

func (e *events) touch(paths []string) {
	for _, path := range paths {
		e.touched[path] = true
		e.wake.Send()
	}
}

// take returns the paths that events have touched since the last call.
func (e *events) take() map[string]bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	touched := e.touched
	e.touched = map[string]bool{}
	return touched
}

// follow watches the folders that path now leads through, and reports whether it got every watch.
func (e *events) follow(path string) bool {
	// A folder can appear between looking for it and watching its parent, hence the second look.
	const attempts = 8
	found := entries(path)
	for range attempts {
		e.record(path, found)
		complete := true
		for _, entry := range found {
			// Also where it was watched before: the folder of that name may be a new one.
			complete = e.system.Add(filepath.Dir(entry)) == nil && complete
		}
		again := entries(path)
		if slices.Equal(found, again) {
			return complete
		}
		found = again
	}
	return false
}

// record replaces the entries of path, and removes the watches that no path needs any more.
func (e *events) record(path string, found []string) {
	old := e.entriesOf[path]
	e.entriesOf[path] = found
	if found == nil {
		delete(e.entriesOf, path)
	}
	e.index(path, old, found)
	for _, entry := range found {
		e.watches[filepath.Dir(entry)]++
	}
	for _, entry := range old {
		folder := filepath.Dir(entry)
		if e.watches[folder]--; e.watches[folder] == 0 {
			delete(e.watches, folder)
			_ = e.system.Remove(folder) // It fails for a folder that is gone, and so is its watch.
		}
	}
}

func (e *events) index(path string, old, found []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, entry := range old {
		for _, name := range []string{entry, filepath.Dir(entry)} {
			e.pathsOf[name] = slices.DeleteFunc(e.pathsOf[name], func(other string) bool { return other == path })
			if len(e.pathsOf[name]) == 0 {
				delete(e.pathsOf, name)
			}
		}
	}
	for _, entry := range found {
		for _, name := range []string{entry, filepath.Dir(entry)} {
			e.pathsOf[name] = append(e.pathsOf[name], path)
		}
	}
}

func (e *events) forget(path string) { e.record(path, nil) }

// close returns at once, though the kernel may take tens of milliseconds to release the watches.
func (e *events) close() {
	go e.system.Close()
}
