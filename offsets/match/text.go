package match

import (
	"bytes"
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
	indexes  func(b []byte, most int) [][]int
}

// anyI adds the dotted and dotless I of Turkish, which fold takes for an i, and an expression's (?i) does not.
var anyI = strings.NewReplacer("i", "[iİı]")

func newText(wanted string, ignoreCase bool) (*text, error) {
	if !utf8.ValidString(wanted) {
		return newBytes([]byte(wanted), ignoreCase)
	}
	t := &text{required: newLiteral(wanted, ignoreCase)}
	source := regexp.QuoteMeta(string(t.required.text))
	if ignoreCase {
		source = "(?i)" + anyI.Replace(source)
	}
	t.test, t.indexes = t.required.isIn, regexp.MustCompile(source).FindAllIndex
	return t, nil
}

// newBytes finds bytes that are not UTF-8, such as a word in Latin-1. It points out the first place only.
func newBytes(wanted []byte, ignoreCase bool) (*text, error) {
	if ignoreCase {
		return nil, usererr.Invalid.Errorf("The search is not UTF-8, so its letter case cannot be ignored.")
	}
	return &text{
		test: func(b []byte) bool { return bytes.Contains(b, wanted) },
		indexes: func(b []byte, _ int) [][]int {
			if i := bytes.Index(b, wanted); i >= 0 {
				return [][]int{{i, i + len(wanted)}}
			}
			return nil
		},
	}, nil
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
	t, expression := &text{required: longestLiteral(tree)}, regexp.MustCompile(source)
	t.test, t.indexes = expression.Match, expression.FindAllIndex
	return t, nil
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
	if !t.matches(part) {
		return nil
	}
	plain := record.TrimBOM(part)
	spans := record.Shift(t.nestedSpans(plain, 0), len(part)-len(plain))
	if len(plain) < len(part) {
		spans = append(spans, t.writtenSpans(part)...)
	}
	return record.Join(spans)
}

// nestedSpans returns the matches in b as it is written, and with the escapes resolved from a depth of nesting on.
func (t *text) nestedSpans(b []byte, depth int) []record.Span {
	spans, from := t.writtenSpans(b), escapesFrom(b, depth)
	if plain := unescape(b, from); plain != nil && depth < maxNesting {
		spans = append(spans, escapedSpans(b, from, t.nestedSpans(plain, depth+1))...)
	}
	return record.Join(spans)
}

func (t *text) writtenSpans(b []byte) (spans []record.Span) {
	for _, found := range t.indexes(b, maxSpans) {
		spans = append(spans, record.Span{Start: found[0], End: found[1]})
	}
	return spans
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
