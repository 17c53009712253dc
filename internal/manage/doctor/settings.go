package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/text/advice"
	"mcp-companion/internal/text/glob"
	"mcp-companion/internal/text/toolname"
	"mcp-companion/server/api"
)

// InstanceReader reads one instance, masked. It returns nil if there is none of that name.
type InstanceReader interface {
	Instance(context.Context, api.NameParams) (*api.Instance, error)
}

// CheckInstance checks the settings of one instance, and starts nothing.
func CheckInstance(ctx context.Context, project InstanceReader, params api.NameParams) (api.Checkup, error) {
	instance, err := project.Instance(ctx, params)
	if err != nil {
		return api.Checkup{}, err
	}
	if instance == nil {
		return api.Checkup{}, api.NoSuchInstance(params.Name)
	}
	// A state of failed has told the cause already.
	problems := slices.DeleteFunc(sandboxProblems(*instance), func(f api.Finding) bool {
		return instance.Confinement != nil && f.Severity == api.SeverityError && strings.Contains(instance.Detail, instance.Confinement.Summary)
	})
	return api.Checkup{OK: true, Findings: append(checkSettings(*instance), problems...)}, nil
}

// checkSettings returns a warning for each setting of an instance that is valid, but probably a mistake.
func checkSettings(instance api.Instance) []api.Finding {
	var found []api.Finding
	warn := func(fix advice.Text, format string, args ...any) {
		found = append(found, api.Finding{
			Check: instanceCheck, Severity: api.SeverityWarning, Message: instance.Name + fmt.Sprintf(format, args...),
			Fix: fix.Words, Commands: fix.Commands,
		})
	}
	edit := func(lead, flag, value string) advice.Text {
		return advice.Sprintf("%s with %s", lead, advice.Command("edit", instance.Name, flag, value))
	}
	for _, text := range instance.AlwaysListed {
		pattern, _ := glob.Compile(text)
		matches := func(tool json.RawMessage) bool { return pattern.Match(toolname.Own(tool)) }
		if len(instance.ToolsCache) > 0 && !slices.ContainsFunc(instance.ToolsCache, matches) {
			warn(advice.Sprintf("use the server's own names, which %s shows", advice.Command("tools", instance.Name)),
				" should always list %q, but has no tool that matches", text)
		}
	}
	if instance.Transport != api.TransportStdio {
		for _, key := range slices.Sorted(maps.Keys(instance.Env)) {
			warn(edit("make it a header, and remove it", "--unset-env", key), " is remote, so its variable %s has no effect", key)
		}
		return found
	}
	for _, key := range slices.Sorted(maps.Keys(instance.Headers)) {
		warn(edit("make it a variable, and remove it", "--unset-header", key), " is a local program, so its header %s has no effect", key)
	}
	if isInProject(instance.Command) && len(instance.Projects) == 0 {
		warn(edit("give its full path, or limit it to one project", "--project", "DIR"),
			" runs whatever each project has at %s, even in a cloned repository", instance.Command)
	}
	return found
}

// isInProject reports whether a program's path is relative to the project. A command may include arguments.
func isInProject(line string) bool {
	program, _, _ := strings.Cut(strings.TrimLeft(line, `"'`), " ")
	return strings.ContainsAny(program, `/\`) && !filepath.IsAbs(program) && !strings.ContainsAny(program[:1], `~$/\`) ||
		strings.HasPrefix(program, "${workspaceFolder}")
}
