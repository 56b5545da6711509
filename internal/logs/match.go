package logs

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"tidemark/internal/usererr"
	"tidemark/offsets/record"
)

// Pattern says what to look for in a record.
type Pattern struct {
	Text       string // empty matches every record
	Mode       string // "text" (or empty), "regex", or "field" for a JSON path and maybe a value, like customer.id=42
	In         string // "key", "value", "headers", or empty for all of them
	IgnoreCase bool
}

// Matcher tells whether a record matches. It is given the key and value as decoded.
type Matcher func(key, value []byte, headers []record.Header) bool

// MatchAll is the Matcher that takes every record.
func MatchAll(_, _ []byte, _ []record.Header) bool { return true }

// Compile checks a pattern, and returns its matcher.
func (p Pattern) Compile() (Matcher, error) {
	switch {
	case len(p.Text) > 2000:
		return nil, usererr.InField("q", usererr.Invalid.Errorf("The search is longer than 2,000 bytes."))
	case !slices.Contains([]string{"", "key", "value", "headers"}, p.In):
		return nil, usererr.InField("in", usererr.Invalid.Errorf("Search in key, value or headers."))
	case p.Text == "":
		return MatchAll, nil
	}
	matches, inHeader, err := p.tests()
	key, value, headers := p.In == "" || p.In == "key", p.In == "" || p.In == "value", p.In == "" || p.In == "headers"
	return func(k, v []byte, h []record.Header) bool {
		return value && matches(v) || key && matches(k) || headers && slices.ContainsFunc(h, inHeader)
	}, usererr.InField("q", err)
}

func (p Pattern) tests() (matches func([]byte) bool, inHeader func(record.Header) bool, err error) {
	switch p.Mode {
	case "", "text":
		matches = containing(p.Text, p.IgnoreCase)
	case "regex":
		matches, err = p.regex()
	case "field":
		return p.field()
	default:
		err = usererr.Invalid.Errorf("Search by text, regex or field.")
	}
	return matches, func(h record.Header) bool { return matches(h.Value) || matches(h.Key) }, err
}

func containing(text string, ignoreCase bool) func([]byte) bool {
	if ignoreCase {
		needle := bytes.ToLower([]byte(text))
		return func(b []byte) bool { return bytes.Contains(bytes.ToLower(b), needle) }
	}
	needle := []byte(text)
	return func(b []byte) bool { return bytes.Contains(b, needle) }
}

func (p Pattern) regex() (func([]byte) bool, error) {
	source := p.Text
	if p.IgnoreCase {
		source = "(?i)" + source
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, usererr.Invalid.Errorf(
			"That is not a regular expression: %s.", strings.TrimPrefix(err.Error(), "error parsing regexp: "),
		)
	}
	// Looking for the longest piece that every match must hold is many times faster than the expression itself.
	var longest string
	for _, piece := range append([]*syntax.Regexp{tree}, tree.Sub...) {
		text := string(piece.Rune)
		required := piece.Op == syntax.OpLiteral && (piece == tree || tree.Op == syntax.OpConcat)
		exact := piece.Flags&syntax.FoldCase == 0 && !strings.ContainsRune(text, '\uFFFD') // which also matches invalid UTF-8
		if required && exact && len(text) > len(longest) {
			longest = text
		}
	}
	mayMatch, expression := containing(longest, false), regexp.MustCompile(source)
	return func(b []byte) bool { return mayMatch(b) && expression.Match(b) }, nil
}

// field matches JSON by a path of names and indexes, in which # stands for any index. To headers, the path is a name.
func (p Pattern) field() (matches func([]byte) bool, inHeader func(record.Header) bool, err error) {
	name, want, valued := strings.Cut(p.Text, "=")
	name, want = strings.TrimLeft(strings.TrimSpace(name), "$."), strings.TrimSpace(strings.TrimPrefix(want, "="))
	if quoted := gjson.Parse(want); quoted.Type == gjson.String && gjson.Valid(want) {
		want = quoted.Str
	}
	steps := strings.Split(strings.NewReplacer("[*]", ".#", "[]", ".#", "[", ".", "]", "").Replace(name), ".")
	if slices.Contains(steps, "") {
		return nil, nil, usererr.Invalid.Errorf("Write a field like customer.id=42, items.#.sku=A1 or just refund.")
	}
	for i, step := range steps {
		if step != "#" {
			steps[i] = gjson.Escape(step)
		}
	}
	path := strings.TrimSuffix(strings.Join(steps, "."), ".#")
	equal := func(text string) bool {
		return !valued || text == want || p.IgnoreCase && strings.EqualFold(text, want)
	}
	var holds func(gjson.Result, int) bool
	holds = func(found gjson.Result, depth int) bool {
		switch {
		case found.IsArray() && depth > 0 && (valued || strings.Contains(path, "#")):
			return slices.ContainsFunc(found.Array(), func(item gjson.Result) bool { return holds(item, depth-1) })
		case found.Type == gjson.String:
			return equal(found.Str)
		}
		return found.Exists() && equal(found.Raw)
	}
	literal := containing(want, false) // JSON with no escapes holds the value as it is written
	matches = func(b []byte) bool {
		if !looksLikeJSON(b) {
			return false
		}
		mayHold := p.IgnoreCase || literal(b) || bytes.IndexByte(b, '\\') >= 0
		return mayHold && holds(gjson.GetBytes(b, path), len(steps))
	}
	return matches, func(h record.Header) bool { return string(h.Key) == name && equal(string(h.Value)) }, nil
}

func looksLikeJSON(b []byte) bool {
	b = bytes.TrimLeft(b, " \t\r\n")
	return len(b) > 0 && (b[0] == '{' || b[0] == '[')
}
