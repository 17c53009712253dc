// Package lazyregexp compiles a regular expression at its first use. Every command, hook and sandbox pays for what a
// package compiles as it starts, in time and in memory.
package lazyregexp

import (
	"regexp"
	"sync"
)

// New is regexp.MustCompile, put off until the result is called.
func New(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
