package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"
)

// measureMemory compares fresh processes that have listed their tools, relayed one call, and then been left alone.
func measureMemory(l *runner, r *report) error {
	const instances = 20
	c, err := l.newCompanion(workload{instances: instances})
	if err != nil {
		return err
	}
	agent, err := c.agent()
	if err != nil {
		return err
	}
	if err := agent.listTools(2 * instances); err != nil {
		return err
	}
	clients := []*client{agent}
	if l.peers {
		other, err := l.startPeer(hub)
		if err != nil {
			return err
		}
		clients = append(clients, other)
	}
	for _, each := range clients {
		if _, err := each.calls(small, 1, 1); err != nil {
			return err
		}
	}
	// The host is asked for its process now, since a request after the quiet would end its rest.
	status, err := c.status()
	if err != nil {
		return err
	}
	// Node.js gives memory back only after some seconds of quiet.
	select {
	case <-time.After(time.Duration(l.count(40, 1)) * time.Second):
	case <-l.ctx.Done():
		return l.ctx.Err()
	}

	host, err := residentMB(status.Host.PID)
	if err != nil {
		return err
	}
	resident := make([]float64, len(clients))
	for i, each := range clients {
		if resident[i], err = residentMB(each.process.PID()); err != nil {
			return err
		}
	}
	title, target := fmt.Sprintf("Host's memory at rest, %d instances registered", instances), "at most 0.48 × mcp-hub's"
	if l.peers {
		r.add(title, fmt.Sprintf("%.1f MB, %.2f × mcp-hub's %.1f MB with one", host, host/resident[1], resident[1]), target, verdict(host <= 0.48*resident[1]))
	} else {
		r.add(title, fmt.Sprintf("%.1f MB", host), target, noPeers)
	}
	r.add("Memory of each agent's `mcp` process", fmt.Sprintf("%.1f MB", resident[0]), "none", "")
	return nil
}

// measureHugeResult follows the host's memory through a result that is just under the limit, and the quiet after it.
func measureHugeResult(l *runner, r *report) error {
	const title = "A 63 MiB result"
	if runtime.GOOS != "linux" {
		r.add(title, "not measured", "", "needs Linux's /proc")
		return nil
	}
	c, err := l.newCompanion(workload{instances: 1, label: hugeLabel})
	if err != nil {
		return err
	}
	agent, err := c.agent()
	if err != nil {
		return err
	}
	if _, err := agent.calls(small, 1, 1); err != nil {
		return err
	}
	status, err := c.status()
	if err != nil {
		return err
	}
	host := status.Host.PID
	before, err := residentMB(host)
	if err != nil {
		return err
	}
	if _, err := agent.calls(huge, 1, 1); err != nil {
		return err
	}
	ended := time.Now()
	peak, err := procMB(host, "status", "VmHWM")
	if err != nil {
		return err
	}
	r.add(title+": the host's peak", whole(peak)+" MB", "at most 160 MB", verdict(peak <= 160))

	// Reading such a message runs code that was not in memory before.
	const slack = 5
	now := peak
	for limit := time.Duration(l.count(60, 1)) * time.Second; now > before+slack && time.Since(ended) < limit; {
		time.Sleep(time.Second)
		if now, err = residentMB(host); err != nil {
			return err
		}
	}
	r.add(title+": given back", fmt.Sprintf("%.1f MB after %.0f s; %.1f MB before", now, time.Since(ended).Seconds(), before),
		"within a minute", verdict(now <= before+slack))
	return nil
}

// procMB reads a size from one of Linux's files about a process.
func procMB(pid int, file, field string) (float64, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	if err != nil {
		return 0, err
	}
	_, after, _ := strings.Cut(string(text), "\n"+field+":")
	var kilobytes float64
	if _, err := fmt.Sscan(after, &kilobytes); err != nil {
		return 0, fmt.Errorf("process %d has no %s: %w", pid, field, err)
	}
	return kilobytes * 1024 / 1e6, nil
}
