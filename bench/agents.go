package main

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// usage is what some agents on one project cost, with the eight real servers.
type usage struct {
	seconds, megabytes samples
	// tools is how many all agents were given together.
	tools []int64
}

// usedTools are called once by each agent, so that two of the servers are in use.
var usedTools = map[string]string{"files": "list_allowed_directories", "memory": "read_graph"}

// measureAgents compares agents that share the companion with agents that each start the servers themselves.
func measureAgents(l *runner, r *report) error {
	if !canRunOffline() {
		r.add("Agents with eight real servers", "not measured", "", needsUnshare)
		return nil
	}
	c, err := l.newCompanion(workload{})
	if err != nil {
		return err
	}
	if err := cmp.Or(c.initRepository(), c.addRealServers(), c.configure(config{Mode: "auto"}), c.stop()); err != nil {
		return err
	}
	for _, agents := range []int{1, 5} {
		var direct, shared, inWorktree usage
		for range l.count(3, 1) {
			if err := cmp.Or(direct.sample(c, agents, false), shared.sample(c, agents, true), inWorktree.sampleWorktree(c, agents)); err != nil {
				return err
			}
		}
		// A server may list more to a client that can answer its questions, as the companion can.
		if least := slices.Min(slices.Concat(shared.tools, inWorktree.tools)); least < slices.Max(direct.tools) {
			return fmt.Errorf("the companion listed %d tools, and the servers %d", least, slices.Max(direct.tools))
		}
		compare := func(what string, own, theirs samples, format func(float64) string, fraction float64) {
			ratio, target, met := theirs.median()/own.median(), "none", ""
			if agents == 5 {
				target, met = fmt.Sprintf("at most 1/%.0f of direct", fraction), verdict(ratio >= fraction)
			}
			r.add(fmt.Sprintf("Agents with eight real servers, %d: %s", agents, what),
				fmt.Sprintf("%s, 1/%.1f of %s direct", format(own.median()), ratio, format(theirs.median())), target, met)
		}
		compare("memory", shared.megabytes, direct.megabytes, func(size float64) string { return whole(size) + " MB" }, 15)
		compare("time until all have their lists", shared.seconds, direct.seconds, duration, 100)
		compare("the same in a new worktree", inWorktree.seconds, direct.seconds, duration, 100)
	}
	return nil
}

// start starts all agents at once, with nothing running, and returns when each has its list.
func (u *usage) start(c *companion, agents int, shared bool) ([]*client, error) {
	each := len(realServers)
	if shared {
		each = 1
	}
	clients := make([]*client, agents*each)
	var (
		starting errgroup.Group
		tools    atomic.Int64
	)
	began := time.Now()
	for i := range clients {
		starting.Go(func() (err error) {
			var list []byte
			if shared {
				clients[i], list, err = c.listWith("all")
			} else {
				clients[i], list, err = c.listDirectly(realServers[i%each])
			}
			tools.Add(int64(bytes.Count(list, []byte(`"inputSchema"`))))
			return err
		})
	}
	err := starting.Wait()
	u.seconds, u.tools = append(u.seconds, time.Since(began).Seconds()), append(u.tools, tools.Load())
	return clients, err
}

func (c *companion) stopWith(agents []*client) error {
	for _, agent := range agents {
		agent.process.Stop()
	}
	return c.stop()
}

func (u *usage) sampleWorktree(c *companion, agents int) error {
	worktree, err := c.newWorktree()
	if err != nil {
		return err
	}
	clients, err := u.start(worktree, agents, true)
	if err != nil {
		return err
	}
	return c.stopWith(clients)
}

// sample starts the agents, has each use two servers, and then lets all come to rest.
func (u *usage) sample(c *companion, agents int, shared bool) error {
	clients, err := u.start(c, agents, shared)
	if err != nil {
		return err
	}
	var pids []int
	for _, agent := range clients {
		pids = append(pids, agent.process.PID())
		if err := useServers(agent, shared); err != nil {
			return err
		}
	}
	if shared {
		status, err := c.status()
		if err != nil {
			return err
		}
		pids = append(pids, status.Host.PID)
	}
	// Node.js gives memory back only after some seconds of quiet.
	time.Sleep(time.Duration(c.runner.count(20, 1)) * time.Second)
	megabytes, err := proportionalMB(pids)
	u.megabytes = append(u.megabytes, megabytes)
	return cmp.Or(err, c.stopWith(clients))
}

func (c *companion) listDirectly(server realServer) (*client, []byte, error) {
	command, err := server.offlineCommand()
	if err != nil {
		return nil, nil, err
	}
	process, err := c.runner.start(c.project, c.env.With(server.env...), "/usr/bin/env", command...)
	if err != nil {
		return nil, nil, err
	}
	agent, err := newClient(server.name, newPipeTransport(process), process, "")
	if err != nil {
		return nil, nil, err
	}
	list, err := agent.request("tools/list", `{}`)
	return agent, slices.Clone(list), err
}

func useServers(agent *client, shared bool) error {
	for server, tool := range usedTools {
		if shared {
			tool = server + "__" + tool
		} else if agent.name != server {
			continue
		}
		answer, err := agent.request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":{}}`, tool))
		if err != nil || bytes.Contains(answer, []byte(`"isError":true`)) {
			return cmp.Or(err, fmt.Errorf("%s was answered with %.300s", tool, answer))
		}
	}
	return nil
}
