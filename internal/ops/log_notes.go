package ops

import (
	"context"
	"maps"
	"slices"
	"time"

	"tidemark/internal/logs"
	"tidemark/offsets"
	"tidemark/offsets/reset"
)

// maxTimestampPeeks is on how many partitions a move by time looks at the record before its target.
const maxTimestampPeeks = 32

// logNotes warns of what the logs hold around a plan's targets, as far as that can be found at a glance.
func (c *Cluster) logNotes(ctx context.Context, r *reset.Request, moves []reset.Move) []string {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	var notes []string
	if targets := reset.Skipping(moves); len(targets) > 0 {
		notes = reset.OpenTransactionNotes(targets, c.kafka.LastStableOffsets(ctx, slices.Collect(maps.Keys(targets))))
	}
	if r.Strategy == reset.ToTime || r.Options.ByTime {
		notes = append(notes, c.timestampNotes(ctx, moves)...)
	}
	return notes
}

func (c *Cluster) timestampNotes(ctx context.Context, moves []reset.Move) []string {
	partitions := map[offsets.Partition]bool{}
	var before []*logs.Query
	for i := range moves {
		m := &moves[i]
		if !m.Chosen || !m.To.Known || !m.Watermarks.Known || partitions[m.Partition] {
			continue
		}
		partitions[m.Partition] = true
		if to := m.Watermarks.Value.Clamp(m.To.Value.Offset); to > m.Watermarks.Value.Start && len(before) < maxTimestampPeeks {
			last := offsets.Range{Start: to - 1, End: to}
			before = append(before, &logs.Query{Partition: m.Partition, Range: last, Limit: 1, WithAborted: true})
		}
	}
	ahead := c.kafka.OffsetsForTime(ctx, slices.Collect(maps.Keys(partitions)), time.Now().Add(offsets.FarAhead))
	var unstamped []offsets.Partition
	for i, record := range c.peek(ctx, before) {
		if record.Exists && record.Time.IsZero() {
			unstamped = append(unstamped, before[i].Partition)
		}
	}
	return reset.TimestampNotes(ahead, unstamped)
}
