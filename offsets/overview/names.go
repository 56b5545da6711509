package overview

import (
	"maps"
	"slices"
	"strings"
)

// GroupsNamed lists up to a number of groups whose names hold a text, in any letter case, the closest first.
func (v *View) GroupsNamed(text string, limit int) []string {
	names := make([]string, len(v.Groups))
	for i, g := range v.Groups {
		names[i] = g.Name
	}
	return closest(names, text, limit)
}

// TopicsNamed does the same for topics.
func (v *View) TopicsNamed(text string, limit int) []string {
	return closest(slices.Sorted(maps.Keys(v.Topics)), text, limit)
}

func closest(names []string, text string, limit int) []string {
	text = strings.ToLower(text)
	names = slices.DeleteFunc(names, func(name string) bool { return text == "" || !strings.Contains(strings.ToLower(name), text) })
	slices.SortStableFunc(names, func(a, b string) int { return len(a) - len(b) })
	return names[:min(len(names), limit)]
}
