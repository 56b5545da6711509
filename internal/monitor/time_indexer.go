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

const (
	staysLocal  = 30 * time.Minute // a record is taken to be on its broker's disks for at least this long
	tieredRound = 30 * time.Second // of lookups in tiered storage, after which those so far are saved
)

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
	if err := a.Store.CheckRoom(); err != nil { // what could not be saved would be looked up again at every read
		return err
	}
	renew := view.ReadAt.Sub(a.renewed) > readsBetweenLookups*view.Interval
	since := map[offsets.Partition]time.Time{} // the partitions to look up, each with a time up to which there is no need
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
				since[log.Partition] = time.Time{}
			default:
				since[log.Partition] = view.ReadAt.Add(-24 * time.Hour)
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
	var recent, older []offsets.Partition
	for p := range since {
		topic := view.Topics[p.Topic]
		if since[p] = indexedUpTo(indexes[topic.ID][p.ID], &topic.Logs[p.ID], since[p]); view.ReadAt.Sub(since[p]) < staysLocal {
			recent = append(recent, p)
		} else {
			older = append(older, p)
		}
	}
	add := func(partitions []offsets.Partition) {
		for p, entries := range a.lookUp(ctx, partitions, since, view.ReadAt) {
			id := view.Topics[p.Topic].ID
			indexes[id].Add(p.ID, ends[id][p.ID], entries...)
		}
	}
	local, tiered := splitTiered(ctx, a.Kafka, view, older)
	add(append(recent, local...))
	for began := time.Now(); len(tiered) > 0 && time.Since(began) < tieredRound; {
		n := min(len(tiered), maxRemoteReads)
		add(tiered[:n])
		tiered = tiered[n:]
	}
	for _, p := range tiered { // the next update goes on with them
		ends[view.Topics[p.Topic].ID][p.ID] = 0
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

// indexedUpTo returns the time of a log's last entry, or else a later one that is given. To look up
// an earlier time would lead to what is indexed already, which by now may be in remote storage.
func indexedUpTo(entries []history.TimeIndexEntry, log *offsets.Log, atLeast time.Time) time.Time {
	if n := len(entries); n > 0 && entries[n-1].Offset >= log.Watermarks.Value.Start && entries[n-1].Timestamp > atLeast.UnixMilli() {
		return time.UnixMilli(entries[n-1].Timestamp)
	}
	return atLeast
}

// lookUp finds entries for the lookup times after each partition's own, the latest first. A costly failure ends a partition's turn.
func (a *TimeIndexer) lookUp(
	ctx context.Context, partitions []offsets.Partition, since map[offsets.Partition]time.Time, now time.Time,
) map[offsets.Partition][]history.TimeIndexEntry {
	entries, failed := map[offsets.Partition][]history.TimeIndexEntry{}, map[offsets.Partition]bool{}
	for _, at := range slices.Backward(health.LookupTimes(now)) {
		partitions = slices.DeleteFunc(partitions, func(p offsets.Partition) bool { return failed[p] || !at.After(since[p]) })
		for p, found := range a.Kafka.OffsetsForTime(ctx, partitions, at) {
			failed[p] = kafka.Costly(found.Err)
			if found.Offset.Known {
				entries[p] = append(entries[p], history.TimeIndexEntry{Offset: found.Offset.Value, Timestamp: found.Time.UnixMilli()})
			}
		}
	}
	return entries
}
