package idefile

import (
	"slices"
	"strconv"
	"strings"

	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/server/api"
)

// member is a key of an entry, at any depth.
type member struct {
	jsonc.Member
	// path is the key as it is written, and name as a table has it: with * for a tool.
	path []string
	name string
	read bool
}

// node returns the value of a member that may be nil.
func (m *member) node() *jsonc.Node {
	if m == nil {
		return nil
	}
	return m.Value
}

var (
	// groups holds the names of the objects that some table looks into.
	groups = groupsOf(allKeys)
	// spellings holds every client's keys for a field.
	spellings = spellingsOf(allKeys)
)

func groupsOf(keys []key) map[string]bool {
	groups := map[string]bool{}
	for _, k := range keys {
		for i, char := range k.name {
			if char == '.' {
				groups[k.name[:i]] = true
			}
		}
	}
	return groups
}

func spellingsOf(keys []key) map[field][]string {
	spellings := map[field][]string{}
	for _, k := range keys {
		if spellings[k.field] == nil {
			spellings[k.field] = namesFor(keys, k.field)
		}
	}
	return spellings
}

// collect lists the members of an object, with each group replaced by its own members. Null counts as absent.
func (r *reader) collect(object *jsonc.Node, parent member) {
	_, ofTools := findKey(allKeys, parent.name+".*")
	for _, written := range lastOfEach(object.Members()) {
		m := member{Member: written, path: append(slices.Clip(parent.path), written.Key), name: written.Key}
		if ofTools {
			m.name = "*"
		} else if strings.Contains(m.name, ".") {
			m.name = strconv.Quote(m.name) // it is no path
		}
		if parent.name != "" {
			m.name = parent.name + "." + m.name
		}
		switch {
		case m.Value.Is(jsonc.Null):
		case m.Value.Is(jsonc.Object) && groups[m.name]:
			r.collect(m.Value, m)
		default:
			r.members = append(r.members, &m)
		}
	}
}

// takeKey returns the member that has the first of these names, or nil, and counts it as read.
func (r *reader) takeKey(names ...string) *member {
	for _, name := range names {
		for _, m := range r.members {
			if !m.read && m.name == name {
				m.read = true
				return m
			}
		}
	}
	return nil
}

// take reads a field under the client's own key, or else under another client's.
func (r *reader) take(f field) *member {
	return r.takeKey(slices.Concat(r.client.keysFor(f), spellings[f])...)
}

// takeAll reads a field of which every key counts.
func (r *reader) takeAll(f field) (all []*member) {
	for _, m := range r.members {
		if !m.read && slices.Contains(spellings[f], m.name) {
			m.read, all = true, append(all, m)
		}
	}
	return all
}

// takeSpelled is take, with a warning about another client's key.
func (r *reader) takeSpelled(f field) *member {
	taken := r.take(f)
	own, has := r.client.key(f)
	for _, m := range r.members {
		if has && len(m.path) == 1 && slices.Contains(spellings[f], m.name) && !r.client.knows(m.name) {
			n := note(api.NoteSpelling, api.SeverityWarning, m.KeySpan, "%s does not read %q; the key is %q", r.client.Name, m.name, own.name)
			if m == taken {
				n.Fix = r.file.rename(m.Member, own.name)
			}
			r.Notes = append(r.Notes, n)
		}
	}
	return taken
}

// misshapen reports a switch or a filter that cannot be read. That costs the entry only if its client knows the key.
func (r *reader) misshapen(m *member, want string) {
	if r.client.knows(m.name) {
		r.invalid(m.Value, "%q is %s; it must be %s", m.Key, m.Value.Kind, want)
	} else {
		m.read = false
	}
}

// restrictive matches the name of a key that probably limits a server, as one of a newer client might.
var restrictive = lazyregexp.New(`(?i)^(?:allow|require|confirm)|deny|denied|block|forbid|exclude|restrict|permission|polic(?:y|ies)|` +
	`sandbox|approval|read_?only|(?:disabled?|enabled?|included?)_?(?:tool|prompt|resource)`)

// accountForRest says of each key that was not read whether it is lost, unknown, or has no effect.
func (r *reader) accountForRest() {
	for _, m := range r.members {
		if m.read {
			continue
		}
		own, isOwn := findKey(r.client.keys, m.name)
		other, isOthers := findKey(allKeys, m.name)
		_, isLabel := findKey(labels, m.name)
		switch {
		case isOwn && own.loss != "":
			if !own.losesNothing(m.Value) {
				r.lose(m, own.loss, own.why)
			}
		case isOwn && own.field == noField, isLabel:
		case !isOwn && other.loss.KeepsEntry() && !other.losesNothing(m.Value) && r.file.location.shared:
			r.lose(m, other.loss, other.why)
		case isOwn, isOthers:
			if !isEmpty(m.Value) {
				r.Unread = append(r.Unread, strings.Join(m.path, "."))
			}
		case restrictive().MatchString(m.Key), m.path[0] == sandboxKey:
			r.lose(m, api.LossWidens, "the key is not known, and its name suggests a restriction")
		default:
			r.lose(m, api.LossUnknown, "the key is not known")
		}
	}
}

func (k key) losesNothing(value *jsonc.Node) bool {
	if k.harmless != "" {
		return value.Text() == k.harmless
	}
	return isEmpty(value)
}

func isEmpty(value *jsonc.Node) bool {
	return len(value.Items())+len(value.Members()) == 0 && (value.Text() == "" || value.Text() == "false")
}

func (r *reader) lose(m *member, effect api.LossEffect, why string) {
	name := strings.Join(m.path, ".")
	r.Losses = append(r.Losses, api.Loss{Key: name, At: m.KeySpan, Effect: effect, Message: why})
	if !slices.Contains(r.Unread, name) {
		r.Unread = append(r.Unread, name)
	}
}
