package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"mcp-companion/internal/host/pool"
	"mcp-companion/internal/manage/catalog"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/internal/text/advice"
	"mcp-companion/internal/text/english"
	"mcp-companion/registry"
	"mcp-companion/server/api"
	"mcp-companion/workspace/idefile"
)

const (
	instanceCheck     = "instance"
	maxParallelStarts = 4
)

func (d *Doctor) checkInstances(ctx context.Context, status api.Status) {
	states := map[string]api.InstanceState{}
	for _, state := range status.Instances {
		states[state.Name] = state
	}
	instances := d.Importer.Stored.Instances()
	// Without the list, a sandbox is still checked against the system.
	listed, _ := d.Project.Instances(ctx)
	confinements := map[string]*api.Confinement{}
	for _, instance := range listed.Instances {
		if instance.Source == api.SourceOverlay {
			d.checkSandbox(instance)
		} else {
			confinements[instance.Name] = instance.Confinement
		}
	}
	// Each instance has a doctor of its own, so that they can start in parallel and still be reported in order.
	each := make([]Doctor, len(instances))
	var starts errgroup.Group
	starts.SetLimit(maxParallelStarts)
	for i, instance := range instances {
		each[i] = Doctor{Project: d.Project, Importer: d.Importer, Connect: d.Connect, Progress: d.Progress}
		starts.Go(func() error {
			each[i].checkRecord(instance)
			shown := instance.Masked()
			shown.Confinement = confinements[instance.Name]
			if state, served := states[instance.Name]; served && (state.State == api.StateDisabled || each[i].checkSandbox(shown)) {
				each[i].checkServer(ctx, instance, state)
			}
			return nil
		})
	}
	_ = starts.Wait()
	for _, one := range each {
		d.findings = append(d.findings, one.findings...)
	}
}

// checkRecord checks the stored fields, whether or not this project uses the instance.
func (d *Doctor) checkRecord(instance *registry.Instance) {
	name := instance.Name
	if instance.Legacy {
		toggle := "disable"
		if instance.Enabled {
			toggle = "enable"
		}
		d.report(instanceCheck, api.SeverityWarning, name+" is a legacy record: its headers are stored as env",
			"save it again, as %s does; its secrets are kept", advice.Command(toggle, "--", name))
	}
	d.findings = append(d.findings, checkSettings(instance.Masked())...)
	d.findings = append(d.findings, CheckReferences(instance)...)
	flag, values := namedValues(instance)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if idefile.IsPlaceholder(values[key].Reveal()) && instance.Err() == nil {
			d.report(instanceCheck, api.SeverityWarning, fmt.Sprintf("%s: %s holds a placeholder", name, key),
				"give the real value with %s", advice.Command("edit", name, flag, key))
		}
	}
	for _, project := range instance.Projects {
		if isGone(project) {
			d.report(instanceCheck, api.SeverityWarning, fmt.Sprintf("%s is for the project %s, which was moved or deleted", name, project),
				"set the new folder with %s, or remove the instance", advice.Command("edit", name, "--project", "DIR"))
		}
	}
}

func (d *Doctor) checkServer(ctx context.Context, instance *registry.Instance, state api.InstanceState) {
	name := instance.Name
	edit := advice.Sprintf("correct it with %s", advice.Command("edit", name))
	if state.State == api.StateDisabled {
		d.pass(instanceCheck, "%s is off", name)
		return
	}
	if catalog.IsWithdrawn(d.Importer.Home, instance.Listing()) {
		d.report(instanceCheck, api.SeverityError, fmt.Sprintf("%s is %s, which was withdrawn from the catalogue; that often means malware", name, instance.Masked().From),
			"stop it with %s, and replace the secrets that it was given", advice.Command("disable", name))
		return
	}
	if state.State == api.StateShadowed {
		d.report(instanceCheck, api.SeverityInfo, name+" is shadowed: "+state.Detail, "to use both, give it another name or alias")
		return
	}
	if dir, missing := missingFolder(instance.Cwd, d.Importer.Root, d.Importer.Env); missing {
		d.report(instanceCheck, api.SeverityError, fmt.Sprintf("%s: its cwd, %s, does not exist", name, dir), "create it, or %s", edit)
		return
	}
	tools, lacksProgram := -1, state.Failure.Field == "command"
	if d.Connect {
		d.Progress("Starting " + name)
		state.State = api.StateRunning
		started, err := d.Project.Refresh(ctx, api.NameParams{Name: name})
		_, lacksProgram = errors.AsType[*proc.NotFoundError](err)
		switch failure, failed := errors.AsType[*pool.Failure](err); {
		case failed && failure.NeedsLogin():
			state.State = api.StateNeedsLogin
		case err != nil:
			state.State, state.Detail = api.StateFailed, err.Error()
		case started != nil:
			tools = len(started.ToolsCache)
		}
	}
	switch {
	case state.State == api.StateNeedsLogin:
		d.report(instanceCheck, api.SeverityError, name+" needs a login", "run %s", advice.Command("login", name))
	case state.State == api.StateFailed && lacksProgram:
		cause, _ := splitFix(state.Detail)
		d.report(instanceCheck, api.SeverityError, cause, "install it, or give its full path with %s", advice.EditLaunch(name))
	case state.State == api.StateFailed && strings.Contains(state.Detail, "cannot start"):
		d.reportError(instanceCheck, state.Detail, "%s", edit)
	case state.State == api.StateFailed && instance.Err() != nil:
		d.reportError(instanceCheck, instance.Err().Error(), "%s", edit)
	case state.State == api.StateFailed && failedOnSecret(instance, state.Detail):
		// The server never ran, so it has no output, and the instance is not at fault.
		d.reportError(instanceCheck, state.Detail, "correct the secret's command in config.json")
	case state.State == api.StateFailed:
		d.report(instanceCheck, api.SeverityError, state.Detail, "%s shows its output; %s", advice.Command("logs", name), edit)
	case state.State == api.StateIdle && state.Detail != "":
		d.report(instanceCheck, api.SeverityWarning, name+": "+state.Detail, "%s tries again", advice.Command("refresh", name))
	case tools == 0:
		d.checkNoTools(ctx, name)
	case tools > 0:
		d.pass(instanceCheck, "%s lists %s", name, english.Count(tools, "tool"))
	case instance.Transport == api.TransportStdio:
		d.pass(instanceCheck, "%s has its program and its variables", name)
	default:
		d.pass(instanceCheck, "%s has its variables", name)
	}
}

// missingFolder resolves a cwd. One with a reference that cannot be resolved does not count as missing.
func missingFolder(cwd, root string, env environ.Env) (dir string, missing bool) {
	expanded, err := environ.Expand(cwd, environ.Variables{Env: env, WorkspaceFolder: root})
	if cwd == "" || err != nil || strings.Contains(expanded, "${") {
		return "", false
	}
	dir = proc.Absolute(expanded, env, root)
	info, err := os.Stat(dir)
	return dir, err != nil || !info.IsDir()
}

// namedValues returns a local instance's variables or a remote one's headers, and the flag of `edit` that sets one.
func namedValues(instance *registry.Instance) (flag string, values map[string]secret.Value) {
	if instance.Transport == api.TransportStdio {
		return "--env", instance.Env
	}
	return "--header", instance.Headers
}
