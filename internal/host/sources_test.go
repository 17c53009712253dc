package host

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestASaveInTwoStepsIsNeverSeenHalfDone(t *testing.T) {
	for name, firstStep := range map[string]func(path string) error{
		"emptied":    func(path string) error { return os.Truncate(path, 0) },
		"moved away": func(path string) error { return os.Rename(path, path+"~") },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "config.json")
				save := func(text string) {
					if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
						t.Error(err)
					}
				}
				var file tracked[string]
				load := func() string {
					return *file.load(path, func(data []byte, _ error, _ *string) *string { return new(string(data)) })
				}
				save("old")
				load()

				if err := firstStep(path); err != nil {
					t.Fatal(err)
				}
				defer time.AfterFunc(22*time.Millisecond, func() { save("newer") }).Stop()
				if got := load(); got != "newer" {
					t.Errorf("during the save the file was taken for %q", got)
				}
				if err := firstStep(path); err != nil {
					t.Fatal(err)
				}
				if got := load(); got != "" {
					t.Errorf("with no second step the file was taken for %q", got)
				}
			})
		})
	}
}
