package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"mcp-companion/internal/text/cmdline"
	"mcp-companion/internal/text/english"
	"mcp-companion/internal/text/shell"
	"mcp-companion/internal/text/toolname"
	"mcp-companion/server/api"
)

const howToAddServers = "Add one with `mcp-companion add`, or import them from your editors with `mcp-companion import`."

func instanceCommands(a *app) []*cobra.Command {
	named := func(name, short string, run func(*cobra.Command, []string) error, aliases ...string) *cobra.Command {
		return &cobra.Command{
			Use: name + " NAME", Short: short, Aliases: aliases, Args: operands, ValidArgsFunction: a.completeArgs(instanceNames), RunE: run,
		}
	}
	return []*cobra.Command{
		addCommand(a),
		catalogCommand(a),
		editCommand(a),
		shareCommand(a),
		{
			Use:     "list",
			Aliases: []string{"ls"},
			Short:   "List the instances",
			Args:    operands,
			RunE:    func(cmd *cobra.Command, _ []string) error { return a.list(cmd.Context()) },
		},
		named("get", "Show one instance, with its secrets masked", a.get),
		named("remove", "Stop an instance and delete it, with its secrets, tokens and grants", a.remove, "rm"),
		enableCommand(a),
		disableCommand(a),
		named("refresh", "Fetch an instance's tool list again", reporting(a, api.MethodInstancesRefresh, nameParams, a.showRefreshed)),
		named("restart", "Stop an instance and start it again", reporting(a, api.MethodInstancesReload, nameParams, a.showDone("Restarted"))),
		named("login", "Log in to a remote instance with OAuth", a.login),
		named("logout", "Delete an instance's OAuth tokens, and revoke them at the service", a.logout),
	}
}

// isNoSuchInstance tells a wrong name among the operands from the other things that the host does not find, which have
// the same code.
func isNoSuchInstance(err error, operands []string) bool {
	return slices.ContainsFunc(operands, func(name string) bool { return err.Error() == api.NoSuchInstance(name).Error() })
}

func (a *app) get(cmd *cobra.Command, args []string) error {
	instance, err := report(cmd.Context(), a, api.MethodInstancesGet, nameParams(args), a.showInstance)
	if err == nil && instance == nil {
		return api.NoSuchInstance(args[0])
	}
	return err
}

func (a *app) remove(cmd *cobra.Command, args []string) error {
	// If this fails, so does the removal.
	instance, _ := fetch[*api.Instance](cmd.Context(), a, api.MethodInstancesGet, nameParams(args))
	deleted, err := report(cmd.Context(), a, api.MethodInstancesDelete, nameParams(args), func(deleted api.Deleted) {
		if deleted.Existed {
			a.printf("Removed %s.", args[0])
		}
		if deleted.Existed && instance != nil && instance.DeclaredBy != nil {
			a.warnf("note: sync offers it again wherever a binding declares it, unless you run `%s` there",
				shell.Command("mcp-companion", "sync", "--decline", instance.DeclaredBy.Key))
		}
	})
	if err == nil && !deleted.Existed {
		return api.NoSuchInstance(args[0])
	}
	return err
}

// warnOfSettings follows a save, so a failed check does not fail the command.
func (a *app) warnOfSettings(ctx context.Context, name string) {
	checkup, _ := fetch[api.Checkup](ctx, a, api.MethodInstancesCheck, api.NameParams{Name: name})
	for _, finding := range checkup.Findings {
		a.warnf("warning: %s; %s", finding.Message, finding.Fix)
	}
}

func (a *app) showDone(done string) func(api.Instance) {
	return func(instance api.Instance) {
		a.printf("%s %s.", done, instance.Name)
		if instance.Detail != "" {
			a.warnOfState(instance.Name, instance.State, instance.Detail)
		}
	}
}

// warnOfState names the server unless the detail does.
func (a *app) warnOfState(name string, state api.State, detail string) {
	a.warnf("%s: %s%s", state, when(!strings.Contains(detail, name), name+": "), detail)
}

func (a *app) showRefreshed(instance api.Instance) {
	a.printf("%s has %s%s", instance.Name, english.Count(len(instance.ToolsCache), "tool"), when(len(instance.ToolsCache) > 0, ": ")+toolNames(instance))
}

func (a *app) list(ctx context.Context) error {
	if _, err := report(ctx, a, api.MethodInstancesList, api.Scope{}, a.showInstances); err != nil || a.json {
		return err
	}
	status, err := fetch[api.Status](ctx, a, api.MethodStatus, api.Scope{})
	a.warnOfUnsynced(status)
	return err
}

