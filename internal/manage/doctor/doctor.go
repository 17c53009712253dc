// Package doctor checks everything that can keep a tool from reaching an agent, and says how to fix each problem.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"mcp-companion/internal/config"
	"mcp-companion/internal/manage/connect"
	"mcp-companion/internal/manage/importer"
	"mcp-companion/internal/text/advice"
	"mcp-companion/internal/text/english"
	"mcp-companion/internal/text/textfile"
	"mcp-companion/registry"
	"mcp-companion/server/api"
)

// Project is the host's view of the project.
type Project interface {
	Status(context.Context) (api.Status, error)
	Settle(context.Context) (api.Status, error)
	Instances(context.Context) (api.InstanceList, error)
	Refresh(context.Context, api.NameParams) (*api.Instance, error)
	KnownCosts(ctx context.Context, client string) []api.ServerCost
	HasUndeclaredTools(ctx context.Context, name string) bool
	BindingPaths() []string
	CheckBinding(path string, text []byte) []api.Problem
	CheckConfig(path string, text []byte) []api.Problem
}

// Doctor checks one project as one editor or command sees it.
type Doctor struct {
	Project  Project
	Importer importer.Importer
	Health   registry.Health
	Declared []api.DeclaredServer
	// Recovery is what was just done about a damaged registry, if anything.
	Recovery *registry.Recovery
	LogFile  string
	// Caller is nil unless the request comes from the command line.
	Caller *api.Caller
	// Connect also starts each server, and reports each start to Progress.
	Connect  bool
	Progress func(message string)

	findings []api.Finding
}

// Run runs every check. Without Connect it starts no server.
func (d *Doctor) Run(ctx context.Context) (api.Checkup, error) {
	// Listing waits for the engine's program to be found and probed. Its error is the registry's, which Health has.
	_, _ = d.Project.Instances(ctx)
	read := d.Project.Status
	if d.Connect {
		read = d.Project.Settle
	}
	status, err := read(ctx)
	if err != nil {
		return api.Checkup{}, err
	}
	d.checkFile("config", config.Path(d.Importer.Home), d.Project.CheckConfig, "")
	for _, path := range d.Project.BindingPaths() {
		d.checkFile("binding", path, d.Project.CheckBinding, status.Message)
	}
	d.checkDeclared()
	d.checkEngine(status)
	d.checkKey()
	d.checkRegistry()
	d.checkHost(status.Host)
	d.checkSecrets(ctx)
	d.checkInstances(ctx, status)
	d.Importer.Tools = d.Importer.KnownTools(ctx)
	d.checkChangedTools()
	d.checkDefinitions()
	d.checkDenies()
	d.checkClients(ctx)
	d.checkServerSets(ctx)
	d.reportOtherProblems(status.Problems)
	failed := slices.ContainsFunc(d.findings, func(f api.Finding) bool { return f.Severity == api.SeverityError })
	return api.Checkup{OK: !failed, Findings: d.findings}, ctx.Err()
}

func (d *Doctor) pass(check, format string, args ...any) {
	d.findings = append(d.findings, api.Finding{Check: check, Severity: api.SeverityOK, Message: fmt.Sprintf(format, args...)})
}

// report takes the fix as a format.
func (d *Doctor) report(check, severity, message, fix string, args ...any) {
	d.findings = append(d.findings, withFix(api.Finding{Check: check, Severity: severity, Message: message}, fix, args...))
}

func withFix(finding api.Finding, format string, args ...any) api.Finding {
	finding.Fix, finding.Commands = fmt.Sprintf(format, args...), advice.Commands(args...)
	return finding
}

// reportProblem takes a message of the form "cause; fix". defaultFix is for a message with no fix.
func (d *Doctor) reportProblem(check string, problem api.Problem, defaultFix string, args ...any) {
	finding := withFix(api.Finding{Check: check, Severity: problem.Severity, Message: problem.Message, At: problem.Span}, defaultFix, args...)
	finding.Commands = cmp.Or(problem.Commands, finding.Commands)
	if cause, fix := splitFix(problem.Message); fix != "" {
		finding.Message, finding.Fix = cause, fix
	}
	d.findings = append(d.findings, finding)
}

