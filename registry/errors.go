package registry

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"mcp-companion/server/api"
)

// The faults that a caller can tell apart with errors.Is.
var (
	// ErrDamaged reports a file that Recover must replace.
	ErrDamaged = errors.New("damaged")
	// ErrKeyUnavailable reports a key that is out of reach for now, as in a locked keychain.
	ErrKeyUnavailable = errors.New("the registry's encryption key is out of reach")
)

var (
	errLocked      = errors.New("locked by another process")
	errNewerFormat = errors.New("in a newer format")
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w (%s)", ErrDamaged, fmt.Sprintf(format, args...))
}

func notFound(name string) error { return api.NotFound("MCP instance '%s' not found", name) }

// explain adds the file and the next step to a fault of storage. Refusals pass as they are.
func (r *Registry) explain(err error) error {
	_, refusal := errors.AsType[*api.Error](err)
	switch {
	case err == nil, refusal, errors.Is(err, ErrKeyUnavailable), errors.Is(err, errNeedsKey):
		return err
	case errors.Is(err, ErrDamaged):
		r.verified.Store(nil)
		return fmt.Errorf("the registry %s is %w and was left as it is; run `mcp-companion doctor` to recover it", r.path, err)
	case errors.Is(err, errLocked):
		return fmt.Errorf("the registry %s is %w; try again, or end the process that has it open", r.path, err)
	case errors.Is(err, errNewerFormat):
		return fmt.Errorf("the registry %s is %w and was left as it is; update mcp-companion", r.path, err)
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return fmt.Errorf("cannot use the registry: %w; make %s and its files readable and writable, or set "+
			"MCP_COMPANION_HOME to another folder", err, r.home)
	}
	return fmt.Errorf("cannot use the registry: %w; nothing was changed: check that %s is a folder on a disk with free "+
		"space, then try again", err, r.home)
}
