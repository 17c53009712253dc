package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"

	"mcp-companion/server/api"
)

// promptsTest does the task in real agents' terminal UIs. It has an attribute for each set-up.
const promptsTest = "TestPromptsInATaskOfTwelveCalls"

// prompts counts the questions of one task, by who asked them.
type prompts struct{ byAgent, byCompanion int }

func (p prompts) total() int { return p.byAgent + p.byCompanion }

func (p prompts) String() string {
	return fmt.Sprintf("%d (agent %d, companion %d)", p.total(), p.byAgent, p.byCompanion)
}

// measurePrompts needs real agents, since without the companion all questions are theirs.
func measurePrompts(l *runner, r *report) error {
	const measure, target = "Prompts in a task of twelve calls", "no more than direct"
	if _, err := os.Stat("e2e/agents/node_modules"); err != nil || !canRunOffline() {
		r.add(measure, "not measured", target, "needs what `make test-agents` needs and installs")
		return nil
	}
	test := exec.CommandContext(l.ctx, "go", "test", "-tags", "agents", "-json", "-count", "1", "-run", "^"+promptsTest+"$", "./e2e/agents")
	test.Env, test.Stderr = append(os.Environ(), "MCP_COMPANION_TEST_BINARY="+l.binary), l.stderr
	events, runErr := test.Output()
	counts, output, err := readPrompts(events)
	if err != nil {
		return err
	}
	if runErr != nil {
		return fmt.Errorf("%s: %w\n%s", promptsTest, runErr, output)
	}
	for _, agent := range []struct{ id, name string }{{"claude-code", "Claude Code"}, {"codex", "Codex"}} {
		direct, ran := counts[agent.id+"/direct"]
		if !ran {
			r.add(measure+", "+agent.name, "not measured", target, "needs tmux, and the agent from `make test-agents`")
			continue
		}
		for _, approvals := range []string{api.AskedByAgent, api.AskedByCompanion} {
			through := counts[agent.id+"/"+approvals]
			r.add(fmt.Sprintf("%s, %s, `--approvals %s`", measure, agent.name, approvals),
				fmt.Sprintf("%s; %d direct", through, direct.total()), target, verdict(through.total() <= direct.total()))
		}
	}
	return nil
}

// readPrompts reads the events of `go test -json`. The counts are keyed by AGENT/SETUP.
func readPrompts(events []byte) (counts map[string]prompts, output []byte, err error) {
	counts = map[string]prompts{}
	for line := range bytes.Lines(events) {
		var event struct{ Action, Test, Key, Value, Output string }
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, nil, fmt.Errorf("go test printed %.300q: %w", line, err)
		}
		output = append(output, event.Output...)
		if event.Action != "attr" {
			continue
		}
		var p prompts
		if _, err := fmt.Sscan(event.Value, &p.byAgent, &p.byCompanion); err != nil {
			return nil, nil, fmt.Errorf("%s reported %q: %w", event.Test, event.Value, err)
		}
		counts[path.Base(event.Test)+"/"+event.Key] = p
	}
	return counts, output, nil
}
