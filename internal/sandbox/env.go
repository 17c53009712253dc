package sandbox

import (
	"path/filepath"
	"strings"

	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/realpath"
)

// unreachable names what is out of a server's reach, and would only make it fail later.
var unreachable = []string{"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "SSH_AUTH_SOCK", "DOCKER_*", "XDG_RUNTIME_DIR"}

// env returns a server's environment as it is inside. What its entry sets differently from the client stays.
func (c *Config) env(l *layout, server environ.Env) environ.Env {
	inherited := func(name string) bool { return server.Get(name) == c.Env.Get(name) }
	dropped := server.Only(unreachable...).Pairs()
	if !c.FilesOnly {
		// The host uses the proxy, since a server that could reach one could reach everything.
		dropped = append(dropped, server.Only(environ.Proxies...).Pairs()...)
	}
	for _, pair := range server.Only("XDG_*_HOME", "COREPACK_HOME").Pairs() {
		if _, folder, _ := strings.Cut(pair, "="); !realpath.Contains(l.Home, folder) {
			dropped = append(dropped, pair)
		}
	}
	inside := server
	for _, pair := range dropped {
		if name, _, _ := strings.Cut(pair, "="); inherited(name) {
			inside = inside.Without(name)
		}
	}
	own := map[string]string{"HOME": l.Home, "TMPDIR": l.Temp, "TEMP": l.Temp, "TMP": l.Temp}
	if l.shows(l.UserHome, read) && !l.shows(l.UserHome, write) {
		own["XDG_CACHE_HOME"], own["npm_config_cache"] = filepath.Join(l.Temp, "cache"), filepath.Join(l.Temp, "npm")
	}
	for name, value := range own {
		if inherited(name) || server.Get(name) == "" {
			inside = inside.With(name + "=" + value)
		}
	}
	// Otherwise npx asks its registry at every start, and hangs when that is refused.
	if !c.FilesOnly && len(server.Only("npm_config_prefer_o*", "NPM_CONFIG_PREFER_O*").Pairs()) == 0 {
		inside = inside.With("npm_config_prefer_offline=true")
	}
	// npm's check for its own updates would be a question about a host that the server has no use for.
	if !c.FilesOnly {
		inside = inside.With("npm_config_update_notifier=false")
	}
	return inside
}
