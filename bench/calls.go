package main

import (
	"fmt"
	"os"
	"slices"
	"time"

	"mcp-companion/internal/sys/environ"
)

const (
	directName    = "direct"
	floorName     = "floor"
	companionName = "mcp-companion"
)

// The indexes of the subjects; the peers follow.
const (
	atFloor = iota + 1
	atCompanion
	firstPeer
)

// inFlight is how many calls overlap when throughput is measured.
const inFlight = 32

// startPiped connects to the server through a shell's pipeline, in which %s stands for the server.
func (l *runner) startPiped(name, pipeline string) (*client, error) {
	script := fmt.Sprintf(pipeline, shellQuote(l.self)+" "+serveCommand)
	process, err := l.start(l.dir, environ.New([]string{"PATH=" + os.Getenv("PATH")}), "/bin/sh", "-c", script)
	if err != nil {
		return nil, err
	}
	return newClient(name, newPipeTransport(process), process, "")
}

// subjects starts every route to the server, and warms each up, since Node.js compiles at run time.
func (l *runner) subjects(p payload, warmUp int) ([]*client, error) {
	starters := []func() (*client, error){
		func() (*client, error) { return l.startPiped(directName, "exec %s") },
		func() (*client, error) { return l.startPiped(floorName, "cat | cat | %s | cat | cat") },
		func() (*client, error) {
			c, err := l.newCompanion(workload{instances: 1})
			if err != nil {
				return nil, err
			}
			return c.agent()
		},
	}
	if l.peers {
		for _, other := range peers {
			starters = append(starters, func() (*client, error) { return l.startPeer(other) })
		}
	}
	clients := make([]*client, len(starters))
	for i, start := range starters {
		var err error
		if clients[i], err = start(); err != nil {
			return nil, err
		}
		if _, err = clients[i].calls(p, warmUp, 1); err != nil {
			return nil, err
		}
	}
	return clients, nil
}

// measureSmallCall has no target, since no agent makes one call right after another.
func measureSmallCall(l *runner, r *report) error {
	const title = "Small call"
	times, err := timeBursts(l, r, title, small, l.count(100, 3), l.count(50, 10))
	if err == nil {
		r.add(title+", median", againstFloor(times), "none", "")
	}
	return err
}

// lonePause is long enough for every process on the path to go idle, as it does between an agent's real calls.
const lonePause = 30 * time.Millisecond

// measureLoneCall times calls that each follow a pause.
func measureLoneCall(l *runner, r *report) error {
	clients, err := l.subjects(small, l.count(2000, 10))
	if err != nil {
		return err
	}
	times, err := interleave(len(clients), l.count(200, 3), 1, func(i int) (float64, error) {
		time.Sleep(lonePause)
		took, err := clients[i].calls(small, 1, 1)
		return took.Seconds(), err
	})
	if err != nil {
		return err
	}
	const title = "Lone call"
	r.add(title+", median", againstFloor(times), floorTarget, verdict(meetsFloorTarget(times)))
	r.addLatencies(title, clients, times)
	return nil
}

func measureLargeResult(l *runner, r *report) error {
	const title = "1 MB result"
	times, err := timeBursts(l, r, title, large, l.count(40, 2), l.count(5, 2))
	if err == nil {
		r.add(title+", median", againstFloor(times), floorTarget, verdict(meetsFloorTarget(times)))
	}
	return err
}

// timeBursts times single calls, in short bursts that go round the subjects.
func timeBursts(l *runner, r *report, title string, p payload, rounds, burst int) ([]samples, error) {
	clients, err := l.subjects(p, rounds*burst/2)
	if err != nil {
		return nil, err
	}
	times, err := interleave(len(clients), rounds, burst, func(i int) (float64, error) {
		took, err := clients[i].calls(p, 1, 1)
		return took.Seconds(), err
	})
	if err == nil {
		r.addLatencies(title, clients, times)
	}
	return times, err
}

const floorTarget = "at most 1.75 × the floor"

func meetsFloorTarget(times []samples) bool {
	return times[atCompanion].median() <= 1.75*times[atFloor].median()
}

func againstFloor(times []samples) string {
	floor, own := times[atFloor].median(), times[atCompanion].median()
	return fmt.Sprintf("%s, %.2f × the floor's %s", duration(own), own/floor, duration(floor))
}

func (r *report) addLatencies(title string, clients []*client, times []samples) {
	chart := panel{title: title + ", median"}
	for i, c := range clients {
		r.detail(c.name, title+", median", duration(times[i].median()))
		r.detail(c.name, title+", p99", duration(times[i].quantile(0.99)))
		chart.bars = append(chart.bars, bar{c.name, times[i].median()})
	}
	r.panels = append(r.panels, chart)
}

func measureThroughput(l *runner, r *report) error {
	clients, err := l.subjects(small, l.count(2000, 10))
	if err != nil {
		return err
	}
	// Each sample is as many calls as the one before suggests will fill this time.
	span := time.Duration(l.count(400, 20)) * time.Millisecond
	counts := slices.Repeat([]int{l.count(20, 2) * inFlight}, len(clients))
	rates, err := interleave(len(clients), l.count(11, 2), 1, func(i int) (float64, error) {
		took, err := clients[i].calls(small, counts[i], inFlight)
		rate := float64(counts[i]) / took.Seconds()
		counts[i] = max(int(rate*span.Seconds()), 2*inFlight)
		return rate, err
	})
	if err != nil {
		return err
	}

	title := fmt.Sprintf("Calls a second, %d in flight", inFlight)
	own, best := rates[atCompanion].median(), firstPeer
	for i, c := range clients {
		r.detail(c.name, title, whole(rates[i].median()))
		if i > firstPeer && rates[i].median() > rates[best].median() {
			best = i
		}
	}
	const target = "at least 5 × the best peer"
	if !l.peers {
		r.add(title, whole(own), target, noPeers)
		return nil
	}
	theirs := rates[best].median()
	r.add(title, fmt.Sprintf("%s, %.1f × the %s of %s", whole(own), own/theirs, whole(theirs), clients[best].name), target, verdict(own >= 5*theirs))
	return nil
}
