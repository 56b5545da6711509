package match

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"tidemark/internal/usererr"
	"tidemark/offsets/record"
)

// text finds text or a regular expression: in bytes as they are written, and as a JSON parser would read them.
type text struct {
	required literal
	test     func([]byte) bool
	find     func([]byte) []record.Span
}

func newText(wanted string, ignoreCase bool) (*text, error) {
	l := newLiteral(wanted, ignoreCase)
	t := &text{test: l.isIn, find: l.spansIn}
	switch {
	case utf8.ValidString(wanted): // or else, as a word in Latin-1, it may match part of an escaped character
		t.required = l
	case ignoreCase:
		return nil, usererr.Invalid.Errorf("The search is not UTF-8, so its letter case cannot be ignored.")
	}
	return t, nil
}

func newRegex(source string, ignoreCase bool) (*text, error) {
	if ignoreCase {
		source = "(?i)" + source
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		cause := strings.TrimPrefix(err.Error(), "error parsing regexp: ")
		return nil, usererr.Invalid.Errorf("That is not a regular expression: %s.", cause)
	}
	expression := regexp.MustCompile(source)
	find := func(b []byte) (spans []record.Span) {
		for _, found := range expression.FindAllIndex(b, maxSpans) {
			spans = append(spans, record.Span{Start: found[0], End: found[1]})
		}
		return spans
	}
	return &text{required: longestLiteral(tree), test: expression.Match, find: find}, nil
}

// longestLiteral returns the longest piece that every match of an expression must hold.
func longestLiteral(tree *syntax.Regexp) (longest literal) {
	pieces := []*syntax.Regexp{tree}
	if tree.Op == syntax.OpConcat {
		pieces = tree.Sub
	}
	for _, piece := range pieces {
		written := string(piece.Rune)
		exact := piece.Op == syntax.OpLiteral && !strings.ContainsRune(written, utf8.RuneError) // which also matches invalid UTF-8
		if exact && len(piece.Rune) > len(longest.runes) {
			longest = newLiteral(written, piece.Flags&syntax.FoldCase != 0)
		}
	}
	return longest
}

func (t *text) mayMatch(data []byte) bool { return t.required.mayBeIn(data) }

func (t *text) matches(part []byte) bool {
	if !t.required.mayBeIn(part) {
		return false
	}
	if t.test(part) {
		return true
	}
	plain := record.TrimBOM(part)
	if len(plain) < len(part) && t.test(plain) {
		return true
	}
	for depth := range maxNesting {
		if plain = unescape(plain, escapesFrom(plain, depth)); plain == nil {
			return false
		}
		if t.test(plain) {
			return true
		}
	}
	return false
}

func (t *text) matchesHeader(h record.Header) bool { return t.matches(h.Value) || t.matches(h.Key) }

func (t *text) spans(part []byte) []record.Span {
	if !t.required.mayBeIn(part) {
		return nil
	}
	plain := record.TrimBOM(part)
	spans := record.Shift(t.nestedSpans(plain, 0), len(part)-len(plain))
	if len(plain) < len(part) {
		spans = append(spans, t.find(part)...)
	}
	return record.Join(spans)
}

// nestedSpans returns the matches in b as it is written, and with the escapes resolved from a depth of nesting on.
func (t *text) nestedSpans(b []byte, depth int) []record.Span {
	spans, from := t.find(b), escapesFrom(b, depth)
	if plain := unescape(b, from); plain != nil && depth < maxNesting {
		spans = append(spans, escapedSpans(b, from, t.nestedSpans(plain, depth+1))...)
	}
	return record.Join(spans)
}

func (t *text) headerSpans(h record.Header) (name, value []record.Span) {
	return t.spans(h.Key), t.spans(h.Value)
}

// reads takes a leading zero for binary, whatever follows: that is how a schema registry's framing starts.
func (*text) reads(part []byte) bool {
	return len(part) == 0 || startsWithMember(part) || part[0] != 0 && record.IsText(head(part))
}

// startsWithMember is a quick test for the usual JSON object.
func startsWithMember(part []byte) bool { return len(part) > 1 && part[0] == '{' && part[1] == '"' }

// head is as much of a key or value as it takes to tell text from binary.
func head(part []byte) []byte { return record.Head(part, 128) }
