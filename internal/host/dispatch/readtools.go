package dispatch

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcp-companion/internal/host/pins"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/server/api"
)

var (
	nameWord  = lazyregexp.New(`[A-Z]?[a-z0-9]+|[A-Z0-9]+`)
	readVerbs = strings.Fields("get list read search find show describe view retrieve count lookup")
	// doubtfulWords make a name no read wherever they stand: it also changes something, or it reads a credential.
	doubtfulWords = strings.Fields(`and or then add create delete remove drop update upsert replace write edit set put patch send mark
		clear reset exec execute key keys secret secrets token tokens password passwords credential credentials`)
)

func wordsOf(name string) []string {
	words := nameWord().FindAllString(name, -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

// sharedPrefix returns the word with which the names of all of a server's tools begin, as in slack_list_channels, or "".
func sharedPrefix(tools []*pins.Tool) (prefix string) {
	for i, tool := range tools {
		words := wordsOf(tool.Name)
		if len(words) < 2 || i > 0 && words[0] != prefix {
			return ""
		}
		prefix = words[0]
	}
	return prefix
}

// readsAsRead reports whether a name starts with a verb of reading, after the prefix at most.
func readsAsRead(name, prefix string) bool {
	words := wordsOf(name)
	if len(words) == 0 || slices.ContainsFunc(words, func(word string) bool { return slices.Contains(doubtfulWords, word) }) {
		return false
	}
	return slices.Contains(readVerbs, words[0]) || words[0] == prefix && slices.Contains(readVerbs, words[1])
}

// ReadTools returns the unchanged tools whose names read as reads. There are none on a server that says of any tool
// whether it is read-only. A name is only ever a reason to ask the user, never to allow.
func ReadTools(tools *pins.Set) (reads []*pins.Tool) {
	prefix := sharedPrefix(tools.All)
	for _, tool := range tools.All {
		if annotations, _ := rawjson.ParseObject(tool.Annotations); annotations.Get("readOnlyHint") != nil {
			return nil
		}
		if !tool.Changed && readsAsRead(tool.Name, prefix) {
			reads = append(reads, tool)
		}
	}
	return reads
}

// readToolsToOffer returns the names of the server's read tools that would still be asked about, if the call is of one
// of them and the user has not had that offer in this project.
func (x *exchange) readToolsToOffer() (names []string) {
	x.offered = nil
	tools := x.lease.KnownTools(x.locked())
	if _, err := os.Stat(x.offerPath()); err == nil || tools == nil || x.verdict.Mode != "ask-writes" {
		return nil
	}
	policy := x.scope.Snapshot().Policy()
	for _, tool := range ReadTools(tools) {
		if policy.Preview(Describe(x.scope, x.server, nil, tool)).Action == api.Ask {
			x.offered, names = append(x.offered, tool), append(names, tool.Name)
		}
	}
	if len(names) < 2 || !slices.Contains(names, x.tool.Name) {
		return nil
	}
	return names
}

func (x *exchange) offerPath() string {
	return filepath.Join(x.OffersDir, offerName(x.server.ID), offerName(x.scope.Snapshot().MainRoot))
}

func offerName(of string) string {
	digest := sha256.Sum256([]byte(of))
	return fmt.Sprintf("%x", digest[:12])
}

// ForgetOffers drops the offers of a deleted instance, so that a later one of that name gets its own.
func (d *Dispatcher) ForgetOffers(name string) {
	_ = os.RemoveAll(filepath.Join(d.OffersDir, offerName(name)))
}

// markOffered ignores a failure, which only makes the offer come again.
func (x *exchange) markOffered() {
	_ = os.MkdirAll(filepath.Dir(x.offerPath()), 0o700)
	_ = os.WriteFile(x.offerPath(), nil, 0o600)
}
