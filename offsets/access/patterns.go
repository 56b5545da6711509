package access

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"tidemark/internal/parse"
	"tidemark/internal/usererr"
)

// Patterns is a list of names in which * stands for any text. One that starts with ! excludes, and \! starts a name with a !.
// An empty list matches every name.
type Patterns []string

// ParsePatterns reads patterns with commas or line ends between them.
func ParsePatterns(text string) Patterns {
	var patterns Patterns
	for pattern := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		pattern = strings.TrimSpace(pattern)
		if pattern != "" {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

func (p Patterns) String() string { return strings.Join(p, ", ") }

// Check refuses patterns that cannot be stored, and exclusions of nothing or of everything.
func (p Patterns) Check() error {
	switch {
	case len(p) > 100 || slices.Contains(p, ""):
		return usererr.Invalid.Errorf("Give up to 100 patterns, none of them empty.")
	case slices.Contains(p, "!*"):
		return usererr.Invalid.Errorf("The pattern !* excludes every name. To match only some names, list just those.")
	}
	for _, pattern := range p {
		glob, excludes := parsePattern(pattern)
		if excludes && (glob == "" || glob[0] == ' ') {
			return usererr.Invalid.Errorf("Put what to exclude right after the !, as in !console-consumer-*.")
		}
	}
	return parse.CheckText("list of patterns", p.String(), 5000)
}

// parsePattern takes off a pattern's leading !, and one of the backslashes that may stand before a name's own leading !.
func parsePattern(pattern string) (glob string, excludes bool) {
	glob, excludes = strings.CutPrefix(pattern, "!")
	if strings.HasPrefix(strings.TrimLeft(glob, `\`), "!") {
		glob = strings.TrimPrefix(glob, `\`)
	}
	return glob, excludes
}

func isExclusion(pattern string) bool { return strings.HasPrefix(pattern, "!") }

func (p Patterns) all() bool {
	return len(p) == 0 || slices.Contains(p, "*") && !slices.ContainsFunc(p, isExclusion)
}

// Match reports whether a whole name matches an including pattern, if there is any, and no excluding one. Their order does not matter.
func (p Patterns) Match(name string) bool {
	included, onlyExclusions := false, true
	for _, pattern := range p {
		glob, excludes := parsePattern(pattern)
		if !excludes {
			included, onlyExclusions = included || match(glob, name), false
		} else if match(glob, name) {
			return false
		}
	}
	return included || onlyExclusions
}

func match(pattern, name string) bool {
	head, pattern, starred := strings.Cut(pattern, "*")
	if !starred {
		return head == name
	}
	name, found := strings.CutPrefix(name, head)
	for found {
		head, pattern, starred = strings.Cut(pattern, "*")
		if !starred {
			return strings.HasSuffix(name, head)
		}
		_, name, found = strings.Cut(name, head)
	}
	return false
}

// expression is Match as a regular expression. It takes those for a * and for the end of the name, and consumes that end too.
func (p Patterns) expression(star, end string) string {
	var including, excluding []string
	for _, pattern := range p {
		glob, excludes := parsePattern(pattern)
		choice := strings.ReplaceAll(regexp.QuoteMeta(glob), `\*`, star)
		if excludes {
			excluding = append(excluding, choice)
		} else {
			including = append(including, choice)
		}
	}
	included := "(?:" + cmp.Or(strings.Join(including, "|"), star) + ")" + end
	if len(excluding) == 0 {
		return included
	}
	return "(?!(?:" + strings.Join(excluding, "|") + ")" + end + ")" + included
}

// lookahead is an expression that consumes nothing. It is empty if every name matches, since looking ahead slows PostgreSQL down.
func (p Patterns) lookahead(star, end string) string {
	if p.all() {
		return ""
	}
	return "(?=" + p.expression(star, end) + ")"
}
