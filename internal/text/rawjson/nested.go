package rawjson

import "bytes"

// Nested is what one pass over an object learns, so that a large one needs no second.
type Nested struct {
	Outer Object
	// Inner parallels Outer with the members of each value that is an object, and is nil for any other.
	Inner []Object
	// Names are those of the members at any depth.
	Names NameFilter
}

// ParseNested is ParseObject, and also splits the next level.
func ParseNested(data []byte) (Nested, error) {
	var members Object
	s := scanner{data: data, visitInner: func(name, value []byte) { members = append(members, Member{memberName(name), value}) }}
	outer, inner := make(Object, 0, 4), make([]Object, 0, 4)
	err := s.whole('{', ErrNotObject, func(name, value []byte) {
		if members == nil && value[0] == '{' {
			members = Object{}
		}
		outer, inner, members = append(outer, Member{memberName(name), value}), append(inner, members), nil
	})
	if err != nil {
		return Nested{}, err
	}
	return Nested{outer, inner, s.names}, nil
}

// NameFilter is a Bloom filter of names. The zero value knows nothing, and so may have any.
type NameFilter uint64

// MayHave reports false only if there is no such name. The name is not empty, and needs no escape.
func (f NameFilter) MayHave(name string) bool { return f == 0 || f&nameBit(len(name), name[0]) != 0 }

func (f *NameFilter) add(quoted []byte) {
	if bytes.IndexByte(quoted, '\\') >= 0 {
		*f = ^NameFilter(0)
	}
	*f |= nameBit(len(quoted)-len(`""`), quoted[1])
}

func nameBit(length int, first byte) NameFilter { return 1 << ((7*length + int(first)) % 64) }
