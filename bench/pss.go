package main

import (
	"slices"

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
		pss, err := procMB(pid, "smaps_rollup", "Pss")
		if err != nil {
			return 0, err
		}
		megabytes += pss
	}
	return megabytes, nil
}