func (a *app) showInstances(list api.InstanceList) {
	if len(list.Instances) == 0 {
		a.printf("No instances. %s", howToAddServers)
		return
	}
	confined := slices.ContainsFunc(list.Instances, func(instance api.Instance) bool { return instance.Sandbox != nil })
	rows := [][]string{{"NAME", "SOURCE", "STATE", "TOOLS", "TRANSPORT", when(confined, "SANDBOX"), "SERVER"}}
	for _, instance := range list.Instances {
		rows = append(rows, []string{
			instance.Name + when(instance.Alias != "", " (as "+instance.Alias+")"), sourceOf(instance), string(instance.State),
			when(instance.ToolsCache != nil, strconv.Itoa(len(instance.ToolsCache))), instance.Transport, sandboxCell(instance),
			truncateCell(instance.URL + commandLine(instance)),
		})
	}
	a.printTable(rows)
	var notes []string
	for _, instance := range list.Instances {
		if instance.ServedTo != "" {
			notes = append(notes, instance.Name+": it is served to "+instance.ServedTo)
		} else if instance.Detail != "" && !isServed(instance.State) {
			notes = append(notes, instance.Name+": "+oneLine(instance.Detail))
		} else if confinement := instance.Confinement; confinement != nil && confinement.Level == api.ConfinedNotAtAll {
			notes = append(notes, instance.Name+": "+oneLine(confinement.Summary))
		}
	}
	if len(notes) > 0 {
		a.printf("\n%s", strings.Join(notes, "\n"))
	}
}

func sourceOf(instance api.Instance) string {
	switch by := instance.DeclaredBy; {
	case by == nil:
		return instance.Source
	case by.Edited:
		return "declared, edited"
	}
	return "declared"
}

func isServed(state api.State) bool {
	return state != api.StateDisabled && state != api.StateShadowed && state != api.StateOutOfScope
}

func (a *app) showInstance(instance *api.Instance) {
	if instance == nil {
		return
	}
	fields := []string{
		"Name", instance.Name, "Alias", instance.Alias, "Description", instance.Description, "Source", sourceOf(*instance), "From", instance.From,
		"State", string(instance.State) + when(instance.Detail != "", ": "+instance.Detail), "Enabled", strconv.FormatBool(instance.Enabled),
		"Transport", instance.Transport, "Command", commandLine(*instance), "Cwd", instance.Cwd, "URL", instance.URL,
	}
	if by := instance.DeclaredBy; by != nil {
		fields = append(fields, "Declared", "as "+by.Key+" in "+by.Project)
	}
	for _, key := range slices.Sorted(maps.Keys(instance.Env)) {
		fields = append(fields, "Env", key+"="+instance.Env[key])
	}
	for _, key := range slices.Sorted(maps.Keys(instance.Headers)) {
		fields = append(fields, "Header", key+": "+instance.Headers[key])
	}
	fields = append(fields, sandboxFields(*instance)...)
	if oauth := instance.OAuth; oauth != nil {
		fields = append(fields, "OAuth client", oauth.ClientID, "OAuth secret", oauth.ClientSecret, "OAuth scopes", strings.Join(oauth.Scopes, " "),
			"OAuth issuer", oauth.Issuer, "OAuth redirect", oauth.RedirectURI, "OAuth metadata", oauth.ClientMetadataURL)
		for _, key := range slices.Sorted(maps.Keys(oauth.Params)) {
			fields = append(fields, "OAuth param", key+"="+oauth.Params[key])
		}
	}
	a.printFields(append(fields,
		"Inherits", strings.Join(instance.InheritEnv, ", "), "Workspaces", strings.Join(instance.Workspaces, ", "),
		"Projects", strings.Join(instance.Projects, ", "), "Clients", strings.Join(instance.Clients, ", "),
		"Disabled in", strings.Join(instance.DisabledProjects, ", "), "Disabled for", strings.Join(instance.DisabledClients, ", "),
		"Enabled in", strings.Join(instance.EnabledProjects, ", "), "Enabled for", strings.Join(instance.EnabledClients, ", "),
		"Share", when(!instance.Share, "false"), "Roots", when(instance.Roots, "true"), "Agent's roots", when(instance.AgentRoots, "true"),
		"Start timeout", when(instance.StartTimeout > 0, fmt.Sprintf("%g s", instance.StartTimeout)),
		"Required", when(instance.Required, "true"), "Always listed", strings.Join(instance.AlwaysListed, ", "),
		"Missing secrets", strings.Join(instance.MissingSecrets, ", "), "Tools", toolNames(*instance))...)
}

func commandLine(instance api.Instance) string {
	if instance.Command == "" {
		return ""
	}
	return cmdline.Join(append([]string{instance.Command}, instance.Args...))
}

func toolNames(instance api.Instance) string {
	return oneLine(strings.Join(cachedTools(instance), ", "))
}

func cachedTools(instance api.Instance) []string {
	names := make([]string, len(instance.ToolsCache))
	for i, definition := range instance.ToolsCache {
		names[i] = toolname.Own(definition)
	}
	return names
}
