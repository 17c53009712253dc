package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"mcp-companion/internal/sys/buildinfo"
	"mcp-companion/internal/text/english"
	"mcp-companion/server/api"
)

func doctorCommand(a *app) *cobra.Command {
	var params api.DoctorParams
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check everything, and say how to fix each problem",
		Long: `Check the config, the binding, the engine, the keychain, the registry, the host, each instance's program and
variables, and the files of your editors and agents. It exits with 1 if it finds an error.

It starts no server unless you pass --connect.`,
		Args: operands,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.doctor(cmd.Context(), params) },
	}
	cmd.Flags().BoolVar(&params.Connect, "connect", false, "also start each server, and list its tools")
	cmd.Flags().BoolVar(&params.Recover, "recover", false, "replace a damaged registry with its last good copy, and keep the damaged file")
	return cmd
}

func (a *app) doctor(ctx context.Context, params api.DoctorParams) error {
	dialer, err := newDialer()
	if err != nil {
		return err
	}
	params.Caller = &api.Caller{PID: os.Getpid(), Version: buildinfo.Version, Shared: dialer.wantsShared()}
	params.WorkDoneToken = when(params.Connect, "doctor")
	checkup, err := report(ctx, a, api.MethodDoctor, params, a.showCheckup)
	if err == nil && !checkup.OK {
		return errReported
	}
	return err
}

func (a *app) showCheckup(checkup api.Checkup) {
	counts := map[string]int{}
	for _, finding := range checkup.Findings {
		counts[finding.Severity]++
		message := finding.Message
		if finding.At.File != "" {
			message = (&api.Problem{Span: finding.At, Message: message}).Error()
		}
		a.printf("%-8s %-9s %s", finding.Severity, finding.Check, oneLine(message))
		if finding.Fix != "" {
			a.printf("%18s fix: %s", "", oneLine(finding.Fix))
		}
	}
	a.printf("\n%s, %s.", english.Count(counts[api.SeverityError], "error"), english.Count(counts[api.SeverityWarning], "warning"))
}
