package server

import (
	"context"

	"go.lsp.dev/protocol"

	"mcp-companion/internal/manage"
	"mcp-companion/server/api"
)

type (
	method   func(ctx context.Context, s *session, params []byte) (any, error)
	listener func(s *session, params []byte) error
)

const readingCatalog = "Reading the MCP catalogue"

var requests = map[string]method{
	api.MethodStatus:       onProject(withoutParams((*manage.Editor).Status)),
	api.MethodSettle:       onProject(withoutParams((*manage.Editor).Settle)),
	api.MethodLink:         onProject((*manage.Editor).Link),
	api.MethodUnlink:       onProject(withoutParams((*manage.Editor).Unlink)),
	api.MethodTrust:        onProject(withoutParams((*manage.Editor).Trust)),
	api.MethodEngines:      onProject(withoutParams((*manage.Editor).Engines)),
	api.MethodWorkspaces:   onProject((*manage.Editor).Workspaces),
	api.MethodIntegrations: onProject((*manage.Editor).Integrations),

	api.MethodTurnBegin: onProject((*manage.Editor).BeginTurn),
	api.MethodTurnEnd:   onProject((*manage.Editor).EndTurn),

	api.MethodInstancesList:    onProject(withoutParams((*manage.Editor).Instances)),
	api.MethodInstancesGet:     onProject((*manage.Editor).Instance),
	api.MethodInstancesUpsert:  onProject(upsertInstance),
	api.MethodInstancesDelete:  onProject((*manage.Editor).Delete),
	api.MethodInstancesEnable:  onProject((*manage.Editor).Enable),
	api.MethodInstancesDisable: onProject((*manage.Editor).Disable),
	api.MethodInstancesRefresh: onProject((*manage.Editor).Refresh),
	api.MethodInstancesReload:  onProject((*manage.Editor).Restart),
	api.MethodInstancesCheck:   onProject((*manage.Editor).CheckInstance),
	api.MethodInstancesTest:    onProject((*manage.Editor).Test),
	api.MethodInstancesLogs:    onProject((*manage.Editor).Logs),
	api.MethodInstancesLogin:   onProject((*manage.Editor).Login),
	api.MethodInstancesLogout:  onProject((*manage.Editor).Logout),

	api.MethodInstancesLoginRedirect: onProject((*manage.Editor).LoginRedirect),

	api.MethodInstancesDiscover: withProgress("Discovering MCP tools", (*manage.Editor).Discover),

	api.MethodCatalogSearch:   withProgress(readingCatalog, (*manage.Editor).SearchCatalog),
	api.MethodCatalogOutdated: withProgress(readingCatalog, (*manage.Editor).Outdated),
	api.MethodCatalogPlan:     withProgress(readingCatalog, (*manage.Editor).PlanFromCatalog),
	api.MethodCatalogAdd:      withProgress(readingCatalog, (*manage.Editor).AddFromCatalog),

	api.MethodToolsList:   onProject((*manage.Editor).Tools),
	api.MethodToolsSearch: onProject((*manage.Editor).SearchTools),
	api.MethodToolsCall:   onProject((*manage.Editor).Call),
	api.MethodToolsForm:   onProject((*manage.Editor).Form),
	api.MethodToolsRun:    onProject((*manage.Editor).Run),

	api.MethodGateAllow:   onProject((*manage.Editor).Allow),
	api.MethodGateDeny:    onProject((*manage.Editor).Deny),
	api.MethodGateGrants:  onProject((*manage.Editor).Grants),
	api.MethodGateRevoke:  onProject((*manage.Editor).Revoke),
	api.MethodGateExplain: onProject((*manage.Editor).Explain),
	api.MethodGatePending: onProject((*manage.Editor).Pending),
	api.MethodGateAnswer:  onProject((*manage.Editor).Answer),
	api.MethodGateLines:   onProject((*manage.Editor).Lines),
	api.MethodGateChanges: onProject((*manage.Editor).Changes),
	api.MethodGateAccept:  onProject((*manage.Editor).Accept),
	api.MethodGateAudit:   onProject((*manage.Editor).Audit),

	api.MethodGateAllowTools: onProject((*manage.Editor).AllowTools),
	api.MethodAgentEvent:     onProject((*manage.Editor).AgentEvent),

	api.MethodActivityList:  onProject((*manage.Editor).Activity),
	api.MethodActivityGet:   onProject((*manage.Editor).ActivityDetail),
	api.MethodActivityLines: onProject((*manage.Editor).ActivityLines),
	api.MethodActivityRule:  onProject((*manage.Editor).ActivityRule),

	api.MethodFilesList:    onProject(withoutParams((*manage.Editor).Files)),
	api.MethodFilesImport:  onProject((*manage.Editor).Import),
	api.MethodFilesExport:  onSession((*session).export),
	api.MethodFilesConnect: onProject((*manage.Editor).Connect),
	api.MethodDoctor:       withProgress("Checking MCP Companion", (*manage.Editor).Doctor),

	api.MethodDeclaredSync:  onProject((*manage.Editor).Sync),
	api.MethodDeclaredShare: onProject((*manage.Editor).Share),
	api.MethodDeclaredCheck: onProject(withoutParams((*manage.Editor).CheckLock)),
	api.MethodDeclaredLock:  onProject(withoutParams((*manage.Editor).UpdateLock)),

	api.MethodFilesEjectPlan: onProject((*manage.Editor).EjectPlan),
	api.MethodFilesEject:     onProject((*manage.Editor).Eject),

	protocol.MethodTextDocumentHover:       onSession((*session).hover),
	protocol.MethodWorkspaceExecuteCommand: onSession((*session).executeCommand),
	protocol.MethodTextDocumentCodeAction:  onSession((*session).codeActions),
	protocol.MethodTextDocumentCompletion:  onSession((*session).complete),
}

