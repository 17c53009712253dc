package doctor

import (
	"context"
	"fmt"
	"slices"

	"mcp-companion/internal/manage/connect"
	"mcp-companion/internal/manage/connect/dialect"
	"mcp-companion/internal/manage/importer"
	"mcp-companion/internal/text/advice"
	"mcp-companion/internal/text/english"
	"mcp-companion/internal/text/mcpflags"
	"mcp-companion/registry"
	"mcp-companion/server/api"
	"mcp-companion/workspace/idefile"
)

const listCheck = "list"

// maxTokens is a quarter of a context of 128,000 tokens.
const maxTokens = 32_000

// capacity is the number of tools that a client takes, and a phrase that says so.
type capacity struct {
	tools int
	limit string
}

var capacities = map[string]capacity{
	"gemini":   {512, "the Gemini API takes at most"},
	"copilot":  {128, "some of its models take at most"},
	"windsurf": {100, "it takes at most"},
	"roo":      {60, "it advises at most"},
}

// companionEntry is an entry by which a client starts the companion in this project.
type companionEntry struct {
	*idefile.Entry
	client *idefile.Client
}

func companionEntries(files []connect.File, root string) (entries []companionEntry) {
	for _, file := range files {
		for _, entry := range file.Entries {
			if entry.Connects() && (entry.Project == "" || entry.Project == root) {
				entries = append(entries, companionEntry{entry, file.Client})
			}
		}
	}
	return entries
}

func (e companionEntry) flag(name string) string { return mcpflags.Value(e.Masked().Args, name) }

// checkServerSets checks that each client is served the instances that were chosen for it, and can take their tools.
func (d *Doctor) checkServerSets(ctx context.Context) {
	entries := companionEntries(d.Importer.ClientFiles(), d.Importer.Root)
	for _, instance := range d.Importer.Stored.Instances() {
		d.findings = append(d.findings, checkClientIDs(instance, entries)...)
		for _, project := range instance.EnabledProjects {
			if isGone(project) {
				d.report(instanceCheck, api.SeverityWarning,
					fmt.Sprintf("%s is enabled for the project %s, which was moved or deleted", instance.Name, project),
					"run %s in its new folder; %s forgets every such setting",
					advice.Command("enable", instance.Name, "--here"), advice.Command("disable", instance.Name, "--everywhere"))
			}
		}
		for _, project := range instance.DisabledProjects {
			if isGone(project) {
				d.report(instanceCheck, api.SeverityWarning,
					fmt.Sprintf("%s is disabled in the project %s, which was moved or deleted", instance.Name, project),
					"run %s in its new folder; %s forgets every such setting",
					advice.Command("disable", instance.Name, "--here"), advice.Command("enable", instance.Name, "--everywhere"))
			}
		}
	}
	for _, entry := range entries {
		d.checkListSize(ctx, entry)
	}
}

// CheckClientsOf warns of each connected client on which an instance's settings for that client have no effect.
func CheckClientsOf(im importer.Importer, name string) []api.Finding {
	instance := im.Stored.Instance(name)
	if instance == nil || len(clientsNamedBy(instance)) == 0 {
		return nil
	}
	return checkClientIDs(instance, companionEntries(im.ClientFiles(), im.Root))
}

func clientsNamedBy(instance *registry.Instance) []string {
	return slices.Concat(instance.Clients, instance.DisabledClients, instance.EnabledClients)
}

func checkClientIDs(instance *registry.Instance, entries []companionEntry) (found []api.Finding) {
	for _, entry := range entries {
		if id := entry.client.ID; entry.flag(mcpflags.Client) != id && slices.Contains(clientsNamedBy(instance), id) {
			found = append(found, api.Finding{
				Check: clientsCheck, Severity: api.SeverityWarning, At: entry.KeySpan,
				Message: fmt.Sprintf("what %s has set for %s has no effect, because %s does not start the companion with --client %[2]s",
					instance.Name, id, entry.client.Name),
				Fix: fmt.Sprintf("add `--client %s` to the arguments of its entry in %s", id, entry.KeySpan.File),
			})
		}
	}
	return found
}

func (d *Doctor) checkListSize(ctx context.Context, entry companionEntry) {
	if how := entry.flag(mcpflags.Tools); how == api.ToolsAuto || how == api.ToolsSearch || dialect.Of(entry.client).OnDemand {
		return
	}
	var total, largest api.ServerCost
	for _, cost := range d.Project.KnownCosts(ctx, entry.flag(mcpflags.Client)) {
		total.Tools, total.Tokens = total.Tools+cost.Tools, total.Tokens+cost.Tokens
		if cost.Tokens > largest.Tokens {
			largest = cost
		}
	}
	var problem string
	switch takes, known := capacities[entry.client.ID]; {
	case known && total.Tools > takes.tools:
		problem = fmt.Sprintf("and %s %d", takes.limit, takes.tools)
	case total.Tokens > maxTokens:
		problem = fmt.Sprintf("which take about %d tokens of every request", total.Tokens)
	default:
		return
	}
	finding := api.Finding{
		Check: listCheck, Severity: api.SeverityWarning, At: entry.KeySpan,
		Message: fmt.Sprintf("%s is served %s, %s; the largest server is %s, with %d", entry.client.Name, english.Count(total.Tools, "tool"),
			problem, largest.Instance, largest.Tools),
	}
	d.findings = append(d.findings, withFix(finding, "run %s, or serve it fewer with %s",
		advice.Command("connect", entry.client.ID, mcpflags.Tools, api.ToolsAuto), advice.Command("disable", "NAME", "--client", entry.client.ID)))
}
