package upstream

import (
	"context"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcp-companion/internal/mcpwire"
)

func TestTheEraIsFound(t *testing.T) {
	t.Parallel()
	const unsupported = `{"code":-32022,"message":"no","data":{"supported":["2026-07-28"]}}`
	for name, test := range map[string]struct {
		remembered, want string
		play             func(s *fixture, p *scriptedServer)
	}{
		"refuses the probe": {"", mcpwire.Legacy, func(_ *fixture, p *scriptedServer) {
			p.replyError(p.expect("server/discover"), unknown)
			p.handshake()
		}},
		"answers anything with nothing": {"", mcpwire.Legacy, func(_ *fixture, p *scriptedServer) {
			p.reply(p.expect("server/discover"), `{}`)
			p.handshake()
		}},
		"ignores the probe": {"", mcpwire.Legacy, func(_ *fixture, p *scriptedServer) {
			p.expect("server/discover")
			p.handshake()
		}},
		"exits on the probe": {"", mcpwire.Legacy, func(s *fixture, p *scriptedServer) {
			p.expect("server/discover")
			p.write("!exit 1")
			s.next().handshake()
		}},
		"dies of the probe at the next line": {"", mcpwire.Legacy, func(s *fixture, p *scriptedServer) {
			p.expect("server/discover")
			p.expect("initialize")
			p.write("!exit 1")
			s.next().handshake()
		}},
		"is modern and slow": {"", mcpwire.Modern, func(_ *fixture, p *scriptedServer) {
			probe := p.expect("server/discover")
			p.replyError(p.expect("initialize"), unsupported)
			p.reply(probe, discovered)
		}},
		"is of both eras and slow": {"", mcpwire.Modern, func(_ *fixture, p *scriptedServer) {
			probe, open := p.expect("server/discover"), p.expect("initialize")
			p.write(answerTo(probe, discovered), answerTo(open, initialized))
			p.reply(p.expect("server/discover"), discovered)
		}},
		"is of both eras, slow, and keeps to initialize": {"", mcpwire.Legacy, func(_ *fixture, p *scriptedServer) {
			probe, open := p.expect("server/discover"), p.expect("initialize")
			p.write(answerTo(probe, discovered), answerTo(open, initialized))
			p.replyError(p.expect("server/discover"), unknown)
		}},
		"has become modern": {mcpwire.Legacy, mcpwire.Modern, func(_ *fixture, p *scriptedServer) {
			p.replyError(p.expect("initialize"), unsupported)
			p.reply(p.expect("server/discover"), discovered)
		}},
		"refuses a newer revision": {"2024-11-05", "2024-11-05", func(_ *fixture, p *scriptedServer) {
			p.replyError(p.expect("initialize"), `{"code":-32602,"message":"no","data":{"supported":["2024-11-05"]}}`)
			open := p.expect("initialize")
			wantIn(p.t, string(open.Params), "2024-11-05")
			p.reply(open, `{"protocolVersion":"2024-11-05"}`)
		}},
	} {
		t.Run("a server that "+name, func(t *testing.T) {
			s := newFixture(t)
			connected := s.connect(Options{Last: mcpwire.ServerInfo{Version: test.remembered, SoleEra: test.remembered != ""}})
			test.play(s, s.next())
			h, err := connected()
			must(t, err)
			wantEqual(t, h.Info().Version, test.want)
			wantEqual(t, h.Info().SoleEra, !strings.Contains(name, "both eras"))
		})
	}
}

func TestAServerOfBothErasIsOpenedAsPreferred(t *testing.T) {
	t.Parallel()
	launch, options := childLaunch(t, "sdk", mcpwire.Modern), Options{}
	for _, want := range []string{mcpwire.Modern, mcpwire.Legacy, mcpwire.Modern} {
		options.PreferLegacy = want == mcpwire.Legacy
		options.Last = connect(t, launch, options).Info()
		wantEqual(t, options.Last.Version, want)
	}

	sessionless := serveHTTP(t, sdkHandler(t, mcpwire.Modern, &mcp.StreamableHTTPOptions{Stateless: true}))
	wantEqual(t, connect(t, httpLaunch(sessionless.URL), Options{PreferLegacy: true}).Info().Version, mcpwire.Modern)
}

func answerTo(m mcpwire.Message, result string) string {
	return string(mcpwire.Message{ID: m.ID, Result: []byte(result)}.Append(nil))
}

func onLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells whether a process has read its input")
	}
}

func TestTheProbeWaitsForASlowStart(t *testing.T) {
	onLinux(t)
	s := newFixture(t)
	connected, p := s.connect(Options{}), s.nextIdle()
	time.Sleep(1500 * time.Millisecond) // The slow start itself.
	p.write("!read")
	p.reply(p.expect("server/discover"), discovered)
	_, err := connected()
	must(t, err)
	p.sync()
}

func TestAServerThatFailsToStartIsStartedOnce(t *testing.T) {
	onLinux(t)
	s := newFixture(t)
	connected := s.connect(Options{})
	s.nextIdle().write("!exit 3")
	_, err := connected()
	wantEqual(t, describe(mcpwire.Result{}, err), "error: the server exited: exit code 3")
}

func TestAServerThatExitsOnInitializeIsStartedOnce(t *testing.T) {
	s := newFixture(t)
	connected, p := s.connect(Options{PreferLegacy: true}), s.next()
	p.expect("initialize")
	p.write("!exit 3")
	_, err := connected()
	wantEqual(t, describe(mcpwire.Result{}, err), "error: the server exited: exit code 3")
}

func TestAServerOfAnUnknownRevision(t *testing.T) {
	s := newFixture(t)
	connected, p := s.connect(Options{}), s.next()
	p.replyError(p.expect("server/discover"), `{"code":-32022,"message":"no","data":{"supported":["2031-01-01"]}}`)
	_, err := connected()
	wantIn(t, describe(mcpwire.Result{}, err), "2031-01-01", mcpwire.Modern, "update")
}

func TestACancelledHandshakeLeavesNoProcess(t *testing.T) {
	s := newFixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	failed := background(func() string {
		_, err := Connect(ctx, s.launch, Options{})
		return describe(mcpwire.Result{}, err)
	})
	p := s.nextIdle()
	cancel()
	wantEqual(t, await(t, failed), "error: context canceled")
	if _, err := p.lines.ReadLine(); !errors.Is(err, io.EOF) && runtime.GOOS != "windows" {
		t.Errorf("the process lives on: %v", err)
	}
}
