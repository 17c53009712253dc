package registry

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/hostlist"
	"mcp-companion/internal/text/shell"
	"mcp-companion/server/api"
)

// mapSandbox returns a copy in which each path has gone through change, or nil for nil.
func mapSandbox(s *api.Sandbox, change func(string) string) *api.Sandbox {
	if s == nil {
		return nil
	}
	return &api.Sandbox{Read: mapStrings(s.Read, change), Write: mapStrings(s.Write, change), Hosts: slices.Clone(s.Hosts), FilesOnly: s.FilesOnly}
}

func unchanged(text string) string { return text }

// sandboxLaunch is the part of a sandbox that a running server cannot be given: all but the hosts.
func sandboxLaunch(s *api.Sandbox) []string {
	if s == nil {
		return nil
	}
	return []string{fmt.Sprintf("%q %q %t", slices.Sorted(slices.Values(s.Read)), slices.Sorted(slices.Values(s.Write)), s.FilesOnly)}
}

// sandbox keeps the stored one in every mode, unless the patch names it.
func (m *merge) sandbox() *api.Sandbox {
	p := m.patch
	if p.UnsetSandbox {
		if p.Sandbox != nil || p.SetSandbox != nil {
			m.reject("a sandbox cannot be removed and set at once; leave out unsetSandbox (--no-sandbox), or the other settings of the sandbox")
		}
		return nil
	}
	before, change := cmp.Or(p.Sandbox, m.stored.Sandbox), valueOr(p.SetSandbox, api.SandboxPatch{})
	if before == nil && !change.Create {
		if p.SetSandbox != nil {
			m.reject("'%s' has no sandbox to change; `%s` gives it one", p.Name, shell.Command("mcp-companion", "edit", p.Name, "--sandbox"))
		}
		return nil
	}
	s := valueOr(before, api.Sandbox{})
	for _, path := range change.RemovePaths {
		if !slices.Contains(s.Read, path) && !slices.Contains(s.Write, path) {
			m.rejectRemoval("path", path)
		}
	}
	hosts, removedHosts := mapStrings(s.Hosts, cleanHost), mapStrings(change.RemoveHosts, cleanHost)
	for _, host := range removedHosts {
		if !slices.Contains(hosts, host) {
			m.rejectRemoval("host", host)
		}
	}
	return &api.Sandbox{
		Read:      changeList(s.Read, change.RemovePaths, change.AddRead),
		Write:     changeList(s.Write, change.RemovePaths, change.AddWrite),
		Hosts:     changeList(hosts, removedHosts, mapStrings(change.AddHosts, cleanHost)),
		FilesOnly: valueOr(change.FilesOnly, s.FilesOnly),
	}
}

func (m *merge) rejectRemoval(kind, item string) {
	m.reject("the sandbox lists no %s %q to remove; `%s` shows what it lists", kind, item, shell.Command("mcp-companion", "get", m.patch.Name))
}

func changeList(list, remove, add []string) []string {
	kept := slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(remove, item) })
	return listOr(append(kept, add...), nil, unchanged)
}

// cleanHost leaves a text that is no host for checkSandbox to refuse.
func cleanHost(text string) string {
	if entry, err := hostlist.Parse(strings.TrimSpace(text)); err == nil {
		return entry.String()
	}
	return text
}

func (d *definition) checkSandbox() error {
	s := d.Sandbox
	switch {
	case s == nil:
		return nil
	case d.remote():
		return api.Invalid("a sandbox confines a program on this machine, so a remote instance cannot have one; " +
			"leave it out, or remove it with --no-sandbox (unsetSandbox)")
	case s.FilesOnly && len(s.Hosts) > 0:
		return api.Invalid("a sandbox for files only leaves the network open, so it cannot have hosts; "+
			"remove %s (--sandbox-remove-host), or do without filesOnly (--sandbox-files-only=false)", strings.Join(s.Hosts, ", "))
	}
	for _, host := range s.Hosts {
		if _, err := hostlist.Parse(host); err != nil {
			return api.Invalid("sandbox.hosts: %v", err)
		}
	}
	for _, path := range slices.Concat(s.Read, s.Write) {
		switch {
		case strings.Contains(path, "\x00"):
			return api.Invalid("a path of the sandbox holds a NUL character; remove it")
		case environ.HasSecret(path), environ.InputPattern().MatchString(path):
			return api.Invalid("the paths of a sandbox are shown and logged, so they cannot hold ${secret:NAME} or ${input:NAME}; write the path, or use ${env:NAME}")
		}
	}
	return nil
}

// keepSandbox carries the sandbox over to a program that replaces stored as a whole, unless its patch names one.
func (d *definition) keepSandbox(stored *definition, patch api.Patch) {
	if stored != nil && d.Sandbox == nil && !patch.UnsetSandbox && !d.remote() {
		d.Sandbox = stored.Sandbox
	}
}
