package server

import (
	"context"

	"go.lsp.dev/protocol"

	"mcp-companion/server/api"
)

// doctor reports each server that it starts to the request's own progress token, if it has one.
func (s *session) doctor(ctx context.Context, params api.DoctorParams) (api.Checkup, error) {
	project, err := s.project(params.Scope)
	if err != nil {
		return api.Checkup{}, err
	}
	send := func(value map[string]string) {
		if encoded, _ := (codec{}).Marshal(value); params.WorkDoneToken != "" {
			s.notify(protocol.MethodProgress, &protocol.ProgressParams{Token: protocol.String(params.WorkDoneToken), Value: encoded})
		}
	}
	send(map[string]string{"kind": "begin", "title": "Checking MCP Companion"})
	defer send(map[string]string{"kind": "end"})
	return project.Doctor(ctx, params, func(message string) { send(map[string]string{"kind": "report", "message": message}) })
}
