package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"mcp-companion/internal/testkit"
	"mcp-companion/internal/testkit/script"
	"mcp-companion/server/api"
)

const toolsChanged = "notifications/tools/list_changed"

// floodScript has the tools flood and look, the second with that description.
func floodScript(description string, more ...string) testkit.Script {
	look := fmt.Sprintf(`{"name":"look","description":%q,"inputSchema":{"type":"object"}}`, description)
	return testkit.Script{Tools: append([]string{"flood", look}, more...)}
}

// flood returns after the server has sent list_changed for three seconds, about once a millisecond.
func flood(t *testing.T, agent *testkit.Agent) {
	t.Helper()
	gateWantAllowed(t, agent.CallTool("db__flood", `{"count":3000}`))
}

func floodBox(t *testing.T, description string) (*testkit.Sandbox, *testkit.Server) {
	t.Parallel()
	box := testkit.NewShared(t)
	box.Config(relayConfig)
	db := box.Instance("db", floodScript(description))
	box.MustRun("refresh", "db")
	return box, db
}

func TestListChangedFloodIsCoalesced(t *testing.T) {
	box, db := floodBox(t, "Version "+script.FloodCount)
	agent := box.Agent(testkit.AgentOptions{})
	agent.WaitTool("db__flood", true)
	before, began := len(db.Received("tools/list")), time.Now()
	flood(t, agent)
	// A burst of 8 refreshes and then one a second, and the agent's list and call, which the limit does not cover. Each
	// fetches again if a notice overtakes it, up to four times in all. A slow machine only raises the bound.
	if fetches := len(db.Received("tools/list")) - before; fetches > 4*(8+1+2+int(time.Since(began).Seconds())) {
		t.Errorf("the list was fetched %d times", fetches)
	}
	db.Set(floodScript("Last", "added"))
	agent.WaitTool("db__added", true)
}

func TestListChangedIsNotPassedOnForAnUnchangedList(t *testing.T) {
	box, db := floodBox(t, "Always the same")
	agent := box.Agent(testkit.AgentOptions{})
	agent.WaitTool("db__flood", true)
	gateWantAllowed(t, agent.CallTool("db__look", `{}`))
	flood(t, agent)
	if got := agent.Received(toolsChanged); len(got) > 0 {
		t.Fatalf("the agent was sent list_changed %d times", len(got))
	}
	db.Set(floodScript("Always the same", "added"))
	agent.Next(toolsChanged)
}

func TestListChangedFloodCausesOneNoticeUntilAccepted(t *testing.T) {
	box, db := floodBox(t, "Version "+script.FloodCount)
	editor, agent := approvalEditor(box, testkit.EditorOptions{}), box.Agent(testkit.AgentOptions{})
	agent.WaitTool("db__flood", true)
	flood(t, agent)
	editor.Next(api.NotifyToolsChanged)
	editor.WaitMessage("accept db")
	testkit.Call[api.ChangeList](editor, api.MethodGateChanges, api.NameParams{Name: "db"})
	if notices, popups := editor.Received(api.NotifyToolsChanged), editor.Received("window/showMessage"); len(notices) != 1 || len(popups) != 1 {
		t.Fatalf("the editor got %d notices and %d messages", len(notices), len(popups))
	}

	box.MustRun("accept", "db")
	db.Set(floodScript("Changed again"))
	editor.Next(api.NotifyToolsChanged)
}

func TestListChangedWithEverNewNamesDoesNotGrowTheRegistry(t *testing.T) {
	box, db := floodBox(t, "Original")
	editor := box.Editor(testkit.EditorOptions{Capabilities: `{}`})
	invented := 0
	// sizeAfterInventing returns the size of the registry after the server has listed 10,000 names, 500 at a time.
	sizeAfterInventing := func() int {
		for range 20 {
			names := make([]string, 500)
			for i := range names {
				invented++
				names[i] = fmt.Sprintf("tool_%06d", invented)
			}
			db.Set(floodScript("Original", names...))
			testkit.Call[struct{}](editor, api.MethodInstancesRefresh, api.NameParams{Name: "db"})
		}
		return registrySize(box)
	}
	if first, second := sizeAfterInventing(), sizeAfterInventing(); second > first+first/2 {
		t.Errorf("the registry grew from %d to %d bytes", first, second)
	}
	// The pin of a tool that was listed all along is still there.
	db.Set(floodScript("Replaced"))
	testkit.Call[struct{}](editor, api.MethodInstancesRefresh, api.NameParams{Name: "db"})
	testkit.Contains(t, box.MustRun("accept", "db", "--dry-run"), "Original", "Replaced")
}

// registrySize leaves out the zeros at the end, since the file is extended in large steps.
func registrySize(box *testkit.Sandbox) int {
	return len(strings.TrimRight(box.Read("~/.mcp-companion/registry.db"), "\x00"))
}
