package topics

import (
	"context"
	"slices"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/overview"
)

// CutRetention tells who would lose records if a topic that Get has returned kept them only for a time. It changes nothing.
// The topic's readers are those of the last timed read, and their commits are read afresh.
func (s Service) CutRetention(ctx context.Context, topic *overview.Topic, retention time.Duration) (*offsets.RetentionCut, error) {
	cut := &offsets.RetentionCut{Retention: retention, Before: time.Now().Add(-retention)}
	if cut.Compacted = topic.Settings.Cleanup != "" && !topic.Settings.Deletes(); cut.Compacted {
		return cut, nil
	}
	names, committing := make([]string, len(topic.Readers)), map[string]bool{}
	for i, g := range topic.Readers {
		names[i], committing[g.Name] = g.Name, g.Committing
	}
	fresh, state, err := s.Read(ctx, topic.Name, names...)
	if err != nil {
		return nil, err
	}
	var readers []*offsets.Group
	for _, name := range names {
		if g := state.Group(name); g.Err != nil || slices.Contains(g.Totals().Topics, topic.Name) {
			readers = append(readers, g)
		}
	}
	partitions := make([]offsets.Partition, len(fresh.Logs))
	for i := range fresh.Logs {
		partitions[i] = fresh.Logs[i].Partition
	}
	running := func(g *offsets.Group) bool { return g.HasMembers() || committing[g.Name] }
	cut.Count(fresh, s.cluster.Kafka.OffsetsForTime(ctx, partitions, cut.Before), readers, running)
	if topic.HiddenReaders {
		cut.Problems = append(cut.Problems, "groups that you may not see read the topic too")
	}
	cut.Problems = append(cut.Problems, s.cluster.Monitor.View().UnknownReaders()...)
	return cut, nil
}
