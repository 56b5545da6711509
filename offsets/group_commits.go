package offsets

import "slices"

// HasCommits reports whether the group has committed on any partition.
func (g *Group) HasCommits() bool {
	return slices.ContainsFunc(g.Positions, func(p Position) bool { return p.Commit.Known })
}

// Bare reports whether the group is known to have neither members nor offsets.
func (g *Group) Bare() bool {
	return g.Err == nil && len(g.Positions) == 0 && !g.HasMembers() && !g.TopicsHidden
}
