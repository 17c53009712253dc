package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcp-companion/server/api"
)

// maxServedName leaves half of a tool's 50 characters to its own name, which would otherwise be cut and hashed.
const maxServedName = 24

// fillerWords say nothing about a server.
var fillerWords = []string{"mcp", "server", "modelcontextprotocol", "io", "com"}

// servedName returns the name under which agents are to see an entry. Entries of one name get the same.
func (p *plan) servedName(c *candidate) string {
	name := c.entry.Name
	if len(name) <= maxServedName {
		return name
	}
	if first := p.lookup(name); first != nil && isForOtherProjects(first.instance, c.project) {
		return cmp.Or(first.instance.Alias, name)
	}
	// A gallery's key is PUBLISHER/NAME.
	short := shorten(c.Key[strings.LastIndex(c.Key, "/")+1:])
	return p.freeName(cmp.Or(short, shorten(name), "server"))
}

// freeName adds a number to a name that is taken.
func (p *plan) freeName(wanted string) string {
	name := wanted
	for n := 2; p.isTaken(name); n++ {
		name = fmt.Sprintf("%s-%d", wanted, n)
	}
	return name
}

// shorten keeps the last words that fit, with room for a number.
func shorten(key string) (short string) {
	const room = maxServedName - len("-99")
	words := strings.FieldsFunc(notInName().ReplaceAllString(strings.ToLower(key), "-"), func(r rune) bool { return r == '-' || r == '_' })
	for _, word := range slices.Backward(words) {
		switch {
		case slices.Contains(fillerWords, word):
		case short == "":
			short = word[:min(len(word), room)]
		case len(word)+1+len(short) > room:
			return short
		default:
			short = word + "-" + short
		}
	}
	return short
}

// isTaken is isReserved, and also true for the name of an entry that is being imported.
func (p *plan) isTaken(alias string) bool {
	return p.isReserved(alias) || slices.ContainsFunc(p.candidates, func(c *candidate) bool { return c.entry.Name == alias })
}

// isReserved reports whether an alias would shadow another server, be shadowed by it, or inherit its allow rule.
func (p *plan) isReserved(alias string) bool {
	if slices.ContainsFunc(p.Config.Rules, func(r api.Rule) bool { return r.Action == api.Allow && strings.EqualFold(r.Instance, alias) }) {
		return true
	}
	instances := p.Stored.Instances()
	for _, target := range p.targets {
		instances = append(slices.Clip(instances), target.instance)
	}
	for _, instance := range instances {
		if instance.Name == alias || instance.Alias == alias {
			return true
		}
	}
	return p.Managed(alias) != nil
}
