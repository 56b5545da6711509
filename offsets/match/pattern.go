// Package match decides whether a record holds what a search looks for, and where.
package match

import (
	"slices"

	"tidemark/internal/usererr"
	"tidemark/offsets/record"
)

// maxSpans is how many matches are pointed out in one key, value or header.
const maxSpans = 100

// Pattern says what to look for in a record.
type Pattern struct {
	Text       string // empty matches every record
	Mode       string // "text" (or empty), "regex", or "field" for a JSON path and maybe a comparison, like customer.id=42
	In         string // "key", "value", "headers", or empty for all of them
	IgnoreCase bool
}

// finder is one mode of search.
type finder interface {
	mayMatch(data []byte) bool
	matches(part []byte) bool
	matchesHeader(h record.Header) bool
	spans(part []byte) []record.Span
	headerSpans(h record.Header) (name, value []record.Span)
	// reads reports whether a key or value is in a form in which the finder would see what it looks for.
	reads(part []byte) bool
}

// Matcher is a checked pattern. It is given keys and values as decoded. The zero Matcher takes every record, and points out nothing.
type Matcher struct {
	finder                    finder
	inKey, inValue, inHeaders bool
}

// Compile checks a pattern, and returns its matcher.
func (p Pattern) Compile() (Matcher, error) {
	switch {
	case len(p.Text) > 2000:
		return Matcher{}, usererr.InField("q", usererr.Invalid.Errorf("The search is longer than 2,000 bytes."))
	case !slices.Contains([]string{"", "key", "value", "headers"}, p.In):
		return Matcher{}, usererr.InField("in", usererr.Invalid.Errorf("Search in key, value or headers."))
	case p.Text == "":
		return Matcher{}, nil
	}
	f, err := p.finder()
	if err != nil {
		return Matcher{}, usererr.InField("q", err)
	}
	in := func(part string) bool { return p.In == "" || p.In == part }
	return Matcher{finder: f, inKey: in("key"), inValue: in("value"), inHeaders: in("headers")}, nil
}

func (p Pattern) finder() (finder, error) {
	switch p.Mode {
	case "", "text":
		return newText(p.Text, p.IgnoreCase)
	case "regex":
		return newRegex(p.Text, p.IgnoreCase)
	case "field":
		return newField(p.Text, p.IgnoreCase)
	}
	return nil, usererr.Invalid.Errorf("Search by text, regex or field.")
}

// LooksLikeField reports whether a pattern of another mode reads as a field's comparison, like customer.id=42.
func (p Pattern) LooksLikeField() bool {
	q, err := parseQuery(p.Text)
	return p.Mode != "field" && err == nil && q.value != ""
}

// Match reports whether a record matches.
func (m *Matcher) Match(key, value []byte, headers []record.Header) bool {
	return m.finder == nil || m.inValue && m.finder.matches(value) || m.inKey && m.finder.matches(key) ||
		m.inHeaders && len(headers) > 0 && slices.ContainsFunc(headers, m.finder.matchesHeader)
}

// MayMatch is false only if no record whose key, value and headers lie within data can match. Data may be a whole unpacked batch.
// It says nothing of records that have yet to be decoded.
func (m *Matcher) MayMatch(data []byte) bool { return m.finder == nil || m.finder.mayMatch(data) }

// Members tells which members of a key's or value's outermost object decide whether it matches. It is nil if any may.
func (m *Matcher) Members() func(name string) bool {
	if f, isField := m.finder.(*field); isField {
		return f.startsWith
	}
	return nil
}

// Unsearched says why a match in a record could go unseen. It is empty if all that the matcher looks at is decoded, or needs no decoding.
func (m *Matcher) Unsearched(r *record.Record, key, value *record.Decoded) string {
	const binary = " is binary, and no format is known for it"
	switch all := m.finder == nil; {
	case value.Problem != "" && (all || m.inValue):
		return value.Problem
	case key.Problem != "" && (all || m.inKey):
		return key.Problem
	case m.inValue && !m.finder.reads(value.Or(r.Value)):
		return "its value" + binary
	case m.inKey && !m.finder.reads(key.Or(r.Key)):
		return "its key" + binary
	case m.inHeaders && r.Omitted != "":
		return "it has too many headers for them to be searched"
	}
	return ""
}

// SeesAllOf is a quick Unsearched for a record that needs no decoding. It is true if no match in it could go unseen.
func (m *Matcher) SeesAllOf(r *record.Record) bool {
	return r.Omitted == "" && (!m.inValue || startsWithMember(r.Value) || m.finder.reads(r.Value)) && (!m.inKey || m.finder.reads(r.Key))
}

// InKey returns where a key matches, in order.
func (m *Matcher) InKey(key []byte) []record.Span {
	if !m.inKey {
		return nil
	}
	return m.finder.spans(key)
}

// InValue returns where a value matches, in order.
func (m *Matcher) InValue(value []byte) []record.Span {
	if !m.inValue {
		return nil
	}
	return m.finder.spans(value)
}

// InHeader returns where a header's name and its value match.
func (m *Matcher) InHeader(h record.Header) (name, value []record.Span) {
	if !m.inHeaders {
		return nil, nil
	}
	return m.finder.headerSpans(h)
}
