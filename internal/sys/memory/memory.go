// Package memory gives the system back what a long-lived process no longer needs. Go alone takes minutes to do so,
// since a process that has gone quiet collects no garbage.
package memory

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// ReleaseWhenQuiet frees unused memory once the garbage collector has had no work for the time of quiet, and again after
// each later spell of work. It does not poll.
func ReleaseWhenQuiet(quiet time.Duration) {
	timer := time.AfterFunc(quiet, func() {
		runtime.GC() // Pools keep their contents through one collection.
		debug.FreeOSMemory()
	})
	seen := automaticCollections()
	afterEachCollection(func() {
		// The timer's own collections must not set it again.
		if now := automaticCollections(); now != seen {
			seen = now
			timer.Reset(quiet)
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

func automaticCollections() uint64 {
	sample := []metrics.Sample{{Name: "/gc/cycles/automatic:gc-cycles"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
