package change

import (
	"strings"
	"unicode"
)

// Routine reports whether the event is one that a group causes just by coming, working for a while and being left behind.
func (e *Event) Routine() bool { return e.Kind == FirstCommitted || e.Removal() || e.Incidental }

// Removal reports whether the event took commits away from one group.
func (e *Event) Removal() bool { return e.Kind == Expired || e.Kind == Deleted }

const (
	minGeneratedWord = 5   // characters, as in console-consumer-48213
	maxPattern       = 200 // bytes
)

// NamePattern returns what a generated name has in common with its like: all that comes before the first long word with a digit in it,
// such as an id or a time, and then a *. It reports false for a name without such a word.
func NamePattern(group string) (pattern string, generated bool) {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	at := 0
	for word := range strings.FieldsFuncSeq(group, isSeparator) {
		at += strings.Index(group[at:], word)
		if len(word) >= minGeneratedWord && strings.ContainsFunc(word, unicode.IsDigit) {
			return strings.ToValidUTF8(group[:min(at, maxPattern)], "") + "*", true
		}
		at += len(word)
	}
	return "", false
}
