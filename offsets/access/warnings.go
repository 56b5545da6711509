package access

import (
	"fmt"
	"slices"
)

// Inventory is the names that a cluster has.
type Inventory struct {
	Cluster        string
	Groups, Topics []string
	Partial        bool // some may be missing, since the cluster was not wholly read
}

// Warnings says where grants may not do what was meant. None is a reason to refuse them: a pattern may be for names yet to come.
func (g Grants) Warnings(clusters []Inventory) (warnings []string) {
	for _, grant := range g {
		for _, warning := range grant.warnings(clusters) {
			if !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}

func (g Grant) warnings(clusters []Inventory) (warnings []string) {
	if g.Role.Includes(Reader) && !g.Groups.all() && g.Topics.all() {
		warnings = append(warnings, fmt.Sprintf(
			"A limit on groups does not cover records: as %s of %s, this account can read those of all topics. Limit the topics too.",
			g.Role, g.Groups))
	}
	var names, groups, topics []string
	covered, caveat := false, ""
	for _, c := range clusters {
		names = append(names, c.Cluster)
		if !g.Clusters.Match(c.Cluster) {
			continue
		}
		covered, groups, topics = true, append(groups, c.Groups...), append(topics, c.Topics...)
		if c.Partial {
			caveat = " But cluster " + c.Cluster + " could not be read in full."
		}
	}
	for _, text := range g.Clusters.unmatched(names) {
		warnings = append(warnings, fmt.Sprintf("No cluster matches %s. There are: %s.", text, Patterns(names)))
	}
	if !covered {
		return warnings
	}
	for _, text := range g.Groups.unmatched(groups) {
		warnings = append(warnings, "No group matches "+text+" at present."+caveat)
	}
	for _, text := range g.Topics.unmatched(topics) {
		warnings = append(warnings, "No topic matches "+text+" at present."+caveat)
	}
	return warnings
}

// unmatched words each pattern that includes or excludes none of some names. Failing those, it words a list that leaves no name.
func (p Patterns) unmatched(names []string) (texts []string) {
	if p.all() {
		return nil
	}
	for _, pattern := range p {
		glob, excludes := parsePattern(pattern)
		switch {
		case slices.ContainsFunc(names, func(name string) bool { return match(glob, name) }):
		case excludes:
			texts = append(texts, "the exclusion "+pattern)
		default:
			texts = append(texts, pattern)
		}
	}
	if len(texts) == 0 && !slices.ContainsFunc(names, p.Match) {
		return []string{"the list " + p.String()}
	}
	return texts
}
