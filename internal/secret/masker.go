package secret

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"mcp-companion/server/api"
)

// MinLength is the number of characters from which a value is masked in text. Shorter ones match too much by chance.
const MinLength = 8

// Masker replaces known values in text. The zero Masker is ready, a nil one masks nothing, and both are safe for
// concurrent use. Masking takes time by the length of the text, whatever the number of values.
type Masker struct {
	mu sync.RWMutex
	// byHead holds every spelling under its first eight bytes.
	byHead map[uint64][]Value
	// heads has a bit set for each key of byHead, which spares most positions of a text the map.
	heads [1 << 10]uint64
	// openings holds the proper prefixes of the heads, for text that ends in the middle of one.
	openings map[string]bool
}

// Add makes values known, in each spelling that a program is likely to print. Values under MinLength are ignored.
func (m *Masker) Add(values ...string) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byHead == nil {
		m.byHead, m.openings = map[uint64][]Value{}, map[string]bool{}
	}
	for _, value := range values {
		for _, part := range parts(value) {
			if mask := api.Masked; utf8.RuneCountInString(part) < MinLength || strings.Contains(mask, part) {
				continue
			}
			for _, spelling := range spellings(part) {
				m.add(spelling)
			}
		}
	}
}

func (m *Masker) add(text string) {
	head := headOf(text)
	if slices.ContainsFunc(m.byHead[head], func(known Value) bool { return known.Reveal() == text }) {
		return
	}
	m.byHead[head] = append(m.byHead[head], New(text))
	word, bit := headBit(head)
	m.heads[word] |= bit
	for n := 1; n < MinLength; n++ {
		m.openings[text[:n]] = true
	}
}

func headOf(text string) uint64 { return binary.LittleEndian.Uint64([]byte(text[:MinLength])) }

func headBit(head uint64) (word int, bit uint64) {
	hash := head * 0x9e3779b97f4a7c15 >> 48
	return int(hash >> 6), 1 << (hash & 63)
}

// Mask returns text with every known value replaced. Values that overlap become one mask.
func (m *Masker) Mask(text string) string {
	found, _ := m.scan(text)
	return Replace(text, found)
}

// scan finds the known values in text, and the offset from which more text could still complete one.
func (m *Masker) scan(text string) (found []Found, open int) {
	open = len(text)
	if m == nil {
		return nil, open
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	if len(m.byHead) == 0 {
		return nil, open
	}
	at := 0
	for ; at+MinLength <= len(text); at++ {
		head := headOf(text[at:])
		if word, bit := headBit(head); m.heads[word]&bit == 0 {
			continue
		}
		for _, known := range m.byHead[head] {
			switch value, last := known.Reveal(), len(found)-1; {
			case !strings.HasPrefix(text[at:], value):
				if at < open && strings.HasPrefix(value, text[at:]) {
					open = at
				}
			case last >= 0 && at < found[last].End:
				found[last].End = max(found[last].End, at+len(value))
			default:
				found = append(found, Found{Start: at, End: at + len(value)})
			}
		}
	}
	for ; at < open; at++ {
		if m.openings[text[at:]] {
			open = at
		}
	}
	return found, open
}
