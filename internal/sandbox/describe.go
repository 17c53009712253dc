package sandbox

import (
	"fmt"
	"slices"
	"strings"

	"mcp-companion/internal/sys/proc"
	"mcp-companion/internal/sys/realpath"
	"mcp-companion/server/api"
)

// The Landlock ABIs that bring something on which a sandbox relies.
const (
	abiRename      = 2 // before it, no file can be moved to another folder, which package managers do
	abiTruncate    = 3 // before it, any file can be emptied
	abiSignals     = 6
	abiUnixSockets = 9
)

// UnavailableError says that this system cannot give the sandbox that was asked for.
type UnavailableError struct {
	// Cause is a clause, and Remedy what an administrator can do, or "".
	Cause, Remedy string
	// CanConfineFiles is set if a sandbox with FilesOnly would work.
	CanConfineFiles bool
}

func (e *UnavailableError) Error() string {
	return "it cannot be confined here, so it does not start: " + e.Cause + ". " + e.Choices()
}

// Choices is a sentence, less its full stop, on what the user can do.
func (e *UnavailableError) Choices() string {
	text := "You can "
	if e.Remedy != "" {
		text += e.Remedy + "; or "
	}
	if e.CanConfineFiles {
		text += "confine only its files and leave its network open (--sandbox-files-only, or \"filesOnly\"); or "
	}
	return text + "run it unconfined (--no-sandbox, or remove \"sandbox\")"
}

// Describe says what holds on this system. It notes each of args that names a file which the server cannot see. The
// caller adds the hosts.
func (c *Config) Describe(args ...string) api.Confinement {
	abi := landlockABI(c.Env)
	if err := check(c.FilesOnly, abi); err != nil {
		return api.Confinement{Level: api.ConfinedNotAtAll, Summary: err.Error()}
	}
	l, err := c.layout()
	if err != nil {
		return api.Confinement{Level: api.ConfinedNotAtAll, Summary: err.Error()}
	}
	described := api.Confinement{
		Level: api.ConfinedFully, Summary: "Confined to its paths and hosts, and apart from other processes",
		Read: l.granted(read), Write: l.granted(write), Private: c.Private, Notes: l.notes,
	}
	if c.FilesOnly {
		described.Level, described.Summary = api.ConfinedFilesOnly, "Confined to its paths; its network is open"
		described.Notes = append(described.Notes, filesOnlyNotes(l, abi)...)
	}
	for _, path := range c.hiddenArguments(l, args) {
		described.Notes = append(described.Notes, "Its argument "+path+" is outside its sandbox, until --sandbox-read or --sandbox-write grants it.")
	}
	return described
}

func (c *Config) hiddenArguments(l *layout, args []string) (paths []string) {
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		path := proc.Absolute(arg, c.Env, c.Dir)
		// A sandbox has these of its own. "/" is also more likely the path of a URL.
		if arg == "" || path == "/" || realpath.Contains("/dev", path) || realpath.Contains("/proc", path) {
			continue
		}
		if real, _, err := resolve(path); err == nil && !l.shows(real, read) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func filesOnlyNotes(l *layout, abi int) []string {
	notes := []string{"It can see other processes' command lines, and change the mode and times of your files."}
	if abi < abiSignals {
		notes = append(notes, "This kernel lets it send signals to your other processes.")
	}
	if abi < abiUnixSockets {
		notes = append(notes, "It can open no Unix socket, since this kernel cannot tell its own from yours.")
	}
	for _, path := range l.granted(write) {
		if l.restrictsBelow(path, write) {
			notes = append(notes, fmt.Sprintf("It cannot add or remove entries directly in %s, which holds protected paths.", path))
		}
	}
	return notes
}
