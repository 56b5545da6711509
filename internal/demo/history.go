package demo

import (
	"cmp"
	"context"
	"slices"
	"time"

	"tidemark/internal/cluster"
	"tidemark/kafka"
	"tidemark/offsets"
)

// MakeUpHistory gives the cluster the day that the groups' stories tell. For an hour of it, Tidemark was down.
func (s *Shop) MakeUpHistory(ctx context.Context, c *cluster.Cluster) error {
	client := kafka.NewClient(kafka.Config{Brokers: s.Brokers()})
	defer client.Close()
	present, err := client.Read(ctx, offsets.Query{AllGroups: true, SkipWatermarks: true})
	if err != nil {
		return err
	}
	return c.Backfill(ctx, func(yield func(offsets.Window, *offsets.ClusterState) bool) {
		for ago := 24 * time.Hour; ago >= 0; ago -= stepAt(ago) {
			at := s.opened.Add(-ago)
			down := ago > 18*time.Hour && ago < 19*time.Hour
			window := offsets.Window{From: at.Add(-stepAt(ago + 1)), To: at}
			if !down && !yield(window, readingAt(ago, present)) {
				return
			}
		}
	})
}

// stepAt is the time between the made-up reads. The older ones are few, so that the demo starts quickly.
func stepAt(ago time.Duration) time.Duration {
	switch {
	case ago > 3*time.Hour:
		return 10 * time.Minute
	case ago > time.Hour:
		return 2 * time.Minute
	}
	return time.Minute
}

func readingAt(ago time.Duration, present *offsets.ClusterState) *offsets.ClusterState {
	state := &offsets.ClusterState{ClusterID: present.ClusterID, Topics: map[string]*offsets.Topic{}}
	for _, t := range topics() {
		topic := *present.Topics[t.name]
		topic.Logs = slices.Clone(topic.Logs)
		for i := range topic.Logs {
			topic.Logs[i].Watermarks = offsets.Some(offsets.Range{Start: max(t.filledTo(ago+t.keeps), 0), End: t.filledTo(ago)})
		}
		state.Topics[t.name] = &topic
	}
	for _, g := range append(groups(), vanished()) {
		group := offsets.Group{Name: g.name, Type: offsets.Classic, Protocol: "consumer"}
		if g.share {
			group.Type, group.Protocol = offsets.Share, "share"
		}
		for p := range g.topic.partitions {
			var commit int64
			commit, group.State = g.at(ago, p)
			group.Positions = append(group.Positions, offsets.Position{
				Log: &state.Topics[g.topic.name].Logs[p], Commit: offsets.Some(offsets.At(commit)),
			})
		}
		if !group.Missing() {
			state.Groups = append(state.Groups, group)
		}
	}
	slices.SortFunc(state.Groups, func(a, b offsets.Group) int { return cmp.Compare(a.Name, b.Name) })
	return state
}
