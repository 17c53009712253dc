package workspace

import (
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"

	"mcp-companion/internal/text/english"
	"mcp-companion/server/api"
)

const retry = "mcp-companion status"

// Attached returns the overlay of an engine that is connected.
func (o Overlay) Attached(inventory api.Inventory) Overlay {
	o.inventory = &inventory
	return o.with(api.OutcomeAttached, "Attached to %s: %s.%s", o.label(), describeInventory(inventory), o.updateAdvice())
}

func (o Overlay) updateAdvice() string {
	found, err := semver.NewVersion(o.Version)
	if err != nil || o.engine.advised == nil || !found.LessThan(o.engine.advised) {
		return ""
	}
	return fmt.Sprintf(" The %s engine is version %s, and its own CLI now requires %s or later. %s", o.Key, o.Version, o.engine.advised, o.advice("Update"))
}

// Failed returns the overlay of an engine that could not be connected or has died, with the end of its masked stderr.
func (o Overlay) Failed(cause error, stderr string) Overlay {
	o.inventory, o.stderr = nil, lastLines(stderr)
	return o.with(api.OutcomeConnectFailed, "The %s engine of %s is not connected: %s Try again with: %s",
		o.Key, o.label(), sentence(sanitize(cause.Error(), maxCauseLength)), retry)
}

func (o Overlay) pending() Overlay {
	return o.with(api.OutcomePending, "Starting the %s engine of %s.", o.Key, o.label())
}

func (o Overlay) disabled() Overlay {
	const off = "The overlay is off, so no engine is started and no key is owned."
	if o.Workspace != nil && !o.inputs.Trusted {
		return o.with(api.OutcomeDisabled, "%s The binding to %s selects no instance until you trust it with: mcp-companion trust", off, o.label())
	}
	return o.with(api.OutcomeDisabled, off)
}

func (o Overlay) unbound() Overlay {
	var why string
	if err := o.inputs.Binding.foreignErr; err != nil {
		why = " No link of the altimate CLI applies: " + sentence(sanitize(err.Error(), maxCauseLength))
	}
	return o.with(api.OutcomeUnbound, "This project is not bound to a workspace. A binding is optional, and your own servers work without one.%s To add one, run: mcp-companion link ID", why)
}

func (o Overlay) bound() Overlay {
	return o.with(api.OutcomeBound, "Bound to %s, which selects instances and has no engine.", o.label())
}

func (o Overlay) untrusted() Overlay {
	if o.inputs.Binding.adopted {
		return o.with(api.OutcomeUntrusted, "The altimate CLI took this project's link to %s from its service, and nobody chose it on this machine, "+
			"so it is not in use.%s If you trust it, run: mcp-companion trust", o.label(), o.sandboxToTrust())
	}
	if o.inputs.Binding.Foreign {
		return o.with(api.OutcomeUntrusted, "The sandbox in %s is new or has changed, so the link to %s is not in use.%s If you trust it, run: mcp-companion trust",
			BindingFile, o.label(), o.sandboxToTrust())
	}
	return o.with(api.OutcomeUntrusted,
		"The binding to %s with engine %s was not created or trusted on this machine, so it is not in use.%s If you trust it, run: mcp-companion trust",
		o.label(), o.inputs.Binding.Engine, o.sandboxToTrust())
}

func (o Overlay) unreadable(cause error) Overlay {
	return o.with(api.OutcomeConnectFailed, "The binding cannot be used: %s Fix the file, and it applies when saved.",
		sentence(sanitize(cause.Error(), maxCauseLength)))
}

func (o Overlay) unknownEngine(known []string) Overlay {
	if err := o.inputs.Config.Err(); err != nil {
		return o.with(api.OutcomeEngineMissing, "The engine %s of %s is unknown, and the config that may define it has an error: %s",
			o.Key, o.label(), sanitize(err.Error(), maxCauseLength))
	}
	return o.with(api.OutcomeEngineMissing, `The engine %s of %s is unknown. Define it under "engines" in %s, or link with one of these: %s`,
		o.Key, o.label(), o.configFile, strings.Join(known, ", "))
}

func (o Overlay) missing(cause string) Overlay {
	return o.with(api.OutcomeEngineMissing, "The %s engine of %s is not installed: %s %s",
		o.Key, o.label(), sentence(sanitize(cause, maxCauseLength)), o.advice("Install"))
}

func (o Overlay) tooOld() Overlay {
	return o.with(api.OutcomeEngineTooOld, "The %s engine of %s is too old: found %s, needs %s or later. %s",
		o.Key, o.label(), o.Version, o.engine.definition.MinVersion, o.advice("Update"))
}

func (o Overlay) broken(command string, result probeResult) Overlay {
	o.stderr = lastLines(result.stderr)
	return o.with(api.OutcomeEngineTooOld, "The %s engine of %s looks broken: `%s` %s. %s",
		o.Key, o.label(), sanitize(command, maxCauseLength), sanitize(result.failure, maxCauseLength), o.advice("Reinstall"))
}

// advice ends with the command, so that no punctuation is copied with it.
func (o Overlay) advice(verb string) string {
	if o.engine.Install == "" {
		return fmt.Sprintf(`%s it, or correct its "command" in config.json, then run: %s`, verb, retry)
	}
	return fmt.Sprintf("%s it with: %s", verb, o.engine.Install)
}

func (o Overlay) with(outcome api.Outcome, format string, args ...any) Overlay {
	if outcome != api.OutcomeConnectFailed && outcome != api.OutcomeEngineTooOld {
		o.stderr = ""
	}
	o.Outcome, o.cause = outcome, fmt.Sprintf(format, args...)
	return o.withMessage()
}

// withMessage assembles Message.
func (o Overlay) withMessage() Overlay {
	o.Message = o.cause
	if o.Outcome.IsRefusal() && o.inventory != nil {
		o.Message = fmt.Sprintf("Missing %s. %s", english.Count(len(o.inventory.Missing), "declared tool"), o.cause)
	}
	if o.stderr != "" {
		o.Message += "\nThe end of its stderr:\n" + o.stderr
	}
	return o
}

// label names the workspace. The id always shows, because whoever wrote the binding chose the name.
func (o Overlay) label() string {
	if name := sanitize(o.Workspace.Name, maxNameLength); name != "" && name != o.Workspace.ID {
		return fmt.Sprintf("workspace %s (%s)", name, o.Workspace.ID)
	}
	return "workspace " + o.Workspace.ID
}
