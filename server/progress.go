package server

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.lsp.dev/protocol"
)

// beginProgress shows title without waiting for the editor. Nothing of it is sent after end returns: an editor may
// clear its status line at the end of progress, which must not wipe the outcome that follows.
func (s *session) beginProgress(title string) (end func()) {
	token := protocol.String(fmt.Sprintf("mcp-companion-%d", s.progress.Add(1)))
	var mu sync.Mutex
	begun, ended := false, false
	go func() {
		ctx, cancel := context.WithTimeout(s.ctx, time.Minute)
		defer cancel()
		err := s.conn.Call(ctx, protocol.MethodWindowWorkDoneProgressCreate, &protocol.WorkDoneProgressCreateParams{Token: token}, nil)
		mu.Lock()
		defer mu.Unlock()
		if begun = err == nil && !ended; begun {
			s.reportProgress(token, &protocol.WorkDoneProgressBegin{Kind: "begin", Title: title})
		}
	}()
	return func() {
		mu.Lock()
		defer mu.Unlock()
		if ended = true; begun {
			s.reportProgress(token, &protocol.WorkDoneProgressEnd{Kind: "end"})
		}
	}
}

// requestProgress begins progress under a request's own token. With no token, nothing is sent.
func (s *session) requestProgress(workDoneToken, title string) (report func(message string), end func()) {
	if workDoneToken == "" {
		return func(string) {}, func() {}
	}
	token := protocol.String(workDoneToken)
	s.reportProgress(token, &protocol.WorkDoneProgressBegin{Kind: "begin", Title: title})
	report = func(message string) {
		s.reportProgress(token, &protocol.WorkDoneProgressReport{Kind: "report", Message: &message})
	}
	return report, func() { s.reportProgress(token, &protocol.WorkDoneProgressEnd{Kind: "end"}) }
}

// reportProgress sends one of protocol's WorkDoneProgress values.
func (s *session) reportProgress(token protocol.ProgressToken, value any) {
	encoded, _ := protocol.Marshal(value)
	s.notify(protocol.MethodProgress, &protocol.ProgressParams{Token: token, Value: encoded})
}
