package monitor

import (
	"context"
	"maps"
	"slices"
	"time"

	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/health"
	"tidemark/offsets/history"
	"tidemark/offsets/overview"
)

// readsBetweenLookups is how many reads pass between two entries in the time index of a partition that is written to.
const readsBetweenLookups = 30

// TimeIndexer keeps the time index of each of a cluster's topics, by which a group can be moved by time after its log has gone.
type TimeIndexer struct {
	*Archive
	Kafka *kafka.Client

	ends    map[string][]int64 // at the last lookup, by topic id
	renewed time.Time
}

// Update adds entries for the logs that have their first records and, now and then, for all that have grown.
func (a *TimeIndexer) Update(ctx context.Context, view *overview.View) error {
	if !view.Current() {
		return nil
	}
	renew := view.ReadAt.Sub(a.renewed) > readsBetweenLookups*view.Interval
	var first, grown []offsets.Partition
	ends, touched := map[string][]int64{}, map[string]*offsets.Topic{}
	for _, topic := range view.Topics {
		if topic.ID == "" || topic.Internal { // with no id, a re-created topic could not be told from the old one
			continue
		}
		ends[topic.ID] = make([]int64, len(topic.Logs))
		if copy(ends[topic.ID], a.ends[topic.ID]) < len(topic.Logs) {
			touched[topic.ID] = topic
		}
		for i, log := range topic.Logs {
			switch was := ends[topic.ID][i]; {
			case log.End().Value <= was || was > 0 && !renew:
				continue
			case was == 0:
				first = append(first, log.Partition)
			default:
				grown = append(grown, log.Partition)
			}
			ends[topic.ID][i], touched[topic.ID] = log.End().Value, topic
		}
	}
	if len(touched) == 0 {
		return nil
	}
	indexes, err := a.Store.TimeIndexes(ctx, view.ClusterID, slices.Collect(maps.Keys(touched)))
	if err != nil {
		return err
	}
	for id, topic := range touched {
		indexes[id] = append(indexes[id], make(history.TimeIndex, max(len(topic.Logs)-len(indexes[id]), 0))...)
	}
	for _, at := range health.LookupTimes(view.ReadAt) {
		if view.ReadAt.Sub(at) < 24*time.Hour {
			first, grown = append(first, grown...), nil
		}
		for p, found := range a.Kafka.OffsetsForTime(ctx, first, at) {
			if id := view.Topics[p.Topic].ID; found.Offset.Known {
				indexes[id].Add(p.ID, ends[id][p.ID], history.TimeIndexEntry{Offset: found.Offset.Value, Timestamp: found.Time.UnixMilli()})
			}
		}
	}
	if err := a.Store.SaveTimeIndexes(ctx, view.ClusterID, indexes, slices.Collect(maps.Keys(ends)), a.Limits.Retention); err != nil {
		return err
	}
	a.ends = ends
	if renew {
		a.renewed = view.ReadAt
	}
	return nil
}
