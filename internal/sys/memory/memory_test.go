package memory

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

// held is the part of the heap that has not been given back.
func held() (bytes uint64) {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() + samples[1].Value.Uint64()
}

func TestEachSpellOfWorkIsGivenBack(t *testing.T) {
	const size = 64 << 20
	ReleaseWhenQuiet(100 * time.Millisecond)
	for spell := range 3 {
		runtime.KeepAlive(make([]byte, size))
		// Go alone would not even collect it for two minutes.
		for deadline := time.Now().Add(30 * time.Second); held() > size/4; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%d bytes are still held after spell %d", held(), spell)
			}
		}
	}
}
