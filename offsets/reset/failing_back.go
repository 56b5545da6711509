package reset

import (
	"cmp"
	"context"

	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

// A group fails back from a copy of this log, which may have lacked the log's last records. It must not pass over those.

// holdBack keeps the rows that could pass over such records from going further than their commits here.
func (d *Draft) holdBack(ctx context.Context, clusterID string) error {
	if err := d.findSurplus(ctx, clusterID); err != nil {
		return err
	}
	for i := range d.timed {
		if row := &d.timed[i]; row.heldBack(d.State.ClusterState) {
			commit := offsets.OffsetOf(d.State.Group(row.Group).CommitOn(row.Partition))
			row.ByTime = offsets.Maybe[int64]{Value: min(row.ByTime.Value, commit.Value), Known: commit.Known}
		}
	}
	return nil
}

func (row *timestampTarget) heldBack(state *offsets.ClusterState) bool {
	return row.Surplus || row.lostOnTheWayBack(state)
}

// lostOnTheWayBack reports whether the group stands, on a copy of this log, at a record that is not here. Producers may have gone on
// writing to the copy. Its times then say nothing of this log, whose last records may never have reached the copy.
func (row *timestampTarget) lostOnTheWayBack(state *offsets.ClusterState) bool {
	watermarks := state.Log(row.Partition).Watermarks
	if !row.Back || row.By == "" || row.Found.Err != nil || !watermarks.Known {
		return false
	}
	passesOver := cmp.Or(row.Found.Offset, offsets.Some(watermarks.Value.End)).Value > watermarks.Value.Start
	return passesOver && !row.foundItself()
}

// mayBeMirroredBack reports whether what producers wrote to the copy may have been mirrored into this log, after its own records.
func (row *timestampTarget) mayBeMirroredBack() bool { return row.Back && row.saved.Topic == row.Topic }

// findSurplus fills in Surplus. In both logs, it measures from the time of the group's commit here to that of its commit on the copy.
func (d *Draft) findSurplus(ctx context.Context, clusterID string) error {
	var rows []*timestampTarget
	here := snapshot.Set{ClusterID: d.State.ClusterID}
	for i := range d.timed {
		row := &d.timed[i]
		commit := d.State.Group(row.Group).CommitOn(row.Partition)
		if row.mayBeMirroredBack() && row.Original.Offset.Known && commit.Known && commit.Value.Offset < row.Found.Offset.Value {
			rows = append(rows, row)
			here.Offsets = append(here.Offsets, snapshot.Saved{
				GroupPartition: row.GroupPartition, Commit: commit.Value, TopicID: d.State.Topics[row.Topic].ID,
			})
		}
	}
	if len(rows) == 0 {
		return nil
	}
	if err := d.loader.FillResumeTimes(ctx, here); err != nil {
		return err
	}
	starts := make([]timestampTarget, len(rows))
	for i, row := range rows {
		starts[i] = timestampTarget{savedRow: row.savedRow, Resume: here.Offsets[i].Resume, Back: true}
	}
	d.lookUpTimes(ctx, starts)
	if err := d.findOriginals(ctx, clusterID, starts); err != nil {
		return err
	}
	for i, row := range rows {
		start := &starts[i]
		spanHere, spanThere := row.Found.Offset.Value-start.Found.Offset.Value, row.Original.Offset.Value-start.Original.Offset.Value
		row.Surplus = start.Original.Offset.Known && spanHere > spanThere
	}
	return nil
}
