// Package toolname forms the name under which an agent sees a server's tool or prompt.
package toolname

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"mcp-companion/internal/text/rawjson"
)

// Separator stands between the server's name and the tool's.
const Separator = "__"

const (
	// maxName leaves room for the prefix that an agent adds before it cuts a name at 60 or 64 characters.
	maxName = 50
	// maxServerPart is what a shortened name keeps of a long server name, so that the tool's own name still shows.
	maxServerPart = 16
)

// Of returns the name of a tool, unless another tool claims it too.
func Of(server, tool string) string {
	if name := server + Separator + tool; Fits(name) {
		return name
	}
	return Shortened(server, tool, 0)
}

// Fits reports whether every agent takes the name as it is.
func Fits(name string) bool { return len(name) <= maxName && Safe(name) == name }

// Safe puts an underscore for each character that an agent may refuse in a name.
func Safe(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') {
			return '_'
		}
		return r
	}, text)
}

// Shortened returns a safe name that fits: the start of the joined name, and a digest of all of it.
func Shortened(server, tool string, attempt int) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %d", server, tool, attempt))
	suffix := fmt.Sprintf("_%x", digest[:4])
	server, tool, room := Safe(server), Safe(tool), maxName-len(Separator)-len(suffix)
	server = server[:min(len(server), max(maxServerPart, room-len(tool)))]
	return server + Separator + tool[:min(len(tool), room-len(server))] + suffix
}

// Own returns the server's own name for a tool, from its definition.
func Own(definition json.RawMessage) string {
	members, _ := rawjson.ParseObject(definition)
	return members.Text("name")
}
