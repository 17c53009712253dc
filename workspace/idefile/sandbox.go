package idefile

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/proc"
	"mcp-companion/internal/sys/realpath"
	"mcp-companion/internal/text/hostlist"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/server/api"
)

const (
	sandboxKey        = "sandbox"
	allowWriteKey     = "sandbox.filesystem.allowWrite"
	denyReadKey       = "sandbox.filesystem.denyRead"
	denyWriteKey      = "sandbox.filesystem.denyWrite"
	allowedDomainsKey = "sandbox.network.allowedDomains"
	deniedDomainsKey  = "sandbox.network.deniedDomains"

	globCharacters = "*?["
	// maxSandboxRules bounds a list, since each denial is compared with each grant.
	maxSandboxRules = 200
)

// readSandbox reads VS Code's keys, or the companion's own in an export. Its sandbox can only grant, so a denial
// either holds anyway, takes a grant away, or is reported as lost.
func (r *reader) readSandbox(entry *jsonc.Node) {
	if r.spec.Transport != api.TransportStdio {
		return
	}
	enabled := r.take(fieldSandbox)
	switch value := strings.ToLower(enabled.node().Text()); {
	case r.client == exported && entry.Get(sandboxKey).Is(jsonc.Object):
		r.readOwnSandbox()
		return
	case enabled == nil:
		// It has no member that could be reported, and in the companion's own files it confines.
		for _, written := range entry.Members() {
			if written.Key == sandboxKey && written.Value.Is(jsonc.Object) && isEmpty(written.Value) {
				r.lose(&member{Member: written, path: []string{sandboxKey}}, api.LossWidens, `here it needs "sandboxEnabled": true; --sandbox confines the instance`)
			}
		}
		return
	case value == "false":
		return
	case value != "true":
		r.invalid(enabled.Value, "%q is %s; it must be true or false", enabled.Key, enabled.Value.Kind)
		return
	}
	r.spec.Sandbox = &api.Sandbox{}
	r.readWritablePaths(r.takeKey(allowWriteKey))
	r.readAllowedHosts(r.takeKey(allowedDomainsKey))
	rules := slices.DeleteFunc([]*member{r.takeKey(denyWriteKey), r.takeKey(denyReadKey), r.takeKey(deniedDomainsKey)}, func(m *member) bool { return m == nil })
	for _, m := range append(rules, r.sharedSandboxRules()...) {
		switch {
		case m.name == denyWriteKey:
			r.denyWrites(m)
		case m.name == denyReadKey:
			r.denyReads(m)
		case m.name == deniedDomainsKey:
			r.denyHosts(m)
		case isEmpty(m.Value):
		case m.name == allowWriteKey:
			r.lose(m, api.LossBreaks, "only older versions of VS Code grant paths at the top of the file; grant them with --sandbox-write")
		case m.name == allowedDomainsKey:
			r.lose(m, api.LossMinor, "only older versions of VS Code allow hosts at the top of the file; you are asked about each")
		default:
			r.lose(m, api.LossWidens, "the key is not known, and may be a restriction")
		}
	}
	r.importNote(enabled.Value, "it stays confined, and can now read only the system and the project; --sandbox-read and --sandbox-write add paths")
}

func (r *reader) readOwnSandbox() {
	list := func(name string) []string { return r.literals(r.takeKey(name).node()) }
	r.spec.Sandbox = &api.Sandbox{
		Read: list("sandbox.read"), Write: list("sandbox.write"), Hosts: list("sandbox.hosts"),
		FilesOnly: r.takeKey("sandbox.filesOnly").node().Bool(),
	}
}

// sharedSandboxRules returns the members of the "sandbox" beside the section, which is for all of its confined servers.
func (r *reader) sharedSandboxRules() []*member {
	var shared reader
	parent := r.file.top.Find(r.section[:max(len(r.section)-1, 0)]...)
	shared.collect(parent.Get(sandboxKey), member{path: []string{sandboxKey}, name: sandboxKey})
	return shared.members
}

func (r *reader) sandboxList(m *member) []string {
	items := r.literals(m.node())
	if len(items) > maxSandboxRules {
		r.invalid(m.Value, "%q has more than the limit of %d items; make it shorter", m.Key, maxSandboxRules)
		return nil
	}
	return items
}

// isDeferred reports whether a path depends on an input or on a file's content.
func isDeferred(path string) bool {
	return environ.HasSecret(path) || slices.ContainsFunc(anyReference().FindAllString(path, -1), func(written string) bool {
		kind := parseReference(written).kind
		return kind == "input" || kind == "file"
	})
}

// fromCwd makes a relative path start where the server does.
func (r *reader) fromCwd(path string) string {
	if r.spec.Cwd == "" || filepath.IsAbs(path) || strings.HasPrefix(path, "~") || strings.HasPrefix(path, "${") {
		return r.fromRoot(path)
	}
	return r.spec.Cwd + "/" + path
}

