package match

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode/utf8"

	"tidemark/internal/usererr"
)

// anyIndex is the step that stands for every item of an array.
const anyIndex = "#"

// query is a field search as it was typed: a path, and maybe a comparison.
type query struct {
	path     []string // names and indexes
	operator string   // "=", "!=", "<", "<=", ">", ">=", or empty if the field only has to exist
	value    string
	quoted   bool // the value is text, even if it looks like a number
}

const quotedText = `"(?:[^"\\]|\\.)*"|'[^']*'`

var (
	// A step is a name, or an index or a quoted name in brackets.
	nameStep    = regexp.MustCompile(`^(?:` + quotedText + `|[^"'.\[\]=!<>~^&|?(){}][^".\[\]=!<>~^&|?(){}]*)`)
	bracketStep = regexp.MustCompile(`^\[\s*(` + quotedText + `|\d+|[*#]?)\s*\]`)
	comparison  = regexp.MustCompile(`(?s)^\s*(==?|!=|<=?|>=?)\s*(.*)$`)
	quotedValue = regexp.MustCompile(`^(?:` + quotedText + `)$`)

	// Taken for text, these values would match nothing, and the empty result would be believed.
	strayOperator   = regexp.MustCompile(`^(?:[=~]|[<>!]=?\s*-?[\d.]+$)`)
	secondCondition = regexp.MustCompile(`(?i)(?:\s(?:and|or)\s|&&|\|\|).*[=<>]|^[\d.]+[\s,]+\S+\s*[=<>]`)
)

func misread(format string, args ...any) error {
	return usererr.Invalid.Errorf(format+" Write a field like customer.id=42, items.#.sku=A1, total>=100 or just refund.", args...)
}

func parseQuery(typed string) (q query, err error) {
	if !utf8.ValidString(typed) {
		return q, misread("The search is not UTF-8.")
	}
	var rest string
	if q.path, rest, err = parsePath(strings.TrimSpace(typed)); err != nil || rest == "" {
		return q, err
	}
	found := comparison.FindStringSubmatch(rest)
	if found == nil {
		return q, misread("%.40q is not understood. Compare with =, !=, <, <=, > or >=, and quote a name that has such signs.", rest)
	}
	q.operator, q.value = strings.Replace(found[1], "==", "=", 1), found[2]
	q.quoted = quotedValue.MatchString(q.value)
	switch {
	case q.quoted:
		q.value, err = unquote(q.value)
	case secondCondition.MatchString(q.value):
		err = misread("A search takes one condition. If %.40q is one value, put it in quotes.", q.value)
	case strayOperator.MatchString(q.value):
		err = misread("Compare with =, !=, <, <=, > or >=. If %.40q is the value, put it in quotes.", q.value)
	case strings.HasPrefix(q.value, `"`):
		err = misread("The quotes of %.40s do not enclose the whole value.", q.value)
	}
	if _, isNumber := parseNumber(q.value); err == nil && q.orders() && !isNumber {
		err = misread("%s compares numbers, and %.40q is not one.", q.operator, q.value)
	}
	return q, err
}

func (q *query) orders() bool { return strings.ContainsAny(q.operator, "<>") }

// parsePath reads the steps at the start of a query. It takes JSONPath's $. and jq's . before them.
func parsePath(typed string) (path []string, rest string, err error) {
	rest = typed
	if strings.HasPrefix(rest, "$.") || strings.HasPrefix(rest, "$[") {
		rest = rest[1:]
	}
	spaced := false
	for len(path) == 0 || strings.HasPrefix(rest, ".") || strings.HasPrefix(rest, "[") {
		var step string
		if step, rest, err = cutStep(strings.TrimPrefix(rest, ".")); err != nil {
			return nil, "", err
		}
		if quotedValue.MatchString(step) {
			step, err = unquote(step)
		} else {
			spaced = spaced || strings.Contains(step, " ")
		}
		if err != nil {
			return nil, "", err
		}
		path = append(path, step)
	}
	if spaced && rest == "" {
		return nil, "", misread("%.40q has no comparison. If it is a field's name, put it in quotes.", typed)
	}
	return path, rest, nil
}

// cutStep takes one step off a path, with its quotes if it has any.
func cutStep(path string) (step, rest string, err error) {
	if found := bracketStep.FindStringSubmatch(path); found != nil {
		if found[1] == "" || found[1] == "*" {
			found[1] = anyIndex
		}
		return found[1], path[len(found[0]):], nil
	}
	name := nameStep.FindString(path)
	switch step = strings.TrimSpace(name); {
	case step == "*":
		return "", "", misread("* stands for no name. Use # for any index.")
	case step != "":
		return step, path[len(name):], nil
	case path == "":
		return "", "", misread("A field's name is missing at the end.")
	}
	return "", "", misread("A field's name or an index is missing at %.40q.", path)
}

// unquote reads a JSON string, or text between single quotes, which has no escapes.
func unquote(quoted string) (text string, err error) {
	if quoted[0] == '\'' {
		return quoted[1 : len(quoted)-1], nil
	}
	if json.Unmarshal([]byte(quoted), &text) != nil {
		return "", misread("%.40s is not a JSON string. Within single quotes, a backslash is just that.", quoted)
	}
	return text, nil
}
