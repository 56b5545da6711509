package ops

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"tidemark/internal/records"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/reset"
)

// FirstRecord is the record that a group would read first from some offset.
type FirstRecord struct {
	Read   bool // false if it could not be read in time
	Exists bool // false if only markers, or nothing, lay before the log's end
	Offset int64
	Time   time.Time
	Value  records.Shown
	Fate   kafka.Fate
}

// peek reads the first record of each query, as far as that can be done at a glance. A nil query is passed over.
func (c *Cluster) peek(ctx context.Context, queries []*records.Query) []FirstRecord {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	firsts := make([]FirstRecord, len(queries))
	var readers errgroup.Group
	readers.SetLimit(8)
	for i, q := range queries {
		if q == nil || ctx.Err() != nil {
			continue
		}
		readers.Go(func() error {
			page, err := records.Read(ctx, c.kafka, *q)
			if firsts[i].Read = err == nil && page.Next >= q.Range.End; len(page.Records) > 0 {
				r := page.Records[0]
				_, value := c.decoder.Decode(ctx, q.Partition.Topic, r.Key, r.Value)
				firsts[i] = FirstRecord{Read: true, Exists: true, Offset: r.Offset, Time: r.Time, Value: value.Show(r.Value, 120), Fate: r.Fate}
			}
			return nil
		})
	}
	_ = readers.Wait() // a record that cannot be read is left out
	return firsts
}

// firstFrom asks for the first record from an offset on. Unless told otherwise, consumers read aborted records too.
func firstFrom(p offsets.Partition, watermarks offsets.Maybe[offsets.Range], commit offsets.Maybe[offsets.Commit]) *records.Query {
	if !watermarks.Known || !commit.Known {
		return nil
	}
	return &records.Query{Partition: p, Range: offsets.Range{Start: watermarks.Value.Clamp(commit.Value.Offset), End: watermarks.Value.End}, Limit: 1, WithAborted: true}
}

// FirstRecords reads the first record after each move.
func (d *Desk) FirstRecords(ctx context.Context, moves []reset.Move) []FirstRecord {
	queries := make([]*records.Query, len(moves))
	for i := range moves {
		if d.Rights.OnTopic(access.Reader, moves[i].Topic) {
			queries[i] = firstFrom(moves[i].Partition, moves[i].Watermarks, moves[i].To)
		}
	}
	return d.peek(ctx, queries)
}
