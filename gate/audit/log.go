// Package audit keeps a line of JSON for each tool call, in a file that several processes may write at once.
//
// An append holds whole lines, so writers need no lock, except on Windows. When the file is full it becomes the one older generation, PATH.1.
package audit

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"mcp-companion/internal/sys/notify"
	"mcp-companion/server/api"
)

const (
	defaultMaxBytes = 10 << 20
	// These keep a few huge calls from pushing all others out of the log.
	maxArguments = 64 << 10
	maxName      = 512
	maxLockWait  = 5 * time.Second
)

// Options configure a Log.
type Options struct {
	// Path is the file, in a folder that exists.
	Path string
	// MaxBytes is the size at which the file is rotated; the default is 10 MiB.
	MaxBytes int64
	// Deprecated: Burst has no effect. Every entry is written before Record returns.
	Burst time.Duration
	// OnError is called when writing starts to fail, and not again until it has worked in between.
	OnError func(error)
}

// Log is an audit log. It is safe for concurrent use.
type Log struct {
	path     string
	onError  func(error)
	appended notify.Broadcast

	// queueMu guards queued, the lines that wait for the write under way to end.
	queueMu sync.Mutex
	queued  []byte

	// mu guards the rest, and is held during a write.
	mu       sync.Mutex
	maxBytes int64
	file     *os.File
	opened   fs.FileInfo
	closed   bool
	failing  bool
	// unwritten has the latest lines, until they have been written.
	unwritten []byte
}

// Open returns a log. The file is made at the first entry.
func Open(options Options) *Log {
	l := &Log{path: options.Path, onError: options.OnError}
	l.SetMaxBytes(options.MaxBytes)
	return l
}

// SetMaxBytes changes Options.MaxBytes.
func (l *Log) SetMaxBytes(size int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.maxBytes = cmp.Or(max(size, 0), defaultMaxBytes)
}

// Record appends an entry, whose secrets must be masked already. A failure goes to OnError and shows in Err.
func (l *Log) Record(entry api.AuditEntry) {
	line, err := encode(entry)
	if err == nil {
		err = l.append(line)
	}
	if err != nil && l.onError != nil {
		l.onError(explain(err))
	}
}

// append returns once the line is written. Lines that arrive during a write share the next one. Of a series of errors,
// it returns only the first.
func (l *Log) append(line []byte) error {
	l.enqueue(line)
	l.mu.Lock()
	defer l.mu.Unlock()
	lines := l.takeQueued()
	if lines == nil {
		return nil
	}
	wasFailing := l.failing
	if err := l.appendLocked(lines); !wasFailing {
		return err
	}
	return nil
}

func (l *Log) enqueue(line []byte) {
	l.queueMu.Lock()
	defer l.queueMu.Unlock()
	l.queued = append(l.queued, line...)
}

func (l *Log) takeQueued() []byte {
	l.queueMu.Lock()
	defer l.queueMu.Unlock()
	lines := l.queued
	l.queued = nil
	return lines
}

func (l *Log) appendLocked(lines []byte) error {
	l.unwritten = lines
	if runtime.GOOS == "windows" {
		defer l.lockAgainstOthers()()
	}
	err := l.write()
	l.failing = err != nil
	// Windows cannot rename a file that another process holds open.
	if err != nil || l.closed || runtime.GOOS == "windows" {
		_ = l.release()
	}
	if l.unwritten == nil {
		l.appended.Send()
	}
	return err
}

// lockAgainstOthers has the writers of all processes take turns. On Windows a file cannot be opened while it is being
// renamed, nor renamed while it is open. A writer that hangs delays an entry, and does not cost it.
func (l *Log) lockAgainstOthers() (unlock func()) {
	ctx, cancel := context.WithTimeout(context.Background(), maxLockWait)
	defer cancel()
	lock := flock.New(l.path+".write.lock", flock.SetPermissions(0o600))
	_, _ = lock.TryLockContext(ctx, time.Millisecond)
	return func() { _ = lock.Close() }
}

// Close releases the file. An entry that comes later is still written.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	return l.release()
}

func encode(entry api.AuditEntry) ([]byte, error) {
	if size := len(entry.Arguments); size > maxArguments || size > 0 && !json.Valid(entry.Arguments) {
		entry.Arguments = fmt.Appendf(nil, `"(%d bytes left out)"`, size)
	}
	for _, name := range [...]*string{&entry.Client, &entry.Instance, &entry.Tool, &entry.Conversation, &entry.Turn, &entry.AnsweredIn} {
		*name = (*name)[:min(len(*name), maxName)]
	}
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(entry)
	return line.Bytes(), err
}

// write appends the unwritten lines, after rotating a full file.
func (l *Log) write() error {
	var rotation error
	current, err := os.Stat(l.path)
	if err == nil && current.Size() >= l.maxBytes {
		_ = l.release()
		rotation = l.rotate()
	}
	if err != nil || l.file == nil || !os.SameFile(current, l.opened) {
		if err := l.reopen(); err != nil {
			return err
		}
	}
	if _, err := l.file.Write(l.unwritten); err != nil {
		return err
	}
	l.unwritten = nil
	if runtime.GOOS == "windows" {
		// The rename fails while another process is reading, and is retried at the next entry.
		return nil
	}
	return rotation
}

// rotate does nothing if another process is already rotating.
func (l *Log) rotate() error {
	lock := flock.New(l.path+".lock", flock.SetPermissions(0o600))
	if locked, err := lock.TryLock(); !locked {
		return err
	}
	defer lock.Close()
	if current, err := os.Stat(l.path); err == nil && current.Size() >= l.maxBytes {
		return os.Rename(l.path, rotatedPath(l.path))
	}
	return nil
}

func rotatedPath(path string) string { return path + ".1" }

func (l *Log) reopen() (err error) {
	_ = l.release()
	if l.file, err = os.OpenFile(l.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
		return err
	}
	if l.opened, err = l.file.Stat(); err != nil || l.opened.Size() == 0 {
		return err
	}
	// A full disk leaves a partial line, which must not corrupt the next entry.
	var last [1]byte
	if _, err = l.file.ReadAt(last[:], l.opened.Size()-1); err == nil && last[0] != '\n' {
		_, err = l.file.WriteString("\n")
	}
	return err
}

func (l *Log) release() error {
	if l.file == nil {
		return nil
	}
	file := l.file
	l.file = nil
	return file.Close()
}
