package main

import (
	"cmp"
	"fmt"
	"os/exec"
	"strconv"

	"mcp-companion/server/api"
)

// measureWorktree times the first list in a worktree where nothing has run, of servers that the main folder has run.
func measureWorktree(l *runner, r *report) error {
	w := workload{instances: 12, toolsEach: 23}
	c, err := l.newCompanion(w)
	if err != nil {
		return err
	}
	if err := c.initRepository(); err != nil {
		return err
	}
	started := 0
	times, err := interleave(1, l.count(20, 2), 1, func(int) (float64, error) {
		worktree, err := c.newWorktree()
		if err != nil {
			return 0, err
		}
		took, err := timeStart(func() (*client, error) {
			agent, err := worktree.agent()
			if err != nil {
				return nil, err
			}
			return agent, agent.listTools(w.instances * w.toolsEach)
		})
		if err != nil {
			return 0, err
		}
		active, err := worktree.activeInstances()
		if err != nil {
			return 0, err
		}
		started += active
		return took, c.stop()
	})
	if err != nil {
		return err
	}
	median := times[0].median()
	r.add("A new worktree, from no host to the complete list", fmt.Sprintf("%s, with %d servers started", duration(median), started),
		"under 150 ms, with nothing started", verdict(median < 0.150 && started == 0))
	return nil
}

func (c *companion) initRepository() error {
	return cmp.Or(c.git("init"), c.git("-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit", "--allow-empty", "-m", "Start"))
}

// newWorktree returns the same set-up in a worktree where nothing has run.
func (c *companion) newWorktree() (*companion, error) {
	c.worktrees++
	worktree := *c
	worktree.project += strconv.Itoa(c.worktrees)
	return &worktree, c.git("worktree", "add", worktree.project)
}

func (c *companion) git(args ...string) error {
	command := exec.Command("git", args...)
	command.Dir, command.Env = c.project, c.env.Pairs()
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("git %q: %w: %s", args, err, output)
	}
	return nil
}

// activeInstances counts those that were started in this host. They linger, so none is missed.
func (c *companion) activeInstances() (count int, err error) {
	status, err := c.status()
	if err != nil {
		return 0, err
	}
	for _, instance := range status.Instances {
		if instance.State != api.StateIdle {
			count++
		}
	}
	return count, nil
}
