package ops

import (
	"context"
	"maps"
	"slices"
	"time"

	"tidemark/internal/records"
	"tidemark/offsets"
)

// maxTimestampPeeks is on how many partitions a move by time looks at the record before its target.
const maxTimestampPeeks = 32

// logNotes warns of what the logs hold around a plan's targets, as far as that can be found at a glance.
func (c *Cluster) logNotes(ctx context.Context, r *offsets.Request, moves []offsets.Move) []string {
	ctx, cancel := context.WithTimeout(ctx, glance)
	defer cancel()
	var notes []string
	if targets := offsets.Skipping(moves); len(targets) > 0 {
		notes = offsets.OpenTransactionNotes(targets, c.kafka.LastStableOffsets(ctx, slices.Collect(maps.Keys(targets))))
	}
	if r.Strategy == offsets.ToTime || r.Options.ByTime {
		notes = append(notes, c.timestampNotes(ctx, moves)...)
	}
	return notes
}

func (c *Cluster) timestampNotes(ctx context.Context, moves []offsets.Move) []string {
	partitions := map[offsets.Partition]bool{}
	var before []*records.Query
	for i := range moves {
		m := &moves[i]
		if !m.Chosen || !m.To.Known || !m.Span.Known || partitions[m.Partition] {
			continue
		}
		partitions[m.Partition] = true
		if to := m.Span.Value.Clamp(m.To.Value.Offset); to > m.Span.Value.Start && len(before) < maxTimestampPeeks {
			last := offsets.Span{Start: to - 1, End: to}
			before = append(before, &records.Query{Partition: m.Partition, Range: last, Limit: 1, WithAborted: true})
		}
	}
	ahead := c.kafka.OffsetsAt(ctx, slices.Collect(maps.Keys(partitions)), time.Now().Add(offsets.FarAhead))
	var unstamped []offsets.Partition
	for i, record := range c.peek(ctx, before) {
		if record.Exists && record.Time.IsZero() {
			unstamped = append(unstamped, before[i].Partition)
		}
	}
	return offsets.TimestampNotes(ahead, unstamped)
}
