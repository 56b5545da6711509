package access

import (
	"slices"
	"strings"
)

// OnlyExcludes reports whether no pattern includes, so that every name matches which is not excluded.
func (p Patterns) OnlyExcludes() bool {
	return !slices.ContainsFunc(p, func(pattern string) bool { return !isExclusion(pattern) })
}

// Closeness says how exactly the patterns spell a name that they match: by the most letters, and then by having no *.
func (p Patterns) Closeness(name string) (closest int) {
	for _, pattern := range p {
		glob, excludes := parsePattern(pattern)
		if excludes || !match(glob, name) {
			continue
		}
		if !strings.Contains(glob, "*") {
			return len(name) + 1
		}
		closest = max(closest, len(glob)-strings.Count(glob, "*"))
	}
	return closest
}
