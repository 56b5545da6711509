package plans

import (
	"context"
	"slices"
	"time"

	"tidemark/internal/backend"
	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/reset"
	"tidemark/store"
)

// anyTopic is a topic that does not exist. It tells whether Tidemark may describe those of any name.
const anyTopic = "no-such-topic.tidemark"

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
	logged, err := cluster.Store.LoggedCommits(ctx, cluster.Name, stopped)
	if err != nil {
		return now, nil, err
	}
	denied, err := cluster.Kafka.DeniedTopics(ctx, append(missingTopics(logged, now.ClusterState), anyTopic)...)
	if err != nil {
		return now, nil, err
	}
	log, err := cluster.Store.CommitLogProgress(ctx, cluster.Name)
	if err != nil {
		return now, nil, err
	}
	now.Activity = make(map[string]reset.Activity, len(stopped))
	for _, name := range stopped {
		changed, committed := changes.Group(name), logged[name].Last
		activity := reset.Activity{LastActive: committed, MayBeCommitting: changed.MayBeCommitting(committed, cluster.Interval)}
		activity.HiddenCommits = slices.ContainsFunc(logged[name].Topics, func(topic string) bool { return denied[topic] })
		untold := !log.Followed() || committed.IsZero() && now.Group(name).HasCommits()
		activity.MayHideCommits = denied[anyTopic] && untold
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

// missingTopics lists the topics that the log has commits on, and that a read lacks or failed on.
func missingTopics(logged map[string]store.LoggedCommits, state *offsets.ClusterState) (names []string) {
	for _, commits := range logged {
		for _, name := range commits.Topics {
			if topic := state.Topics[name]; topic == nil || topic.Err != nil {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
