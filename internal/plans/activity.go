package plans

import (
	"context"
	"time"

	"tidemark/internal/backend"
	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/reset"
)

// readActivity is readFresh for a plan that deletes groups. It adds what the view and __consumer_offsets know of each stopped group.
func readActivity(
	ctx context.Context, cluster *backend.Cluster, query offsets.Query, last *change.State,
) (reset.FreshState, *change.State, error) {
	view := cluster.Monitor.View()
	now, changes, err := readFresh(ctx, cluster, query, last)
	if err != nil {
		return now, nil, err
	}
	var stopped []string
	for i := range now.Groups {
		if g := &now.Groups[i]; !g.HasMembers() && offsets.CheckGroupName(g.Name) == nil {
			stopped = append(stopped, g.Name)
		}
	}
	lastCommits, err := cluster.Store.LastCommits(ctx, cluster.Name, stopped)
	if err != nil {
		return now, nil, err
	}
	now.Activity = make(map[string]reset.Activity, len(stopped))
	for _, name := range stopped {
		changed, committed := changes.Group(name), lastCommits[name]
		activity := reset.Activity{LastActive: committed, MayBeCommitting: changed.MayBeCommitting(committed, cluster.Interval)}
		if g := view.Group(name); g != nil && view.ClusterID == now.ClusterID {
			if g.LastMember.After(committed) {
				activity.LastActive = g.LastMember
			}
			if !changed.StillSince.After(view.ReadAt) { // or else this read has found news
				// Timed reads miss a commit that repeats the offset.
				activity.Idle = max(min(g.Idle(), time.Since(committed)), 0)
			}
		}
		now.Activity[name] = activity
	}
	return now, changes, nil
}
