package overview

import (
	"maps"
	"slices"

	"tidemark/offsets"
	"tidemark/offsets/access"
)

// Within returns the part of the view that some rights may see. It is worked out once for each scope.
func (v *View) Within(rights access.Rights) *View {
	if rights.Somewhere(access.Admin) {
		return v
	}
	key := rights.Scope(access.Viewer)
	if part, found := v.parts.Load(key); found {
		return part.(*View) //nolint:forcetypeassert // Only this function stores.
	}
	part := &View{
		ClusterID: v.ClusterID, Brokers: v.Brokers, Topics: maps.Clone(v.Topics), Timelines: v.Timelines, Settings: v.Settings,
		ReadAt: v.ReadAt, Took: v.Took, Interval: v.Interval, Err: v.Err, Gaps: v.Gaps, SourceErrors: v.SourceErrors, Changes: v.Changes,
		CommitLog: v.CommitLog,
	}
	maps.DeleteFunc(part.Topics, func(name string, _ *offsets.Topic) bool { return !rights.OnTopic(access.Viewer, name) })
	for _, g := range v.Groups {
		if seen := v.Narrow(g, rights); seen != nil {
			part.Groups = append(part.Groups, seen)
		}
	}
	v.parts.Store(key, part.finish())
	return part
}

// Narrow returns a group with only the topics that some rights may see, or nil if they may not see it.
func (v *View) Narrow(g *Group, rights access.Rights) *Group {
	sees := func(topic string) bool { return rights.On(access.Viewer, g.Name, topic) }
	switch {
	case rights.OnWholeGroup(access.Viewer, g.Name):
		return g
	case !slices.ContainsFunc(g.Topics, sees):
		return nil
	case !slices.ContainsFunc(g.Topics, func(topic string) bool { return !sees(topic) }):
		return g
	}
	narrowed := newGroup(g.Narrow(sees, v.NextRead(offsets.Window{})), g.Owner)
	if g.Missed != nil {
		return narrowed.Stale(g.Missed)
	}
	return narrowed
}

// Settled reports whether the view has taken in what history remembers. Until then, statuses are not to be acted on.
func (v *View) Settled() bool { return !v.Provisional && !v.ReadAt.IsZero() }
