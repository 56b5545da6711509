package record

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"regexp"
	"unicode"
	"unicode/utf8"
)

// byteOrderMark is what some Windows programs put before UTF-8.
const byteOrderMark = "\uFEFF"

// TrimBOM takes a byte order mark off the start of b.
func TrimBOM(b []byte) []byte { return bytes.TrimPrefix(b, []byte(byteOrderMark)) }

// Head returns up to limit bytes from the start of b, without cutting a character in two.
func Head(b []byte, limit int) []byte {
	if len(b) <= limit {
		return b
	}
	return b[:characterStart(b, limit)]
}

func characterStart(b []byte, i int) int {
	for back := 1; back < utf8.UTFMax && i > 0 && !utf8.RuneStart(b[i]); back++ {
		i--
	}
	return i
}

// isOdd reports whether a decoded character has no place in text: it is not UTF-8, or a control code other than a tab or line break.
func isOdd(r rune, size int) bool {
	return r == utf8.RuneError && size == 1 || unicode.IsControl(r) && r != '\t' && r != '\n' && r != '\r'
}

// OddBytes counts the bytes of b that have no place in text.
func OddBytes(b []byte) (odd int) {
	i := 0
	for i+8 <= len(b) && isPrintableASCII(binary.LittleEndian.Uint64(b[i:])) {
		i += 8
	}
	for i < len(b) {
		if ' ' <= b[i] && b[i] <= '~' {
			i++
			continue
		}
		r, size := utf8.DecodeRune(b[i:])
		if isOdd(r, size) {
			odd += size
		}
		i += size
	}
	return odd
}

// isPrintableASCII reports whether each of eight bytes lies between a space and a tilde.
func isPrintableASCII(word uint64) bool {
	const each, highBits = 0x0101010101010101, 0x8080808080808080
	return (word|(word+each)|(word-' '*each))&highBits == 0
}

// IsText reports whether at most a quarter of b is odd bytes. FIX, with its separators, comes close to that; random bytes are over half.
func IsText(b []byte) bool { return 4*OddBytes(b) <= len(b) }

// Spell returns b as text that is safe to show: odd bytes and byte order marks are written out, like \xfc.
func Spell(b []byte) string { return joined(appendSpelled(nil, b, false)) }

func appendSpelled(pieces []Piece, b []byte, match bool) []Piece {
	plainFrom := 0
	endPlain := func(at int) {
		if at > plainFrom {
			pieces = append(pieces, Piece{Text: string(b[plainFrom:at]), Match: match})
		}
	}
	for i := 0; i < len(b); {
		r, size := utf8.DecodeRune(b[i:])
		if isOdd(r, size) || r == '\uFEFF' {
			spelled := fmt.Sprintf(`\x%02x`, b[i])
			if size > 1 {
				spelled = fmt.Sprintf(`\u%04x`, r)
			}
			endPlain(i)
			pieces, plainFrom = append(pieces, Piece{Text: spelled, Odd: true, Match: match}), i+size
		}
		i += size
	}
	endPlain(len(b))
	return pieces
}

func trimBeforeJSON(b []byte) []byte {
	b = TrimBOM(b)
	for len(b) > 0 && (b[0] == ' ' || b[0] == '\t' || b[0] == '\r' || b[0] == '\n') { // faster than TrimLeft, for a search's sake
		b = b[1:]
	}
	return b
}

// StartsLikeJSON reports whether b opens an object or an array.
func StartsLikeJSON(b []byte) bool {
	b = trimBeforeJSON(b)
	return len(b) > 0 && (b[0] == '{' || b[0] == '[')
}

// logLine matches the start of a line like "[INFO] started", which was never meant to be an array.
var logLine = regexp.MustCompile(`^\[[^\[\]{}"]+\]\s*[^\s\]},]`)

// IsBrokenJSON reports whether b is meant as a JSON object or array, and is not a valid one in UTF-8.
func IsBrokenJSON(b []byte) bool {
	b = trimBeforeJSON(b)
	start := Head(b, 200)
	meant := bytes.HasPrefix(b, []byte(`{"`)) || StartsLikeJSON(b) && IsText(start) && !logLine.Match(start)
	return meant && (!json.Valid(b) || !utf8.Valid(b))
}
