package pool

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"mcp-companion/internal/host/launch"
	"mcp-companion/internal/mcpwire"
)

// ErrNoTools is the error of a server that offers no tool in an empty folder. That is not stored: it may have some in
// a project, where no call would ever start it.
var ErrNoTools = errors.New("it lists no tools in an empty folder")

// Stored returns the tools of an earlier discovery, or nil, and whether the last start timed out. It starts nothing.
func (s *Server) Stored() (tools *List, hangs bool) {
	s.loadStoredLists()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.catalog.Lists[mcpwire.Tools], s.slowStart
}

// Discover starts a server if need be, and stores all its lists. It returns the number of tools.
func (l *Lease) Discover(ctx context.Context) (int, error) {
	if err := l.Refresh(ctx); err != nil {
		if _, failed := errors.AsType[*Failure](err); !failed {
			err = fmt.Errorf("%s could not be listed: %w", l.spec.Name, err)
		}
		return 0, err
	}
	for _, kind := range mcpwire.ListKinds {
		if kind != mcpwire.Tools {
			// The tools are of use without the other lists.
			limited, cancel := context.WithTimeout(ctx, l.startLimit())
			_ = l.fetch(limited, l.session, kind)
			cancel()
		}
	}
	tools := l.Status().Lists[mcpwire.Tools]
	switch {
	case ctx.Err() != nil:
		return 0, ctx.Err()
	case tools == nil:
		return 0, l.loginChanged()
	case l.spec.AheadOf != "" && len(tools.Items) == 0 && offersTools(l.session):
		return 0, ErrNoTools
	case l.spec.AheadOf != "":
		l.pinAhead(tools)
	}
	if err := l.storeLists(); err != nil {
		return 0, fmt.Errorf("the tools of %s could not be stored: %w", l.spec.Name, err)
	}
	return len(tools.Items), nil
}

func offersTools(session Session) bool {
	return mcpwire.ParseCapabilities(session.Info().Capabilities).Has(mcpwire.CapTools)
}

// pinAhead pins what agents will be shown. It leaves out what is bound to differ in every project, and would count as changed.
func (s *Server) pinAhead(tools *List) {
	if !launch.DependsOnFolder(s.spec.Instance) {
		namesFolder := func(tool mcpwire.Item) bool { return mentions(tool, s.spec.Folder.Root) }
		s.Compare(newList(slices.DeleteFunc(slices.Clone(tools.Items), namesFolder), nil, nil), nil)
	}
}
