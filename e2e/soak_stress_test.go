//go:build stress && linux

package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"mcp-companion/internal/testkit"
)

// soakUsage has what the host holds and what it has stored, by name.
type soakUsage map[string]int

// soakCaps has the files that grow by design, and the size at which they must stop: two generations, each with the
// line that filled it.
var soakCaps = soakUsage{
	"bytes in audit.jsonl":   2 * (mixedAuditBytes + 8<<10),
	"bytes in logs/host.log": 2 * (1<<20 + 8<<10),
	// The last 64 KiB for each of four servers, in each project at either of its paths.
	"bytes in logs/servers": 4 * 2 * mixedProjects * 68 << 10,
	"files in logs/servers": 4*2*mixedProjects + 1,
}

func TestStressSoakLevelsOff(t *testing.T) {
	m := newMixedLoad(t)
	half, pause := 5*time.Minute, 80*time.Millisecond
	// The heap's slack is for tables that take hours to reach their bounds: hooks' calls, and the former names of tools.
	slack := soakUsage{"heap": 3 << 19, "resident": 16 << 20, "goroutines": 10, "descriptors": 8, "bytes": 64 << 10, "files": 8, "records": 8}
	if testing.Short() {
		// The host's bounded tables are still filling, and some branches have yet to be seen.
		half, pause = time.Second, 0
		maps.Copy(slack, soakUsage{"heap": 3 << 20, "bytes": 256 << 10, "files": 12, "records": 64})
	} else {
		// The host remembers this many turns, which the first half alone would not reach.
		for range 4096 {
			m.agents[0].beginTurn()
			m.agents[0].call("db", "echo")
		}
	}
	host, began := sharingHostPID(m.box), time.Now()
	runUntil := func(end time.Duration) (usage soakUsage) {
		for usage == nil || time.Since(began) < end {
			for next := time.Since(began).Truncate(half/5) + half/5; time.Since(began) < next; {
				m.round(pause)
			}
			m.rest()
			usage = soakMeasure(m.box, host)
			t.Logf("after %s: %s", time.Since(began).Round(time.Second), usage)
		}
		return usage
	}
	halfway := runUntil(half)
	runUntil(2 * half)

	// Servers that nobody uses any more may still be stopping.
	var grown []string
	defer func() {
		for _, line := range grown {
			t.Error(line)
		}
	}()
	testkit.Eventually(t, "the usage to level off", func() bool {
		grown = soakMeasure(m.box, host).grownSince(halfway, slack)
		return len(grown) == 0
	})
	m.check()
}

// grownSince describes each figure that is over its cap or, with none, has grown by more than the slack for its unit.
func (u soakUsage) grownSince(earlier, slack soakUsage) (grown []string) {
	for name, value := range u {
		unit, _, _ := strings.Cut(name, " ")
		limit, capped := soakCaps[name]
		if !capped {
			limit = earlier[name] + slack[unit]
		}
		if value > limit {
			grown = append(grown, fmt.Sprintf("%s: %d halfway and %d at the end, which is over %d", name, earlier[name], value, limit))
		}
	}
	return grown
}

func (u soakUsage) String() string {
	var figures []string
	for _, name := range slices.Sorted(maps.Keys(u)) {
		if u[name] > 0 {
			figures = append(figures, fmt.Sprint(name, " ", u[name]))
		}
	}
	return strings.Join(figures, ", ")
}

func soakMeasure(box *testkit.Sandbox, host int) soakUsage {
	held := hostMeasure(box, host)
	usage := soakUsage{"heap": held.heap, "goroutines": held.goroutines, "descriptors": held.descriptors}
	var pages, resident int
	if _, err := fmt.Sscan(box.Read(fmt.Sprintf("/proc/%d/statm", host)), &pages, &resident); err != nil {
		box.T.Fatal(err)
	}
	usage["resident"] = resident * os.Getpagesize()
	for _, root := range []string{box.Home, filepath.Join(box.Dir, "tmp")} {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return nil
			}
			if info, err := entry.Info(); err == nil {
				group := soakGroup(box, path)
				usage["files in "+group]++
				// Blocks, since the registry's stamp counts by its size and takes no space.
				usage["bytes in "+group] += int(info.Sys().(*syscall.Stat_t).Blocks) * 512
			}
			return nil
		})
	}
	usage.countRecords(box)
	return usage
}

// soakGroup names the part of the companion's home that a path is in.
func soakGroup(box *testkit.Sandbox, path string) string {
	inside, ok := strings.CutPrefix(path, box.CompanionHome+"/")
	if !ok {
		return "other places"
	}
	group, rest, _ := strings.Cut(inside, "/")
	if group == "logs" && rest != "" {
		log, _, _ := strings.Cut(rest, "/")
		group += "/" + log
	}
	return strings.TrimSuffix(group, ".1")
}

// countRecords looks into the registry, whose file grows in steps that would hide a slow leak.
func (u soakUsage) countRecords(box *testkit.Sandbox) {
	db, err := bbolt.Open(filepath.Join(box.CompanionHome, "registry.db"), 0, &bbolt.Options{ReadOnly: true, Timeout: testkit.Timeout})
	if err != nil {
		box.T.Fatal(err)
	}
	defer db.Close()
	_ = db.View(func(tx *bbolt.Tx) error {
		return tx.ForEach(func(name []byte, bucket *bbolt.Bucket) error {
			u["records of "+string(name)] = bucket.Stats().KeyN
			return nil
		})
	})
}
