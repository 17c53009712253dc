// Bench measures the companion against a direct connection, a floor of bare pipes, and other MCP proxies, all in one
// run. It prints a Markdown table and draws a chart. Run it from the repository's root, on Linux or macOS:
//
//	make bench
//	go run ./bench -quick -peers=false -rows call,large
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// measure is one line of the targets.
type measure struct {
	name string
	run  func(*runner, *report) error
}

var measures = []measure{
	{"call", measureSmallCall}, {"lone", measureLoneCall}, {"large", measureLargeResult}, {"throughput", measureThroughput},
	{"memory", measureMemory}, {"huge", measureHugeResult}, {"spawn", measureSpawn}, {"attach", measureAttach}, {"scale", measureScale}, {"sandbox", measureSandbox},
	{"worktree", measureWorktree}, {"recall", measureRecall}, {"ranking", measureRanking}, {"search", measureSearchBytes}, {"agents", measureAgents},
	{"prompts", measurePrompts},
}

type options struct {
	rows          []string
	peers, quick  bool
	binary, chart string
	liveMCPBench  string
	timeout       time.Duration
}

// count returns the size of a full run or of a quick one.
func (o options) count(full, quick int) int {
	if o.quick {
		return quick
	}
	return full
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == serveCommand {
		serve(os.Args[2:])
		return
	}
	if err := run(parseFlags()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseFlags() options {
	var (
		o     options
		names []string
	)
	for _, m := range measures {
		names = append(names, m.name)
	}
	rows := flag.String("rows", strings.Join(names, ","), "the `measures` to take")
	flag.BoolVar(&o.peers, "peers", true, "also measure mcp-hub, mcp-proxy and supergateway, from bench/node_modules")
	flag.BoolVar(&o.quick, "quick", false, "take a few samples at small sizes, only to see that everything runs")
	flag.StringVar(&o.binary, "binary", "", "measure this `program` in place of a new build")
	flag.StringVar(&o.chart, "chart", "bin/bench.svg", "where to write the chart of call times")
	flag.StringVar(&o.liveMCPBench, "livemcpbench", "", "the `folder` with LiveMCPBench's tools.json and all_annotations.json")
	flag.DurationVar(&o.timeout, "timeout", 30*time.Minute, "give up after this long")
	flag.Parse()
	o.rows = strings.Split(*rows, ",")
	for _, row := range o.rows {
		if !slices.Contains(names, row) {
			fmt.Fprintf(os.Stderr, "bench: there is no measure %q; choose from %s\n", row, strings.Join(names, ", "))
			os.Exit(2)
		}
	}
	return o
}

func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	l, err := newRunner(ctx, o)
	if err != nil {
		return err
	}
	defer l.close()

	r := &report{quick: o.quick}
	for _, m := range measures {
		if !slices.Contains(o.rows, m.name) {
			continue
		}
		fmt.Fprintln(os.Stderr, "measuring", m.name)
		if err := m.run(l, r); err != nil {
			r.print(os.Stdout)
			return fmt.Errorf("%s: %w\n%s", m.name, cmp.Or(context.Cause(ctx), err), l.stderrTail())
		}
		l.clear()
	}
	r.print(os.Stdout)
	return writeChart(o.chart, r.panels)
}
