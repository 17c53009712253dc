// Package english formats counts and lists for messages.
package english

import (
	"fmt"
	"strings"
)

// Count gives "1 tool" and "2 tools".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// FirstFew lists five names, and then counts the rest.
func FirstFew(names []string) string {
	const limit = 5
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}
