package ops

import (
	"context"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/snapshot"
	"tidemark/store"
)

// Snapshots lists snapshots, newest first. An actor with limits sees the part of each that is within them.
func (d *Desk) Snapshots(ctx context.Context, filter store.SnapshotFilter) ([]*snapshot.Snapshot, error) {
	if err := d.Need(access.Operator); err != nil {
		return nil, err
	}
	filter.Within = d.Rights.Scope(access.Operator)
	snapshots, err := d.store.Snapshots(ctx, d.Name, filter)
	if err != nil {
		return nil, err
	}
	return snapshots, d.cutDown(ctx, snapshots...)
}

func (d *Desk) cutDown(ctx context.Context, snapshots ...*snapshot.Snapshot) error {
	if d.Rights.Everywhere(access.Operator) {
		return nil
	}
	ids := make([]int64, len(snapshots))
	for i, s := range snapshots {
		ids[i] = s.ID
	}
	parts, err := d.store.ScopedSnapshotRows(ctx, ids, d.Rights.Scope(access.Operator))
	for _, s := range snapshots { // whose words may tell of the rest
		if s.Parent, s.ParentName = 0, ""; s.Note != "" {
			s.Note = "Incomplete."
		}
		if part := parts[s.ID]; part.Rows < s.Rows {
			s.Name, s.Partial = "Your part of the snapshot of "+human.Time(s.CreatedAt), true
			s.Rows, s.Groups, s.SomeGroups = part.Rows, part.Groups, part.SomeGroups
		}
	}
	return err
}

func (d *Desk) snapshot(ctx context.Context, id int64) (*snapshot.Snapshot, error) {
	if err := d.Need(access.Operator); err != nil {
		return nil, err
	}
	snapshot, err := d.store.Snapshot(ctx, d.Name, id)
	if err == nil {
		err = d.cutDown(ctx, snapshot)
	}
	if usererr.NotFound.Is(err) || err == nil && snapshot.Rows == 0 {
		return nil, usererr.NotFound.Errorf("There is no snapshot %d. It may have been deleted or, if it was a scheduled one, have expired.", id)
	}
	return snapshot, err
}

// HasSnapshot reports whether there is a snapshot that the actor may open.
func (d *Desk) HasSnapshot(ctx context.Context, id int64) (bool, error) {
	_, err := d.snapshot(ctx, id)
	if usererr.NotFound.Is(err) || usererr.Forbidden.Is(err) {
		return false, nil
	}
	return err == nil, err
}

// SnapshotOffsets returns a snapshot with some of its commits, and how many match.
func (d *Desk) SnapshotOffsets(ctx context.Context, id int64, filter store.RowFilter) (*snapshot.Snapshot, []snapshot.Saved, int, error) {
	snapshot, err := d.snapshot(ctx, id)
	if err != nil {
		return nil, nil, 0, err
	}
	filter.Within = d.Rights.Scope(access.Operator)
	saved, total, err := d.store.SnapshotOffsets(ctx, id, filter)
	return snapshot, saved, total, err
}

// SnapshotNames returns a snapshot with the groups and topics of its commits that match a search.
func (d *Desk) SnapshotNames(ctx context.Context, id int64, search string) (snapshot *snapshot.Snapshot, groups, topics []string, err error) {
	if snapshot, err = d.snapshot(ctx, id); err == nil {
		groups, topics, err = d.store.SnapshotNames(ctx, id, search, d.Rights.Scope(access.Operator))
	}
	return snapshot, groups, topics, err
}

// SnapshotSet returns a snapshot with all its commits.
func (d *Desk) SnapshotSet(ctx context.Context, id int64) (*snapshot.Snapshot, snapshot.Set, error) {
	snap, saved, _, err := d.SnapshotOffsets(ctx, id, store.RowFilter{})
	if err != nil {
		return nil, snapshot.Set{}, err
	}
	return snap, snapshot.Set{ClusterID: snap.ClusterID, Offsets: saved}, nil
}

// CompareSnapshot compares a snapshot with another or, if other is 0, with what its groups hold now.
func (d *Desk) CompareSnapshot(ctx context.Context, id, other int64) (*snapshot.Comparison, error) {
	var comparison snapshot.Comparison
	var left, right snapshot.Set
	var err error
	if comparison.Left, left, err = d.SnapshotSet(ctx, id); err != nil {
		return nil, err
	}
	if other != 0 {
		comparison.Right, right, err = d.SnapshotSet(ctx, other)
	} else {
		right, err = d.commitsNow(ctx, left)
	}
	if err != nil {
		return nil, err
	}
	comparison.Differences, comparison.Same = snapshot.Compare(left, right)
	return &comparison, nil
}

func (d *Desk) commitsNow(ctx context.Context, like snapshot.Set) (snapshot.Set, error) {
	groups, _ := offsets.Names(like.Offsets)
	state, err := d.reader.Read(ctx, kafka.Query{Groups: groups, SkipWatermarks: true})
	if err != nil {
		return snapshot.Set{}, err
	}
	return d.within(access.Operator, snapshot.Of(state)), state.CheckComplete()
}
