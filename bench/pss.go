package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"mcp-companion/internal/testkit/proctree"
)

// proportionalMB adds up Linux's PSS of some processes and their descendants, so that a page that they share counts once.
func proportionalMB(roots []int) (megabytes float64, err error) {
	pids := slices.Clone(roots)
	for _, root := range roots {
		pids = append(pids, proctree.Descendants(root)...)
	}
	// The host is also the child of the agent that started it.
	slices.Sort(pids)
	for _, pid := range slices.Compact(pids) {
		rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		if err != nil {
			return 0, err
		}
		_, after, _ := strings.Cut(string(rollup), "\nPss:")
		var kilobytes float64
		if _, err := fmt.Sscan(after, &kilobytes); err != nil {
			return 0, fmt.Errorf("process %d has no PSS: %w", pid, err)
		}
		megabytes += kilobytes * 1024 / 1e6
	}
	return megabytes, nil
}
