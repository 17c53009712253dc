package memory

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"
)

// await polls, since the runtime signals nothing. Go alone would not even collect for two minutes.
func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for " + what)
		}
	}
}

const large = 64 << 20

var garbage []byte

func TestEachSpellOfWorkIsFollowedByARelease(t *testing.T) {
	const automatic, forced = "/gc/cycles/automatic:gc-cycles", "/gc/cycles/forced:gc-cycles"
	ReleaseWhenQuiet(100 * time.Millisecond)
	// The first release needs no spell, and each has two collections.
	released := readMetric(forced) + 2
	for range 3 {
		await(t, "a release", func() bool { return readMetric(forced) >= released })
		released = readMetric(forced) + 2
		for until := readMetric(automatic) + 5; readMetric(automatic) < until; {
			garbage = make([]byte, 1<<20)
		}
	}
}

func TestOnlyASmallHeapIsCollectedLess(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	CollectLessWhileSmall()
	settlesAt := func(percent uint64) func() bool {
		return func() bool {
			runtime.GC()
			return readMetric("/gc/gogc:percent") == percent
		}
	}
	kept := make([]byte, large)
	await(t, "the usual pace", settlesAt(100))
	runtime.KeepAlive(kept)
	await(t, "the slower pace", settlesAt(400))
}
