package match

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"tidemark/offsets/record"
)

// field finds a field in JSON. To it, a record's headers are the members of an object.
type field struct {
	query      // its path and value are folded, if case is ignored
	ignoreCase bool
	number     number
	numeric    bool   // the value is that number
	compact    string // the value without spaces, if it is a JSON object or array
	required   literal
}

func newField(typed string, ignoreCase bool) (*field, error) {
	q, err := parseQuery(typed)
	if err != nil {
		return nil, err
	}
	f := &field{query: q, ignoreCase: ignoreCase}
	for i, step := range f.path {
		f.path[i] = string(f.folded([]byte(step)))
	}
	f.value = string(f.folded([]byte(f.value)))
	if !q.quoted || q.orders() {
		f.number, f.numeric = parseNumber(f.value)
	}
	if record.StartsLikeJSON([]byte(f.value)) {
		f.compact = string(compact([]byte(f.value)))
	}
	f.required = f.requiredLiteral()
	return f, nil
}

func (f *field) requiredLiteral() literal {
	switch {
	case f.equalsNumber():
		return newLiteral(cmp.Or(f.number.digits, "0"), false)
	case f.operator == "=" && f.value != "" && f.compact == "":
		return newLiteral(f.value, f.ignoreCase)
	}
	var longest string
	for _, step := range f.path {
		if !isIndex(step) && len(step) > len(longest) {
			longest = step
		}
	}
	return newLiteral(longest, f.ignoreCase)
}

func (f *field) folded(text []byte) []byte {
	if f.ignoreCase {
		return appendFolded(nil, text)
	}
	return text
}

// compact takes the spaces out of JSON. It returns nothing for anything else.
func compact(text []byte) []byte {
	var out bytes.Buffer
	_ = json.Compact(&out, text) // which writes nothing if it fails
	return out.Bytes()
}

func isIndex(step string) bool {
	return step == anyIndex || step != "" && strings.Trim(step, "0123456789") == ""
}

func (f *field) mayMatch(data []byte) bool {
	return f.required.mayBeIn(data) || f.equalsNumber() && containsAcrossPoint(data, f.required.text)
}

// mayHold is mayMatch for one key or value. There, unlike in a batch, a digit next to a number's digits is part of that number.
func (f *field) mayHold(part []byte) bool {
	if digits := f.required.text; f.equalsNumber() {
		return containsAlone(part, digits) || containsAcrossPoint(part, digits) || f.required.mayBeEscapedIn(part)
	}
	return f.required.mayBeIn(part)
}

func (f *field) equalsNumber() bool { return f.numeric && f.operator == "=" }

func (f *field) matches(part []byte) bool {
	return record.StartsLikeJSON(part) && f.mayHold(part) && !f.walk(root(part), f.path, stop)
}

func (f *field) matchesHeader(h record.Header) bool { return !f.walkHeader(h, stop) }

func stop(record.Span) bool { return false }

func (f *field) spans(part []byte) (spans []record.Span) {
	if record.StartsLikeJSON(part) {
		f.walk(root(part), f.path, collect(&spans))
	}
	return record.Join(spans)
}

func (f *field) headerSpans(h record.Header) (name, value []record.Span) {
	f.walkHeader(h, collect(&value))
	if len(value) > 0 {
		name = []record.Span{{End: len(h.Key)}}
	}
	return name, record.Join(value)
}

func collect(spans *[]record.Span) func(record.Span) bool {
	return func(s record.Span) bool {
		*spans = append(*spans, s)
		return len(*spans) < maxSpans
	}
}

// reads takes even one odd byte outside JSON for binary: Protobuf that is mostly strings has fields too.
func (*field) reads(part []byte) bool {
	return startsWithMember(part) || record.OddBytes(head(part)) == 0
}

func (f *field) walkHeader(h record.Header, yield func(record.Span) bool) (more bool) {
	rest, found := cutName(f.path, f.folded(h.Key))
	switch {
	case !found:
		return true
	case json.Valid(record.TrimBOM(h.Value)):
		return f.walk(root(h.Value), rest, yield)
	}
	passes := len(rest) == 0 && (f.operator == "" || f.holdsForText(h.Value) != (f.operator == "!="))
	return !passes || yield(record.Span{End: len(h.Value)})
}

// walk yields each value at the end of a path that passes the comparison. It returns false once yield has.
func (f *field) walk(at node, path []string, yield func(record.Span) bool) (more bool) {
	switch {
	case len(path) == 0:
		return !f.passes(at) || yield(at.span())
	case at.isObject():
		for name, member := range at.children() {
			if rest, found := cutName(path, f.folded(name)); found && !f.walk(member, rest, yield) {
				return false
			}
		}
	case at.isArray():
		return f.walkArray(at, path, yield)
	}
	return true
}

func (f *field) walkArray(array node, path []string, yield func(record.Span) bool) (more bool) {
	index, byIndex := 0, isIndex(path[0])
	for _, item := range array.children() {
		more = true
		switch {
		case path[0] == anyIndex, byIndex && path[0] == strconv.Itoa(index):
			more = f.walk(item, path[1:], yield)
		case !byIndex && item.isObject(): // items.sku is items.#.sku
			more = f.walk(item, path, yield)
		}
		if !more {
			return false
		}
		index++
	}
	return true
}

// startsWith reports whether the path leads into a member of the outermost object.
func (f *field) startsWith(name string) bool {
	_, found := cutName(f.path, f.folded([]byte(name)))
	return found
}

// cutName takes a member's name off the start of a path. A name with dots takes several steps.
func cutName(path []string, name []byte) (rest []string, found bool) {
	for i, step := range path {
		if string(name) == step {
			return path[i+1:], true
		}
		if len(name) <= len(step) || name[len(step)] != '.' || string(name[:len(step)]) != step {
			break
		}
		name = name[len(step)+1:]
	}
	return nil, false
}

// passes compares a field. An array equals, or is less or greater than, whatever one of its items is.
func (f *field) passes(value node) bool {
	if f.operator == "" {
		return true
	}
	holds := f.holds(value)
	if value.isArray() {
		for _, item := range value.children() {
			holds = holds || f.holds(item)
		}
	}
	return holds != (f.operator == "!=")
}

// holds reports whether a value is in the order that the query asks for or, if it asks for none, is equal.
func (f *field) holds(value node) bool {
	switch {
	case value.isObject(), value.isArray():
		return f.compact != "" && string(f.folded(compact(value.raw))) == f.compact
	case f.numeric && !value.isString() && !f.orders():
		n, isNumber := parseNumber(string(value.raw))
		return isNumber && n == f.number
	}
	return f.holdsForText(value.text())
}

// holdsForText orders text that is a number, since Protobuf's 64-bit numbers are strings. But version "1.10" does not equal "1.1".
func (f *field) holdsForText(text []byte) bool {
	if !f.orders() {
		return string(f.folded(text)) == f.value
	}
	n, isNumber := parseNumber(string(text))
	switch order := n.compare(f.number); {
	case !isNumber:
		return false
	case order == 0:
		return strings.HasSuffix(f.operator, "=")
	default:
		return (order < 0) == strings.HasPrefix(f.operator, "<")
	}
}