var notifications = map[string]listener{
	protocol.MethodInitialized:                        func(*session, []byte) error { return nil },
	protocol.MethodWorkspaceDidChangeWorkspaceFolders: onNotification((*session).foldersChanged),
	protocol.MethodTextDocumentDidOpen:                onNotification((*session).didOpen),
	protocol.MethodTextDocumentDidChange:              onNotification((*session).didChange),
	protocol.MethodTextDocumentDidClose:               onNotification((*session).didClose),
}

func onSession[P, R any](handle func(*session, context.Context, P) (R, error)) method {
	return func(ctx context.Context, s *session, raw []byte) (any, error) {
		params, err := decodeParams[P](raw)
		if err != nil {
			return nil, err
		}
		return handle(s, ctx, params)
	}
}

// onProject hands a request to the project that it names by its root or, without one, by its turn.
func onProject[P, R any](handle func(*manage.Editor, context.Context, P) (R, error)) method {
	return func(ctx context.Context, s *session, raw []byte) (any, error) {
		params, err := decodeParams[P](raw)
		if err != nil {
			return nil, err
		}
		address, err := decodeParams[api.TurnParams](raw)
		if err != nil {
			return nil, err
		}
		if address.Root == "" && address.Turn != "" {
			for _, project := range s.folders.projects() {
				if project.HasTurn(address.Turn) {
					return handle(project, ctx, params)
				}
			}
		}
		project, err := s.project(address.Scope)
		if err != nil {
			return nil, err
		}
		return handle(project, ctx, params)
	}
}

// withProgress is onProject for a request that reports to its own progress token, if it has one.
func withProgress[P, R any](title string, handle func(*manage.Editor, context.Context, P, func(string)) (R, error)) method {
	return func(ctx context.Context, s *session, raw []byte) (any, error) {
		progress, err := decodeParams[struct {
			Token string `json:"workDoneToken"`
		}](raw)
		if err != nil {
			return nil, err
		}
		return onProject(func(project *manage.Editor, ctx context.Context, params P) (R, error) {
			report, end := s.requestProgress(progress.Token, title)
			defer end()
			return handle(project, ctx, params, report)
		})(ctx, s, raw)
	}
}

func withoutParams[R any](handle func(*manage.Editor, context.Context) (R, error)) func(*manage.Editor, context.Context, api.Scope) (R, error) {
	return func(project *manage.Editor, ctx context.Context, _ api.Scope) (R, error) { return handle(project, ctx) }
}

func onNotification[P any](handle func(*session, P) error) listener {
	return func(s *session, raw []byte) error {
		params, err := decodeParams[P](raw)
		if err != nil {
			return err
		}
		return handle(s, params)
	}
}
