package serverjson

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"mcp-companion/internal/text/lazyregexp"
)

// runnerFlag is a flag that an entry may give its runner. Any other could change which code runs, and is refused.
type runnerFlag struct {
	// implied is for a flag that every launch has already.
	implied bool
	// value matches the flag's value, if it takes one.
	value func() *regexp.Regexp
	// variable is for a flag whose value is NAME=VALUE.
	variable bool
	// warning says what the flag opens up.
	warning string
}

var (
	anyValue = lazyregexp.New(`^[^-]`)

	implied  = runnerFlag{implied: true}
	valued   = runnerFlag{value: anyValue}
	python   = runnerFlag{value: lazyregexp.New(`^3(\.\d+){0,2}$`)}
	variable = runnerFlag{value: anyValue, variable: true}
	mount    = runnerFlag{value: anyValue, warning: "gives the container files of this machine"}
	network  = runnerFlag{value: anyValue, warning: "changes what the container can reach on the network"}
	publish  = runnerFlag{value: anyValue, warning: "opens a port of this machine"}

	npxFlags    = map[string]runnerFlag{"-y": implied, "--yes": implied, "-q": {}, "--quiet": {}, "--silent": {}}
	uvxFlags    = map[string]runnerFlag{"-q": {}, "--quiet": {}, "--isolated": {}, "--no-cache": {}, "--native-tls": {}, "-p": python, "--python": python}
	dnxFlags    = map[string]runnerFlag{"-y": implied, "--yes": implied}
	dockerFlags = map[string]runnerFlag{
		"run": implied, "-i": implied, "--interactive": implied, "--rm": implied, "--init": {}, "--read-only": {},
		"-u": valued, "--user": valued, "-w": valued, "--workdir": valued, "-m": valued, "--memory": valued, "--cpus": valued,
		"--cap-drop": valued, "--platform": valued, "--tmpfs": valued,
		"-e": variable, "--env": variable, "-v": mount, "--volume": mount, "--mount": mount,
		"--network": network, "--add-host": network, "-p": publish, "--publish": publish,
	}
)

// addRunnerFlags adds the package's runtime arguments, but for the variables among them, which it returns.
func (b *builder) addRunnerFlags(r runner, p packageEntry) (variables []input) {
	for rest := p.runtimeArguments; len(rest) > 0; {
		var in input
		in, rest = cutFlag(rest, r.flags)
		flag, allowed := r.flags[in.name]
		switch {
		case !allowed:
			b.refuse("it gives %s the argument %.60q, which is not among those known to leave the code that runs unchanged", r.command, in.name)
		case flag.value == nil && in.value != "" && in.value != "true":
			b.refuse("it gives a value to %s, a flag of %s that takes none", in.name, r.command)
		case flag.implied:
		case flag.value == nil:
			b.addWords(in.name)
		case flag.variable:
			in.name, in.value, in.fixed = strings.Cut(cmp.Or(in.value, in.fallback), "=")
			in.fallback = ""
			if in.fixed || !slices.ContainsFunc(p.variables, func(declared input) bool { return declared.name == in.name }) {
				variables = append(variables, in)
			}
		default:
			b.addValuedFlag(in, flag)
		}
	}
	return variables
}

func (b *builder) addValuedFlag(in input, flag runnerFlag) {
	text, ok := b.fill(in, cmp.Or(in.valueHint, strings.TrimLeft(in.name, "-")))
	if !ok {
		return
	}
	if !flag.value().MatchString(text.Value.Reveal()) {
		b.refuse("%.60q cannot be the value of %s for %s", text.Shown, in.name, b.Command)
	}
	b.Args = append(b.Args, literal(in.name), text)
	if flag.warning != "" {
		b.warn("%s %s %s", in.name, text.Shown, flag.warning)
	}
}

// cutFlag returns the first flag as a named argument. Entries also write one as --flag=value, or as positional arguments.
func cutFlag(arguments []input, flags map[string]runnerFlag) (in input, rest []input) {
	in, rest = arguments[0], arguments[1:]
	if in.positional {
		in.name, in.value, in.fallback = cmp.Or(in.value, in.fallback, in.valueHint), "", ""
	}
	name, value, joined := strings.Cut(in.name, "=")
	switch {
	case joined && in.value == "":
		in.value = value
	case in.value+in.fallback == "" && flags[name].value != nil && len(rest) > 0 && rest[0].positional:
		in, rest = rest[0], rest[1:]
	}
	in.name = name
	return in, rest
}
