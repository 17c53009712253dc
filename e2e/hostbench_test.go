package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"testing"
	"time"

	"mcp-companion/internal/testkit"
)

const hostInitialize = `{"jsonrpc":"2.0","id":0,"method":"initialize",` +
	`"params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"thin","version":"1"}}}`

// hostThinAgent keeps and parses nothing, for tests in which testkit's agent would dominate the cost.
type hostThinAgent struct {
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *bufio.Reader
}

// hostStartThinAgent returns after the handshake.
func hostStartThinAgent(box *testkit.Sandbox, flags ...string) *hostThinAgent {
	box.T.Helper()
	cmd := box.Command(append([]string{"mcp"}, flags...)...)
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		box.T.Fatal(err)
	}
	a := &hostThinAgent{cmd, input, bufio.NewReader(output)}
	box.T.Cleanup(a.close)
	a.send(hostInitialize)
	if _, err := a.answer(); err != nil {
		box.T.Fatal(err)
	}
	a.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return a
}

func (a *hostThinAgent) send(line string) { _, _ = io.WriteString(a.input, line+"\n") }

func (a *hostThinAgent) call(id int, params string) {
	a.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":%s}`, id, params))
}

// answer returns the next line that is not a notification.
func (a *hostThinAgent) answer() ([]byte, error) {
	for {
		if line, err := a.output.ReadBytes('\n'); err != nil || !bytes.HasPrefix(line, []byte(`{"jsonrpc":"2.0","method"`)) {
			return line, err
		}
	}
}

func (a *hostThinAgent) close() {
	_ = a.input.Close()
	_, _ = io.Copy(io.Discard, a.output)
	_ = a.cmd.Wait()
}

// From the spawn of `mcp`, with no host running, to the first list of 20 known instances.
func BenchmarkHostColdFirstList(b *testing.B) {
	box := testkit.NewShared(b)
	server := box.Server("srv", testkit.Script{})
	for i := range 20 {
		name := fmt.Sprint("db", i)
		box.MustRun("add", name, "--", "srv", name)
		box.MustRun("refresh", name)
	}
	starts := len(server.Starts())
	var times []time.Duration
	for b.Loop() {
		box.MustRun("stop")
		began := time.Now()
		agent := hostStartThinAgent(box)
		agent.send(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
		list, _ := agent.answer()
		times = append(times, time.Since(began))
		agent.close()
		if listed := bytes.Count(list, []byte(`__echo"`)); listed != 20 || len(server.Starts()) != starts {
			b.Fatalf("%d instances listed, %d servers started", listed, len(server.Starts())-starts)
		}
	}
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
}
