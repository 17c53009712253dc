package relay

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"mcp-companion/gate"
	"mcp-companion/internal/daemon"
	"mcp-companion/internal/forward"
	"mcp-companion/internal/host"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/upstream"
)

const (
	largeCall = 20 << 20
	// sizeServerArgument makes the test binary run serveSizes.
	sizeServerArgument = "size-server"
)

var requestID = regexp.MustCompile(`^\{"jsonrpc":"2.0","id":(\d+)`)

// sizeResponse answers any request, initialize included, with the request's size. It returns "" for a notification.
func sizeResponse(start []byte, size int) string {
	id := requestID.FindSubmatch(start)
	if id == nil {
		return ""
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{"protocolVersion":%q,"mebibytes":%d}}`+"\n", id[1], mcpwire.Legacy, size>>20)
}

func serveSizes() {
	lines := mcpwire.NewReader(os.Stdin)
	for line, err := lines.ReadLine(); err == nil; line, err = lines.ReadLine() {
		fmt.Print(sizeResponse(line, len(line)))
	}
}

var sizeServers = map[string]func(testing.TB) upstream.Launch{
	"stdio": func(testing.TB) upstream.Launch {
		self, _ := os.Executable()
		return upstream.Launch{Path: self, Args: []secret.Value{secret.New(sizeServerArgument)}}
	},
	"http": func(t testing.TB) upstream.Launch {
		// It runs in the measured process, so it must not keep the body.
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			start, _ := io.ReadAll(io.LimitReader(r.Body, 64))
			rest, _ := io.Copy(io.Discard, r.Body)
			_, _ = io.WriteString(w, sizeResponse(start, len(start)+int(rest)))
		}))
		t.Cleanup(server.Close)
		return upstream.Launch{Transport: "http", URL: secret.New(server.URL)}
	},
}

// largeCaller joins the forwarder, the relay and the upstream in this process. The function that it returns makes one
// large call, and returns all the bytes allocated meanwhile as a multiple of its size. The peak cannot be higher.
func largeCaller(t testing.TB, launch upstream.Launch) func() float64 {
	session, err := upstream.Connect(t.Context(), launch, upstream.Options{Last: mcpwire.ServerInfo{Version: mcpwire.Legacy, SoleEra: true}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(session.Close)
	project := serving(func(ctx context.Context, r host.Request) (json.RawMessage, error) {
		_, permit := (&gate.Policy{Mode: "auto"}).Decide(gate.Call{Instance: r.Server, Tool: "a", Arguments: r.Params.Get("arguments")})
		result, err := session.CallTool(ctx, permit, nil, r.Params, r.Caller)
		return result.Raw, err
	})
	forwarder := forward.Forwarder{Stderr: io.Discard}
	forwarder.Dial = func(context.Context) (daemon.Conn, error) {
		return daemon.Local(func(ctx context.Context, _ daemon.Stream, conn io.ReadWriteCloser) error {
			newStream(conn, "", slog.New(slog.DiscardHandler)).serve(ctx, project)
			return nil
		}, daemon.Stream{}), nil
	}
	input, requests := io.Pipe()
	responses, output := io.Pipe()
	ended := make(chan error)
	forwarder.Input, forwarder.Output = input, output
	go func() { ended <- forwarder.Run(t.Context()) }()
	t.Cleanup(func() { _, _ = requests.Close(), <-ended })

	lines := bufio.NewReader(responses)
	roundTrip := func(line []byte) string {
		_, _ = requests.Write(line)
		response, _ := lines.ReadString('\n')
		return response
	}
	roundTrip([]byte(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{}}` + "\n"))
	call := []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"db__a","arguments":{"text":"` +
		strings.Repeat("x", largeCall) + `"}}}` + "\n")
	return func() float64 {
		runtime.GC()
		runtime.GC() // Two collections empty the buffer pools, as the pause before a real call does.
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		expect(t, roundTrip(call), `"mebibytes":20}`)
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc-before.TotalAlloc) / largeCall
	}
}

func TestALargeCallAllocatesAtMostTenTimesItsSize(t *testing.T) {
	for name, launch := range sizeServers {
		t.Run(name, func(t *testing.T) {
			if multiple := largeCaller(t, launch(t))(); multiple > 10 {
				t.Errorf("the call allocated %.1f times its size", multiple)
			}
		})
	}
}

func BenchmarkLargeCall(b *testing.B) {
	for name, launch := range sizeServers {
		b.Run(name, func(b *testing.B) {
			call, worst := largeCaller(b, launch(b)), 0.0
			for b.Loop() {
				worst = max(worst, call())
			}
			b.ReportMetric(worst, "allocated/size")
		})
	}
}
