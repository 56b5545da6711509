package snapshots

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"tidemark/internal/backend"
	"tidemark/internal/logs"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/history"
	"tidemark/offsets/reset"
)

// Originals finds, on the cluster with an id, the records that some of this cluster's would be copies of.
// If that cluster answers, the pairs that ask for it are compared. For the rest, its time index may have the offset.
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
	compared := slices.DeleteFunc(slices.Collect(maps.Keys(originals)), func(c reset.Copy) bool { return !c.Compare })
	if origin := s.reachable(clusterID); origin != nil && len(compared) > 0 && len(compared) <= maxResumeReads {
		maps.Copy(originals, s.compareWith(ctx, origin, compared))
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

// compareWith returns the originals that the origin's logs still hold, as far as they and their copies can be read in time.
func (s Service) compareWith(ctx context.Context, origin *backend.Cluster, copies []reset.Copy) map[reset.Copy]reset.Original {
	ctx, cancel := context.WithTimeout(ctx, resumeTimeout)
	defer cancel()
	topics := origin.Monitor.View().Topics
	copies = slices.DeleteFunc(copies, func(c reset.Copy) bool {
		return topics[c.Origin.Topic] != nil && topics[c.Origin.Topic].ID != c.TopicID // it has been re-created
	})
	questions := make([]offsets.PartitionTime, len(copies))
	for i, c := range copies {
		questions[i] = c.Origin
	}
	found := offsets.LookUpEach(questions, func(times map[offsets.Partition]time.Time) map[offsets.Partition]offsets.TimeOffset {
		return origin.Kafka.OffsetsForTimes(ctx, slices.Collect(maps.Keys(times)), func(p offsets.Partition) time.Time { return times[p] })
	})
	copies = slices.DeleteFunc(copies, func(c reset.Copy) bool { return !found[c.Origin].Offset.Known })
	there, here := make([]logOffset, len(copies)), make([]logOffset, len(copies))
	for i, c := range copies {
		there[i] = logOffset{c.Origin.Partition, found[c.Origin].Offset.Value}
		here[i] = logOffset{offsets.Partition{Topic: c.Topic, ID: c.Origin.ID}, c.Offset}
	}
	ofOriginals, ofCopies := digestsAt(ctx, origin.Kafka, there), digestsAt(ctx, s.cluster.Kafka, here)
	originals := map[reset.Copy]reset.Original{}
	for i, c := range copies {
		if a, b := ofOriginals[there[i]], ofCopies[here[i]]; a != nil && b != nil {
			originals[c] = reset.Original{Offset: found[c.Origin].Offset, Same: offsets.Some(bytes.Equal(a, b))}
		}
	}
	return originals
}

// digestsAt hashes the timestamp, key and value of the record at each of some places. It leaves out those that cannot be read.
func digestsAt(ctx context.Context, client *kafka.Client, places []logOffset) map[logOffset][]byte {
	var mu sync.Mutex
	digests := map[logOffset][]byte{}
	readByPartition(places, func(p offsets.Partition, starts []int64) {
		query := logs.Query{Partition: p, Range: offsets.Range{End: starts[len(starts)-1] + 1}, Limit: 1, WithAborted: true}
		for page, err := range logs.ReadEach(ctx, client, query, starts) {
			if err != nil {
				return // each of the partition's other reads would wait as long for the same error
			}
			for _, r := range page.Records {
				digest := sha256.Sum256(slices.Concat(fmt.Appendln(nil, r.Time.UnixMilli(), len(r.Key)), r.Key, r.Value))
				mu.Lock()
				digests[logOffset{p, r.Offset}] = digest[:]
				mu.Unlock()
			}
		}
	})
	return digests
}
