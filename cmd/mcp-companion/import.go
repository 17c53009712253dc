package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcp-companion/internal/text/printable"
	"mcp-companion/server/api"
)

func fileCommands(a *app) []*cobra.Command {
	return []*cobra.Command{importCommand(a), connectCommand(a), exportCommand(a), ejectCommand(a), uninstallCommand(a)}
}

// importRun is one `import`, with the answers that its flags already give.
type importRun struct {
	*app
	params api.ImportParams
	inputs []string
}

func importCommand(a *app) *cobra.Command {
	run := importRun{app: a}
	cmd := &cobra.Command{
		Use:   "import [FILE...]",
		Short: "Import the servers of your editors and agents into the registry",
		Long: `Find the MCP servers in the config files of your editors and agents, or in the files that you name, and save
them as instances. It changes no file and overwrites nothing unless you pass --move or --replace, and can be run again.

Entries in a project's file are shown first, since a repository may have brought them, and are limited to that project.

--move then removes each entry from its file, so that its secrets leave the file and it does not run twice. That
happens only once it has listed its tools through the companion and its client is connected. The report names each key
that is lost. If the loss widens access or may break the server, the entry stays unless you accept that.`,
		Example: `  mcp-companion import --dry-run
  mcp-companion import && mcp-companion connect cursor && mcp-companion import --move
  mcp-companion import .mcp.json --only github --as github-work`,
		RunE: func(cmd *cobra.Command, files []string) error { return run.start(cmd.Context(), files) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&run.params.DryRun, "dry-run", false, "show what would happen, and change nothing")
	flags.BoolVar(&run.params.Move, "move", false, "remove each entry from its file once it works through the companion")
	flags.BoolVarP(&run.params.Project, "yes", "y", false, "import the entries of the project's files without asking")
	flags.BoolVar(&run.params.Replace, "replace", false, "overwrite an instance that has the same name and differs")
	flags.BoolVar(&run.params.AllTracked, "tracked", false, "let --move edit files that git tracks")
	flags.BoolVar(&run.params.AcceptLoss, "accept-loss", false, "let --move remove an entry although what it loses widens access or may break it")
	flags.StringArrayVar(&run.params.Keys, "only", nil, "import only the entry called `KEY`")
	flags.StringVar(&run.params.As, "as", "", "save the one entry under `NAME`")
	flags.StringArrayVar(&run.inputs, "input", nil, "answer ${input:ID}: `ID=VALUE`, or ID alone to read a line from stdin")
	return cmd
}

func (r *importRun) start(ctx context.Context, files []string) error {
	for _, file := range files {
		r.params.Files = append(r.params.Files, r.absolute(file))
	}
	var err error
	if r.params.Inputs, err = r.readInputs(ctx, r.inputs); err != nil {
		return err
	}
	r.params.Project = r.params.Project || r.params.DryRun
	r.params.Ask, r.params.Folder = r.interactive(), r.dir
	result, err := r.send(ctx)
	failed := !r.params.DryRun && hasRefusal(result)
	if err == nil && (failed || hasError(result.Problems)) {
		return errReported
	}
	return err
}

func movedInstances(result api.ImportReport) (names []string) {
	for _, entry := range result.Entries {
		if entry.Moved {
			names = append(names, entry.Instance.Name)
		}
	}
	return names
}

func hasRefusal(result api.ImportReport) bool {
	return slices.ContainsFunc(result.Entries, func(e api.FileEntry) bool { return e.Refused })
}

func hasError(problems []api.Problem) bool {
	return slices.ContainsFunc(problems, func(p api.Problem) bool { return p.Severity == api.SeverityError })
}

// send runs the import, and prints its report.
func (r *importRun) send(ctx context.Context) (api.ImportReport, error) {
	result, raw, err := r.answerQuestions(ctx, api.MethodFilesImport, r.answer, func(digest string, answers map[string]string) any {
		r.params.Digest, r.params.Answers = digest, answers
		return r.params
	})
	if err != nil {
		return result, err
	}
	// This goes first, so that the report's "Left to do" ends the screen.
	if moved := movedInstances(result); len(moved) > 0 {
		r.discoverAhead(ctx, api.DiscoverParams{Names: moved})
	}
	if r.json {
		return result, r.printJSON(raw)
	}
	r.show(result)
	return result, nil
}

// answer shows a question on the terminal.
func (r *importRun) answer(ctx context.Context, question *api.ImportQuestion) (string, error) {
	if input := question.Input; input != nil {
		options := when(len(input.Options) > 0, " ["+strings.Join(input.Options, ", ")+"]")
		return r.askSecret(ctx, question.Message+options+":")
	}
	if question.Kind == api.QuestionProject {
		r.showProjectEntries(question.Entries)
	}
	if question.Connection != nil {
		showConnection(r.warnf, *question.Connection)
	}
	return when(r.confirm(ctx, question.Message), question.Choices[0]), nil
}

func (r *importRun) showProjectEntries(entries []api.FileEntry) {
	r.warnf("This project's files define these servers. Once imported, they run as you:")
	for _, entry := range entries {
		r.warnf("\n  %s, in %s", printable.Escape(entry.Key), printable.Escape(entry.At.File))
		for _, line := range launchLines(entry) {
			r.warnf("    %s", line)
		}
	}
	r.warnf("")
}
