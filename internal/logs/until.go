package logs

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"tidemark/kafka"
	"tidemark/offsets/record"
)

// lookAheadBytes is how much of a log must be later than a time, all in a row, for the log to count as past that time.
const lookAheadBytes = 64 << 10

// EndsAt finds where each range has got past a time. They start at their first later record, which is as much as Kafka tells:
// earlier ones may follow it, from a producer that lags, or because that one record is dated wrongly.
func EndsAt(ctx context.Context, client *kafka.Client, ranges []PartitionRange, until time.Time) (record.Cursor, error) {
	ends := make([]int64, len(ranges))
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(pageReaders)
	for i, r := range ranges {
		readers.Go(func() (err error) {
			ends[i], err = endAt(ctx, client, r, until)
			return err
		})
	}
	err := readers.Wait()
	cursor := record.Cursor{}
	for i, r := range ranges {
		cursor[r.ID] = ends[i]
	}
	return cursor, err
}

// endAt strides ahead while it finds earlier records, and then bisects. So it reads little, however far the end is.
func endAt(ctx context.Context, client *kafka.Client, r PartitionRange, until time.Time) (int64, error) {
	end := r.Start
	for stride := int64(0); r.Start < r.End; {
		at := r.Start + min(stride, (r.End-r.Start)/2)
		chunk, err := client.Fetch(ctx, r.Partition, at, lookAheadBytes)
		if err != nil {
			return 0, err
		}
		for rec, err := range chunk.Records() {
			if err != nil { // whoever reads that far is told
				break
			}
			if rec.Offset < r.End && !rec.Time.After(until) {
				end = rec.Offset + 1
			}
		}
		if end > at {
			r.Start, stride = chunk.Next, 2*stride+chunk.Next-at
		} else {
			r.End = at
		}
		chunk.Release()
	}
	return end, nil
}
