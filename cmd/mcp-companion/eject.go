package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcp-companion/internal/config"
	"mcp-companion/internal/manage/connect"
	"mcp-companion/internal/manage/eject"
	"mcp-companion/internal/manage/importer"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/english"
	"mcp-companion/internal/text/shell"
	"mcp-companion/registry"
	"mcp-companion/server/api"
	"mcp-companion/workspace"
	"mcp-companion/workspace/idefile"
)

const acceptLossUsage = "write an instance even without a limit that its client cannot express"

func ejectCommand(a *app) *cobra.Command {
	var (
		params api.EjectParams
		dryRun bool
	)
	cmd := &cobra.Command{
		Use:   "eject {FILE | --to CLIENT [NAME...]}",
		Short: "Write instances, with their real secrets, to a client's files or a new one",
		Long: `With --to, write the instances that a client is served, or those that you name, into that client's own files. Each
goes back to where it came from, with its limits and deny rules. One that would get more access there than it has now
is written disabled, or kept back.

With FILE, write every instance as mcpServers JSON to a new file that only you can read.

Secrets are written in plain text, so both work only on a terminal, and ask first. Neither changes the registry.
To stop using the companion in every client, run uninstall.`,
		Example: `  mcp-companion eject --to claude-code
  mcp-companion eject --to codex db --dry-run
  mcp-companion eject ~/servers.json`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case params.Client != "":
			case len(args) != 1 || cmd.Flags().Changed("to"):
				return errors.New("name one new file, or a client with --to")
			case dryRun || params.AcceptLoss:
				return errors.New("--dry-run and --accept-loss need --to")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if params.Client == "" {
				return a.ejectToFile(ctx, a.absolute(args[0]))
			}
			if params.Names = args; dryRun {
				return a.previewEject(ctx, params)
			}
			plan, err := a.ejectToClients(ctx, params)
			if err != nil {
				return err
			}
			if len(plan.Files) > 0 {
				a.warnf("Restart %s, or reload its MCP servers, and log in there again where a server asks.", params.Client)
				if len(plan.Connected) > 0 {
					a.warnf("It still gets these servers through the companion too. To end that, run `%s`.", shell.Command("mcp-companion", "connect", plan.Connected[0], "--undo"))
				}
			}
			if slices.ContainsFunc(plan.Entries, isKeptBack) {
				return errReported
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&params.Client, "to", "", "write into the files of `CLIENT`, as connect names it")
	_ = cmd.RegisterFlagCompletionFunc("to", cobra.FixedCompletions(idefile.ClientIDs(), cobra.ShellCompDirectiveNoFileComp))
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what would be written, with no secret")
	cmd.Flags().BoolVar(&params.AcceptLoss, "accept-loss", false, acceptLossUsage)
	return cmd
}

func isKeptBack(entry api.EjectEntry) bool { return entry.Result == api.EjectKept }

// openEjector bypasses the host, so that a user can leave even if the host does not work.
func (a *app) openEjector() (eject.Ejector, error) {
	env := environ.New(os.Environ())
	home, err := config.Home(env)
	if err != nil {
		return eject.Ejector{}, err
	}
	root, err := workspace.Root(a.dir)
	if err != nil {
		return eject.Ejector{}, err
	}
	opened := registry.New(home)
	opened.Adopt(env)
	stored, err := opened.Load()
	return eject.Ejector{Registry: opened, Environment: connect.Environment{
		Home: home, Root: root, Env: env, Config: config.Load(config.Path(home)), Stored: stored, Files: &connect.FileCache{},
	}}, err
}

func (a *app) previewEject(ctx context.Context, params api.EjectParams) error {
	_, err := report(ctx, a, api.MethodFilesEjectPlan, params, func(plan api.EjectPlan) {
		showEjectPlan(a.printf, plan)
		if params.Client == "" && len(plan.Connected) > 0 {
			a.printf("Clients to disconnect: %s.", strings.Join(plan.Connected, ", "))
		}
		a.printf(nothingChanged)
	})
	return err
}

// ejectToClients shows the plan, asks, and writes. It returns what it did.
func (a *app) ejectToClients(ctx context.Context, params api.EjectParams) (plan api.EjectPlan, err error) {
	if !a.interactive() {
		return plan, errors.New("this writes secrets in plain text, so it needs a person at a terminal; --dry-run shows what it would write")
	}
	ejector, err := a.openEjector()
	if err != nil {
		return plan, err
	}
	if plan, err = ejector.Plan(ctx, params); err != nil {
		return plan, err
	}
	showEjectPlan(a.warnf, plan)
	for len(plan.Files) > 0 {
		if !a.confirm(ctx, fmt.Sprintf("Change %s, with the servers' secrets in plain text?", english.Count(len(plan.Files), "file"))) {
			return plan, errors.New("nothing was written")
		}
		agreed, declined := a.askAboutTracked(ctx, plan.Files)
		if len(declined) == 0 {
			if _, err := ejector.Apply(ctx, api.EjectConsent{EjectParams: params, Digest: plan.Digest, Tracked: agreed}); err != nil {
				return plan, err
			}
			a.warnf("Changed %s.", english.Count(len(plan.Files), "file"))
			return plan, nil
		}
		params.Declined = append(params.Declined, declined...)
		if plan, err = ejector.Plan(ctx, params); err != nil {
			return plan, err
		}
		showEjectPlan(a.warnf, plan)
	}
	a.warnf("There is nothing to write.")
	return plan, nil
}

func (a *app) askAboutTracked(ctx context.Context, files []api.EjectFile) (agreed, declined []string) {
	for _, file := range files {
		risk := when(file.Secrets, ", and a commit would publish the secrets that it gets")
		switch {
		case !file.Tracked:
		case a.confirm(ctx, fmt.Sprintf("git tracks %s%s. Change it?", file.Path, risk)):
			agreed = append(agreed, file.Path)
		default:
			declined = append(declined, file.Path)
		}
	}
	return agreed, declined
}

func showEjectPlan(printf func(string, ...any), plan api.EjectPlan) {
	const indent = "            "
	heading := ""
	for _, entry := range plan.Entries {
		if place := entry.Client + when(entry.File != "", ": "+entry.File) + when(entry.Project != "", ", for "+entry.Project); place != heading {
			heading = place
			printf("%s", oneLine(heading))
		}
		renamed := when(entry.Key != "" && entry.Key != entry.Instance, " as "+entry.Key)
		printf("  %-9s %s", entry.Result, oneLine(entry.Instance+renamed+when(entry.Reason != "", ": "+entry.Reason)))
		for _, note := range entry.Notes {
			printf("%s%s", indent, oneLine(note))
		}
	}
	if len(plan.Files) > 0 {
		printf("\nFiles that change:")
	}
	for _, file := range plan.Files {
		printf("  %s%s", oneLine(file.Path), when(file.Tracked, " (git tracks it)"))
		for _, note := range file.Notes {
			printf("%s%s", indent, oneLine(note))
		}
	}
	for _, name := range plan.Left {
		printf("%s goes into no client's file.", name)
	}
}

func (a *app) ejectToFile(ctx context.Context, path string) error {
	if !a.interactive() {
		return errors.New("eject reveals secrets, so it needs a person at a terminal; `mcp-companion export` gives the masked form")
	}
	if _, err := os.Lstat(path); err == nil {
		return errExists(path)
	}
	ejector, err := a.openEjector()
	if err != nil {
		return err
	}
	stored := ejector.Stored
	for _, instance := range stored.Instances() {
		if err := instance.Err(); errors.Is(err, registry.ErrKeyUnavailable) {
			return err
		} else if err != nil {
			a.warnf("%s: %v", instance.Name, err)
		}
		if instance.Sandbox != nil {
			a.warnf("%s is confined now. The file keeps its sandbox for `mcp-companion import`, but other clients run it unconfined.", instance.Name)
		}
	}
	count := english.Count(len(stored.Instances()), "instance")
	if !a.confirm(ctx, fmt.Sprintf("Write %s to %s, with their secrets in plain text?", count, path)) {
		return errors.New("nothing was written")
	}
	if err := writeNew(path, importer.Export(stored, (*registry.Instance).Reveal)); err != nil {
		return err
	}
	a.warnf("Wrote %s to %s. Keep it out of git, and delete it when you are done.", count, path)
	return nil
}

func errExists(path string) error {
	return fmt.Errorf("%s exists, and eject overwrites nothing; name a new file", path)
}

func writeNew(path string, export api.Export) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return errExists(path)
	} else if err != nil {
		return err
	}
	_, err = file.Write(append(encodeExport(export), '\n'))
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}
