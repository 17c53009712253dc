package memory

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"
)

// held is the part of the heap that has not been given back.
func held() uint64 {
	return readMetric("/memory/classes/heap/objects:bytes") + readMetric("/memory/classes/heap/free:bytes")
}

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

func TestEachSpellOfWorkIsGivenBack(t *testing.T) {
	ReleaseWhenQuiet(100 * time.Millisecond)
	for range 3 {
		// A collection that begins just as the last one is being noticed goes unnoticed, so a spell has several.
		for range 10 {
			runtime.KeepAlive(make([]byte, large))
		}
		await(t, "the memory", func() bool { return held() < large/4 })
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
