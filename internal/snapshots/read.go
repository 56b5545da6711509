package snapshots

import (
	"context"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/snapshot"
	"tidemark/store"
)

// List lists snapshots, newest first. An actor with limits sees the part of each that is within them.
func (s Service) List(ctx context.Context, filter store.SnapshotFilter) ([]*snapshot.Snapshot, error) {
	if err := s.caller.Need(access.Operator); err != nil {
		return nil, err
	}
	filter.Within = s.caller.Rights.Scope(access.Operator)
	snapshots, err := s.cluster.Store.Snapshots(ctx, s.cluster.Name, filter)
	if err != nil {
		return nil, err
	}
	return snapshots, s.limitToRights(ctx, snapshots...)
}

// limitToRights describes each snapshot by the part that the caller may see. Its name, note and parent could tell of the rest.
func (s Service) limitToRights(ctx context.Context, snapshots ...*snapshot.Snapshot) error {
	if s.caller.Rights.Everywhere(access.Operator) {
		return nil
	}
	ids := make([]int64, len(snapshots))
	for i, snap := range snapshots {
		ids[i] = snap.ID
	}
	parts, err := s.cluster.Store.ScopedSnapshotRows(ctx, ids, s.caller.Rights.Scope(access.Operator))
	for _, snap := range snapshots {
		snap.Parent, snap.ParentName = 0, ""
		if snap.Note != "" {
			snap.Note = "Incomplete."
		}
		if part := parts[snap.ID]; part.Rows < snap.Rows {
			snap.Name, snap.Partial = "Your part of the snapshot of "+human.Time(snap.CreatedAt), true
			snap.Rows, snap.Groups, snap.SomeGroups = part.Rows, part.Groups, part.SomeGroups
		}
	}
	return err
}

func (s Service) get(ctx context.Context, id int64) (*snapshot.Snapshot, error) {
	if err := s.caller.Need(access.Operator); err != nil {
		return nil, err
	}
	snap, err := s.cluster.Store.Snapshot(ctx, s.cluster.Name, id)
	if err == nil {
		err = s.limitToRights(ctx, snap)
	}
	if usererr.NotFound.Is(err) || err == nil && snap.Rows == 0 {
		return nil, usererr.NotFound.Errorf(
			"There is no snapshot %d. It may have been deleted or, if it was a scheduled one, have expired.", id,
		)
	}
	return snap, err
}

// Exists reports whether there is a snapshot that the actor may open.
func (s Service) Exists(ctx context.Context, id int64) (bool, error) {
	_, err := s.get(ctx, id)
	if usererr.NotFound.Is(err) || usererr.Forbidden.Is(err) {
		return false, nil
	}
	return err == nil, err
}

// Offsets returns a snapshot with some of its commits, and how many match.
func (s Service) Offsets(ctx context.Context, id int64, filter store.RowFilter) (*snapshot.Snapshot, []snapshot.Saved, int, error) {
	snap, err := s.get(ctx, id)
	if err != nil {
		return nil, nil, 0, err
	}
	filter.Within = s.caller.Rights.Scope(access.Operator)
	saved, total, err := s.cluster.Store.SnapshotOffsets(ctx, id, filter)
	return snap, saved, total, err
}

// StreamOffsets is Offsets for any number of commits.
func (s Service) StreamOffsets(
	ctx context.Context, id int64, filter store.RowFilter,
) (*snapshot.Snapshot, offsets.Stream[snapshot.Saved], int, error) {
	snap, err := s.get(ctx, id)
	if err != nil {
		return nil, nil, 0, err
	}
	filter.Within = s.caller.Rights.Scope(access.Operator)
	saved, total, err := s.cluster.Store.StreamSnapshotOffsets(ctx, id, filter)
	return snap, saved, total, err
}

// Names returns a snapshot with the groups and topics of its commits that match a search.
func (s Service) Names(ctx context.Context, id int64, search string) (snap *snapshot.Snapshot, groups, topics []string, err error) {
	if snap, err = s.get(ctx, id); err == nil {
		groups, topics, err = s.cluster.Store.SnapshotNames(ctx, id, search, s.caller.Rights.Scope(access.Operator))
	}
	return snap, groups, topics, err
}

// Load returns a snapshot with all its commits.
func (s Service) Load(ctx context.Context, id int64) (*snapshot.Snapshot, snapshot.Set, error) {
	snap, saved, _, err := s.Offsets(ctx, id, store.RowFilter{})
	if err != nil {
		return nil, snapshot.Set{}, err
	}
	return snap, snapshot.Set{ClusterID: snap.ClusterID, Offsets: saved}, nil
}

// Compare compares a snapshot with another or, if other is 0, with what its groups hold now.
func (s Service) Compare(ctx context.Context, id, other int64) (*snapshot.Comparison, error) {
	var comparison snapshot.Comparison
	var left, right snapshot.Set
	var err error
	if comparison.Left, left, err = s.Load(ctx, id); err != nil {
		return nil, err
	}
	if other != 0 {
		comparison.Right, right, err = s.Load(ctx, other)
	} else {
		right, err = s.commitsNow(ctx, left)
	}
	if err != nil {
		return nil, err
	}
	comparison.Differences, comparison.Same = snapshot.Compare(left, right)
	return &comparison, nil
}

func (s Service) commitsNow(ctx context.Context, like snapshot.Set) (snapshot.Set, error) {
	groups, _ := offsets.Names(like.Offsets)
	state, err := s.cluster.Reader.Read(ctx, offsets.Query{Groups: groups, SkipWatermarks: true})
	if err != nil {
		return snapshot.Set{}, err
	}
	return s.caller.Within(access.Operator, snapshot.Of(state)), state.CheckComplete()
}
