package reset

import (
	"context"

	"tidemark/internal/human"
)

// Restore moves groups to the commits in a snapshot, which may be another cluster's.
type Restore struct {
	Snapshot int64 `json:"snapshot"`
}

var restore = define(Definition{
	Param: SnapshotParam,
	Saved: true,
}, func(a Argument) (Restore, error) {
	id, err := a.id()
	return Restore{id}, err
})

// Name implements Strategy.
func (Restore) Name() string { return "restore" }

func (s Restore) targets(ctx context.Context, d *Draft) ([]target, error) {
	snap, set, err := d.loader.Snapshot(ctx, s.Snapshot)
	if err != nil {
		return nil, err
	}
	d.Title = "Restore snapshot " + human.ID(s.Snapshot) + ": " + snap.Name
	return d.savedTargets(ctx, Commits{Set: set, mayBeMistyped: true})
}
