package environ

import "mcp-companion/internal/text/lazyregexp"

// InputPattern matches ${input:NAME} and captures the name. It marks the place of a secret in a declared server, and is
// filled in before the instance is stored, so Expand leaves it alone.
var InputPattern = lazyregexp.New(`\$\{input:([^{}]*)\}`)

// Input returns the reference that stands for the secret of that name.
func Input(name string) string { return "${input:" + name + "}" }
