package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"go.etcd.io/bbolt"

	"mcp-companion/internal/testkit"
	"mcp-companion/server/api"
)

func TestRegistryDamagedThenRecovered(t *testing.T) {
	t.Parallel()
	box := testkit.New(t)
	box.Instance("db", testkit.Script{}, "--env", "TOKEN=kept-value")
	box.MustRun("deny", "db", "echo")
	editor := box.Editor(testkit.EditorOptions{})
	path := filepath.Join(box.CompanionHome, "registry.db")
	if err := os.Truncate(path, 8<<10); err != nil {
		t.Fatal(err)
	}
	damaged := box.Read(path)

	for _, args := range [][]string{{"list"}, {"add", "x", "--", "srv"}, {"remove", "db"}, {"allow", "db", "echo"}, {"call", "db", "echo"}} {
		result := box.Run(args...)
		if testkit.Contains(t, result.String(), path, "damaged", "doctor"); result.Code != 1 {
			t.Errorf("%q: %s", args, result)
		}
	}
	registryRefused(t, editor.Request(api.MethodInstancesList, nil), api.CodeFailed, "damaged")
	testkit.Contains(t, testkit.JSON(editor.Status().Problems), "damaged")
	testkit.Contains(t, box.Run("doctor").String(), "damaged", "--recover")
	if box.Read(path) != damaged {
		t.Fatal("the damaged file was written to")
	}

	box.Run("doctor", "--recover")
	if aside, _ := filepath.Glob(path + ".damaged-*"); len(aside) != 1 || box.Read(aside[0]) != damaged {
		t.Errorf("the damaged file was not kept: %v", aside)
	}
	if registryLaunch(t, editor).Env["TOKEN"] != "kept-value" || !editor.CallTool("db", "echo", nil).IsError() {
		t.Error("the secret or the deny rule did not come back to the running editor")
	}
}

func TestRegistryLockedByAnotherProgram(t *testing.T) {
	t.Parallel()
	box := testkit.New(t)
	box.Instance("db", testkit.Script{})
	editor := box.Editor(testkit.EditorOptions{})
	registryLaunch(t, editor)
	var holder *bbolt.DB
	testkit.Eventually(t, "the registry's lock", func() bool {
		var err error
		holder, err = bbolt.Open(filepath.Join(box.CompanionHome, "registry.db"), 0o600, &bbolt.Options{Timeout: 1})
		return err == nil
	})
	defer holder.Close()

	list := testkit.Start(t, box.Command("list"))
	registryLaunch(t, editor)
	registryRefused(t, registryUpsert(editor, `{"name":"x","command":"srv"}`), api.CodeFailed, "locked by another process", "try again")
	if result := list.Wait(); result.Code != 1 {
		t.Errorf("list: %s", result)
	}
	holder.Close()
	registrySave(t, editor, `{"name":"x","command":"srv"}`)
}
