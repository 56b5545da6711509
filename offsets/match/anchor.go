package match

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// anchor is a part of a literal that can be looked for in data as it is, with no folding.
type anchor struct {
	text       []byte
	ignoreCase bool // then the text is ASCII, in lower case
}

// anchorOf takes a literal's text, which is folded if case is ignored.
func anchorOf(text []byte, ignoreCase bool) anchor {
	if !ignoreCase {
		return anchor{text: text}
	}
	// The Kelvin sign folds to k, the long s to s, and the Turkish i's to i.
	hasWideForm := func(r rune) bool { return r >= utf8.RuneSelf || r == 'k' || r == 's' || r == 'i' }
	longest := anchor{ignoreCase: true}
	for part := range bytes.FieldsFuncSeq(text, hasWideForm) {
		if len(part) > len(longest.text) {
			longest.text = part
		}
	}
	return longest
}

// index returns where the anchor, which has at least two bytes, first lies in data, or else -1.
func (a *anchor) index(data []byte) int {
	at := 0
	// Nothing beats IndexByte while the first byte is rare. bytes.Index then falls back on trying each place in turn.
	for misses := 0; !a.ignoreCase && misses <= 2+at/256; misses++ {
		i := bytes.IndexByte(data[at:], a.text[0])
		if i < 0 {
			return -1
		}
		if at += i; a.starts(data[at:]) {
			return at
		}
		at++
	}
	for last := len(a.text) - 1; ; at++ {
		at += nextPair(data[at:], a.text[0], a.text[last], last)
		switch {
		case at+last >= len(data):
			return -1
		case a.starts(data[at:]):
			return at
		}
	}
}

func (a *anchor) starts(data []byte) bool {
	if len(data) < len(a.text) {
		return false
	}
	for i, want := range a.text {
		if data[i] != want && (!a.ignoreCase || want < 'a' || want > 'z' || data[i]|caseBit != want) {
			return false
		}
	}
	return true
}

const caseBit = 'a' - 'A'

// nextPair passes over the start of data, 16 places at a time, while no place has one byte with another some way after it,
// in either case. It returns the first place that it cannot rule out.
func nextPair(data []byte, first, second byte, distance int) (at int) {
	const each, highBits = 0x0101010101010101, 0x8080808080808080
	firsts, seconds := uint64(first)*each, uint64(second)*each
	// candidates has the high bit set in its lowest byte that is a place, and in no lower one.
	candidates := func(near, far []byte) uint64 {
		differences := ((binary.LittleEndian.Uint64(near) ^ firsts) | (binary.LittleEndian.Uint64(far) ^ seconds)) &^ (caseBit * each)
		return (differences - each) &^ differences & highBits
	}
	for ; at+distance+16 <= len(data); at += 16 {
		near, far := (*[16]byte)(data[at:]), (*[16]byte)(data[at+distance:])
		if low, high := candidates(near[:8], far[:8]), candidates(near[8:], far[8:]); low != 0 {
			return at + bits.TrailingZeros64(low)/8
		} else if high != 0 {
			return at + 8 + bits.TrailingZeros64(high)/8
		}
	}
	return at
}
