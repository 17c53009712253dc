package config

import (
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func TestLoadWaitsOutASaveThatEmptiesTheFileFirst(t *testing.T) {
	path := Path(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, time.Now(), time.Now()); err != nil {
			t.Fatal(err)
		}
		loaded := make(chan *Config, 1)
		go func() { loaded <- Load(path) }()
		synctest.Wait()
		if err := os.WriteFile(path, []byte(`{"mode": "deny"}`), 0o600); err != nil {
			t.Fatal(err)
		}
		if c := <-loaded; c.Mode != "deny" {
			t.Errorf("mode = %s", c.Mode)
		}
	})
}
