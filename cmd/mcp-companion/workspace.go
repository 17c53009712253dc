package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"mcp-companion/internal/text/english"
	"mcp-companion/internal/text/fileuri"
	"mcp-companion/internal/text/shell"
	"mcp-companion/server/api"
)

func workspaceCommands(a *app) []*cobra.Command {
	return []*cobra.Command{
		statusCommand(a),
		linkCommand(a),
		{
			Use:   "unlink",
			Short: "Remove the project's binding",
			Long:  "Remove the workspace from .mcp-companion.json. Its comments and rules stay; a file with nothing left is deleted.",
			Args:  operands,
			RunE:  reporting(a, api.MethodUnlink, noParams, a.showOutcome),
		},
		{
			Use:   "trust",
			Short: "Trust a binding that came with the repository",
			Long: `Trust the project's binding, so that its engine may start. Trust covers this folder, engine and
workspace, and is stored outside the project.`,
			Args: operands,
			RunE: reporting(a, api.MethodTrust, noParams, a.showOutcome),
		},
		engineListing(a, "workspaces", "List the workspaces that a project can be linked to", api.MethodWorkspaces, a.showWorkspaces),
		engineListing(a, "integrations", "List the integrations that the engine's service offers", api.MethodIntegrations, a.showIntegrations),
	}
}

func statusCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show the project's servers and workspace",
		Long: `Show the state of each server in this project, and any problems. If the project is bound to a workspace, also
start or retry its engine and show the outcome. The exit code is 1 if the project is bound and its engine is unavailable.`,
		Example: "  mcp-companion status --json | jq -r .outcome",
		Args:    operands,
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := report(cmd.Context(), a, api.MethodSettle, api.Scope{}, a.showStatus)
			if err == nil && status.Outcome.IsRefusal() {
				return errReported
			}
			return err
		},
	}
}

func (a *app) showOutcome(status api.Status) {
	a.printf("%s: %s", status.Outcome, status.Message)
	a.warnOfProblems(status)
}

func (a *app) warnOfProblems(status api.Status) {
	for _, problem := range status.Problems {
		a.warnf("problem: %s", problem)
	}
}

func (a *app) warnOfUnsynced(status api.Status) {
	if status.Servers != nil && status.Servers.NeedsSync {
		a.warnf("declared: %s", status.Servers.Message)
	}
}

func (a *app) showStatus(status api.Status) {
	// A binding is optional, so without one the servers come first.
	unbound := status.Outcome == api.OutcomeUnbound
	if !unbound {
		a.printf("%s: %s\n\n", status.Outcome, status.Message)
	}
	var workspace, engine, tools, declared string
	if w := status.Workspace; w != nil {
		workspace = w.Label()
	}
	if e := status.Engine; e != nil && status.Workspace != nil {
		engine = e.Key + " " + e.Version
	}
	if t := status.Tools; t != nil {
		tools = fmt.Sprintf("%d delivered", len(t.Delivered)) + when(len(t.Declared) > 0, fmt.Sprintf(", %d declared", len(t.Declared))) +
			when(len(t.Missing) > 0, "; missing: "+strings.Join(t.Missing, ", "))
	}
	if status.Servers != nil {
		declared = status.Servers.Message
	}
	root, _ := fileuri.Path(status.Root)
	a.printFields("Project", root, "Binding", status.Source, "Workspace", workspace, "Engine", engine,
		"Tools", tools, "Declared", declared, "Host", fmt.Sprintf("%s, pid %d", status.Host.Version, status.Host.PID))

	if len(status.Instances) > 0 {
		rows := [][]string{{"INSTANCE", "STATE", "PID", "DETAIL"}}
		for _, instance := range status.Instances {
			detail := cmp.Or(instance.Detail, when(instance.ServedTo != "", "it is served to "+instance.ServedTo))
			rows = append(rows, []string{instance.Name, string(instance.State), when(instance.PID != 0, strconv.Itoa(instance.PID)), detail})
		}
		a.printf("")
		a.printTable(rows)
	} else if unbound && status.Servers == nil {
		a.printf("\nNo servers here yet. %s", howToAddServers)
	}
	if len(status.OutOfScope) > 0 {
		a.printf("\nServed only in other workspaces or projects: %s", strings.Join(status.OutOfScope, ", "))
	}
	if unbound && status.Servers == nil {
		a.printf("\n%s: %s", status.Outcome, status.Message)
	}
	if len(status.Problems) > 0 {
		a.printf("\nProblems:\n  %s", strings.Join(status.Problems, "\n  "))
	}
}

func engineListing[R any](a *app, name, short, method string, show func(R)) *cobra.Command {
	var params api.EngineParams
	cmd := &cobra.Command{
		Use:   name,
		Short: short,
		Args:  operands,
		RunE:  reporting(a, method, func([]string) api.EngineParams { return params }, show),
	}
	a.engineFlag(cmd, &params.Engine)
	return cmd
}

func (a *app) engineFlag(cmd *cobra.Command, engine *string) {
	cmd.Flags().StringVar(engine, "engine", "", "the engine's `NAME` (default: the binding's, else datamate)")
	_ = cmd.RegisterFlagCompletionFunc("engine", a.completeFlag(engineNames))
}

func (a *app) showWorkspaces(list api.WorkspaceList) {
	if list.FromHistory {
		a.warnf("The engine %s has no list of its own, so these are the workspaces linked before.", list.Engine)
	}
	if len(list.Workspaces) == 0 {
		a.printf("No workspaces. Link one by its id: %s", shell.Command("mcp-companion", "link", "ID", "--engine", list.Engine))
		return
	}
	rows := [][]string{{"ID", "NAME"}}
	for _, workspace := range list.Workspaces {
		rows = append(rows, []string{workspace.ID, workspace.Name})
	}
	a.printTable(rows)
}

func (a *app) showIntegrations(list api.IntegrationList) {
	rows := [][]string{{"ID", "NAME", "TYPE", "TOOLS"}}
	for _, integration := range list.Integrations {
		rows = append(rows, []string{integration.ID, integration.Name, integration.Type, strconv.Itoa(len(integration.Tools))})
	}
	a.printTable(rows)
	if list.Hidden > 0 {
		a.printf("\nHidden: %s that only an IDE extension can serve.", english.Count(list.Hidden, "integration"))
	}
}
