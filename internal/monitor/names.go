package monitor

import (
	"maps"
	"slices"
	"strings"
)

// GroupsNamed lists up to a number of groups whose names hold a text, in any letter case, the closest first.
func (v *View) GroupsNamed(text string, most int) []string {
	names := make([]string, len(v.Groups))
	for i, g := range v.Groups {
		names[i] = g.Name
	}
	return closest(names, text, most)
}

// TopicsNamed does the same for topics.
func (v *View) TopicsNamed(text string, most int) []string {
	return closest(slices.Sorted(maps.Keys(v.Topics)), text, most)
}

func closest(names []string, text string, most int) []string {
	text = strings.ToLower(text)
	names = slices.DeleteFunc(names, func(name string) bool { return text == "" || !strings.Contains(strings.ToLower(name), text) })
	slices.SortStableFunc(names, func(a, b string) int { return len(a) - len(b) })
	return names[:min(len(names), most)]
}
