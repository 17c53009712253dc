package server

import (
	"maps"
	"sync"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"mcp-companion/internal/manage/filecheck"
	"mcp-companion/internal/sys/notify"
	"mcp-companion/internal/text/textfile"
	"mcp-companion/server/api"
)

// document is a file that the editor has open, with its unsaved text.
type document struct {
	location uri.URI
	text     []byte
}

// documents holds the open files by real path.
type documents struct {
	mu   *sync.Mutex
	open map[string]document
	// touched says that diagnostics may be out of date.
	touched notify.Signal
}

func newDocuments() documents {
	return documents{mu: new(sync.Mutex), open: map[string]document{}, touched: notify.NewSignal()}
}

func (d documents) all() map[string]document {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.open)
}

// read returns a file as the user sees it: unsaved if it is open, and otherwise from disk.
func (d documents) read(path string) (filecheck.Document, error) {
	if open, ok := d.all()[path]; ok {
		return filecheck.Document{Path: path, Text: open.text, Open: true}, nil
	}
	text, err := textfile.Read(path)
	return filecheck.Document{Path: path, Text: text}, err
}

// update stores a file's text, or forgets the file where text is nil.
func (d documents) update(location uri.URI, text []byte) error {
	path, err := documentPath(location)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if text == nil {
		delete(d.open, path)
	} else {
		d.open[path] = document{location, text}
	}
	d.touched.Send()
	return nil
}

// documentPath returns the path under which a document is stored.
func documentPath(location uri.URI) (string, error) {
	path, err := filePath(location)
	if err != nil {
		return "", err
	}
	return filecheck.RealPath(path), nil
}

func (s *session) didOpen(params protocol.DidOpenTextDocumentParams) error {
	return s.documents.update(params.TextDocument.URI, []byte(params.TextDocument.Text))
}

func (s *session) didChange(params protocol.DidChangeTextDocumentParams) error {
	if count := len(params.ContentChanges); count > 0 {
		if whole, ok := params.ContentChanges[count-1].(*protocol.TextDocumentContentChangeWholeDocument); ok {
			return s.documents.update(params.TextDocument.URI, []byte(whole.Text))
		}
	}
	return api.Invalid("a change must hold the whole text, as textDocumentSync says")
}

func (s *session) didClose(params protocol.DidCloseTextDocumentParams) error {
	return s.documents.update(params.TextDocument.URI, nil)
}
