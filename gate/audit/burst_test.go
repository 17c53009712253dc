package audit

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"mcp-companion/server/api"
)

func TestABurstSharesWritesAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "audit.jsonl")
		log := Open(Options{Path: path, Burst: time.Second})
		record := func(count int) {
			for range count {
				log.Record(entry(1))
			}
		}
		wantOnDisk := func(want int, when string) {
			t.Helper()
			if text, _ := os.ReadFile(path); bytes.Count(text, []byte("\n")) != want {
				t.Fatalf("%s the file has %d lines, want %d", when, bytes.Count(text, []byte("\n")), want)
			}
		}
		record(3)
		wantOnDisk(1, "at the start of a burst")
		time.Sleep(3 * time.Second)
		wantOnDisk(3, "after the burst")
		record(2)
		if page, err := log.Read(t.Context(), "", api.AuditParams{All: true}); err != nil || len(page.Entries) != 5 {
			t.Fatalf("a read saw %d entries (%v)", len(page.Entries), err)
		}
		record(maxWaiting + 1)
		wantOnDisk(5+maxWaiting, "in a long burst")
		_ = log.Close()
		wantOnDisk(6+maxWaiting, "after Close")
	})
}