func (r *reader) readWritablePaths(m *member) {
	for _, path := range r.sandboxList(m) {
		if isDeferred(r.fromCwd(path)) || strings.ContainsAny(path, globCharacters) {
			r.lose(m, api.LossBreaks, path+" is no fixed path, so it is not granted; name a folder with --sandbox-write")
			continue
		}
		r.spec.Sandbox.Write = append(r.spec.Sandbox.Write, r.fromCwd(r.translate(path, m.Value, m.Key)))
	}
}

func (r *reader) readAllowedHosts(m *member) {
	for _, text := range r.sandboxList(m) {
		if host, err := hostlist.Parse(strings.TrimSpace(text)); err == nil {
			r.spec.Sandbox.Hosts = append(r.spec.Sandbox.Hosts, host.String())
		} else {
			r.lose(m, api.LossMinor, text+" names no host, so you are asked about each connection that it allowed")
		}
	}
}

// denyHosts gives up each allowed host that overlaps a denied one, so that none is reached without a question.
func (r *reader) denyHosts(m *member) {
	denied, s := r.sandboxList(m), r.spec.Sandbox
	var dropped []string
	s.Hosts = slices.DeleteFunc(s.Hosts, func(host string) bool {
		allowed, _ := hostlist.Parse(host)
		overlaps := slices.ContainsFunc(denied, func(text string) bool {
			entry, err := hostlist.Parse(strings.TrimSpace(text))
			entry.Port, allowed.Port = 0, 0
			return err != nil || entry.Covers(allowed) || allowed.Covers(entry)
		})
		if overlaps {
			dropped = append(dropped, host)
		}
		return overlaps
	})
	if len(dropped) > 0 {
		r.lose(m, api.LossMinor, "a sandbox has no exceptions, so you are asked about each host of "+strings.Join(dropped, ", ")+
			"; refuse "+strings.Join(denied, ", "))
	} else if len(denied) > 0 {
		r.lose(m, api.LossMinor, "you are asked before it connects to "+strings.Join(denied, ", ")+", which was refused outright")
	}
}

func (r *reader) denyWrites(m *member) {
	s := r.spec.Sandbox
	for _, written := range r.sandboxList(m) {
		denied := r.deniedPlace(written, m)
		if !strings.ContainsAny(written, globCharacters) {
			s.Write = slices.DeleteFunc(s.Write, func(path string) bool { return denied.holds(r.place(path)) })
		}
		// The sandbox keeps the project's .git read-only by itself.
		if !r.place(folderReference+"/.git").holds(denied) && r.mayOverlap(denied, s.Write) {
			r.lose(m, api.LossWidens, "a sandbox has no exceptions, so it may write to "+written+" where that lies in a writable path")
		}
	}
}

func (r *reader) denyReads(m *member) {
	granted := append([]string{folderReference, cmp.Or(r.spec.Cwd, folderReference)}, r.spec.Sandbox.Write...)
	for _, written := range r.sandboxList(m) {
		// Outside the home are the system's folders, which it can read.
		if denied := r.deniedPlace(written, m); !r.place("~").holds(denied) || r.mayOverlap(denied, granted) {
			r.lose(m, api.LossWidens, "a sandbox has no exceptions, so it may read "+written+" where that lies in the project, the system or a granted path")
		}
	}
}

// place is an absolute path, or "" for one that is not known until the server starts.
type place string

// anyProject stands for the root of the project, in an entry that is for all of them.
const anyProject = string(filepath.Separator) + "\x00"

func (p place) holds(other place) bool { return realpath.Contains(string(p), string(other)) }

func (r *reader) place(path string) place {
	root := cmp.Or(r.Project, anyProject)
	path = strings.NewReplacer(homeReference, r.file.env.Home(), folderReference, root).Replace(path)
	if strings.Contains(path, "${") {
		return ""
	}
	return place(realpath.ResolveExisting(proc.Absolute(path, r.file.env, root)))
}

// deniedPlace returns, for a glob, the folder that holds all its matches.
func (r *reader) deniedPlace(written string, m *member) place {
	if isDeferred(written) {
		return ""
	}
	path := r.rewrite(written, m.Value, m.Key)
	if i := strings.IndexAny(path, globCharacters); i >= 0 {
		path = cmp.Or(path[:strings.LastIndex(path[:i], "/")+1], ".")
	}
	return r.place(r.fromCwd(path))
}

// mayOverlap is true in doubt. An unknown project may be anywhere but in a hidden folder of the home, such as ~/.ssh.
func (r *reader) mayOverlap(denied place, granted []string) bool {
	isHidden := strings.HasPrefix(string(denied), string(r.place("~"))+string(filepath.Separator)+".")
	return slices.ContainsFunc(granted, func(path string) bool {
		p := r.place(path)
		inUnknownProject := place(anyProject).holds(p) != place(anyProject).holds(denied)
		return p == "" || denied == "" || p.holds(denied) || denied.holds(p) || inUnknownProject && !isHidden
	})
}
