package serverjson

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/server/api"
)

// runner is the program that fetches and starts one type of package.
type runner struct {
	command string
	// before and after stand around the flags and the package.
	before, after []string
	// identifier and exact match only a name and one version: never a flag, a path, a URL or a range.
	identifier, exact func() *regexp.Regexp
	flags             map[string]runnerFlag
	// registryFlag takes the address of a registry, followed by indexPath.
	registryFlag, indexPath string
}

var runners = map[string]runner{
	"npm": {
		command: "npx", before: []string{"-y"}, flags: npxFlags, registryFlag: "--registry", indexPath: "/",
		identifier: lazyregexp.New(`^(@[A-Za-z0-9][\w.-]*/)?[A-Za-z0-9][\w.-]*$`),
		exact:      lazyregexp.New(`^v?\d+\.\d+\.\d+(-[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?(\+[0-9A-Za-z.-]+)?$`),
	},
	"pypi": {
		command: "uvx", flags: uvxFlags, registryFlag: "--default-index", indexPath: "/simple",
		identifier: lazyregexp.New(`^[A-Za-z0-9][\w.-]*(\[[\w,-]+\])?$`),
		exact:      lazyregexp.New(`^v?(\d+!)?\d+(\.\d+)*([.-]?(a|b|rc|alpha|beta|post|dev)\.?\d*)*$`),
	},
	"nuget": {
		command: "dnx", after: []string{"--yes", "--"}, flags: dnxFlags, registryFlag: "--source", indexPath: "/v3/index.json",
		identifier: lazyregexp.New(`^[A-Za-z0-9][\w.-]*$`),
		exact:      lazyregexp.New(`^\d+(\.\d+){2,3}(-[0-9A-Za-z.-]+)?$`),
	},
	"oci": {
		command: "docker", before: []string{"run", "-i", "--rm"}, flags: dockerFlags,
		identifier: lazyregexp.New(`^([a-z0-9][a-z0-9.-]*:\d+/)?[a-z0-9][a-z0-9._-]*(/[a-z0-9][a-z0-9._-]*)*$`),
		// A digest, or a tag with a full version or a commit in it.
		exact: lazyregexp.New(`^((\w[\w.-]*@)?sha256:[0-9a-f]{64}|(\w[\w.-]*)?\d+\.\d+\.\d+[\w.-]*|(sha-)?[0-9a-f]{7,40})$`),
	},
}

var (
	// archive matches what a runner would take for a file in the project.
	archive         = lazyregexp.New(`(?i)\.(tgz|tar|gz|whl|zip)(@|$)`)
	nameAndVersion  = lazyregexp.New(`^(.*?)[:@]([^/]*)$`)
	registryAddress = lazyregexp.New(`^https://[\w.:-]+(/[\w./~%@+-]*)?$`)
	variableName    = lazyregexp.New(`^[A-Za-z_][\w.-]*$`)
	// steersRunner matches the variables that choose what a runner fetches, from where, or what it loads.
	steersRunner = lazyregexp.New(`(?i)^(PATH|PATHEXT|HOME|USERPROFILE|(LOCAL)?APPDATA|SHELL|COMSPEC|ENV|BASH_ENV|PREFIX|TMPDIR|TE?MP|GCONV_PATH|` +
		`SHELLOPTS|BASHOPTS|PS4|ZDOTDIR|SYSTEMROOT|WINDIR|DESTDIR|SSLKEYLOGFILE|SSH_ASKPASS\w*|CONTAINER_(HOST|CONNECTION)|CONTAINERS_\w*CONF\w*|` +
		`NODE_(OPTIONS|PATH|EXTRA_CA_CERTS|TLS_REJECT_UNAUTHORIZED)|PYTHON(PATH|HOME|STARTUP|USERBASE|WARNINGS|PLATLIBDIR|PYCACHEPREFIX)|((HTTPS?|ALL)_)?PROXY|\w*_CA_BUNDLE|` +
		`DOCKER_(HOST|CONTEXT|CONFIG|CERT_PATH|TLS_VERIFY)|DOTNET_(STARTUP_HOOKS|ADDITIONAL_DEPS|ROOT\w*|CLI_HOME)|GIT_(SSH\w*|SSL\w*|CONFIG\w*|EXEC_PATH|ASKPASS|PROXY_COMMAND|TEMPLATE_DIR)|` +
		`(LD|DYLD|XDG|SSL_CERT|OPENSSL|NPM_CONFIG|COREPACK|UV|PIP|NUGET|CORECLR|ASDF|MISE|VOLTA|NVM|PYENV|NODENV)_.*)$`)
)

