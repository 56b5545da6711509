package match

import (
	"bytes"
	"iter"

	"tidemark/offsets/record"
)

// node is a JSON value within a key, value or header. It is read lazily, without copying, and as far as it is sound:
// a record that was cut short still has its first fields.
type node struct {
	raw   []byte // never empty
	start int
}

// root returns the outermost value of some JSON, which must have one.
func root(part []byte) node {
	start := skipSpace(part, len(part)-len(record.TrimBOM(part)))
	return node{bytes.TrimRight(part[start:], " \t\r\n"), start}
}

func (n node) isObject() bool { return n.raw[0] == '{' }
func (n node) isArray() bool  { return n.raw[0] == '[' }
func (n node) isString() bool { return n.raw[0] == '"' }

func (n node) span() record.Span { return record.Span{Start: n.start, End: n.start + len(n.raw)} }

// text returns what a string holds, and any other value as it is written.
func (n node) text() []byte {
	if !n.isString() {
		return n.raw
	}
	return stringText(n.raw)
}

func stringText(quoted []byte) []byte {
	text := quoted[1:]
	if last := len(text) - 1; last >= 0 && text[last] == '"' {
		text = text[:last]
	}
	if plain := unescape(text, 0); plain != nil {
		return plain
	}
	return text
}

// children yields the members of an object with their names, or the items of an array.
func (n node) children() iter.Seq2[[]byte, node] {
	return func(yield func([]byte, node) bool) {
		b := n.raw
		for i := skipSpace(b, 1); i < len(b); i = skipSpace(b, i+1) {
			var name []byte
			if n.isObject() && b[i] == '"' {
				end := stringEnd(b, i)
				name, i = stringText(b[i:end]), skipSpace(b, end)
				if i == len(b) || b[i] != ':' {
					return
				}
				i = skipSpace(b, i+1)
			}
			end := valueEnd(b, i)
			if end == i || n.isObject() && name == nil || !yield(name, node{b[i:end], n.start + i}) {
				return
			}
			if i = skipSpace(b, end); i == len(b) || b[i] != ',' {
				return
			}
		}
	}
}

func skipSpace(b []byte, i int) int {
	for i < len(b) && (b[i] == ' ' || b[i] == '\n' || b[i] == '\t' || b[i] == '\r') {
		i++
	}
	return i
}

// stringEnd returns the index after the string that opens at i.
func stringEnd(b []byte, i int) int {
	for i++; i < len(b); i++ {
		switch b[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return len(b)
}

// valueEnd returns the index after the value that starts at i.
func valueEnd(b []byte, i int) int {
	for depth := 0; i < len(b); i++ {
		switch b[i] {
		case '"':
			i = stringEnd(b, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth == 0 {
				return i
			}
			depth--
		case ',', ' ', '\n', '\t', '\r':
			if depth == 0 {
				return i
			}
		}
	}
	return len(b)
}
