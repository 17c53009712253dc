package environ

import (
	"maps"
	"path"
	"slices"
)

// base is what every server gets, with the lists below. It leaves out what changes from one terminal to the next (TERM, PWD, SHLVL)
// and anything that is a credential by nature. docs/host.md lists it.
var base = []string{
	"HOME", "PATH", "USER", "LOGNAME", "SHELL",
	"LANG", "LANGUAGE", "LC_*", "TZ",
	"TMPDIR", "TEMP", "TMP",
	"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR",
	"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS",
	"SSH_AUTH_SOCK",
	"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY",
	"APPDATA", "LOCALAPPDATA", "USERPROFILE", "USERNAME", "USERDOMAIN", "HOMEDRIVE", "HOMEPATH",
	"SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "PROCESSOR_ARCHITECTURE",
	"PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMW6432",
}

// Proxies names the variables that choose a proxy.
var Proxies = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy"}

// Certificates names the variables by which a program trusts a company's own authority.
var Certificates = []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}

// VersionManagers names the variables from which a version manager's shim learns where its programs are, and which
// version to run. The managers' other variables, such as MISE_GITHUB_TOKEN, may be credentials.
var VersionManagers = []string{
	"ASDF_DIR", "ASDF_DATA_DIR", "ASDF_CONFIG_FILE", "ASDF_*TOOL_VERSIONS_FILENAME", "ASDF_*_VERSION",
	"MISE_*_DIR", "MISE_*CONFIG_FILE", "MISE_*_FILENAME", "MISE_*_FILENAMES", "MISE_TRUSTED_CONFIG_PATHS", "MISE_ENV", "MISE_*_VERSION",
	"VOLTA_HOME", "NVM_DIR", "NVM_HOME", "NVM_SYMLINK", "NODE_VERSION", "FNM_DIR", "COREPACK_HOME",
	"PYENV_ROOT", "PYENV_VERSION", "RBENV_ROOT", "RBENV_VERSION", "NODENV_ROOT", "NODENV_VERSION", "GOENV_ROOT", "GOENV_VERSION",
	"JENV_ROOT", "JENV_VERSION", "SDKMAN_DIR", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "CARGO_HOME", "PROTO_HOME", "AQUA_ROOT_DIR", "AQUA_GLOBAL_CONFIG",
}

// ForServer returns what a server starts with: the variables of this file's lists, and those that match a glob of inherit.
func (e Env) ForServer(inherit []string) Env {
	return e.Only(slices.Concat(base, Proxies, Certificates, VersionManagers, inherit)...)
}

// Only returns the variables whose names match one of the globs. A malformed glob matches nothing.
func (e Env) Only(globs ...string) Env {
	kept := make(map[string]variable)
	for _, glob := range globs {
		glob = key(glob)
		if isName(glob) {
			if v, ok := e.byKey[glob]; ok {
				kept[glob] = v
			}
			continue
		}
		for name, v := range e.byKey {
			if matches, _ := path.Match(glob, name); matches {
				kept[name] = v
			}
		}
	}
	return Env{kept}
}

// Without returns the variables that Only leaves out.
func (e Env) Without(globs ...string) Env {
	kept := maps.Clone(e.byKey)
	for name := range e.Only(globs...).byKey {
		delete(kept, name)
	}
	return Env{kept}
}

// isName reports whether text is a plain variable name.
func isName(text string) bool {
	for _, c := range []byte(text) {
		if c != '_' && (c < '0' || c > '9') && (c < 'A' || c > 'Z') && (c < 'a' || c > 'z') {
			return false
		}
	}
	return text != ""
}
