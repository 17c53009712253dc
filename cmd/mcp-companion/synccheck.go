package main

import (
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcp-companion/internal/text/english"
	"mcp-companion/internal/text/printable"
	"mcp-companion/internal/text/shell"
	"mcp-companion/server/api"
)

// maxShownFields keeps a rewritten schema to one line.
const maxShownFields = 8

func (r *syncRun) addLockFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&r.check, "check", false, "fail if an entry or a tool has drifted from .mcp-companion.lock; starts only what you have accepted")
	cmd.Flags().BoolVar(&r.updateLock, "update-lock", false, "write the tools of the servers that you have accepted into .mcp-companion.lock")
}

// useLock checks or updates the lock. It syncs first only with --yes, so that it never asks for consent.
func (r *syncRun) useLock(ctx context.Context) error {
	switch {
	case r.check && r.updateLock:
		return usagef("--check writes nothing, so it cannot go with --update-lock; give one of them")
	case r.params.DryRun:
		return usagef("--dry-run does not go with --check or --update-lock; --check shows what --update-lock would change")
	case !r.params.Yes && (len(r.inputs)+len(r.params.Keys) > 0 || r.hasChoices()):
		return usagef("with --check or --update-lock, nothing is synced without --yes; add it, or leave out the other flags")
	}
	var refused []string
	if r.params.Yes {
		result, _, err := r.sync(ctx)
		if err != nil {
			return err
		}
		for _, entry := range result.Entries {
			if entry.Refused {
				refused = append(refused, oneLine(entry.Key+" was not synced: "+entry.Reason))
			}
		}
	}
	if r.check {
		return r.reportLock(ctx, api.MethodDeclaredCheck, refused, r.showCheck)
	}
	return r.reportLock(ctx, api.MethodDeclaredLock, refused, r.showUpdate)
}

func (r *syncRun) hasChoices() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(r.chosen)), func(keys *[]string) bool { return len(*keys) > 0 })
}

func (r *syncRun) showCheck(lock api.LockReport) {
	var drifted, behind, awaitsConsent bool
	unchecked := 0
	for _, server := range lock.Servers {
		r.showServer(server, when(len(server.Entry)+len(server.Tools) == 0, english.Count(server.Listed, "tool")+", as in the lock"))
		findings := len(server.Entry) + len(server.Tools)
		if server.State == api.DeclaredChanged {
			// One finding is that the user is behind the project.
			behind, findings = true, findings-1
		}
		drifted, awaitsConsent = drifted || findings > 0, awaitsConsent || server.State == api.DeclaredMissing
		if server.Unchecked != "" {
			unchecked++
		}
	}
	switch {
	case drifted:
		r.printf("\nThe project has drifted from %s. If that is intended, run `mcp-companion sync --update-lock` and commit the file.", filepath.Base(lock.Lock))
	case behind:
		r.printf("\nYour servers are behind the project's. Run `mcp-companion sync`.")
	case !lock.OK:
		r.printf("\nThe check has failed, for the reasons above.")
	case unchecked > 0:
		r.printf("\nNo drift was found, but the tools of %s are unchecked.%s", english.Count(unchecked, "server"),
			when(awaitsConsent && !r.params.Yes, " `mcp-companion sync --check --yes` is consent to start those that await it."))
	case len(lock.Servers) > 0:
		r.printf("\nNo drift.")
	default:
		r.printf("This project declares no servers.")
	}
}

func (a *app) showUpdate(lock api.LockReport) {
	for _, server := range lock.Servers {
		if server.Unchecked == "" {
			// The update has fixed what was wrong with the entry.
			server.Entry = nil
		}
		if server.State == "" {
			a.showServer(server, "dropped, since it is no longer declared")
		} else {
			a.showServer(server, "locked "+english.Count(server.Listed, "tool"))
		}
	}
	if lock.Written {
		a.printf("\nWrote %s. Review its diff, and commit it.", lock.Lock)
	} else {
		a.printf("\nNothing was written to %s.", lock.Lock)
	}
	if !lock.OK {
		a.printf("The unchecked servers could not be brought up to date. Fix what is named above, or accept them with `mcp-companion sync`, and try again.")
	}
}

// reportLock adds what could not be synced to the report's problems, so that "ok" agrees with the exit code.
func (a *app) reportLock(ctx context.Context, method string, refused []string, show func(api.LockReport)) error {
	lock, err := fetch[api.LockReport](ctx, a, method, api.Scope{})
	if err != nil {
		return err
	}
	lock.Problems, lock.OK = append(refused, lock.Problems...), lock.OK && len(refused) == 0
	if a.json {
		raw, _ := json.Marshal(lock) // strings, numbers and lists of them
		err = a.printJSON(raw)
	} else {
		for _, problem := range lock.Problems {
			a.printf("%s", problem)
		}
		show(lock)
	}
	if err == nil && !lock.OK {
		return errReported
	}
	return err
}

// showServer ends with outcome, unless the tools are unchecked.
func (a *app) showServer(server api.ServerReport, outcome string) {
	say := func(text string) { a.printf("%s: %s", printable.Escape(server.Key), printable.Escape(text)) }
	for _, drift := range server.Entry {
		say(drift)
	}
	for _, tool := range server.Tools {
		fields := strings.Join(tool.Fields[:min(len(tool.Fields), maxShownFields)], ", ")
		if more := len(tool.Fields) - maxShownFields; more > 0 {
			fields += " and " + english.Count(more, "other field")
		}
		say("tool " + tool.Tool + " was " + string(tool.Drift) + when(fields != "", ": "+fields))
	}
	if server.Unchecked != "" {
		say("tools unchecked: " + oneLine(server.Unchecked))
	} else if outcome != "" {
		say(outcome)
	}
	if server.ToAccept != "" {
		say("its tools have changed since you accepted them; review that with `" + shell.Command("mcp-companion", "accept", "--", server.ToAccept) + "`")
	}
}