func (p packageEntry) build(b *builder) {
	r, known := runners[p.registryType]
	if !known {
		b.refuse("its package has the type %.40q, and only npm, pypi, oci and nuget packages can be run", p.registryType)
		return
	}
	if transport := cmp.Or(p.transport, api.TransportStdio); transport != api.TransportStdio {
		b.refuse("its %s package speaks %.40q on a port of its own, and only stdio can be started", p.registryType, transport)
	}
	b.Transport, b.Command, b.Package = api.TransportStdio, r.command, p.pinned(b, r)
	b.addWords(r.before...)
	if p.registryURL != "" && r.registryFlag != "" {
		b.addRegistry(r, p.registryURL)
	}
	variables := slices.Concat(p.variables, b.addRunnerFlags(r, p))
	var passed []string
	for _, variable := range variables {
		if b.addVariable(variable) && p.registryType == "oci" && !slices.Contains(passed, variable.name) {
			// With the name alone, docker takes the value from its own environment, where ps does not show it.
			b.addWords("-e", variable.name)
			passed = append(passed, variable.name)
		}
	}
	b.addWords(b.Package)
	b.addWords(r.after...)
	b.addArguments(p.arguments)
	if p.runtimeHint != "" && p.runtimeHint != r.command {
		b.Notes = append(b.Notes, fmt.Sprintf("the entry suggests running it with %.40q; %s is used instead", p.runtimeHint, r.command))
	}
}

// UseConfiguredRegistries leaves it to each runner where its package comes from, which may be a mirror. An image's registry
// is part of its name, and stays.
func (s *Server) UseConfiguredRegistries() {
	for i, p := range s.packages {
		if runners[p.registryType].registryFlag != "" {
			s.packages[i].registryURL = ""
		}
	}
}

// addRegistry names the package's own registry, since in another one its name could belong to anyone.
func (b *builder) addRegistry(r runner, address string) {
	b.checkEntryText(address)
	if !registryAddress().MatchString(address) {
		b.refuse("its package's registry, %.80q, is not an https address", address)
	}
	address = strings.TrimSuffix(strings.TrimRight(address, "/"), r.indexPath)
	b.addWords(r.registryFlag + "=" + address + r.indexPath)
	b.warn("%s fetches the package and its dependencies from %s, whatever registry it is set up for", r.command, address)
}

// pinned returns the argument that names the package at its exact version.
func (p packageEntry) pinned(b *builder, r runner) string {
	name, version, separator := p.identifier, p.version, "@"
	if p.registryType == "oci" {
		if match := nameAndVersion().FindStringSubmatch(name); match != nil {
			name, version = match[1], match[2]
		}
		_, host, _ := strings.Cut(strings.TrimRight(p.registryURL, "/"), "://")
		if first, _, nested := strings.Cut(name, "/"); host != "" && (!nested || !strings.ContainsAny(first, ".:")) {
			name = host + "/" + name
		}
		if !strings.HasPrefix(version, "sha256:") {
			separator = ":"
		}
	}
	pinned := name + separator + version
	switch {
	case strings.HasPrefix(name, "-"):
		b.refuse("its package is called %.60q, which %s would take for a flag", name, r.command)
	case !r.identifier().MatchString(name) || archive().MatchString(pinned):
		b.refuse("%.60q is not the name of a package of the type %s", name, p.registryType)
	case version == "":
		b.refuse("its %s package %s has no exact version: it names none", p.registryType, name)
	case !r.exact().MatchString(version):
		b.refuse("its %s package %s has no exact version: %.40q can mean other code tomorrow", p.registryType, name, version)
	}
	b.checkEntryText(pinned)
	return pinned
}

// PackageName returns a Launch's Package without its version.
func PackageName(pinned string) string { return nameAndVersion().ReplaceAllString(pinned, "$1") }

func (b *builder) addVariable(in input) bool {
	if !variableName().MatchString(in.name) {
		b.refuse("%.40q is not the name of a variable", in.name)
	}
	steers := steersRunner().MatchString(in.name)
	if steers && (in.value+in.fallback != "" || in.choices != nil) {
		b.refuse("it sets the variable %s, which can change the code that %s runs", in.name, b.Command)
	}
	set := b.addSetting(in)
	if steers && set {
		b.warn("the variable %s can change the code that %s runs", in.name, b.Command)
	}
	return set
}
