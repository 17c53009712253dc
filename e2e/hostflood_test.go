//go:build stress && linux

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"mcp-companion/internal/testkit"
)

// hostFloodScene has a bystander who shares the server "db" with an agent that never reads.
func hostFloodScene(t *testing.T) (box *testkit.Sandbox, db *testkit.Server, bystander *testkit.Agent, deaf *hostThinAgent) {
	box = testkit.NewShared(t)
	box.Config(`{"mode":"auto"}`)
	db = box.Instance("db", testkit.Script{})
	bystander = box.Agent(testkit.AgentOptions{})
	bystander.WaitTool("db__echo", true)
	return box, db, bystander, hostStartThinAgent(box)
}

// hostExpectBounded has the bystander work, and then weighs the host.
func hostExpectBounded(box *testkit.Sandbox, bystander *testkit.Agent, maxHeap int) {
	box.T.Helper()
	for i := range 200 {
		if answer := bystander.CallTool("db__echo", fmt.Sprintf(`{"n":%d}`, i)); !answer.OK() {
			box.T.Fatalf("the bystander got %s", answer)
		}
	}
	usage := hostMeasure(box, sharingHostPID(box))
	if box.T.Logf("the host holds %+v", usage); usage.heap > maxHeap || usage.goroutines > 200 {
		box.T.Errorf("that is more than %d bytes or 200 goroutines", maxHeap)
	}
}

func TestStressHostBoundsAClientThatStopsReading(t *testing.T) {
	box, db, bystander, deaf := hostFloodScene(t)
	const results, size = 400, 1 << 20
	for id := range results {
		deaf.call(id+1, fmt.Sprintf(`{"name":"db__big","arguments":{"count":%d}}`, size))
	}
	db.WaitReceived("tools/call", 8)
	hostExpectBounded(box, bystander, 300<<20) // The relay keeps 256 MiB for an agent, and then drops results.

	answered := map[string]bool{}
	for range results {
		line, err := deaf.answer()
		if err != nil {
			t.Fatal(err)
		}
		answered[string(testkit.Decode[testkit.Message](t, line).ID)] = true
	}
	if len(answered) != results {
		t.Errorf("%d of %d calls were answered", len(answered), results)
	}
	hostExpectBounded(box, bystander, 16<<20)
}

func TestStressHostBoundsAServerThatFloods(t *testing.T) {
	count := 1_000_000
	if testing.Short() {
		count = 200_000
	}
	box, db, bystander, deaf := hostFloodScene(t)
	bystander.Request("logging/setLevel", `{"level":"error"}`)
	flood := fmt.Sprintf(`{"name":"db__progress","arguments":{"count":%d},"_meta":{"progressToken":1}}`, count)
	deaf.call(1, flood)
	db.WaitReceived("tools/call", 1)
	lines := slices.Repeat([]string{
		`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`,
		`{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"flood"}}`,
		"not JSON",
	}, count/40)
	if !bystander.CallTool("db__noise", map[string][]string{"lines": lines}).OK() {
		t.Fatal("the flood did not end")
	}
	// A second flood, which is read, ends when the first is about over.
	reader := hostStartThinAgent(box)
	reader.call(1, flood)
	if _, err := reader.answer(); err != nil {
		t.Fatal(err)
	}
	hostExpectBounded(box, bystander, 32<<20)
	if lists := len(db.Received("tools/list")); lists > len(lines)/10 {
		t.Errorf("the server was listed %d times", lists)
	}
	if line, err := deaf.answer(); err != nil || !testkit.Decode[testkit.Message](t, line).OK() {
		t.Errorf("the flooded call got %s, %v", line, err)
	}
}
