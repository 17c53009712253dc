package manage

import (
	"context"

	"mcp-companion/internal/config"
	"mcp-companion/server/api"
)

// Audit reads the audit log.
func (e *Editor) Audit(ctx context.Context, params api.AuditParams) (api.AuditPage, error) {
	page, err := e.host.Audit.Read(ctx, e.Root(), params)
	switch settings, file := e.Snapshot().Config.Audit, config.Path(e.host.Home()); {
	case !settings.Enabled:
		page.Notice = `Calls are not recorded. To record them, remove "enabled": false from "audit" in ` + file + "."
	case !settings.Arguments:
		page.Notice = `Arguments are not recorded. To record them, masked, put "audit": {"arguments": true} in ` + file + "."
	}
	return page, err
}
