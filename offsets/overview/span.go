package overview

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"tidemark/internal/human"
)

// Span is the views of one or more clusters, listed as one.
type Span []ClusterView

// ClusterView is a view with the name of its cluster.
type ClusterView struct {
	Cluster string
	*View
}

// ClusterGroup is a group with the name of its cluster.
type ClusterGroup struct {
	Cluster string
	*Group
}

// List returns a page of groups, and how many match. Ties are in name order.
func (s Span) List(f Filter) (page []ClusterGroup, total int) {
	head := f // a page can only hold groups that are this far up in their own cluster
	if len(s) > 1 {
		head.Skip, head.Limit = 0, f.Skip+f.Limit
	}
	for _, view := range s {
		groups, matching := view.List(head)
		total += matching
		for _, g := range groups {
			page = append(page, ClusterGroup{view.Cluster, g})
		}
	}
	if len(s) == 1 {
		return page, total
	}
	slices.SortStableFunc(page, func(a, b ClusterGroup) int {
		if f.Reverse {
			a, b = b, a
		}
		if order := f.Order.compare(a.Group, b.Group); order != 0 {
			return order
		}
		return ByName.compare(a.Group, b.Group)
	})
	return cut(page, f), total
}

// Tally sums up the groups of a team, or all groups if it is empty.
func (s Span) Tally(team string) (tally Tally) {
	if len(s) == 1 && team == "" {
		return s[0].Tally
	}
	for _, view := range s {
		for _, g := range view.matching(Filter{Team: team, Order: ByName}) {
			tally.add(g)
		}
	}
	return tally
}

// Teams lists the teams that own any of the groups.
func (s Span) Teams() (teams []string) {
	for _, view := range s {
		teams = append(teams, view.teams()...)
	}
	slices.SortFunc(teams, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	return slices.CompactFunc(teams, strings.EqualFold)
}

// ReadAt returns when the oldest of the views was read, of those that have been.
func (s Span) ReadAt() (oldest time.Time) {
	for _, view := range s {
		if !view.ReadAt.IsZero() && (oldest.IsZero() || view.ReadAt.Before(oldest)) {
			oldest = view.ReadAt
		}
	}
	return oldest
}

// Current reports whether the latest read of every cluster succeeded.
func (s Span) Current() bool {
	return !slices.ContainsFunc(s, func(view ClusterView) bool { return !view.Current() })
}

// Problems says why the list may be old or incomplete. With several clusters, each problem names its own.
func (s Span) Problems() []string {
	all := []string{}
	for _, view := range s {
		problems := human.Errors(slices.Concat(view.Gaps, view.SourceErrors))
		if !view.Current() {
			problems = append(problems, cmp.Or(human.Error(view.Err), "It has not been read yet."))
		}
		for _, problem := range problems {
			if len(s) > 1 {
				problem = "Cluster " + view.Cluster + ": " + problem
			}
			all = append(all, problem)
		}
	}
	return all
}
