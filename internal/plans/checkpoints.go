package plans

import (
	"context"
	"maps"
	"time"

	"tidemark/internal/backend"
	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/mirror"
	"tidemark/offsets/record"
	"tidemark/offsets/reset"
)

// checkpointsTimeout is how long a plan that goes by checkpoints looks for them.
const checkpointsTimeout = 20 * time.Second

type checkpoints = map[offsets.GroupPartition]mirror.Checkpoint

// Checkpoints reads from the end of the topic back, until every row has one. Until compaction, most of it is older checkpoints.
func (l loader) Checkpoints(ctx context.Context, query reset.CheckpointQuery) (checkpoints, error) {
	timeout := backend.OptionalTimeout
	if query.Needed {
		timeout = checkpointsTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	state, err := l.cluster.Kafka.Read(ctx, offsets.Query{Topics: []string{query.Topic}})
	if err != nil || state.Topics[query.Topic] == nil {
		return nil, err
	}
	log := state.Log(offsets.Partition{Topic: query.Topic}) // MirrorMaker writes to partition 0
	if log.Err != nil {
		return nil, usererr.Unavailable.Errorf("Topic %s cannot be read: %s.", query.Topic, log.Err)
	}
	latest, unread := checkpoints{}, log.Watermarks.Value
	for reach := int64(len(query.Rows)) + 1000; unread.Start < unread.End && len(latest) < len(query.Rows); reach *= 2 {
		window := offsets.Range{Start: max(unread.End-reach, unread.Start), End: unread.End}
		older, err := readCheckpoints(ctx, l.cluster.Kafka, log.Partition, window, query.Rows)
		if err != nil && ctx.Err() != nil {
			return latest, usererr.Unavailable.Errorf("Only the newest part of %s was read within %s.", query.Topic, timeout)
		} else if err != nil {
			return latest, err
		}
		maps.Copy(older, latest)
		latest, unread.End = older, window.Start
	}
	return latest, nil
}

// readCheckpoints returns the last checkpoint of each of some rows, within a range of a log.
func readCheckpoints(
	ctx context.Context, client *kafka.Client, p offsets.Partition, within offsets.Range, rows map[offsets.GroupPartition]bool,
) (checkpoints, error) {
	found := checkpoints{}
	for next := within.Start; next < within.End; {
		chunk, err := client.Fetch(ctx, p, next, kafka.MaxFetchBytes)
		if err != nil {
			return nil, err
		}
		if chunk.Next == next {
			break
		}
		for r, err := range chunk.Records() {
			if err != nil {
				return nil, err
			}
			if r.Txn != record.TxnCommitted || r.Value == nil {
				continue
			}
			checkpoint, err := mirror.DecodeCheckpoint(r)
			if err != nil {
				return nil, usererr.Conflict.Errorf("%s cannot be read at offset %d: %s.", p, r.Offset, err)
			}
			if rows[checkpoint.GroupPartition] {
				found[checkpoint.GroupPartition] = checkpoint
			}
		}
		next = chunk.Next
	}
	return found, nil
}
