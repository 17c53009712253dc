package cmdline

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mcp-companion/internal/text/lazyregexp"
)

// runner is a program that fetches a package and runs it.
type runner struct {
	// words start its command line.
	words []string
	// packageFlags name the package, in place of the first argument that is no flag.
	packageFlags []string
	// switches are its flags that take no value. Where nil, valueFlags are those that take one.
	switches, valueFlags []string
	pinned               func() *regexp.Regexp
	// separator stands between a package and its version.
	separator string
}

var (
	npmPinned    = lazyregexp.New(`.@[v=]?\d+\.\d+\.\d+([-+][\w.+-]+)?$|#[0-9a-f]{7,40}$`)
	pythonPinned = lazyregexp.New(`(==|@)v?\d[\w.!+-]*$|@[0-9a-f]{7,40}(#.*)?$`)
	imagePinned  = lazyregexp.New(`@sha256:|:[\w.-]*\d[\w.-]*$`)
	localPath    = lazyregexp.New(`^([./~$]|file:|[A-Za-z]:[\\/])`)

	npmValueFlags    = strings.Fields(`--registry --cache --prefix --userconfig --loglevel --node-options -w --workspace`)
	pythonValueFlags = strings.Fields(`-p --python -w --with --with-editable --with-requirements -c --constraints --index -i
		--index-url --default-index --extra-index-url -f --find-links --env-file --directory --project --cache-dir --prerelease
		--exclude-newer --refresh-package --pip-args`)
	imageSwitches = strings.Fields(`-i -t -it -ti -d -q -P --rm --init --interactive --tty --detach --quiet --privileged --read-only`)
)

func npmRunner(words ...string) runner {
	return runner{words: words, packageFlags: []string{"-p", "--package"}, valueFlags: npmValueFlags, pinned: npmPinned, separator: "@"}
}

func pythonRunner(words ...string) runner {
	return runner{words: words, packageFlags: []string{"--from", "--spec"}, valueFlags: pythonValueFlags, pinned: pythonPinned, separator: "=="}
}

func imageRunner(words ...string) runner {
	return runner{words: words, switches: imageSwitches, pinned: imagePinned, separator: ":"}
}

var runners = []runner{
	npmRunner("npx"), npmRunner("bunx"), npmRunner("pnpx"), npmRunner("npm", "exec"), npmRunner("pnpm", "dlx"), npmRunner("yarn", "dlx"),
	pythonRunner("uvx"), pythonRunner("uv", "tool", "run"), pythonRunner("pipx", "run"),
	imageRunner("docker", "run"), imageRunner("podman", "run"),
}

// Unpinned finds the package or image that a runner such as npx, uvx or docker would fetch in whatever version is newest.
// It returns the index of that argument, or -1, and what goes between such a package and its version.
func Unpinned(command string, args []string) (index int, separator string) {
	words := append([]string{ProgramName(command)}, args...)
	start := 0
	if words[0] == "cmd" && len(words) > 2 && strings.EqualFold(words[1], "/c") {
		start, words[2] = 2, ProgramName(words[2])
	}
	for _, r := range runners {
		end := start + len(r.words)
		if end > len(words) || !slices.Equal(words[start:end], r.words) {
			continue
		}
		if i, name := r.findPackage(words[end:]); name != "" && !r.pinned().MatchString(name) && !localPath().MatchString(name) && !strings.Contains(name, "${") {
			return end + i - 1, r.separator
		}
	}
	return -1, ""
}

// ProgramName returns the last name of a command's path on any system, in lower case and without ".exe" or ".cmd".
func ProgramName(command string) string {
	name := strings.ToLower(path.Base(strings.ReplaceAll(command, `\`, "/")))
	return strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
}

// findPackage returns the argument that names the package, and that name. It is empty if nothing is fetched.
func (r runner) findPackage(args []string) (int, string) {
	for i := 0; i < len(args); i++ {
		flag, value, hasValue := strings.Cut(args[i], "=")
		switch {
		case !strings.HasPrefix(flag, "-"):
			return i, args[i]
		case flag == "--no-install" || flag == "--no":
			return 0, ""
		case slices.Contains(r.packageFlags, flag) && hasValue:
			return i, value
		case slices.Contains(r.packageFlags, flag) && i+1 < len(args):
			return i + 1, args[i+1]
		case !hasValue && (slices.Contains(r.valueFlags, flag) || r.switches != nil && !slices.Contains(r.switches, flag)):
			i++
		}
	}
	return 0, ""
}
