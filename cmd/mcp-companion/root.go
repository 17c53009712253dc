package main

import (
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mcp-companion/internal/sys/buildinfo"
)

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	var stdio bool
	root := &cobra.Command{
		Use:   buildinfo.Name,
		Short: "One registry, one endpoint and one gate for your MCP servers",
		Long: `mcp-companion keeps your MCP servers and their secrets in one registry, gives each project the right ones, and
checks every agent's tool calls. Started by an editor with no command, it speaks the editor protocol (LSP) on stdio.

Results go to stdout; errors, warnings and questions go to stderr. Questions are asked only on a terminal. Control
sequences are stripped from what servers and repositories wrote; --json has the exact text, and every digit.

The exit code is 2 for wrong usage, and 1 for a failure, a refusal, a denied call, a tool's own error or an interrupt.`,
		Example: `  mcp-companion import                     # copy the servers of your editors and agents
  mcp-companion connect claude-code        # have that agent use the companion
  mcp-companion link demo --engine notes   # bind this project to a workspace of the built-in engine
  mcp-companion add files -- npx -y @modelcontextprotocol/server-filesystem .
  mcp-companion tools                      # the tools that agents get, with the gate's verdicts`,
		Args:                       knownCommand,
		SuggestionsMinimumDistance: 2,
		SilenceErrors:              true,
		SilenceUsage:               true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !stdio && isTerminal(a.stdin) {
				return cmd.Help()
			}
			return runEditor(cmd.Context(), a.dir, false)
		},
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.Flags().BoolVar(&stdio, "stdio", false, "speak the editor protocol, even on a terminal")
	// cobra's own flag needs a template for this wording, and text/template makes the linker keep every method: 4 MB.
	root.Flags().BoolP("version", "v", false, "print the version")
	root.PersistentFlags().StringVarP(&a.dir, "directory", "C", "", "use the project that contains `DIR`")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as JSON, and nothing else on stdout")
	_ = root.MarkPersistentFlagDirname("directory")

	addGroup(root, "Workspace", workspaceCommands(a)...)
	addGroup(root, "Instances", instanceCommands(a)...)
	addGroup(root, "A project's servers", syncCommand(a))
	addGroup(root, "Tools and the gate", gateCommands(a)...)
	addGroup(root, "Other clients", fileCommands(a)...)
	addGroup(root, "Serving", serveCommands(a)...)
	addGroup(root, "Maintenance", doctorCommand(a), logsCommand(a), versionCommand(a))
	root.SetHelpCommandGroupID("Maintenance")
	root.SetCompletionCommandGroupID("Maintenance")
	checkBuiltIns(root)
	return root
}

// asksForVersion reports whether --version is given before any command. It then wins over the other words.
func asksForVersion(root *cobra.Command, args []string) bool {
	// cobra adds the command that completes a line only when it runs.
	if strings.HasPrefix(optional(args, 0), cobra.ShellCompRequestCmd) {
		return false
	}
	cmd, _, _ := root.Find(args)
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.AddFlagSet(root.LocalFlags())
	flags.SetInterspersed(cmd == root)
	version := false
	// Unlike Parse, this sets no flag.
	err := flags.ParseAll(args, func(flag *pflag.Flag, value string) (err error) {
		if flag.Name == "version" {
			version, err = strconv.ParseBool(value)
		}
		return err
	})
	return err == nil && version
}

// checkBuiltIns makes wrong usage of cobra's own commands an error. Left alone they print help and succeed, so
// `source <(mcp-companion completion bsh)` would run that help.
func checkBuiltIns(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Use, cmd.Short, cmd.Long = "help [COMMAND]", "Describe a command", ""
			cmd.Args = func(_ *cobra.Command, args []string) error {
				if topic, _, _ := root.Find(args); topic != root {
					return nil
				}
				return knownCommand(root, args)
			}
		case "completion":
			cmd.Short = "Print the completion script for bash, zsh, fish or powershell"
			cmd.Long = `Print the completion script for bash, zsh, fish or powershell. It offers instances, tools, engines, workspaces and
grants. It starts no server, so a server's tools are offered once they have been listed.`
			cmd.Example = "  source <(mcp-companion completion bash)"
			cmd.Args = cobra.ArbitraryArgs
			cmd.RunE = func(*cobra.Command, []string) error { return usagef("name the shell: bash, zsh, fish or powershell") }
		}
	}
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	if !root.ContainsGroup(title) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	}
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

func knownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %s?", args[0], strings.Join(near, " or "))
	}
	return fmt.Errorf("unknown command %q", args[0])
}

// operands checks a command's arguments against its Use line, where [X] is optional and X... repeats. It never quotes an
// argument, which may be a secret.
func operands(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	usage := cmd.Parent().CommandPath() + " " + cmd.Use
	switch {
	case len(args) > len(names) && !strings.Contains(cmd.Use, "..."):
		return fmt.Errorf("too many arguments; usage: %s", usage)
	case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
		return fmt.Errorf("%s is missing; usage: %s", strings.TrimSuffix(names[len(args)], "..."), usage)
	}
	return nil
}

// optional returns an argument that may be left out.
func optional(args []string, index int) string {
	if index < len(args) {
		return args[index]
	}
	return ""
}

func versionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  operands,
		RunE: func(*cobra.Command, []string) error {
			if a.json {
				return a.printJSON(fmt.Appendf(nil, `{"version":%q,"os":%q,"arch":%q}`, buildinfo.Version, runtime.GOOS, runtime.GOARCH))
			}
			a.printf("%s %s", buildinfo.Name, buildinfo.Version)
			return nil
		},
	}
}
