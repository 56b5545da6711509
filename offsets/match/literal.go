package match

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"tidemark/offsets/record"
)

// literal is text that every match must hold. Looking for it is many times faster than parsing JSON or running an expression.
type literal struct {
	text           []byte // folded, if case is ignored
	runes          []rune
	ignoreCase     bool
	anchor         anchor
	hasShortEscape bool // one of its characters can be written like \n, and not only like \u000a
}

func newLiteral(text string, ignoreCase bool) literal {
	l := literal{text: []byte(text), ignoreCase: ignoreCase, hasShortEscape: strings.ContainsAny(text, shortEscaped)}
	if ignoreCase {
		l.text = appendFolded(nil, l.text)
	}
	l.runes, l.anchor = bytes.Runes(l.text), anchorOf(l.text, ignoreCase)
	return l
}

// mayBeIn is false only if data holds the literal neither as it is written, nor with any escapes resolved.
func (l *literal) mayBeIn(data []byte) bool {
	return len(data) >= len(l.runes) && (l.isIn(data) || l.mayBeEscapedIn(data))
}

func (l *literal) isIn(data []byte) bool {
	if len(l.anchor.text) < 2 || len(data) < 64 {
		return l.isWrittenIn(data)
	}
	reach := 3 * len(l.text) // folding makes a character up to three times shorter
	for from, misses := 0, 0; misses <= 4+from/(8*reach); misses++ {
		i := l.anchor.index(data[from:])
		if i < 0 {
			return false
		}
		at := from + i
		if l.isWrittenIn(data[max(at-reach, 0):min(at+reach, len(data))]) {
			return true
		}
		from = at + 1
	}
	return l.isWrittenIn(data) // the anchor is too common to be of help
}

func (l *literal) isWrittenIn(data []byte) bool {
	if l.ignoreCase {
		return containsFolded(data, l.text)
	}
	return bytes.Contains(data, l.text)
}

func (l *literal) spansIn(data []byte) (spans []record.Span) {
	searched := data
	if l.ignoreCase {
		searched = appendFolded(make([]byte, 0, len(data)), data)
	}
	for at := 0; len(spans) < maxSpans; {
		i := bytes.Index(searched[at:], l.text)
		if i < 0 {
			break
		}
		at += i + len(l.text)
		spans = append(spans, record.Span{Start: at - len(l.text), End: at})
	}
	if !l.ignoreCase {
		return spans
	}
	return spansInSource(spans, func(at int) (size, folded int) {
		r, size := utf8.DecodeRune(data[at:])
		if size == 1 {
			return 1, 1
		}
		return size, utf8.RuneLen(fold(r))
	})
}

// mayBeEscapedIn looks for an escape that stands for one of the literal's characters, or that may be part of another escape.
func (l *literal) mayBeEscapedIn(data []byte) bool {
	for i := bytes.IndexByte(data, '\\'); i >= 0; i = bytes.IndexByte(data, '\\') {
		data = data[i:]
		if !l.hasShortEscape && (len(data) == 1 || data[1] != 'u') {
			data = data[1:]
			continue
		}
		r, size := readEscape(data)
		if l.ignoreCase {
			r = fold(r)
		}
		mayNestEscape := r == '\\' || r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
		if mayNestEscape || slices.Contains(l.runes, r) {
			return true
		}
		data = data[size:]
	}
	return false
}

// containsFolded folds data a part at a time, on the stack.
func containsFolded(data, folded []byte) bool {
	var buffer [512]byte
	for window := buffer[:0]; ; {
		part := record.Head(data, 384)
		window, data = appendFolded(window, part), data[len(part):]
		if found := bytes.Contains(window, folded); found || len(data) == 0 {
			return found
		}
		window = append(window[:0], window[max(len(window)-len(folded), 0):]...)
	}
}

// fold gives every case of a letter the same value.
func fold(r rune) rune {
	switch r { // Unicode folds each of these to another small letter, though neither has a capital
	case '\u1fd3':
		return '\u0390'
	case '\u1fe3':
		return '\u03b0'
	case '\ufb05':
		return '\ufb06'
	}
	return unicode.ToLower(unicode.ToUpper(r))
}

// appendFolded folds each character of text, and keeps the bytes that are not UTF-8. It takes ASCII eight bytes at a time.
func appendFolded(to, text []byte) []byte {
	const each, highBits = 0x0101010101010101, 0x8080808080808080
	for len(text) > 0 {
		if len(text) >= 8 {
			if word := binary.LittleEndian.Uint64(text); word&highBits == 0 {
				capitals := (word + (0x80-'A')*each) &^ (word + (0x7f-'Z')*each) & highBits
				to, text = binary.LittleEndian.AppendUint64(to, word|capitals>>2), text[8:]
				continue
			}
		}
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError {
			to = append(to, text[:size]...)
		} else {
			to = utf8.AppendRune(to, fold(r))
		}
		text = text[size:]
	}
	return to
}