func splitFix(message string) (cause, fix string) {
	if at := strings.LastIndex(message, "; "); at > 0 {
		return message[:at], message[at+len("; "):]
	}
	return message, ""
}

func (d *Doctor) reportError(check, text, defaultFix string, args ...any) {
	d.reportProblem(check, api.Problem{Severity: api.SeverityError, Message: text}, defaultFix, args...)
}

// checkFile checks config.json or a binding, with its rules. It leaves out refusal, which checkEngine reports.
func (d *Doctor) checkFile(check, path string, problemsOf func(string, []byte) []api.Problem, refusal string) {
	text, err := textfile.Read(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		d.pass(check, "there is no %s, and none is needed", path)
		return
	case err != nil:
		d.reportProblem(check, *connect.AsProblem(err), "check the file's owner and mode")
		return
	}
	problems := slices.DeleteFunc(problemsOf(path, text), func(p api.Problem) bool { return p.Message == refusal })
	for _, problem := range problems {
		d.reportProblem(check, problem, "correct that line")
	}
	if len(problems) == 0 {
		d.pass(check, "%s and its rules are valid", path)
	}
}

func (d *Doctor) checkEngine(status api.Status) {
	const check = "engine"
	switch status.Outcome {
	case api.OutcomePending:
		d.pass(check, "%s is installed; --connect starts it", strings.TrimSpace(status.Engine.Key+" "+status.Engine.Version))
	case api.OutcomeUntrusted:
		d.report(check, api.SeverityError, status.Message, "read %s, then run %s", status.Source, advice.Command("trust"))
	case api.OutcomeEngineMissing, api.OutcomeEngineTooOld:
		fix := advice.Sprintf("install it, or name another engine with %s", advice.Command("link", "ID", "--engine", "ENGINE"))
		if status.Engine != nil && status.Engine.Install != "" {
			fix = advice.Sprintf("run `%s`", status.Engine.Install)
		}
		d.report(check, api.SeverityError, status.Message, "%s", fix)
	case api.OutcomeConnectFailed:
		d.report(check, api.SeverityError, status.Message, "fix that, then run %s to try again", advice.Command("status"))
	default:
		if status.Tools != nil && len(status.Tools.Missing) > 0 {
			d.report(check, api.SeverityWarning, status.Message, "see why with %s", advice.Command("logs", "--", status.Engine.Key))
		} else {
			d.pass(check, "%s", status.Message)
		}
	}
}

func (d *Doctor) checkKey() {
	const check = "keychain"
	switch health := d.Health; {
	case health.KeyErr != nil:
		d.reportError(check, health.KeyErr.Error(), "unlock the keychain, or enter the secrets again with %s", advice.Command("edit", "NAME"))
	case health.KeyPlace != "":
		d.pass(check, "the encryption key is in %s", health.KeyPlace)
	case health.Err == nil:
		d.pass(check, "no key is needed until an instance is saved")
	}
}

func (d *Doctor) checkRegistry() {
	const check = "registry"
	if r := d.Recovery; r != nil {
		message, fix := "the registry was damaged and had no good copy, so it starts empty", "add or import your servers again"
		if r.FromCopy {
			message, fix = fmt.Sprintf("the registry was recovered from its last good copy, with %s", english.Count(r.Instances, "instance")), "check them with `mcp-companion list`"
		}
		if r.Aside != "" {
			fix += "; the damaged file is kept as " + r.Aside
		}
		d.report(check, api.SeverityInfo, message, "%s", fix)
	}
	switch health := d.Health; {
	case errors.Is(health.Err, registry.ErrDamaged):
		cause, _, _ := strings.Cut(health.Err.Error(), "; ")
		fix := "there is no good copy: `mcp-companion doctor --recover` renames the damaged file and starts an empty registry"
		if health.HasCopy {
			fix = "run `mcp-companion doctor --recover` to go back to the last good copy; the damaged file is kept"
		}
		d.report(check, api.SeverityError, cause, "%s", fix)
	case health.Err != nil:
		d.reportError(check, health.Err.Error(), "check the owner and mode of %s", health.Path)
	case health.Exists:
		d.pass(check, "%s is intact, with %s", health.Path, english.Count(len(d.Importer.Stored.Instances()), "instance"))
	default:
		d.pass(check, "nothing is saved yet")
	}
}
