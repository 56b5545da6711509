package match

import (
	"bytes"
	"encoding/hex"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"tidemark/offsets/record"
)

// maxNesting is how many times escapes are resolved: in JSON, in JSON that is a string of that, and once more.
const maxNesting = 3

// The letters that may follow a backslash, and the characters that they stand for.
const (
	shortEscapes = `"\/bfnrt`
	shortEscaped = "\"\\/\b\f\n\r\t"
)

// readEscape reads the JSON escape at the start of b. A backslash that starts none stands for itself.
func readEscape(b []byte) (r rune, size int) {
	if len(b) > 1 && b[1] != 'u' {
		if i := strings.IndexByte(shortEscapes, b[1]); i >= 0 {
			return rune(shortEscaped[i]), 2
		}
	}
	first, ok := readCodeUnit(b)
	if !ok {
		return '\\', 1
	}
	if !utf16.IsSurrogate(first) {
		return first, 6
	}
	second, _ := readCodeUnit(b[6:])
	if r = utf16.DecodeRune(first, second); r != utf8.RuneError {
		return r, 12
	}
	return '\\', 1
}

func readCodeUnit(b []byte) (rune, bool) {
	if len(b) < 6 || b[0] != '\\' || b[1] != 'u' {
		return 0, false
	}
	var unit [2]byte
	_, err := hex.Decode(unit[:], b[2:6])
	return rune(unit[0])<<8 | rune(unit[1]), err == nil
}

// unescape resolves the escapes of b from an index on. It returns nil if there are none.
func unescape(b []byte, from int) []byte {
	if from < 0 || bytes.IndexByte(b[from:], '\\') < 0 {
		return nil
	}
	plain, rest := append(make([]byte, 0, len(b)), b[:from]...), b[from:]
	for i := bytes.IndexByte(rest, '\\'); i >= 0; i = bytes.IndexByte(rest, '\\') {
		r, size := readEscape(rest[i:])
		plain, rest = utf8.AppendRune(append(plain, rest[:i]...), r), rest[i+size:]
	}
	return append(plain, rest...)
}

// escapesFrom returns where escapes start to count at a depth of nesting, or -1. A backslash before any string, as in C:\temp, is none.
func escapesFrom(b []byte, depth int) int {
	if depth == 0 {
		return bytes.IndexByte(b, '"')
	}
	object, array := bytes.Index(b, []byte(`"{`)), bytes.Index(b, []byte(`"[`))
	if object < 0 || array < 0 {
		return max(object, array)
	}
	return min(object, array)
}

// escapedSpans takes spans in what unescape made of b, and moves them to where they lie in b.
func escapedSpans(b []byte, from int, spans []record.Span) []record.Span {
	return spansInSource(spans, func(at int) (size, rewritten int) {
		if at < from || b[at] != '\\' {
			return 1, 1
		}
		r, size := readEscape(b[at:])
		return size, utf8.RuneLen(r)
	})
}

// spansInSource moves ordered spans from a rewritten text to its source. Sizes says how many bytes the character at an index
// of the source takes, there and once rewritten.
func spansInSource(spans []record.Span, sizes func(at int) (size, rewritten int)) []record.Span {
	at, rewrittenAt := 0, 0
	advance := func(to int) int {
		for rewrittenAt < to {
			size, rewritten := sizes(at)
			at, rewrittenAt = at+size, rewrittenAt+rewritten
		}
		return at
	}
	for i, s := range spans {
		spans[i] = record.Span{Start: advance(s.Start), End: advance(s.End)}
	}
	return spans
}
