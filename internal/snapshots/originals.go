package snapshots

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"tidemark/internal/backend"
	"tidemark/internal/logs"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/history"
	"tidemark/offsets/record"
	"tidemark/offsets/reset"
)

// Originals finds, on the cluster with an id, the records that some of this cluster's would be copies of.
// If that cluster answers, each pair is compared. If not, its time index may have the offset.
func (s Service) Originals(ctx context.Context, clusterID string, copies []reset.Copy) (map[reset.Copy]reset.Original, error) {
	originals, topicIDs := map[reset.Copy]reset.Original{}, map[string]bool{}
	for _, c := range copies {
		originals[c], topicIDs[c.TopicID] = reset.Original{}, true
	}
	indexes, err := s.cluster.Store.TimeIndexes(ctx, clusterID, slices.Collect(maps.Keys(topicIDs)))
	if err != nil {
		return nil, err
	}
	for c := range originals {
		originals[c] = reset.Original{Offset: indexedOffset(indexes[c.TopicID], c.Origin)}
	}
	if origin := s.reachable(clusterID); origin != nil && len(originals) > 0 && len(originals) <= maxResumeReads {
		s.compareWith(ctx, origin, originals)
	}
	return originals, nil
}

// indexedOffset returns the first offset that a time index has for a timestamp.
func indexedOffset(index history.TimeIndex, at offsets.PartitionTime) offsets.Maybe[int64] {
	if int(at.ID) >= len(index) {
		return offsets.Maybe[int64]{}
	}
	for _, entry := range index[at.ID] {
		if entry.Timestamp == at.Timestamp {
			return offsets.Some(entry.Offset)
		}
	}
	return offsets.Maybe[int64]{}
}

// compareWith replaces each original that the origin's logs still hold, and that can be read in time.
func (s Service) compareWith(ctx context.Context, origin *backend.Cluster, originals map[reset.Copy]reset.Original) {
	ctx, cancel := context.WithTimeout(ctx, resumeTimeout)
	defer cancel()
	topics := origin.Monitor.View().Topics
	copies := slices.DeleteFunc(slices.Collect(maps.Keys(originals)), func(c reset.Copy) bool {
		return topics[c.Origin.Topic] != nil && topics[c.Origin.Topic].ID != c.TopicID
	})
	questions := make([]offsets.PartitionTime, len(copies))
	for i, c := range copies {
		questions[i] = c.Origin
	}
	found := offsets.LookUpEach(questions, func(times map[offsets.Partition]time.Time) map[offsets.Partition]offsets.TimeOffset {
		return origin.Kafka.OffsetsForTimes(ctx, slices.Collect(maps.Keys(times)), func(p offsets.Partition) time.Time { return times[p] })
	})
	same := make([]offsets.Maybe[bool], len(copies))
	var readers errgroup.Group
	readers.SetLimit(parallelReads)
	for i, c := range copies {
		if at := found[c.Origin].Offset; at.Known {
			readers.Go(func() error {
				same[i] = sameRecord(
					recordAt(ctx, origin.Kafka, c.Origin.Partition, at.Value),
					recordAt(ctx, s.cluster.Kafka, offsets.Partition{Topic: c.Topic, ID: c.Origin.ID}, c.Offset),
				)
				return nil
			})
		}
	}
	_ = readers.Wait()
	for i, c := range copies {
		if same[i].Known {
			originals[c] = reset.Original{Offset: found[c.Origin].Offset, Same: same[i]}
		}
	}
}

// recordAt returns nil if the record cannot be read.
func recordAt(ctx context.Context, client *kafka.Client, p offsets.Partition, offset int64) *record.Record {
	page, err := logs.Read(ctx, client, logs.Query{Partition: p, Range: offsets.Range{Start: offset, End: offset + 1}, Limit: 1, WithAborted: true})
	if err != nil || len(page.Records) == 0 {
		return nil
	}
	return &page.Records[0]
}

func sameRecord(a, b *record.Record) offsets.Maybe[bool] {
	if a == nil || b == nil {
		return offsets.Maybe[bool]{}
	}
	return offsets.Some(a.Time.Equal(b.Time) && bytes.Equal(a.Key, b.Key) && bytes.Equal(a.Value, b.Value))
}
