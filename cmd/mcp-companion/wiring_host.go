package main

import (
	"context"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/Masterminds/semver/v3"

	"mcp-companion/internal/config"
	"mcp-companion/internal/daemon"
	"mcp-companion/internal/host"
	"mcp-companion/internal/relay"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/buildinfo"
	"mcp-companion/internal/sys/logfile"
	"mcp-companion/internal/sys/memory"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/server"
	"mcp-companion/server/api"
)

const maxLogBytes = 1 << 20

// readsRestrictions is the first version that reads a registry with restricted instances.
var readsRestrictions = semver.MustParse("0.2.0-0")

// service is a host with its log. It serves both editors and agents.
type service struct {
	host *host.Host
	log  *logfile.File
}

func logPath(home string) string { return filepath.Join(home, "logs", "host.log") }

func openService(options host.Options) *service {
	home := options.Home
	// A home that cannot be made is reported by the first thing that needs it.
	_ = os.MkdirAll(home, 0o700)
	self := executable(home)
	proc.UseReaper(self, reapCommandName)
	proc.UseWrapper(self, execCommandName)
	masker, log := new(secret.Masker), logfile.New(logPath(home), maxLogBytes)
	options.Executable, options.Masker, options.LogFile = self, masker, logPath(home)
	options.Log = slog.New(masker.Handler(slog.NewTextHandler(log, nil)))
	h, hosts := host.New(options), daemon.Client{Home: home, Version: buildinfo.Version}
	// An older host that is running would not refuse the registry, but go on serving what it last read.
	h.Registry.GuardFormat(func() error { return hosts.CheckNoneOlder(context.Background(), readsRestrictions) })
	return &service{host: h, log: log}
}

func (s *service) handle(ctx context.Context, from daemon.Stream, conn io.ReadWriteCloser) error {
	stream := host.Stream{
		Dir: from.Dir, Env: from.Env, Process: from.Process,
		Serve: from.Mode.Serve, NoOverlay: from.Mode.NoOverlay, Only: from.Mode.Only,
		AgentAsks: from.Mode.Approvals == api.AskedByAgent, Client: from.Mode.Client, Tools: from.Mode.Tools,
	}
	if from.Mode.Kind == daemon.Agent {
		return relay.Serve(ctx, s.host, stream, conn)
	}
	return server.Serve(ctx, s.host, stream, conn)
}

func (s *service) close() {
	s.host.Close()
	proc.RemoveExecutableCopy()
	_ = s.log.Close()
}

// openBackground is the service of the background host.
func openBackground(home string, isMain bool) daemon.Service {
	memory.CollectLessWhileSmall()
	options := host.Options{Home: home, Shared: true}
	if !isMain {
		// `approve N` reaches one host, where N must not be another call than in the prompt of a second host.
		options.CallsFrom = 1000 * (10 + rand.IntN(90))
	}
	s := openService(options)
	logCrashes(logPath(home))
	return daemon.Service{
		Version: buildinfo.Version,
		Handle:  s.handle,
		Idle:    func() time.Duration { return config.Load(config.Path(home)).Limits.HostIdle },
		Close:   s.close,
		Log:     s.host.Log(),
	}
}

// logCrashes sends the runtime's crash output to the log, since a background host has no stderr.
func logCrashes(path string) {
	_ = os.Mkdir(filepath.Dir(path), 0o700)
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_ = debug.SetCrashOutput(file, debug.CrashOptions{})
		_ = file.Close()
	}
}
