package logs

import (
	"context"
	"math"
	"slices"
	"time"

	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/record"
)

// ReadBatches describes a page of a range's batches, and returns where the next page starts.
func ReadBatches(ctx context.Context, client *kafka.Client, r PartitionRange, limit int) (batches []record.Batch, next int64, err error) {
	next = r.Start
	for started := time.Now(); next < r.End && len(batches) < limit && time.Since(started) < pageTimeout; {
		chunk, err := client.Fetch(ctx, r.Partition, next, kafka.MaxFetchBytes)
		if err != nil || chunk.Next == next {
			return batches, next, err
		}
		batches, next = append(batches, chunk.Batches()...), chunk.Next
		chunk.Release()
	}
	if past := slices.IndexFunc(batches, func(b record.Batch) bool { return b.First >= r.End }); past >= 0 {
		batches, next = batches[:past], batches[past].First
	}
	if len(batches) > limit {
		batches, next = batches[:limit], batches[limit-1].Last+1
	}
	return batches, next, nil
}

// ReadBatchesBack describes the last page of a range's batches, and returns where that page starts.
func ReadBatchesBack(
	ctx context.Context, client *kafka.Client, r PartitionRange, limit int,
) (batches []record.Batch, from int64, err error) {
	from, started := r.End, time.Now()
	// A batch may hold any number of offsets, so each try reaches twice as far back.
	for reach := int64(limit); from > r.Start && len(batches) < limit && time.Since(started) < pageTimeout; reach *= 2 {
		start := max(from-reach, r.Start)
		var found []record.Batch
		for window := (offsets.Range{Start: start, End: from}); window.Start < window.End; {
			part, next, err := ReadBatches(ctx, client, PartitionRange{r.Partition, window}, math.MaxInt)
			if err != nil || next == window.Start {
				return batches, from, err
			}
			found, window.Start = append(found, part...), next
		}
		batches, from = append(found, batches...), start
		if len(batches) > 0 {
			from = r.Clamp(min(start, batches[0].First))
		}
	}
	if len(batches) > limit {
		batches = batches[len(batches)-limit:]
		from = batches[0].First
	}
	return batches, from, nil
}
