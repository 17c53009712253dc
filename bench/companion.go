package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/registry"
	"mcp-companion/server/api"
)

// companion is one user's set-up: a home with a shared host, and a project. The gate and the audit log are as they
// come, which is on.
type companion struct {
	runner        *runner
	home, project string
	env           environ.Env
	registry      *registry.Registry
	worktrees     int
}

// workload is the size of a set-up.
type workload struct {
	instances, toolsEach, rules int
	// label goes to each server, after its name.
	label string
}

// instanceName is that of the instance that is called, for 0, and of the others.
func instanceName(i int) string { return "srv" + strconv.Itoa(i) }

// newCompanion makes a set-up whose instances have all been discovered, and leaves no host running.
func (l *runner) newCompanion(w workload) (*companion, error) {
	dir, err := os.MkdirTemp(l.dir, "")
	if err != nil {
		return nil, err
	}
	c := &companion{runner: l, home: filepath.Join(dir, "home"), project: filepath.Join(dir, "project")}
	c.env = environ.New([]string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "MCP_COMPANION_HOME=" + c.home, "MCP_COMPANION_KEYCHAIN=0"})
	c.registry = registry.New(c.home)
	c.registry.Adopt(c.env)
	if err := os.MkdirAll(filepath.Join(c.project, ".git"), 0o700); err != nil {
		return nil, err
	}
	l.onClear(func() { _ = c.stop() })
	l.companions = append(l.companions, c)
	if err := c.register(w); err != nil {
		return nil, err
	}
	return c, c.configure(config{
		Rules:   nonMatchingRules(w.rules),
		Engines: map[string]engine{engineName: {Command: l.self, Args: []string{serveCommand, "2", "${workspaceId}"}}},
	})
}

func (c *companion) register(w workload) error {
	entries := make([]registry.Entry, w.instances)
	for i := range entries {
		name := instanceName(i)
		entries[i].Patch = api.Patch{Name: name, Command: &c.runner.self, Args: []string{serveCommand, strconv.Itoa(w.toolsEach), name, w.label}}
	}
	// Servers must not pile up while they are discovered.
	if err := c.configure(config{Limits: map[string]float64{"linger": 0.01}}); err != nil {
		return err
	}
	if _, err := c.registry.Import(entries); err != nil {
		return err
	}
	for i := range entries {
		if _, err := c.run("refresh", instanceName(i)); err != nil || c.runner.ctx.Err() != nil {
			return cmp.Or(err, c.runner.ctx.Err())
		}
	}
	return c.stop()
}

const engineName = "bench"

type config struct {
	Mode    string             `json:"mode,omitempty"`
	Rules   []api.Rule         `json:"rules,omitempty"`
	Engines map[string]engine  `json:"engines,omitempty"`
	Limits  map[string]float64 `json:"limits,omitempty"`
}

type engine struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

func (c *companion) configure(settings config) error {
	encoded, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(c.home, "config.json"), string(encoded))
}

// nonMatchingRules returns rules that every call is checked against and that deny none. One in ten has a condition.
func nonMatchingRules(count int) []api.Rule {
	rules := make([]api.Rule, count)
	for i := range rules {
		rules[i] = api.Rule{Action: "deny", Instance: "srv*", Tool: fmt.Sprintf("*_drop_%d", i)}
		if i%10 == 0 {
			rules[i].Tool, rules[i].When = "*", fmt.Sprintf("args.text.contains('drop %d')", i)
		}
	}
	return rules
}

func (c *companion) run(args ...string) ([]byte, error) {
	command := exec.Command(c.runner.binary, args...)
	var stderr bytes.Buffer
	command.Dir, command.Env, command.Stderr = c.project, c.env.Pairs(), &stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("mcp-companion %s: %w: %s", args[0], err, stderr.Bytes())
	}
	return output, nil
}

func (c *companion) stop() error {
	_, err := c.run("stop")
	return err
}

func (c *companion) start(args ...string) (*proc.Process, error) {
	return c.runner.start(c.project, c.env, c.runner.binary, args...)
}

// agent starts the MCP endpoint and returns after the handshake.
func (c *companion) agent() (*client, error) {
	process, err := c.start("mcp")
	if err != nil {
		return nil, err
	}
	return newClient(companionName, newPipeTransport(process), process, instanceName(0)+"__")
}

func (c *companion) status() (status api.Status, err error) {
	output, err := c.run("status", "--json")
	if err == nil {
		err = json.Unmarshal(output, &status)
	}
	return status, err
}

func (c *companion) hostMB() (float64, error) {
	status, err := c.status()
	if err != nil {
		return 0, err
	}
	return residentMB(status.Host.PID)
}
