package jsonc

import "mcp-companion/internal/text/lazyregexp"

// Cursor is a place in text that is being typed, and so need not parse.
type Cursor struct {
	// Path has the key of each object around the place, that of the value itself included. A list adds nothing.
	Path []string
	// InKey is set where a key goes. Path then leads to its object.
	InKey bool
	// Typed is the start of the string that the place is in, with its opening quote. It is empty outside a string.
	Typed string
}

// cursorToken matches a string, which may be cut off, a comment, or punctuation.
var cursorToken = lazyregexp.New(`"(?:\\.|[^"\\\n])*("?)|//.*|/\*(?s:.*?)(\*/|$)|[{}\[\]:,]`)

// CursorAfter returns the place at the end of text. It reports false inside a comment.
func CursorAfter(text string) (cursor Cursor, ok bool) {
	type level struct {
		isObject, inValue bool
		key               string
	}
	levels := []level{{}}
	for _, match := range cursorToken().FindAllStringSubmatchIndex(text, -1) {
		token, top, atEnd := text[match[0]:match[1]], &levels[len(levels)-1], match[1] == len(text)
		switch token[0] {
		case '{', '[':
			levels = append(levels, level{isObject: token == "{"})
		case '}', ']':
			levels = levels[:max(len(levels)-1, 1)]
		case ':', ',':
			top.inValue = token == ":"
		case '/':
			if atEnd && match[4] == match[5] {
				return Cursor{}, false
			}
		case '"':
			if atEnd && match[2] == match[3] {
				cursor.Typed = token
			} else if !top.inValue {
				top.key = text[match[0]+1 : match[2]]
			}
		}
	}
	for _, l := range levels {
		if cursor.InKey = l.isObject && !l.inValue; l.isObject && l.inValue {
			cursor.Path = append(cursor.Path, l.key)
		}
	}
	return cursor, true
}
