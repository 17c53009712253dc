// Package memory paces the garbage collector for a long-lived process that works in short spells.
package memory

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// ReleaseWhenQuiet frees unused memory once the garbage collector has had no work for the time of quiet, and again after
// each later spell of work. Go alone takes minutes, since a quiet process collects no garbage. What is still in
// use at that moment is freed after the collection that Go runs every two minutes.
func ReleaseWhenQuiet(quiet time.Duration) {
	timer := time.AfterFunc(quiet, func() {
		runtime.GC() // Pools keep their contents through one collection.
		debug.FreeOSMemory()
	})
	const automaticCollections = "/gc/cycles/automatic:gc-cycles"
	seen := readMetric(automaticCollections)
	afterEachCollection(func() {
		// The timer's own collections must not set it again.
		if now := readMetric(automaticCollections); now != seen {
			seen = now
			timer.Reset(quiet)
		}
	})
}

// CollectLessWhileSmall lets a small heap grow to five times its size between collections, and a larger one to twice its
// size as usual. Otherwise every second result of 1 MB would start a collection.
func CollectLessWhileSmall() {
	const small, percentWhileSmall = 8 << 20, 400
	usual, current := debug.SetGCPercent(percentWhileSmall), percentWhileSmall
	afterEachCollection(func() {
		percent := usual
		if readMetric("/gc/heap/live:bytes") < small {
			percent = percentWhileSmall
		}
		// Setting it stops the world.
		if percent != current {
			current = percent
			debug.SetGCPercent(percent)
		}
	})
}

func afterEachCollection(run func()) {
	// An object with a pointer is never allocated in one block with others, which could keep it alive.
	runtime.AddCleanup(new(*byte), func(struct{}) {
		run()
		afterEachCollection(run)
	}, struct{}{})
}

func readMetric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
