package manage

import (
	"context"

	"mcp-companion/internal/manage/eject"
	"mcp-companion/server/api"
)

// EjectPlan says what eject or uninstall would write.
func (e *Editor) EjectPlan(ctx context.Context, params api.EjectParams) (api.EjectPlan, error) {
	if err := e.ReloadProject().RegistryErr(); err != nil {
		return api.EjectPlan{}, err
	}
	return e.ejector().Plan(ctx, params)
}

// Eject writes the plan that the user has agreed to.
func (e *Editor) Eject(ctx context.Context, consent api.EjectConsent) (api.EjectPlan, error) {
	if !e.options.CanAsk {
		return api.EjectPlan{}, api.Invalid("this writes secrets in plain text, so it needs an editor that has asked its user, and declares window.showMessage")
	}
	if err := e.ReloadProject().RegistryErr(); err != nil {
		return api.EjectPlan{}, err
	}
	return e.ejector().Apply(ctx, consent)
}

func (e *Editor) ejector() eject.Ejector {
	return eject.Ejector{Environment: e.Importer().Environment, Registry: e.host.Registry}
}
