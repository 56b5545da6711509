package record

import (
	"cmp"
	"slices"
)

// Span is the bytes from Start up to End of a key, value or header.
type Span struct{ Start, End int }

// Shift moves spans, in place.
func Shift(spans []Span, by int) []Span {
	for i, s := range spans {
		spans[i] = Span{s.Start + by, s.End + by}
	}
	return spans
}

// Join puts spans in order, merges those that touch, and drops the empty ones.
func Join(spans []Span) (joined []Span) {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	for _, s := range spans {
		if last := len(joined) - 1; last >= 0 && s.Start <= joined[last].End {
			joined[last].End = max(joined[last].End, s.End)
		} else if s.End > s.Start {
			joined = append(joined, s)
		}
	}
	return joined
}
