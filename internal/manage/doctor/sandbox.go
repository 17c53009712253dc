package doctor

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"mcp-companion/internal/sandbox"
	"mcp-companion/internal/text/advice"
	"mcp-companion/internal/text/hostlist"
	"mcp-companion/server/api"
)

const sandboxCheck = "sandbox"

// checkSandbox says what holds for a confined server, and reports whether that lets it start.
func (d *Doctor) checkSandbox(instance api.Instance) bool {
	if instance.Sandbox == nil {
		return true
	}
	found := sandboxProblems(instance)
	d.findings = append(d.findings, found...)
	if slices.ContainsFunc(found, func(f api.Finding) bool { return f.Severity == api.SeverityError }) {
		return false
	}
	if confinement := instance.Confinement; confinement != nil {
		sentences := append([]string{confinement.Summary + "."}, slices.DeleteFunc(slices.Clone(confinement.Notes), namesPath)...)
		d.pass(sandboxCheck, "%s: %s", instance.Name, strings.Join(sentences, " "))
	}
	return true
}

// namesPath tells a note that the user can act on from one about the system.
func namesPath(note string) bool { return strings.Contains(note, "/") }

// sandboxProblems returns why a server cannot be confined here, or else what it gets too little or too much of.
func sandboxProblems(instance api.Instance) (found []api.Finding) {
	written, name := instance.Sandbox, instance.Name
	if written == nil {
		return nil
	}
	add := func(severity, message, fix string, args ...any) {
		found = append(found, withFix(api.Finding{Check: sandboxCheck, Severity: severity, Message: name + ": " + strings.TrimSuffix(message, ".")}, fix, args...))
	}
	confinement := cmp.Or(instance.Confinement, &api.Confinement{})
	change := advice.Sprintf("change it with %s", advice.Command("edit", name))
	if instance.Source != api.SourceRegistry {
		change = advice.Sprintf(`change the engine's "sandbox"`)
	}
	switch err := sandbox.Check(written.FilesOnly); {
	case confinement.Level == api.ConfinedNotAtAll:
		if err == nil && instance.Source == api.SourceRegistry {
			// The system can confine it, so the fault is in a path.
			change = advice.Sprintf("create or correct that path, or take it out with %s", advice.Command("edit", name, "--sandbox-remove-path", "PATH"))
		}
		add(api.SeverityError, confinement.Summary, "%s", change)
		return found
	case err != nil:
		add(api.SeverityError, err.Error(), "%s", change)
		return found
	}
	for _, note := range confinement.Notes {
		if namesPath(note) {
			add(api.SeverityWarning, note, "if that is not what you meant, %s", change)
		}
	}
	for _, path := range confinement.Write {
		if filepath.Dir(path) == "/" && path != "/tmp" {
			add(api.SeverityWarning, "it may write to all of "+path, "if it needs less, %s", change)
		}
	}
	for _, text := range written.Hosts {
		host, _ := hostlist.Parse(text)
		domain, isWildcard := strings.CutPrefix(host.Host, "*.")
		// A name with no dot that ICANN does not list, such as "internal", is the user's own.
		if suffix, isICANN := publicsuffix.PublicSuffix("x." + domain); isWildcard && suffix == domain && (isICANN || strings.Contains(domain, ".")) {
			add(api.SeverityWarning, fmt.Sprintf("it may connect to %s, where anyone can have a host", text), "if it needs fewer, %s", change)
		}
	}
	return found
}
