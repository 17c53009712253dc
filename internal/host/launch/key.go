package launch

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/config"
	"mcp-companion/internal/host/project"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/fileid"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/internal/text/relocate"
	"mcp-companion/registry"
)

// incidental names the variables that differ between an editor and its own terminal without making a server another
// one. They count only where an instance asks for them. What PATH changes is judged by programsNamed.
var incidental = []string{"PATH", "SHELL", "LANG", "LANGUAGE", "LC_*", "TMPDIR", "TEMP", "TMP", "USER", "LOGNAME", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS"}

// setKeys sets Roots, Discovery, Entry and Key. cwd is as the entry gives it, expanded. extra is what tells launches apart
// beside the fields of the spec.
func (s *Spec) setKeys(client Client, at project.Location, cwd string, extra ...string) {
	if s.Instance != nil {
		s.setRoots(client, at)
	}
	extra = slices.Concat(extra, s.secretDefinitions(), s.Sandbox.Identity())
	parts := slices.Concat(extra, []string{s.Folder.Root, s.Name, s.ServedAs, s.Transport, s.Path, s.Dir, s.Roots.String(), s.URL.Reveal()}, s.argsAndHeaders())
	programs, counted := s.programsNamed(), s.Env.Without(incidental...)
	if !s.usesVersionManager(programs) {
		counted = counted.Without(environ.VersionManagers...)
	}
	parts = append(parts, counted.Pairs()...)
	if s.Instance != nil {
		parts = append(parts, s.Env.Only(slices.AppendSeq(slices.Clone(s.Instance.InheritEnv), maps.Keys(s.Instance.Env))...).Pairs()...)
	}
	identity := fmt.Sprintf("%q", append(parts, programs...))
	s.setDiscoveryKeys(at, identity, slices.Concat([]string{cwd}, extra, programs))

	// A process stays in the folder that it started in, wherever that is moved. A missing one fails the start.
	var dirID fileid.ID
	if s.Dir != s.Folder.Root {
		dirID, _ = fileid.Of(s.Dir)
	}
	key := fmt.Sprint(identity, s.Folder.RootID, dirID, s.Process.Known, s.Process.Umask)
	if s.Instance != nil {
		s.Entry = entryDigest(s.Instance)
		key += s.Entry
	}
	key += s.secretKeys()
	if s.Policy.Private {
		key += fmt.Sprint(" client ", client.ID)
	}
	s.Key = fmt.Sprintf("%x", sha256.Sum256([]byte(key)))
}

func (s *Spec) argsAndHeaders() (parts []string) {
	for _, arg := range s.Args {
		parts = append(parts, "arg", arg.Reveal())
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		parts = append(parts, "header", name, s.Headers[name].Reveal())
	}
	return parts
}

func entryDigest(instance *registry.Instance) string {
	return fmt.Sprintf("%q %x", instance.Alias, instance.LaunchDigest())
}

// IsFrom reports whether the spec was resolved from that entry and config, or from ones that differ in nothing that a
// launch uses.
func (s *Spec) IsFrom(instance *registry.Instance, settings *config.Config) bool {
	return (s.Instance == instance || s.Entry == entryDigest(instance)) && s.secretsMatch(settings)
}

// InEra returns a spec for a separate server, shared only among the agents of one era of MCP.
func (s *Spec) InEra(modern bool) *Spec {
	separate := *s
	separate.Key += fmt.Sprint(" modern=", modern)
	return &separate
}

func (s *Spec) programsNamed() []string {
	switch {
	case s.IsRemote():
		return nil
	case s.Sandbox != nil:
		return s.Sandbox.OnPath
	}
	return proc.ProgramsNamed(s.Path, secret.RevealAll(s.Args...), s.Env, s.Dir)
}

// usesVersionManager reports whether the launch runs a shim, or names a manager's folder or variable. For any other,
// the managers' variables are incidental.
func (s *Spec) usesVersionManager(programs []string) bool {
	if s.IsRemote() {
		return false
	}
	words := slices.Concat([]string{s.Path}, programs, s.argsAndHeaders())
	return slices.ContainsFunc(words, proc.IsShim) || slices.ContainsFunc(s.Env.Only(environ.VersionManagers...).Pairs(), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return slices.ContainsFunc(words, func(word string) bool {
			return strings.Contains(word, name) || filepath.IsAbs(value) && mentionsFolder(word, value)
		})
	})
}

func mentionsFolder(text, folder string) bool { return relocate.Text(text, folder, "") != text }
