package manage

import (
	"context"
	"fmt"
	"slices"

	"mcp-companion/internal/host/dispatch"
	"mcp-companion/internal/manage/doctor"
	"mcp-companion/server/api"
)

// Doctor checks the project and all that it depends on. progress may be called from several goroutines.
func (e *Editor) Doctor(ctx context.Context, params api.DoctorParams, progress func(message string)) (api.Checkup, error) {
	h := e.host
	d := doctor.Doctor{Project: e, LogFile: h.Options.LogFile, Connect: params.Connect, Caller: params.Caller, Progress: progress}
	if params.Recover {
		var err error
		if d.Recovery, err = h.Registry.Recover(); err != nil {
			return api.Checkup{}, fmt.Errorf("the registry was not recovered: %w", err)
		}
	}
	d.Health = h.Registry.Check()
	e.ReloadAndProbe()
	d.Importer = e.Importer()
	for _, declared := range e.LastSnapshot().Declared() {
		d.Declared = append(d.Declared, declared.DeclaredServer)
	}
	checkup, err := d.Run(ctx)
	for i, finding := range checkup.Findings {
		checkup.Findings[i].Message, checkup.Findings[i].Fix = h.Options.Masker.MaskPrompt(finding.Message), h.Options.Masker.MaskPrompt(finding.Fix)
	}
	return checkup, err
}

// CheckInstance checks the settings of one instance, and starts nothing.
func (e *Editor) CheckInstance(ctx context.Context, params api.NameParams) (api.Checkup, error) {
	checkup, err := doctor.CheckInstance(ctx, e, params)
	im := e.Importer()
	checkup.Findings = slices.Concat(checkup.Findings, doctor.CheckClientsOf(im, params.Name), doctor.CheckReferences(im.Stored.Instance(params.Name)))
	return checkup, err
}

// HasUndeclaredTools starts an instance's server, and reports whether it lists tools without declaring that capability.
func (e *Editor) HasUndeclaredTools(ctx context.Context, name string) bool {
	scope := e.Acquire()
	defer scope.Release()
	server, err := findByID(scope.Snapshot(), name)
	if err != nil {
		return false
	}
	lease, err := dispatch.Acquire(ctx, scope, server)
	if err != nil {
		return false
	}
	defer lease.Release()
	return lease.Connect(ctx) == nil && lease.HasUndeclaredTools(ctx)
}
