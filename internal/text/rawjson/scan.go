package rawjson

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
)

// MaxDepth is how deep arrays and objects may nest.
const MaxDepth = 10000

var errTooDeep = fmt.Errorf("nested more than %d deep", MaxDepth)

// scanner checks JSON and finds where its values end, without decoding them. Every relayed byte passes through it, so
// it reads strings eight bytes at a time; a fuzz test compares it with encoding/json. Like encoding/json it lets duplicate
// names and invalid UTF-8 pass.
type scanner struct {
	data []byte
	at   int
	// visitInner, if set, gets the members of each object that lies directly in the outermost container.
	visitInner func(name, value []byte)
	names      NameFilter
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if c := s.data[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (s *scanner) unexpected() error {
	if s.at >= len(s.data) {
		return io.ErrUnexpectedEOF
	}
	return fmt.Errorf("unexpected %q at byte %d", s.data[s.at], s.at)
}

// finish checks that only white space is left.
func (s *scanner) finish() error {
	if s.peek(); s.at < len(s.data) {
		return s.unexpected()
	}
	return nil
}

// container skips the object or array that begins here, and hands each element to visit, if there is one. The
// name is still quoted, and nil in an array.
func (s *scanner) container(depth int, visit func(name, value []byte)) error {
	if depth >= MaxDepth {
		return errTooDeep
	}
	closer := byte(']')
	if s.data[s.at] == '{' {
		closer = '}'
	}
	if s.at++; s.peek() == closer {
		s.at++
		return nil
	}
	for {
		var name []byte
		if closer == '}' {
			if s.peek() != '"' {
				return s.unexpected()
			}
			start := s.at
			if !s.text() {
				return s.unexpected()
			}
			if name = s.data[start:s.at]; s.peek() != ':' {
				return s.unexpected()
			}
			s.names.add(name)
			s.at++
		}
		s.peek()
		start := s.at
		if err := s.value(depth + 1); err != nil {
			return err
		}
		if visit != nil {
			visit(name, s.data[start:s.at:s.at])
		}
		switch s.peek() {
		case ',':
			s.at++
		case closer:
			s.at++
			return nil
		default:
			return s.unexpected()
		}
	}
}

func (s *scanner) value(depth int) error {
	var ok bool
	switch s.peek() {
	case '{':
		if depth == 1 {
			return s.container(depth, s.visitInner)
		}
		return s.container(depth, nil)
	case '[':
		return s.container(depth, nil)
	case '"':
		ok = s.text()
	case 't':
		ok = s.literal("true")
	case 'f':
		ok = s.literal("false")
	case 'n':
		ok = s.literal("null")
	default:
		ok = s.number()
	}
	if !ok {
		return s.unexpected()
	}
	return nil
}

// whole checks all the data as one container that opens with opener. Valid JSON of another kind gives otherKind.
func (s *scanner) whole(opener byte, otherKind error, visit func(name, value []byte)) error {
	if s.peek() == opener {
		if err := s.container(0, visit); err != nil {
			return err
		}
		return s.finish()
	}
	if err := s.value(0); err != nil {
		return err
	}
	if err := s.finish(); err != nil {
		return err
	}
	return otherKind
}

func (s *scanner) literal(word string) bool {
	for i := range len(word) {
		if !s.accept(word[i]) {
			return false
		}
	}
	return true
}

func (s *scanner) accept(c byte) bool {
	if s.at < len(s.data) && s.data[s.at] == c {
		s.at++
		return true
	}
	return false
}

func (s *scanner) digits() bool {
	start := s.at
	for s.at < len(s.data) && s.data[s.at]-'0' <= 9 {
		s.at++
	}
	return s.at > start
}

func (s *scanner) number() bool {
	s.accept('-')
	if !s.accept('0') && !s.digits() || s.accept('.') && !s.digits() {
		return false
	}
	if s.accept('e') || s.accept('E') {
		if !s.accept('+') {
			s.accept('-')
		}
		return s.digits()
	}
	return true
}

// text skips the string that begins here. Most of a large message is read in this loop, so it calls nothing for plain
// text or a short escape.
func (s *scanner) text() bool {
	data, at := s.data, s.at+1
	for {
		for at+8 <= len(data) {
			if found := specialBytes(binary.LittleEndian.Uint64(data[at : at+8])); found != 0 {
				at += bits.TrailingZeros64(found) / 8
				break
			}
			at += 8
		}
		switch {
		case at == len(data) || data[at] < ' ':
			s.at = at
			return false
		case data[at] == '"':
			s.at = at + 1
			return true
		case data[at] != '\\':
			at++
		case at+1 < len(data) && isShortEscape[data[at+1]]:
			at += 2
		default:
			if s.at = at + 1; !s.unicodeEscape() {
				return false
			}
			at = s.at
		}
	}
}

var isShortEscape = [256]bool{'"': true, '\\': true, '/': true, 'b': true, 'f': true, 'n': true, 'r': true, 't': true}

func (s *scanner) unicodeEscape() bool {
	if !s.accept('u') {
		return false
	}
	for range 4 {
		if s.at == len(s.data) || s.data[s.at]-'0' > 9 && (s.data[s.at]|0x20)-'a' > 5 {
			return false
		}
		s.at++
	}
	return true
}

// The lowest and the highest bit of each of eight bytes.
const ones, highs = 0x0101010101010101, 0x8080808080808080

// specialBytes is zero if none of eight bytes is a quote, a backslash or a control character. Else its lowest set bit lies
// in the first that is.
func specialBytes(word uint64) uint64 {
	// Taking n from each byte sets the high bit of the first byte below n. Flipping bit 1 moves the quote next to the
	// control characters.
	quoteOrControl, backslash := (word^ones*2)-ones*0x21, (word^ones*'\\')-ones
	return (quoteOrControl | backslash) &^ word & highs
}
