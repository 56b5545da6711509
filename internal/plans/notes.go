package plans

import (
	"context"
	"maps"
	"slices"
	"time"

	"tidemark/internal/backend"
	"tidemark/internal/logs"
	"tidemark/internal/records"
	"tidemark/offsets"
	"tidemark/offsets/health"
	"tidemark/offsets/reset"
)

// maxTimestampPeeks is on how many partitions a move by time looks at the record before its target.
const maxTimestampPeeks = 32

// logNotes warns of what the logs hold around a plan's targets, as far as that can be found within backend.OptionalTimeout.
func (s Service) logNotes(ctx context.Context, draft *reset.Draft) []string {
	ctx, cancel := context.WithTimeout(ctx, backend.OptionalTimeout)
	defer cancel()
	var notes []string
	if targets := reset.Skipping(draft.Moves); len(targets) > 0 {
		notes = reset.OpenTransactionNotes(targets, s.cluster.Kafka.LastStableOffsets(ctx, slices.Collect(maps.Keys(targets))))
	}
	if draft.ByTimestamp {
		notes = append(notes, s.timestampNotes(ctx, draft.Moves)...)
	}
	return notes
}

func (s Service) timestampNotes(ctx context.Context, moves []reset.Move) []string {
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
	ahead := s.cluster.Kafka.OffsetsForTime(ctx, slices.Collect(maps.Keys(partitions)), time.Now().Add(offsets.FarAhead))
	var unstamped []offsets.Partition
	for i, record := range records.Peek(ctx, s.cluster, before) {
		if record.Exists && record.Time.IsZero() {
			unstamped = append(unstamped, before[i].Partition)
		}
	}
	return reset.TimestampNotes(ahead, unstamped)
}

// readRate is a reset.ReadRate. The view has a group's rate as a whole, which is shared out among the partitions that are not stalled.
func (s Service) readRate(group string, partitions []offsets.Partition) offsets.Maybe[float64] {
	g := s.groups().View().Group(group)
	if g == nil || !g.Rates.Known {
		return offsets.Maybe[float64]{}
	}
	moving, asked := 0, 0
	for i, p := range g.Positions {
		if g.StalledAt(i) {
			continue
		}
		moving++
		if _, found := slices.BinarySearchFunc(partitions, p.Log.Partition, offsets.Partition.Compare); found {
			asked++
		}
	}
	return offsets.Some(g.Rates.Value.Read * float64(asked) / float64(max(moving, 1)))
}

// expiryNotes warns of the groups whose offsets expire whether they are moved or not.
func (s Service) expiryNotes(moves []reset.Move, now reset.FreshState) []string {
	view := s.cluster.Monitor.View()
	var stopped []*health.Health
	for rows := range reset.ByGroup(moves) {
		if g := view.Group(rows[0].Group); g != nil && now.Group(g.Name).State == offsets.Empty {
			stopped = append(stopped, &g.Health)
		}
	}
	return health.ExpiryNotes(stopped, view.Settings.OffsetsRetention)
}
