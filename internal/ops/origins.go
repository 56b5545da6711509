package ops

import (
	"context"
	"fmt"
	"slices"

	"tidemark/offsets"
	"tidemark/store"
)

// sources loads the saved offsets that a request refers to, and names the plan.
func (d *Desk) sources(ctx context.Context, r *offsets.Request) (title string, sources offsets.Sources, err error) {
	title = r.Title()
	switch r.Strategy { //nolint:exhaustive // The rest need only the cluster.
	case offsets.ToOffsets:
		err = offsets.InField("offsets", r.Given.Check())
		sources.Saved = offsets.SavedSet{ClusterID: r.Given.ClusterID, Offsets: slices.Clone(r.Given.Offsets)}
	case offsets.Restore:
		title, sources.Saved, err = d.restored(ctx, r)
	case offsets.AsOf:
		sources, err = d.asOf(ctx, r)
	case offsets.FromCluster:
		sources, err = d.on(r.Cluster).standing(ctx, r.Groups)
	case offsets.CopyGroup:
		sources.Notes = d.stillRunning([]string{r.Source})
	case offsets.Undo:
		sources, err = d.undone(ctx, r.UndoOf)
	case offsets.PutBack:
		return d.putBack(ctx, r.Event)
	}
	if err != nil || !r.Strategy.IsSaved() {
		return title, sources, err
	}
	scope := r.Scope
	if r.Options.ByTime {
		scope = scope.WholeTopics()
	}
	if r.AllGroups {
		sources.Saved = sources.Saved.InKafka()
	}
	sources.Saved, err = sources.Saved.Narrow(scope, r.As)
	return title, sources, err
}

// restored loads a snapshot, which may be another cluster's.
func (d *Desk) restored(ctx context.Context, r *offsets.Request) (title string, set offsets.SavedSet, err error) {
	cluster, err := d.store.SnapshotCluster(ctx, r.Snapshot)
	if err != nil {
		return "", set, err
	}
	snapshot, set, err := d.on(cluster).SnapshotSet(ctx, r.Snapshot)
	if err != nil {
		return "", set, err
	}
	return r.Title() + ": " + snapshot.Name, set, nil
}

func (d *Desk) asOf(ctx context.Context, r *offsets.Request) (offsets.Sources, error) {
	moment, err := d.moment(ctx, r.Groups, r.Time)
	if err != nil {
		return offsets.Sources{}, err
	}
	note := sampled(moment, r.Time) + " They are what the group had committed then, not the records written then."
	return offsets.Sources{Saved: moment.Reading().Save(), Notes: []string{note}}, nil
}

func (d *Desk) undone(ctx context.Context, id int64) (sources offsets.Sources, err error) {
	plan, moves, _, err := d.PlanMoves(ctx, id, store.Slice{})
	if err != nil {
		return sources, err
	}
	if !plan.State.Undoable() {
		return sources, offsets.Conflict.Errorf("Plan %d has nothing to undo: its state is %s.", id, plan.State)
	}
	sources.Saved.ClusterID, sources.Undone = plan.ClusterID, moves
	return sources, nil
}

// putBack treats an event as a plan that somebody else applied.
func (d *Desk) putBack(ctx context.Context, id int64) (title string, sources offsets.Sources, err error) {
	entry, moves, _, err := d.AuditEntry(ctx, id, store.Slice{})
	if err != nil {
		return "", sources, err
	}
	if !entry.CanPutBack() {
		return "", sources, offsets.Conflict.Errorf("Audit entry %d (%s) is not a move made elsewhere, so it cannot be put back.", id, entry.Action)
	}
	for i := range moves {
		moves[i].Result = offsets.Verified
	}
	sources.Saved.ClusterID, sources.Undone = entry.ClusterID, moves
	sources.Notes = []string{fmt.Sprintf("The targets are the commits that were read at %s. What the group read between then and the event, it reads again.", offsets.Stamp(entry.Since))}
	return fmt.Sprintf("Put back event %d: %s", id, entry.Subject), sources, nil
}
